"""Finds the sound MAVLink frames in a stream of bytes, as an autopilot's parser does."""

from collections.abc import Sequence
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

_HEAD_BYTES = 3  # the marker, the length and the flags


class _Codec(mavlink.MAVLink):
    def parse_char(self, c: Sequence[int]) -> mavlink.MAVLink_message | None:
        """At an unknown flag the C library looks for the next frame, where pymavlink would skip
        the length that this one claims, and so miss a frame that an autopilot obeys."""
        self.buf.extend(c)
        head = self.buf[self.buf_index : self.buf_index + _HEAD_BYTES]
        is_v2 = len(head) == _HEAD_BYTES and head[0] == mavlink.PROTOCOL_MARKER_V2
        if is_v2 and head[2] & ~mavlink.MAVLINK_IFLAG_SIGNED:
            self.buf_index += _HEAD_BYTES
            return mavlink.MAVLink_bad_data(head, "unknown flag")
        return super().parse_char(b"")


class Frames:
    def __init__(self) -> None:
        self._codec = _Codec(None)
        self._codec.robust_parsing = True

    def feed(self, data: bytes) -> list[Any]:
        found = self._codec.parse_buffer(data) or []
        return [each for each in found if not isinstance(each, mavlink.MAVLink_bad_data)]
