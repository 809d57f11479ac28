"""A ground station's telemetry log: MAVLink frames, each after a 64-bit time in microseconds.

pymavlink gives the messages' layouts, checksum seeds and mode names. Its parser makes an object
of every message and reads a byte at a time after damage, which is too slow for a long log.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastcrc.crc16 import mcrf4xx
from pymavlink import mavutil
from pymavlink.dialects.v20 import all as mavlink

from bulkhead.errors import InputError
from bulkhead.flight.geodesy import Coordinate
from bulkhead.logs.reader import Reader, Vehicle
from bulkhead.logs.track import Spool, State, Track, best_of, over_ground

_STAMP_BYTES, _CHECKSUM_BYTES = 8, 2
_V1, _V2 = mavlink.PROTOCOL_MARKER_V1, mavlink.PROTOCOL_MARKER_V2
_SEEDS = {number: bytes([each.crc_extra]) for number, each in mavlink.mavlink_map.items()}
_UNKNOWN_16 = 0xFFFF
_ANYWHERE = Coordinate(0.0, 1.0)  # for measuring a flight that has only local positions
_SOURCES = ("GLOBAL_POSITION_INT", "GPS_RAW_INT", "LOCAL_POSITION_NED")

# Old ground stations and some peripherals name an autopilot in their heartbeats too.
_NOT_VEHICLES = {
    mavlink.MAV_TYPE_GCS,
    mavlink.MAV_TYPE_ANTENNA_TRACKER,
    mavlink.MAV_TYPE_ONBOARD_CONTROLLER,
    mavlink.MAV_TYPE_GIMBAL,
    mavlink.MAV_TYPE_ADSB,
    mavlink.MAV_TYPE_CAMERA,
}
_AUTOPILOTS = {mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: "ArduPilot", mavlink.MAV_AUTOPILOT_PX4: "PX4"}


@dataclass
class _Sender:
    """One component of one system. Its methods take a message's fields in the wire's order."""

    system: int
    state: State
    estimate: Track
    receiver: Track
    local: Track
    is_vehicle: bool | None = None  # None until its first heartbeat
    airframe: int = mavlink.MAV_TYPE_GENERIC
    autopilot: int = mavlink.MAV_AUTOPILOT_GENERIC

    def heartbeat(self, fields: tuple[Any, ...]) -> None:
        custom_mode, self.airframe, self.autopilot, base_mode, *_ = fields
        self.is_vehicle = (
            self.airframe not in _NOT_VEHICLES and self.autopilot != mavlink.MAV_AUTOPILOT_INVALID
        )
        self.state.armed = bool(base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        self.state.mode = base_mode << 32 | custom_mode

    def status(self, fields: tuple[Any, ...]) -> None:
        remaining = fields[_BATTERY_REMAINING]
        self.state.battery_percent = remaining if remaining >= 0 else math.nan

    def position(self, fields: tuple[Any, ...]) -> None:
        boot_ms, latitude, longitude, altitude_mm, up_mm, north, east, down, _ = fields
        self.estimate.add(
            True,
            *(boot_ms / 1e3, latitude / 1e7, longitude / 1e7, altitude_mm / 1e3, up_mm / 1e3),
            (north / 100, east / 100, down / 100),
        )

    def gps(self, fields: tuple[Any, ...]) -> None:
        time_us, latitude, longitude, altitude_mm, _, _, speed, course, fix, *_ = fields
        speed_m_s = math.nan if _UNKNOWN_16 in (speed, course) else speed / 100
        self.receiver.add(
            fix >= mavlink.GPS_FIX_TYPE_3D_FIX,
            *(time_us / 1e6, latitude / 1e7, longitude / 1e7, altitude_mm / 1e3, math.nan),
            over_ground(speed_m_s, course / 100, math.nan),
        )

    def local_position(self, fields: tuple[Any, ...]) -> None:
        if self.estimate.fixes:
            return
        boot_ms, north_m, east_m, down_m, *velocity = fields
        has_fix = math.isfinite(north_m + east_m)
        place = _ANYWHERE.moved(north_m, east_m) if has_fix else _ANYWHERE
        latitude, longitude = place.latitude_deg, place.longitude_deg
        self.local.add(has_fix, boot_ms / 1e3, latitude, longitude, -down_m, -down_m, velocity)

    @property
    def track(self) -> Track:
        """Local positions say nothing of a fix, so they count only where nothing else speaks."""
        best = best_of([self.estimate, self.receiver])
        return best if best.fixes or best.without_fix else best_of([best, self.local])

    def mode_name(self, mode: int) -> str:
        base_mode, custom_mode = divmod(mode, 1 << 32)
        if self.autopilot == mavlink.MAV_AUTOPILOT_PX4:
            return str(mavutil.interpret_px4_mode(base_mode, custom_mode))  # type: ignore[no-untyped-call]
        return ardupilot_mode(self.airframe, custom_mode)


_BATTERY_REMAINING = mavlink.MAVLink_sys_status_message.ordered_fieldnames.index(
    "battery_remaining"
)
_HANDLERS: dict[int, Callable[[_Sender, tuple[Any, ...]], None]] = {
    mavlink.MAVLINK_MSG_ID_HEARTBEAT: _Sender.heartbeat,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: _Sender.status,
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: _Sender.position,
    mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: _Sender.gps,
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: _Sender.local_position,
}


def ardupilot_mode(airframe: int, number: int) -> str:
    return str(mavutil.AP_MAV_TYPE_MODE_MAP.get(airframe, {}).get(number, f"mode {number}"))


def _frame(data: bytes, at: int) -> tuple[int, int, int, int, bool] | None:
    """A record's end, where its sender and payload are, its id, and whether its CRC is right."""
    start = at + _STAMP_BYTES
    try:
        marker, length = data[start], data[start + 1]
        if marker == _V2:
            sender, payload = start + 5, start + mavlink.HEADER_LEN_V2
            message = data[start + 7] | data[start + 8] << 8 | data[start + 9] << 16
            is_signed = data[start + 2] & mavlink.MAVLINK_IFLAG_SIGNED
            after = _CHECKSUM_BYTES + is_signed * mavlink.MAVLINK_SIGNATURE_BLOCK_LEN
        elif marker == _V1:
            sender, payload = start + 3, start + mavlink.HEADER_LEN_V1
            message, after = data[start + 5], _CHECKSUM_BYTES
        else:
            return None
    except IndexError:
        return None
    checksum = payload + length
    if checksum + after > len(data):
        return None
    seed, sent = _SEEDS.get(message), data[checksum] | data[checksum + 1] << 8
    is_sound = seed is not None and mcrf4xx(data[start + 1 : checksum] + seed) == sent
    return checksum + after, sender, payload, message, is_sound


