"""Positions as a reader finds them. They wait in a temporary file, as a log can hold millions."""

import math
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

NO_MODE = -1
HIGHEST_M = 100_000
PIECE_ROWS = 1 << 16

_REMEMBERED = 256
_LONGEST_STEP_S = 10.0  # a longer one is a gap
_LEAST_COVER = 0.25

_PLACE = ("time_s", "latitude_deg", "longitude_deg", "altitude_m", "up_m")
_NUMBERS = (*_PLACE, "north_m_s", "east_m_s", "up_m_s", "battery_percent")
_ROW = np.dtype(
    [*((name, "<f8") for name in _NUMBERS), ("mode", "<i8"), ("armed", "?"), ("track", "<u4")]
)
_pack = struct.Struct(f"<{len(_NUMBERS)}dq?I").pack

Fixes = NDArray[Any]  # rows of _ROW


@dataclass
class State:
    """What an aircraft last said of itself."""

    armed: bool = False
    mode: int = NO_MODE
    battery_percent: float = math.nan


@dataclass
class Track:
    """The positions that one kind of record gives for one aircraft."""

    source: str
    state: State
    file: BinaryIO
    number: int
    drops_late: bool = False  # as a second link to the aircraft repeats the first
    fixes: int = 0
    without_fix: int = 0
    late: int = 0
    covered_s: float = 0.0
    last_s: float = math.nan
    recent: deque[tuple[float, ...]] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))

    def add(
        self,
        has_fix: bool,
        time_s: float,
        latitude_deg: float,
        longitude_deg: float,
        altitude_m: float,
        up_m: float,
        velocity_m_s: Sequence[float],
    ) -> None:
        """The velocity is north, east and down. It and `up_m` are NaN where a log lacks them."""
        # A receiver or estimator that has no position reports 0, 0 or NaN.
        is_place = abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180
        is_place &= latitude_deg != 0 or longitude_deg != 0
        if not (has_fix and is_place and abs(altitude_m) < HIGHEST_M and math.isfinite(time_s)):
            self.without_fix += 1
            return
        step_s = time_s - self.last_s
        if self.drops_late:
            seen = time_s, latitude_deg, longitude_deg
            if step_s < 0 and seen in self.recent:
                self.late += 1
                return
            self.recent.append(seen)
        self.fixes += 1
        self.last_s = time_s
        self.covered_s += step_s if 0 < step_s < _LONGEST_STEP_S else 0
        state, (north_m_s, east_m_s, down_m_s) = self.state, velocity_m_s
        self.file.write(
            _pack(
                *(time_s, latitude_deg, longitude_deg, altitude_m, up_m),
                *(north_m_s, east_m_s, -down_m_s),
                *(state.battery_percent, state.mode, state.armed, self.number),
            )
        )

    def pieces(self) -> Iterator[Fixes]:
        """None is empty. Nothing may be added to the spool from now on."""
        self.file.seek(0)
        while stored := self.file.read(PIECE_ROWS * _ROW.itemsize):
            rows = np.frombuffer(stored, _ROW)
            if len(own := rows[rows["track"] == self.number]):
                yield own


class Spool:
    """One file for all of a log's tracks, since which of them matters is known only at its end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._numbers = file, count()

    def track(self, source: str, state: State, drops_late: bool = False) -> Track:
        return Track(source, state, self._file, next(self._numbers), drops_late)


def best_of(tracks: Sequence[Track]) -> Track:
    """The first that covers a fair part of the flight, or else has a fix, or else a record."""
    enough_s = _LEAST_COVER * max(each.covered_s for each in tracks)
    return max(
        tracks,
        key=lambda it: (it.covered_s >= enough_s, it.fixes > 0, it.fixes + it.without_fix > 0),
    )


def over_ground(speed_m_s: float, course_deg: float, down_m_s: float) -> tuple[float, float, float]:
    course = math.radians(course_deg) if math.isfinite(course_deg) else math.nan
    return speed_m_s * math.cos(course), speed_m_s * math.sin(course), down_m_s
