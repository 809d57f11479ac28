"""PX4's onboard log: messages with no checksum, whose topics its own definitions describe.

pyulog is not used. It holds whole topics in memory, counts neither the records that it filters
out nor the bytes that it skips, and prints. The tests check this reader against it.
"""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

from bulkhead.errors import InputError
from bulkhead.logs.reader import Field, Handler, Layout, Reader, Vehicle, first_of, picker
from bulkhead.logs.track import Spool, State, Track, best_of

MAGIC = b"ULog\x01\x12\x35"

_HEADER_BYTES = 3
_DATA, _FORMAT, _SUBSCRIPTION, _SYNC, _FLAGS = b"DFASB"
_KINDS = frozenset(b"ABCDFILMOPQRS")
_SYNC_BYTES = bytes.fromhex("2f731320250cbb12")
_DATA_APPENDED = 1  # the only incompatible flag that there is
_A_FORMAT = re.compile(rb"([\w/]{1,127}+):([ -9;-~]*+)")  # which soon fails on other text
_A_FIELD = re.compile(r"([\w/]+)(?:\[(\d{1,5})\])? (\w+)")
_CODES = {"float": "f", "double": "d", "bool": "B", "char": "b"}
_CODES |= {f"int{8 << n}_t": code for n, code in enumerate("bhiq")}
_CODES |= {f"uint{8 << n}_t": code for n, code in enumerate("BHIQ")}
_MOST_FORMATS, _DEEPEST = 10_000, 16
_FIX_3D, _ARMED = 3, 2
_POSITIONS = ("vehicle_global_position", "vehicle_gps_position", "sensor_gps")
_MODES = {0: "MANUAL", 1: "ALTCTL", 2: "POSCTL", 3: "MISSION", 4: "LOITER", 5: "RTL", 10: "ACRO"}
_MODES |= {12: "DESCEND", 13: "TERMINATION", 14: "OFFBOARD", 15: "STABILIZED", 17: "TAKEOFF"}
_MODES |= {18: "LAND", 19: "FOLLOWME", 20: "PRECLAND", 21: "ORBIT", 22: "VTOL_TAKEOFF"}


@dataclass(frozen=True)
class _Topic:
    layout: Layout  # of its plain numbers
    least_bytes: int  # the padding at its end need not be logged
    size_bytes: int


def _is_header(data: bytes, at: int) -> bool:
    """Or the end of the file, within a header or before it."""
    return at + _HEADER_BYTES > len(data) or data[at + 2] in _KINDS


