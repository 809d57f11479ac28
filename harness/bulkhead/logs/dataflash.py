"""ArduPilot's onboard log: records with no checksum, which its own FMT records describe.

pymavlink gives the field types and mode names. Its reader maps the whole file, keeps the offset
of every record, and does not count what it skips.
"""

import math
import re
import struct
from collections.abc import Callable

from pymavlink.DFReader import FORMAT_TO_STRUCT
from pymavlink.dialects.v20 import all as mavlink

from bulkhead.logs.reader import Field, Handler, Layout, Reader, Vehicle, first_of, picker
from bulkhead.logs.tlog import ardupilot_mode
from bulkhead.logs.track import Spool, State, best_of, over_ground

_HEAD, _HEADER_BYTES = b"\xa3\x95", 3
_FMT, _FMT_FIELDS = 0x80, struct.Struct("<BB4s16s64s")
_A_FORMAT = re.compile(rb"\xa3\x95\x80..[A-Z][A-Z0-9\0]{3}[A-Za-z][A-Za-z\0]{15}[A-Za-z]", re.S)
_FIX_3D = 3
_ARMED_BY_EVENT = {10: True, 11: False}
_GPS_EPOCH_S, _WEEK_S, _LEAP_S = 315_964_800, 604_800, 18
_FIRMWARE = re.compile(rb"(?:Ardu|APM:)?(Copter|Plane|Rover|Sub|Blimp) V[ -~]+")
_AIRFRAMES = {
    b"Copter": mavlink.MAV_TYPE_QUADROTOR,
    b"Plane": mavlink.MAV_TYPE_FIXED_WING,
    b"Rover": mavlink.MAV_TYPE_GROUND_ROVER,
    b"Sub": mavlink.MAV_TYPE_SUBMARINE,
    b"Blimp": mavlink.MAV_TYPE_AIRSHIP,
}
_NO_VELOCITY = (math.nan,) * 3


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("latin-1")


def _layout(letters: str, names: str, size: int) -> Layout:
    """Its numbers, as far as their places are known and lie within the record."""
    layout, offset = {}, 0
    for letter, name in zip(letters, names.split(","), strict=False):
        if letter not in FORMAT_TO_STRUCT:
            break
        code, scale, kind = FORMAT_TO_STRUCT[letter]
        end = offset + struct.calcsize(f"<{code}")
        if kind is not str and end <= size:
            layout[name] = Field(offset, code, scale or 1.0)
        offset = end
    return layout


