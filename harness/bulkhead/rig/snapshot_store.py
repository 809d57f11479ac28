"""Snapshots in the cache. Each is one file, which appears whole and is checked as it is read.

    header    magic, version, the sizes of the next two parts, and two CRCs
    journal   JSON: the key, each turn of the boot, and where the pieces of RAM belong
    state     QEMU's own stream
    RAM       the pieces, each compressed with LZ4 and led by its length

No fault of the cache is an error: a snapshot that cannot be kept or read is one that is absent.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import struct
import tempfile
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from bulkhead.errors import InputError
from bulkhead.paths import cache_folder
from bulkhead.rig.output import Output
from bulkhead.rig.qemu import Ram

SETTING = "BULKHEAD_SNAPSHOTS_MIB"
VERSION = 2

_MAGIC = b"BHSN"
_HEADER = struct.Struct("<4sIIIII")
_LENGTH = struct.Struct("<I")
_LZ4 = pa.Codec("lz4_raw")
_MOST_INPUTS = 8  # snapshots of one system that a run looks at
_ABANDONED_S = 600
_SPARE_BYTES = 1 << 30  # of the disk, which the runs themselves need more
_STEP_BYTES = 1 << 18


class DamagedError(Exception):
    pass


@dataclass(frozen=True)
class Turn:
    """All that the rig gave a machine for one turn, and all that it could then see."""

    room: tuple[int, ...]  # by wire, before the input
    taken: tuple[bytes, ...]
    now_s: float
    output: Output
    ticks_per_second: int
    dropped: tuple[int, ...]


def _to_json(turn: Turn) -> list[Any]:
    def texts(*parts: bytes) -> list[str]:
        return [b64encode(part).decode() for part in parts]

    output = texts(turn.output.console, turn.output.records, *turn.output.wires)
    return [turn.room, texts(*turn.taken), turn.now_s, output, turn.ticks_per_second, turn.dropped]


def _from_json(fields: list[Any]) -> Turn:
    room, taken, now_s, parts, ticks_per_second, dropped = fields
    console, records, *wires = map(b64decode, parts)
    output = Output(tuple(wires), console, records)
    given = tuple(map(b64decode, taken))
    return Turn(tuple(room), given, now_s, output, ticks_per_second, tuple(dropped))


class Snapshot:
    """Its file stays open, so another run may evict or replace it meanwhile."""

    def __init__(self, path: Path, file: BinaryIO, key: str) -> None:
        self._path, self._file = path, file
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        magic, version, journal_bytes, state_bytes, head_crc, self._ram_crc = _HEADER.unpack(header)
        is_short = journal_bytes + state_bytes > os.fstat(file.fileno()).st_size
        if (magic, version) != (_MAGIC, VERSION) or is_short:
            raise DamagedError
        text, self.state = file.read(journal_bytes), file.read(state_bytes)
        if not text or zlib.crc32(self.state, zlib.crc32(text)) != head_crc:
            raise DamagedError
        journal = json.loads(text)
        if journal["key"] != key:
            raise DamagedError
        self.turns = [_from_json(each) for each in journal["turns"]]
        self._pieces: list[list[int]] = journal["pieces"]

    def fill(self, ram: Ram) -> None:
        packed, at = self._file.read(), 0
        if zlib.crc32(packed) != self._ram_crc:
            raise DamagedError
        for offset, size in self._pieces:
            start = at + _LENGTH.size
            at = start + _LENGTH.unpack_from(packed, at)[0]
            if os.pwrite(ram.descriptor, _LZ4.decompress(packed[start:at], size), offset) != size:
                raise DamagedError
        with suppress(OSError):
            os.utime(self._path)

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _pieces_of(ram: Ram) -> Iterator[tuple[int, int]]:
    """The offsets and sizes of all that was ever touched."""
    end = 0
    while True:
        try:
            start = os.lseek(ram.descriptor, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            raise
        end = os.lseek(ram.descriptor, start, os.SEEK_HOLE)
        yield from ((at, min(_STEP_BYTES, end - at)) for at in range(start, end, _STEP_BYTES))


@dataclass(frozen=True)
class Store:
    folder: Path
    most_bytes: int

    @classmethod
    def configured(cls) -> "Store | None":
        """None if snapshots are turned off."""
        text = os.environ.get(SETTING, "2048")
        if not re.fullmatch(r"[0-9]{1,9}", text):
            raise InputError(f"{SETTING} is not a whole number of MiB: {text!r}")
        return cls(cache_folder() / "snapshots", int(text) << 20) if int(text) else None

    def find(self, key: str, stack: ExitStack) -> list[Snapshot]:
        """The latest few of one system, which differ in the input that its boot was given."""
        found = []
        for path, _ in self._newest_first(f"{key}-*.snapshot")[:_MOST_INPUTS]:
            with suppress(OSError):
                try:
                    found.append(Snapshot(path, stack.enter_context(path.open("rb")), key))
                except DamagedError:
                    path.unlink()
        return found

    def keep(self, key: str, turns: Sequence[Turn], state: bytes, ram: Ram) -> None:
        with suppress(OSError):
            pieces = list(_pieces_of(ram))
            fields = {"key": key, "turns": list(map(_to_json, turns)), "pieces": pieces}
            journal = json.dumps(fields).encode()
            parts = _laid_out(journal, state, ram, pieces)
            self.folder.mkdir(parents=True, exist_ok=True)
            if not self._make_room(sum(map(len, parts))):
                return
            given = hashlib.sha256(repr([turn.taken for turn in turns]).encode()).hexdigest()
            # Only its owner may read it, as a guest's memory has its keys.
            descriptor, partial = tempfile.mkstemp(".partial", dir=self.folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.writelines(parts)
                Path(partial).rename(self.folder / f"{key}-{given[:16]}.snapshot")
            finally:
                Path(partial).unlink(missing_ok=True)

    def _make_room(self, size: int) -> bool:
        """Evicts what was used longest ago."""
        for path, status in self._newest_first("*.partial"):
            if time.time() - status.st_mtime > _ABANDONED_S:
                path.unlink(missing_ok=True)
        total = size * (size <= self.most_bytes)
        for path, status in self._newest_first("*.snapshot"):
            total += status.st_size
            if total > self.most_bytes:
                path.unlink(missing_ok=True)
        return size <= self.most_bytes and shutil.disk_usage(self.folder).free > size + _SPARE_BYTES

    def _newest_first(self, pattern: str) -> list[tuple[Path, os.stat_result]]:
        found = []
        with suppress(OSError):
            for path in self.folder.glob(pattern):
                with suppress(OSError):  # Another run has just evicted it.
                    found.append((path, path.stat()))
        return sorted(found, key=lambda each: -each[1].st_mtime_ns)


def _laid_out(
    journal: bytes, state: bytes, ram: Ram, pieces: Sequence[tuple[int, int]]
) -> list[bytes]:
    packed, ram_crc = [], 0
    for offset, size in pieces:
        piece = _LZ4.compress(os.pread(ram.descriptor, size, offset), asbytes=True)
        packed.append(_LENGTH.pack(len(piece)) + piece)
        ram_crc = zlib.crc32(packed[-1], ram_crc)
    head_crc = zlib.crc32(state, zlib.crc32(journal))
    header = _HEADER.pack(_MAGIC, VERSION, len(journal), len(state), head_crc, ram_crc)
    return [header, journal, state, *packed]