class TlogReader(Reader):
    format, suffix = "tlog", ".tlog"
    record_start = re.compile(rb"\x00[\x00-\x0f].{6}[\xfd\xfe]", re.DOTALL)  # a time before 2112

    def __init__(self, spool: Spool, system: int | None = None) -> None:
        super().__init__(spool)
        self._wanted = system
        self._senders: dict[bytes, _Sender] = {}
        self._messages = [0] * 256  # by system

    @classmethod
    def is_in(cls, head: bytes) -> bool:
        """A sound frame comes first or, if the start is damaged, two lie side by side."""

        def end_of_sound(at: int) -> int:
            frame = _frame(head, at)
            return frame[0] if frame and frame[-1] else 0

        ends = (end_of_sound(found.start()) for found in cls.record_start.finditer(head))
        return bool(end_of_sound(0)) or any(map(end_of_sound, filter(None, ends)))

    def take(self, data: bytes, at: int, in_step: bool) -> int:
        if not (frame := _frame(data, at)):
            return 0
        end, sender, payload, message, is_sound = frame
        if not is_sound:
            # Its length is believed only if the next record's time follows on from its own.
            if not in_step or (end < len(data) and data[at : at + 3] != data[end : end + 3]):
                return 0
            if self._hides_a_record(data, at, end):
                return 0
            self.bad_checksums += message in _SEEDS
            self.unknown_records += message not in _SEEDS
            return end
        self.items += 1
        self._messages[data[sender]] += 1
        if handler := _HANDLERS.get(message):
            if self.recorded is None:
                self.date(int.from_bytes(data[at : at + _STAMP_BYTES]) / 1e6)
            layout = mavlink.mavlink_map[message].unpacker
            # MAVLink 2 trims a payload's last zeros, and MAVLink 1 lacks the newer fields.
            fields = data[payload : payload + data[at + _STAMP_BYTES + 1]].ljust(layout.size, b"\0")
            handler(self._sender(data[sender : sender + 2]), layout.unpack_from(fields))
        return end

    def _hides_a_record(self, data: bytes, at: int, end: int) -> bool:
        """A damaged length can happen to reach the start of a later record."""
        starts = (each.start() for each in self.record_start.finditer(data, at + 1, end))
        return any((frame := _frame(data, start)) and frame[-1] for start in starts)

    def _sender(self, address: bytes) -> _Sender:
        if address not in self._senders:
            state = State()
            estimate, receiver, local = (
                self.spool.track(it, state, drops_late=True) for it in _SOURCES
            )
            self._senders[address] = _Sender(address[0], state, estimate, receiver, local)
        return self._senders[address]

    def vehicle(self) -> Vehicle:
        """The autopilot with the most fixes. A slice of a log may lack its heartbeat."""
        able = [each for each in self._senders.values() if each.is_vehicle is not False]
        wanted = [each for each in able if self._wanted in (None, each.system)]
        if not wanted and self._wanted is not None:
            found = ", ".join(map(str, sorted({each.system for each in able}))) or "none"
            raise InputError(f"no vehicle in the log is system {self._wanted}; it has {found}")
        if not wanted:
            return Vehicle(self.spool.track(_SOURCES[0], State()), "", str)
        chosen = max(wanted, key=lambda each: (bool(each.is_vehicle), each.track.fixes))
        maker = _AUTOPILOTS.get(chosen.autopilot)
        others = {n: count for n, count in enumerate(self._messages) if n != chosen.system}
        return Vehicle(
            chosen.track,
            f"{maker}, system {chosen.system}" if maker else f"system {chosen.system}",
            chosen.mode_name,
            tuple(system for system, count in others.items() if count),
            sum(others.values()),
            is_local=chosen.track is chosen.local,
        )
