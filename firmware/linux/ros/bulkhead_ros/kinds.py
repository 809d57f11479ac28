"""The ROS types that a topic can be mirrored as, and how each holds the topic's bytes."""

import math
import struct
from collections.abc import Callable
from ctypes import CDLL, byref, c_double, c_size_t, c_uint64, create_string_buffer
from dataclasses import dataclass
from functools import partial

from .wire import MalformedError, Reader, Version, Writer

_WORLD, _BODY = b"map", b"base_link"
_UNKNOWN_COVARIANCE = (0.0,) * 36
_OBJECTIVE_ROOM_BYTES = 64
_SCALARS = {
    "Bool": "?",
    "Int8": "b",
    "UInt8": "B",
    "Int16": "h",
    "UInt16": "H",
    "Int32": "i",
    "UInt32": "I",
    "Int64": "q",
    "UInt64": "Q",
    "Float32": "f",
    "Float64": "d",
}


@dataclass(frozen=True)
class Kind:
    ros_type: str
    write: Callable[[Writer, bytes], None]
    read: Callable[[Reader], bytes] | None  # None: it only goes to ROS

    def to_ros(self, version: Version, payload: bytes) -> bytes:
        writer = Writer(version)
        self.write(writer, payload)
        return writer.finish()

    def from_ros(self, version: Version, message: bytes) -> bytes:
        if self.read is None:
            raise MalformedError
        reader = Reader(version, message)
        payload = self.read(reader)
        reader.finish()
        return payload


def _write_array(writer: Writer, payload: bytes) -> None:
    writer.numbers("I", 0, 0)  # no dimensions, and no offset
    writer.octets(payload)


def _read_array(reader: Reader) -> bytes:
    for _ in range(*reader.numbers("I")):  # each dimension's label, size and stride
        reader.string()
        reader.numbers("I", 2)
    [offset] = reader.numbers("I")
    data = reader.octets()
    if offset > len(data):
        raise MalformedError
    return data[offset:]


def _scalar(name: str, code: str) -> Kind:
    layout = struct.Struct(f"<{code}")

    def write(writer: Writer, payload: bytes) -> None:
        if len(payload) != layout.size:
            raise MalformedError
        writer.numbers(code, *layout.unpack(payload))

    return Kind(f"std_msgs/{name}", write, lambda reader: layout.pack(*reader.numbers(code)))


_PLAIN = (
    Kind("std_msgs/UInt8MultiArray", _write_array, _read_array),
    Kind("std_msgs/String", Writer.string, Reader.string),
    *(_scalar(name, code) for name, code in _SCALARS.items()),
)


class Kinds:
    """`drone` has native/drone.c. `epoch_ns` gives ROS's time at power-on."""

    def __init__(self, drone: CDLL, now_ns: Callable[[], int], epoch_ns: Callable[[], int]) -> None:
        self._drone, self._now_ns, self._epoch_ns = drone, now_ns, epoch_ns
        self._typed = {
            "odometry": (Kind("nav_msgs/Odometry", self._write_odometry, None),),
            "objectives": (
                self._objective("PoseStamped", orientation=(0, 0, 0, 1)),
                self._objective("PointStamped", orientation=()),
            ),
        }

    def of(self, name: str) -> tuple[Kind, ...]:
        """The first is for a topic that nothing in ROS has given a type."""
        return self._typed.get(name, _PLAIN)

    def _write_odometry(self, writer: Writer, payload: bytes) -> None:
        time_ns, state = c_uint64(), (c_double * 6)()
        size = c_size_t(len(payload))
        if self._drone.drone_read_odometry(payload, size, byref(time_ns), state) < 0:
            raise MalformedError
        *place_m, yaw_rad, forward_m_s, left_m_s = state
        writer.header(self._epoch_ns() + time_ns.value, _WORLD)
        writer.string(_BODY)
        orientation = 0, 0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)
        writer.numbers("d", *place_m, *orientation, *_UNKNOWN_COVARIANCE)
        writer.numbers("d", forward_m_s, left_m_s, 0, 0, 0, 0, *_UNKNOWN_COVARIANCE)

    def _objective(self, name: str, orientation: tuple[float, ...]) -> Kind:
        write = partial(self._write_objective, orientation)
        return Kind(f"geometry_msgs/{name}", write, partial(self._read_objective, len(orientation)))

    def _write_objective(
        self, orientation: tuple[float, ...], writer: Writer, payload: bytes
    ) -> None:
        place_m = (c_double * 3)()
        if self._drone.drone_read_objective(payload, c_size_t(len(payload)), place_m) < 0:
            raise MalformedError
        writer.header(self._epoch_ns() + self._now_ns(), _WORLD)
        writer.numbers("d", *place_m, *orientation)

    def _read_objective(self, ignored_numbers: int, reader: Reader) -> bytes:
        frame = reader.header()
        place_m = (c_double * 3)(*reader.numbers("d", 3 + ignored_numbers)[:3])
        room = create_string_buffer(_OBJECTIVE_ROOM_BYTES)
        size = self._drone.drone_write_objective(room, c_size_t(len(room)), place_m)
        if size < 0 or frame not in (b"", _WORLD):
            raise MalformedError
        return room.raw[:size]
