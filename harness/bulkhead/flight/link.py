"""The autopilot's MAVLink port: commands and setpoints in, answers and streams out."""

import math
import struct
from dataclasses import dataclass
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.flight.airframe import STEP_S
from bulkhead.flight.autopilot import Autopilot, Mode, Refusal
from bulkhead.flight.framing import Frames
from bulkhead.flight.radio import PITCH, RESTING_US, ROLL, THROTTLE, YAW
from bulkhead.flight.telemetry import Telemetry

TLOG_EPOCH_S = 1_704_067_200  # 2024-01-01 00:00 UTC stands for guest time zero

_SYSTEM = _COMPONENT = 1
_FORCE = 21196
_AUX_EMERGENCY_STOP, _AUX_DISARM = 31, 81
_SWITCH_LOW, _SWITCH_HIGH = 0, 2
_UNCHANGED_CHANNEL = 0xFFFF
_UNUSED_AXIS = 0x7FFF
_DEFAULT_INTERVAL_S = 0.25
_IGNORES_PLACE = 0b000111
_IGNORES_VELOCITY = 0b111000
_STREAMS = {
    mavlink.MAV_DATA_STREAM_EXTENDED_STATUS: [
        mavlink.MAVLINK_MSG_ID_SYS_STATUS,
        mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE,
    ],
    mavlink.MAV_DATA_STREAM_POSITION: [
        mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
        mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED,
    ],
    mavlink.MAV_DATA_STREAM_EXTRA1: [mavlink.MAVLINK_MSG_ID_ATTITUDE],
    mavlink.MAV_DATA_STREAM_EXTRA3: [mavlink.MAVLINK_MSG_ID_BATTERY_STATUS],
}


@dataclass
class _Schedule:
    interval_s: float
    due_s: float


def _overridden_channels(message: mavlink.MAVLink_message) -> dict[int, int]:
    pulses_us = {each: getattr(message, f"chan{each + 1}_raw") for each in range(len(RESTING_US))}
    return {each: pulse for each, pulse in pulses_us.items() if pulse != _UNCHANGED_CHANNEL}


