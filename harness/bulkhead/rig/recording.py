"""The files that a guest leaves as it runs. Each is valid wherever it is cut off."""

import hashlib
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from bulkhead.abi import abi
from bulkhead.errors import InputError, reading, wrong_version

TRACE, INPUT, OUTPUT, CONSOLE = "trace.bin", "input.wires", "output.wires", "console.log"

# The fields of a record that hold a time, beside `ticks`, and in which events.
TIMES_IN = {"b": ("run", "release", "done", "miss", "received"), "c": ("run", "done")}

_VERSION = 1
_HEADER = struct.Struct("<4sI")
_TRACE_MAGIC, _WIRES_MAGIC = b"BHTR", b"BHWI"
TRACE_HEADER = _HEADER.pack(_TRACE_MAGIC, _VERSION)
_CHUNK = struct.Struct("<QII")  # guest time in microseconds, wire, length


class Chunk(NamedTuple):
    time_us: int
    wire: int
    data: bytes


@cache
def record_layout() -> np.dtype[Any]:
    """Of a record of the trace."""
    names, types, offsets = zip(*abi().fields("bh_record"), strict=True)
    formats = [kind.removesuffix("_t") for kind in types]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets})


class Recorder:
    """The digest covers the trace and the outgoing wires."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

        def create(name: str, magic: bytes) -> BinaryIO:
            file = stack.enter_context((folder / name).open("wb", buffering=0))
            _append(file, _HEADER.pack(magic, _VERSION))
            return file

        self._trace = create(TRACE, _TRACE_MAGIC)
        self._input, self._output = create(INPUT, _WIRES_MAGIC), create(OUTPUT, _WIRES_MAGIC)
        self._console = stack.enter_context((folder / CONSOLE).open("w", 1, encoding="utf-8"))
        self._digest = hashlib.sha256()

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()

    def trace(self, records: bytes) -> None:
        _append(self._trace, records)
        self._digest.update(records)

    def sent(self, chunk: Chunk) -> None:
        _append(self._input, _packed(chunk))

    def received(self, chunk: Chunk) -> None:
        _append(self._output, packed := _packed(chunk))
        self._digest.update(packed)

    def console_line(self, time_s: float, source: str, text: str) -> None:
        self._console.write(f"{time_s:9.3f} {source}: {text}\n")


def _append(file: BinaryIO, data: bytes) -> None:
    """A disk that is filling up takes a part with no error, and refuses only the next write."""
    while data:
        data = data[file.write(data) :]


def _packed(chunk: Chunk) -> bytes:
    return _CHUNK.pack(chunk.time_us, chunk.wire, len(chunk.data)) + chunk.data


@contextmanager
def _past_header(path: Path, magic: bytes, kind: str) -> Iterator[BinaryIO]:
    with reading(path), path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(magic):
            raise InputError(f"not a {kind} of Bulkhead's", path)
        if (version := _HEADER.unpack(header)[1]) != _VERSION:
            raise wrong_version(version, _VERSION, path)
        yield file


def open_trace(path: Path) -> AbstractContextManager[BinaryIO]:
    """At its first record."""
    return _past_header(path, _TRACE_MAGIC, "trace")


def read_trace(folder: Path) -> bytes:
    with open_trace(folder / TRACE) as file:
        return file.read()


def read_wires(path: Path) -> Iterator[Chunk]:
    with _past_header(path, _WIRES_MAGIC, "recording") as file:
        body, at = file.read(), 0
    while at + _CHUNK.size <= len(body):
        time_us, wire, length = _CHUNK.unpack_from(body, at)
        at += _CHUNK.size + length
        yield Chunk(time_us, wire, body[at - length : at])


def read_console(folder: Path) -> Iterator[tuple[float, str, str]]:
    """Each line's guest time, source and text."""
    for line in (folder / CONSOLE).read_text(encoding="utf-8").split("\n")[:-1]:
        time_s, source, text = line.lstrip().split(" ", 2)
        yield float(time_s), source.removesuffix(":"), text
