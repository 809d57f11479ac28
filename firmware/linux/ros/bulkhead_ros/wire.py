"""The two serializations, which differ in little.

ROS 1 is little-endian and packed. ROS 2 is plain CDR: four bytes name the byte order, each number
is aligned to its size from there on, and a string counts a closing zero. Only ROS 1's header has
a sequence number. In both, a string or a sequence starts with a 32-bit count.
"""

import struct
from enum import IntEnum
from typing import Any

_CDR_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_CDR_LITTLE_ENDIAN = b"\0\1\0\0"
_CDR_WORD_BYTES = 4
_SECOND_NS = 10**9


class Version(IntEnum):
    ROS1 = 1
    ROS2 = 2


class MalformedError(Exception):
    pass


class Writer:
    def __init__(self, version: Version) -> None:
        self._is_cdr = version is Version.ROS2
        self._data = bytearray()

    def numbers(self, code: str, *values: float) -> None:
        """`code` is one of the struct module's."""
        if self._is_cdr:
            self._data += bytes(-len(self._data) % struct.calcsize(f"<{code}"))
        self._data += struct.pack(f"<{len(values)}{code}", *values)

    def octets(self, data: bytes) -> None:
        self.numbers("I", len(data))
        self._data += data

    def string(self, text: bytes) -> None:
        self.octets(_checked_text(text) + b"\0" * self._is_cdr)

    def header(self, stamp_ns: int, frame: bytes) -> None:
        seconds, nanoseconds = divmod(stamp_ns, _SECOND_NS)
        if not 0 <= seconds < 1 << 31:
            raise MalformedError
        if not self._is_cdr:
            self.numbers("I", 0)
        self.numbers("I", seconds, nanoseconds)
        self.string(frame)

    def finish(self) -> bytes:
        return _CDR_LITTLE_ENDIAN * self._is_cdr + self._data


class Reader:
    """Raises MalformedError, and nothing else, whatever the bytes."""

    def __init__(self, version: Version, data: bytes) -> None:
        self._is_cdr = version is Version.ROS2
        self._order, self._data, self._at = "<", data, 0
        if self._is_cdr:
            if data[:2] not in _CDR_ORDERS:
                raise MalformedError
            self._order, self._data = _CDR_ORDERS[data[:2]], data[_CDR_WORD_BYTES:]

    def _take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise MalformedError
        return self._data[self._at - count : self._at]

    def numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        size = struct.calcsize(f"<{code}")
        if self._is_cdr:
            self._take(-self._at % size)
        return struct.unpack(f"{self._order}{count}{code}", self._take(count * size))

    def octets(self) -> bytes:
        return self._take(*self.numbers("I"))

    def string(self) -> bytes:
        text = self.octets()
        if self._is_cdr and not text.endswith(b"\0"):
            raise MalformedError
        return _checked_text(text[:-1] if self._is_cdr else text)

    def header(self) -> bytes:
        """Returns the frame."""
        self.numbers("I", 2 if self._is_cdr else 3)
        return self.string()

    def finish(self) -> None:
        """DDS may pad a message to a whole word."""
        if len(self._data) - self._at >= (_CDR_WORD_BYTES if self._is_cdr else 1):
            raise MalformedError


def _checked_text(text: bytes) -> bytes:
    try:
        text.decode()
    except UnicodeDecodeError:
        raise MalformedError from None
    if b"\0" in text:
        raise MalformedError
    return text