class ULogReader(Reader):
    format, suffix, header_bytes = "ULog", ".ulg", 16
    record_start = re.compile(rb"..[DFAS]", re.DOTALL)

    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._state = State()
        self._tracks = {name: spool.track(name, self._state) for name in _POSITIONS}
        self._formats: dict[str, bytes] = {}
        self._topics: dict[str, _Topic | None] = {}
        self._subscriptions: dict[int, tuple[int, int, Handler | None]] = {}

    def take(self, data: bytes, at: int, in_step: bool) -> int:
        body = at + _HEADER_BYTES
        if body > len(data) or (end := body + (data[at] | data[at + 1] << 8)) > len(data):
            return 0
        kind = data[at + 2]
        if kind == _DATA and end >= body + 2:
            known = self._subscriptions.get(data[body] | data[body + 1] << 8)
            if known and known[0] <= end - body - 2 <= known[1]:
                if not (in_step or _is_header(data, end)):
                    return 0
                self.items += 1
                if known[2]:
                    known[2](data, body + 2)
                return end
            if known:
                return 0
        if self._is_sound(kind, data, body, end):
            return end
        # Nothing in the rest can be checked, so they are believed only between two others.
        if not (in_step and _is_header(data, end) and ord("A") <= kind <= ord("Z")):
            return 0
        if kind == _FLAGS and int.from_bytes(data[body + 8 : body + 16], "little") > _DATA_APPENDED:
            if not self._formats:  # later on, it can only be damage
                raise InputError(
                    "the log uses a newer ULog feature, without which it is unreadable"
                )
            return 0
        self.unknown_records += kind == _DATA or kind not in _KINDS
        return end

    def vehicle(self) -> Vehicle:
        track = best_of(list(self._tracks.values()))
        return Vehicle(track, "PX4", lambda mode: _MODES.get(mode, f"mode {mode}"))

    def _is_sound(self, kind: int, data: bytes, body: int, end: int) -> bool:
        """Whether it is a format, a subscription or a mark that makes sense, and is now noted."""
        if kind == _FORMAT and (found := _A_FORMAT.fullmatch(data, body, end)):
            if len(self._formats) < _MOST_FORMATS:
                self._formats.setdefault(found[1].decode(), found[2])
            return True
        if kind == _SUBSCRIPTION and body + 3 < end < body + 256:
            instance, number = struct.unpack_from("<BH", data, body)
            name = data[body + 3 : end].decode("latin-1")
            if topic := self._topic(name):
                handler = None if instance else self._handler(name, topic.layout)
                self._subscriptions[number] = topic.least_bytes, topic.size_bytes, handler
                return True
        return kind == _SYNC and end == body + 8 and data[body:end] == _SYNC_BYTES

    def _topic(self, name: str, depth: int = 0) -> _Topic | None:
        """None if its format, or one nested in it, is missing or damaged or holds itself."""
        if name in self._topics or name not in self._formats or depth > _DEEPEST:
            return self._topics.get(name)
        self._topics[name] = None
        layout, least_bytes, offset = {}, 0, 0
        for text in filter(None, self._formats[name].decode().split(";")):
            if not (found := _A_FIELD.fullmatch(text)):
                return None
            kind, count, field = found.groups()
            if kind in _CODES:
                size_bytes = struct.calcsize(f"<{_CODES[kind]}")
            elif nested := self._topic(kind, depth + 1):
                size_bytes = nested.size_bytes
            else:
                return None
            is_padding = field.startswith("_padding")
            if kind in _CODES and count is None and not is_padding:
                layout[field] = Field(offset, _CODES[kind])
            offset += size_bytes * int(count or 1)
            least_bytes = least_bytes if is_padding else offset
        if offset < 1 << 16:
            self._topics[name] = _Topic(layout, least_bytes, offset)
        return self._topics[name]

    def _handler(self, name: str, layout: Layout) -> Handler | None:
        if name in self._tracks:
            return self._position(self._tracks[name], layout)
        makers: dict[str, Callable[[Layout], Handler]] = {
            "vehicle_status": self._status,
            "battery_status": self._battery,
        }
        return makers[name](layout) if name in makers else None

    def _position(self, track: Track, layout: Layout) -> Handler:
        # Up to PX4 1.14 a receiver's lat, lon and alt were whole numbers of 1e-7 degrees and mm.
        is_whole = "lat" in layout and layout["lat"].code == "i"
        degree, metre = (1e-7, 1e-3) if is_whole else (1.0, 1.0)
        read = picker(
            first_of(layout, timestamp=1e-6),
            first_of(layout, latitude_deg=1, lat=degree),
            first_of(layout, longitude_deg=1, lon=degree),
            first_of(layout, altitude_msl_m=1, alt=metre),
            *map(layout.get, ("fix_type", "lat_lon_valid")),
            first_of(layout, time_utc_usec=1e-6),
            *(layout.get(f"vel_{axis}") or layout.get(f"vel_{axis}_m_s") for axis in "ned"),
        )

        def handle(data: bytes, at: int) -> None:
            time_s, latitude, longitude, altitude_m, fix, valid, utc_s, *velocity = read(data, at)
            has_fix = not (fix < _FIX_3D or valid == 0)  # a topic has one of them at most
            track.add(has_fix, time_s, latitude, longitude, altitude_m, math.nan, velocity)
            if has_fix:
                self.date(utc_s)

        return handle

    def _status(self, layout: Layout) -> Handler:
        read = picker(layout.get("arming_state"), layout.get("nav_state"))

        def handle(data: bytes, at: int) -> None:
            arming, mode = read(data, at)
            self._state.armed = arming == _ARMED
            if 0 <= mode < 256:
                self._state.mode = int(mode)

        return handle

    def _battery(self, layout: Layout) -> Handler:
        read = picker(first_of(layout, remaining=100))

        def handle(data: bytes, at: int) -> None:
            [percent] = read(data, at)
            self._state.battery_percent = percent if percent >= 0 else math.nan

        return handle
