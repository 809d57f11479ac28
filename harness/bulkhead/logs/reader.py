"""What the three formats share: a walk over records that finds its way again after damage."""

import math
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter, mul
from typing import BinaryIO, ClassVar

from bulkhead.logs.track import Spool, Track

WINDOW_BYTES = 1 << 22
_LOOKAHEAD_BYTES = 1 << 17  # more than any format's longest record and the header after it
_PLAUSIBLE_S = 1e9, 4e9  # 2001 to 2096. An unset clock gives 1970 or 1980

Handler = Callable[[bytes, int], None]  # of the bytes, and where a record's fields start in them


@dataclass(frozen=True)
class Vehicle:
    """The one aircraft that a log is taken to be of."""

    track: Track
    name: str
    mode_name: Callable[[int], str]
    other_systems: tuple[int, ...] = ()
    other_messages: int = 0
    is_local: bool = False  # its latitudes, longitudes and altitudes are from an arbitrary origin


class Reader(ABC):
    """Reads a file once, a window at a time, so that memory does not grow with it."""

    format: ClassVar[str]
    suffix: ClassVar[str]
    header_bytes: ClassVar[int] = 0
    record_start: ClassVar[re.Pattern[bytes]]  # where to try again after damage

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.items = self.bad_checksums = self.unknown_records = 0
        self.damaged_bytes = self.tail_bytes = 0
        self.recorded: datetime | None = None

    @abstractmethod
    def take(self, data: bytes, at: int, in_step: bool) -> int:
        """Reads the record at `at` and returns its end, or 0 if no whole record is there.

        `in_step` says that a record ended just here. Otherwise the start is only a guess.
        """

    @abstractmethod
    def vehicle(self) -> Vehicle:
        """Once the file has been read."""

    def read(self, file: BinaryIO) -> None:
        file.seek(self.header_bytes)
        data, at, skipped_bytes, take = b"", 0, 0, self.take
        while True:
            more = file.read(WINDOW_BYTES)
            data, at = data[at:] + more, 0
            stop = len(data) - _LOOKAHEAD_BYTES if more else len(data)
            while at < stop:
                if end := take(data, at, not skipped_bytes):
                    if skipped_bytes:
                        self.damaged_bytes += skipped_bytes
                        skipped_bytes = 0
                else:
                    found = self.record_start.search(data, at + 1)
                    end = found.start() if found else stop
                    skipped_bytes += end - at
                at = end
            if not more:
                self.tail_bytes = skipped_bytes
                return

    def date(self, unix_s: float) -> None:
        """Notes the first time of day that can be true."""
        if self.recorded is None and _PLAUSIBLE_S[0] < unix_s < _PLAUSIBLE_S[1]:
            self.recorded = datetime.fromtimestamp(round(unix_s), UTC)


@dataclass(frozen=True)
class Field:
    """One number in a record of a format that describes itself."""

    offset: int
    code: str  # of the module struct
    scale: float = 1.0


Layout = Mapping[str, Field]


def first_of(layout: Layout, **scales: float) -> Field | None:
    """Fields have been renamed over the years, and have changed their units."""
    for name, scale in scales.items():
        if field := layout.get(name):
            return Field(field.offset, field.code, field.scale * scale)
    return None


def picker(*fields: Field | None) -> Callable[[bytes, int], Sequence[float]]:
    """Reads these fields of a record, scaled. One that the record lacks is NaN."""
    present = sorted(filter(None, fields), key=lambda each: each.offset)
    codes = "<"
    for field in present:
        codes += f"{field.offset - struct.calcsize(codes)}x{field.code}"
    unpack = struct.Struct(codes).unpack_from
    # The spare last index makes the result a tuple even for one field.
    in_order = itemgetter(*(present.index(each) if each else -1 for each in fields), -1)
    scales = [each.scale if each else 1.0 for each in fields]
    return lambda data, at: list(map(mul, in_order((*unpack(data, at), math.nan)), scales))