class DataFlashReader(Reader):
    format, suffix = "DataFlash", ".bin"
    record_start = re.compile(_HEAD)

    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._state, self._firmware, self._airframe = State(), "", mavlink.MAV_TYPE_GENERIC
        self._tracks = [spool.track(name, self._state) for name in ("GPS", "second GPS", "POS")]
        self._lengths = {_FMT: _HEADER_BYTES + _FMT_FIELDS.size}
        self._handlers: dict[int, Handler | None] = {_FMT: self._define}

    @staticmethod
    def is_in(head: bytes) -> bool:
        return bool(_A_FORMAT.search(head))

    def take(self, data: bytes, at: int, in_step: bool) -> int:
        if not data.startswith(_HEAD, at) or at + _HEADER_BYTES > len(data):
            return 0
        kind = data[at + 2]
        end = at + self._lengths.get(kind, 0)
        if not at < end <= len(data):
            return 0
        # With no record after it, it may have lost its own end, and another start within it.
        is_followed = data.startswith(_HEAD, end) or end == len(data)
        if not is_followed and (not in_step or data.find(_HEAD, at + 2, end + 1) >= 0):
            return 0
        self.items += 1
        if handler := self._handlers[kind]:
            handler(data, at + _HEADER_BYTES)
        return end

    def vehicle(self) -> Vehicle:
        track = best_of(self._tracks)
        return Vehicle(track, self._firmware, lambda mode: ardupilot_mode(self._airframe, mode))

    def _define(self, data: bytes, at: int) -> None:
        kind, length, *texts = _FMT_FIELDS.unpack_from(data, at)
        if kind == _FMT or length < _HEADER_BYTES:
            return
        name, letters, names = map(_text, texts)
        makers: dict[str, Callable[[Layout], Handler]] = {
            "GPS": lambda layout: self._gps(layout, is_second=False),
            "GPS2": lambda layout: self._gps(layout, is_second=True),
            "POS": self._estimate,
            "MODE": self._mode,
            "EV": self._event,
            "ARM": self._arming,
            "BAT": self._battery,
            "MSG": lambda _: self._message(length - _HEADER_BYTES),
        }
        maker = makers.get(name)
        self._lengths[kind] = length
        self._handlers[kind] = maker and maker(_layout(letters, names, length - _HEADER_BYTES))

    def _gps(self, layout: Layout, is_second: bool) -> Handler:
        # Up to 2015 the time since boot was T, and TimeMS was the time within the GPS week.
        read = picker(
            first_of(layout, TimeUS=1e-6, T=1e-3, TimeMS=1e-3, Time=1e-3),
            *map(layout.get, ("I", "Status", "Lat", "Lng", "Alt", "Spd", "GCrs", "VZ")),
        )
        read_date = picker(
            first_of(layout, GWk=_WEEK_S, Week=_WEEK_S), first_of(layout, GMS=1e-3, TimeMS=1e-3)
        )

        def handle(data: bytes, at: int) -> None:
            time_s, instance, status, latitude, longitude, altitude_m, *motion = read(data, at)
            if instance > 1:
                return
            track, has_fix = self._tracks[is_second or instance == 1], status >= _FIX_3D
            velocity = over_ground(*motion)
            track.add(has_fix, time_s, latitude, longitude, altitude_m, math.nan, velocity)
            if has_fix and self.recorded is None:
                self.date(_GPS_EPOCH_S + sum(read_date(data, at)) - _LEAP_S)

        return handle

    def _estimate(self, layout: Layout) -> Handler:
        read = picker(
            first_of(layout, TimeUS=1e-6, TimeMS=1e-3),
            *map(layout.get, ("Lat", "Lng", "Alt", "RelHomeAlt")),
        )

        def handle(data: bytes, at: int) -> None:
            time_s, latitude, longitude, altitude_m, up_m = read(data, at)
            self._tracks[-1].add(True, time_s, latitude, longitude, altitude_m, up_m, _NO_VELOCITY)

        return handle

    def _mode(self, layout: Layout) -> Handler:
        read = picker(layout.get("Mode"))

        def handle(data: bytes, at: int) -> None:
            if 0 <= (mode := read(data, at)[0]) < 256:
                self._state.mode = int(mode)

        return handle

    def _event(self, layout: Layout) -> Handler:
        read = picker(layout.get("Id"))

        def handle(data: bytes, at: int) -> None:
            if (event := read(data, at)[0]) in _ARMED_BY_EVENT:
                self._state.armed = _ARMED_BY_EVENT[int(event)]

        return handle

    def _arming(self, layout: Layout) -> Handler:
        read = picker(layout.get("ArmState"))

        def handle(data: bytes, at: int) -> None:
            self._state.armed = read(data, at)[0] > 0

        return handle

    def _battery(self, layout: Layout) -> Handler:
        read = picker(first_of(layout, Inst=1, Instance=1), layout.get("RemPct"))

        def handle(data: bytes, at: int) -> None:
            instance, percent = read(data, at)
            if not instance > 0:  # NaN in a log from before there were several
                self._state.battery_percent = percent

        return handle

    def _message(self, size: int) -> Handler:
        def handle(data: bytes, at: int) -> None:
            if not self._firmware and (found := _FIRMWARE.search(data, at, at + size)):
                self._firmware, self._airframe = found[0].decode(), _AIRFRAMES[found[1]]

        return handle