def _stick_channels(sticks: mavlink.MAVLink_manual_control_message) -> dict[int, int]:
    """The throttle runs from 0 to 1,000 and the other axes from -1,000, with forward positive."""
    if sticks.z < 0:
        return {}
    axes = {
        ROLL: (sticks.y, 1500 + sticks.y // 2),
        PITCH: (sticks.x, 1500 - sticks.x // 2),
        THROTTLE: (sticks.z, 1000 + sticks.z),
        YAW: (sticks.r, 1500 + sticks.r // 2),
    }
    return {
        channel: 0 if value == _UNUSED_AXIS else max(1, pulse_us)
        for channel, (value, pulse_us) in axes.items()
    }


class Link:
    def __init__(self, autopilot: Autopilot, telemetry: Telemetry) -> None:
        self._autopilot = autopilot
        self._telemetry = telemetry
        self._codec = mavlink.MAVLink(self, _SYSTEM, _COMPONENT)
        self._frames = Frames()
        self._schedules = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: _Schedule(1.0, 0.0)}
        self._announced_armed = False
        self._announced_lost = False
        self._announced_mode = autopilot.mode
        self._outgoing = bytearray()
        self.is_cut = False
        self.tlog = bytearray()

    def write(self, frame: bytes) -> None:
        """Where pymavlink puts each frame that it sends."""
        if not self.is_cut:
            self._log(frame)
            self._outgoing += frame

    def take_output(self) -> bytes:
        output = bytes(self._outgoing)
        self._outgoing.clear()
        return output

    def step(self) -> None:
        self._announce_changes()
        now_s = self._autopilot.now_s
        for message_id, schedule in self._schedules.items():
            if schedule.due_s < now_s + STEP_S / 2:
                schedule.due_s += schedule.interval_s
                self._send(message_id)

    def receive(self, data: bytes) -> None:
        if self.is_cut:
            return
        for message in self._frames.feed(data):
            self._log(bytes(message.get_msgbuf()))
            system = getattr(message, "target_system", 0)
            component = getattr(message, "target_component", 0)
            if system in (0, _SYSTEM) and component in (0, _COMPONENT):
                self._dispatch(message)

    def _log(self, frame: bytes) -> None:
        stamp_us = TLOG_EPOCH_S * 10**6 + round(self._autopilot.now_s * 1e6)
        self.tlog += struct.pack(">Q", stamp_us) + frame

    def _send(self, message_id: int) -> None:
        if message_id != mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED or self._autopilot.ready:
            self._codec.send(self._telemetry.by_id[message_id]())

    def _say(self, severity: int, text: str) -> None:
        self._codec.statustext_send(severity, text.encode())

    def _announce_changes(self) -> None:
        autopilot = self._autopilot
        if autopilot.station_lost != self._announced_lost:
            self._announced_lost = lost = autopilot.station_lost
            text = "GCS Failsafe" if lost else "GCS Failsafe Cleared"
            self._say(mavlink.MAV_SEVERITY_WARNING, text)
        if autopilot.armed != self._announced_armed:
            self._announced_armed = armed = autopilot.armed
            self._say(mavlink.MAV_SEVERITY_INFO, "Arming motors" if armed else "Disarming motors")
        if autopilot.mode is not self._announced_mode:
            self._announced_mode = autopilot.mode
            self._send(mavlink.MAVLINK_MSG_ID_HEARTBEAT)

    def _dispatch(self, message: mavlink.MAVLink_message) -> None:
        from_station = message.get_srcSystem() == self._autopilot.parameters["SYSID_MYGCS"]
        match message:
            case mavlink.MAVLink_heartbeat_message() if from_station:
                self._autopilot.hear_station()
            case mavlink.MAVLink_rc_channels_override_message() if from_station:
                self._override(_overridden_channels(message))
            case mavlink.MAVLink_manual_control_message() if from_station:
                if message.target == _SYSTEM:
                    self._override(_stick_channels(message))
            case mavlink.MAVLink_timesync_message() if message.tc1 == 0:
                self._codec.timesync_send(self._telemetry.boot_ms * 10**6, message.ts1)
            case mavlink.MAVLink_param_set_message():
                self._autopilot.parameters.store(message.param_id, message.param_value)
                self._send_parameter(message.param_id)
            case mavlink.MAVLink_param_request_read_message():
                self._send_parameter(message.param_id)
            case mavlink.MAVLink_command_long_message():
                self._answer(message, message.command)
            case mavlink.MAVLink_command_int_message():
                self._answer(message, message.command)
            case mavlink.MAVLink_set_mode_message():
                self._answer(message, mavlink.MAVLINK_MSG_ID_SET_MODE)
            case mavlink.MAVLink_set_position_target_local_ned_message():
                self._follow(message)
            case mavlink.MAVLink_request_data_stream_message():
                rate_hz = message.req_message_rate if message.start_stop else 0
                for stream, message_ids in _STREAMS.items():
                    if message.req_stream_id in (stream, mavlink.MAV_DATA_STREAM_ALL):
                        for message_id in message_ids:
                            self._schedule(message_id, 1 / rate_hz if rate_hz else None)

    def _override(self, pulses_us: dict[int, int]) -> None:
        self._autopilot.hear_station()
        for channel, pulse_us in pulses_us.items():
            self._autopilot.radio.override(channel, pulse_us, self._autopilot.now_s)

    def _send_parameter(self, name: str) -> None:
        stored = self._autopilot.parameters.stored
        if name in stored:
            kind, index = mavlink.MAV_PARAM_TYPE_REAL32, list(stored).index(name)
            self._codec.param_value_send(name.encode(), stored[name], kind, len(stored), index)

    def _answer(self, request: mavlink.MAVLink_message, command: int) -> None:
        reason = ""
        try:
            result = self._obey(request, command)
        except Refusal as refusal:
            result, reason = mavlink.MAV_RESULT_FAILED, str(refusal)
        self._codec.command_ack_send(
            command, result, 0, 0, request.get_srcSystem(), request.get_srcComponent()
        )
        if reason:
            self._say(mavlink.MAV_SEVERITY_CRITICAL, reason)
        self._announce_changes()

    def _obey(self, request: Any, command: int) -> int:
        """Returns a MAV_RESULT, or raises Refusal for MAV_RESULT_FAILED."""
        autopilot = self._autopilot
        if isinstance(request, mavlink.MAVLink_set_mode_message):
            return self._set_mode(request.base_mode, request.custom_mode)
        match command:
            case mavlink.MAV_CMD_DO_SET_MODE:
                return self._set_mode(request.param1, request.param2)
            case mavlink.MAV_CMD_COMPONENT_ARM_DISARM if request.param1 == 1:
                autopilot.arm()
            case mavlink.MAV_CMD_COMPONENT_ARM_DISARM if request.param1 == 0:
                autopilot.disarm(force=request.param2 == _FORCE)
            case mavlink.MAV_CMD_DO_FLIGHTTERMINATION:
                if not request.param1 > 0.5:
                    raise Refusal
                autopilot.disarm(force=True)
            case mavlink.MAV_CMD_DO_AUX_FUNCTION if request.param1 == _AUX_DISARM:
                if request.param2 == _SWITCH_HIGH:
                    autopilot.disarm(force=True)
            case mavlink.MAV_CMD_DO_AUX_FUNCTION if request.param1 == _AUX_EMERGENCY_STOP:
                if request.param2 in (_SWITCH_LOW, _SWITCH_HIGH):
                    autopilot.stop_motors(stopped=request.param2 == _SWITCH_HIGH)
            case mavlink.MAV_CMD_NAV_TAKEOFF:
                return self._take_off(request)
            case mavlink.MAV_CMD_NAV_LAND:
                autopilot.set_mode(Mode.LAND)
            case mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH:
                autopilot.set_mode(Mode.RTL)
            case mavlink.MAV_CMD_DO_CHANGE_SPEED:
                autopilot.set_speed(request.param1, request.param2)
            case mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
                interval_s = request.param2 / 1e6 or _DEFAULT_INTERVAL_S
                self._schedule(self._known(request.param1), interval_s if interval_s > 0 else None)
            case mavlink.MAV_CMD_REQUEST_MESSAGE:
                self._send(self._known(request.param1))
            case mavlink.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN if autopilot.armed:
                raise Refusal
            case _:
                return mavlink.MAV_RESULT_UNSUPPORTED
        return mavlink.MAV_RESULT_ACCEPTED

    def _set_mode(self, flags: float, number: float) -> int:
        if not math.isfinite(flags) or not int(flags) & mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED:
            return mavlink.MAV_RESULT_DENIED
        if number not in list(Mode):
            raise Refusal(f"No such mode {number:g}")
        self._autopilot.set_mode(Mode(int(number)))
        return mavlink.MAV_RESULT_ACCEPTED

    def _take_off(self, request: Any) -> int:
        if isinstance(request, mavlink.MAVLink_command_long_message):
            up_m = request.param7
        elif request.frame == mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT:
            up_m = request.z
        else:
            return mavlink.MAV_RESULT_DENIED
        self._autopilot.take_off(up_m)
        return mavlink.MAV_RESULT_ACCEPTED

    def _known(self, message_id: float) -> int:
        if message_id not in self._telemetry.by_id:
            raise Refusal
        return int(message_id)

    def _schedule(self, message_id: int, interval_s: float | None) -> None:
        if interval_s is None:
            self._schedules.pop(message_id, None)
        else:
            due_s = self._autopilot.now_s + STEP_S
            self._schedules[message_id] = _Schedule(max(interval_s, STEP_S), due_s)

    def _follow(self, target: mavlink.MAVLink_set_position_target_local_ned_message) -> None:
        """A setpoint is never answered, whether it is followed or not."""
        if target.coordinate_frame != mavlink.MAV_FRAME_LOCAL_NED:
            return
        has_place = not target.type_mask & _IGNORES_PLACE
        has_velocity = not target.type_mask & _IGNORES_VELOCITY
        if has_place and math.isfinite(target.x + target.y + target.z):
            self._autopilot.fly_to(complex(target.x, target.y), -target.z)
        elif has_velocity and math.isfinite(target.vx + target.vy + target.vz):
            self._autopilot.fly_at(complex(target.vx, target.vy), -target.vz)
