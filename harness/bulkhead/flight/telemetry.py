"""What the autopilot says of itself, as MAVLink messages with its estimator's noise."""

import cmath
import math
import random
from collections.abc import Callable

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.flight.autopilot import READY_S, Autopilot, Mode
from bulkhead.flight.battery import CAPACITY_MAH
from bulkhead.flight.manoeuvres import Phase
from bulkhead.flight.model import Home

_POWERED_BEFORE_GUEST_S = 42.0 - READY_S
_POSITION_NOISE_M = 0.01
_VELOCITY_NOISE_M_S = 0.01
_ANGLE_NOISE_RAD = 0.001
_FIRMWARE = int.from_bytes(bytes([4, 5, 7, mavlink.FIRMWARE_VERSION_TYPE_OFFICIAL]))
_SATELLITES = 10
_HOVER_THROTTLE_PERCENT = 39
_RC_CHANNELS = 18
_UNKNOWN_U8 = 0xFF
_UNKNOWN_U16 = 0xFFFF
_UNKNOWN_I16 = 0x7FFF
_ESTIMATES = (
    mavlink.EKF_ATTITUDE
    | mavlink.EKF_VELOCITY_HORIZ
    | mavlink.EKF_VELOCITY_VERT
    | mavlink.EKF_POS_HORIZ_REL
    | mavlink.EKF_POS_HORIZ_ABS
    | mavlink.EKF_POS_VERT_ABS
)
_SENSORS = (
    mavlink.MAV_SYS_STATUS_SENSOR_3D_GYRO
    | mavlink.MAV_SYS_STATUS_SENSOR_3D_ACCEL
    | mavlink.MAV_SYS_STATUS_SENSOR_3D_MAG
    | mavlink.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
    | mavlink.MAV_SYS_STATUS_SENSOR_GPS
    | mavlink.MAV_SYS_STATUS_SENSOR_BATTERY
    | mavlink.MAV_SYS_STATUS_AHRS
    | mavlink.MAV_SYS_STATUS_PREARM_CHECK
)


class Telemetry:
    def __init__(self, autopilot: Autopilot, home: Home, noise: random.Random) -> None:
        self._autopilot = autopilot
        self._airframe = autopilot.airframe
        self._home = home
        self._noisy = noise.gauss
        self.by_id: dict[int, Callable[[], mavlink.MAVLink_message]] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self.heartbeat,
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: self._system_status,
            mavlink.MAVLINK_MSG_ID_ATTITUDE: self._attitude,
            mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: self._local_position,
            mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._global_position,
            mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: self._battery_status,
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._extended_state,
            mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: self._gps,
            mavlink.MAVLINK_MSG_ID_VFR_HUD: self._head_up_display,
            mavlink.MAVLINK_MSG_ID_RC_CHANNELS: self._radio,
            mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT: self._estimator_status,
            mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION: self._version,
        }

    def heartbeat(self) -> mavlink.MAVLink_message:
        autopilot = self._autopilot
        flags = (
            mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
            | mavlink.MAV_MODE_FLAG_STABILIZE_ENABLED
            | mavlink.MAV_MODE_FLAG_MANUAL_INPUT_ENABLED
        )
        if autopilot.mode in (Mode.GUIDED, Mode.RTL, Mode.LOITER, Mode.BRAKE):
            flags |= mavlink.MAV_MODE_FLAG_GUIDED_ENABLED
        if autopilot.armed:
            flags |= mavlink.MAV_MODE_FLAG_SAFETY_ARMED
        landed = autopilot.phase is Phase.ON_GROUND
        return mavlink.MAVLink_heartbeat_message(
            type=mavlink.MAV_TYPE_QUADROTOR,
            autopilot=mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA,
            base_mode=flags,
            custom_mode=autopilot.mode,
            system_status=mavlink.MAV_STATE_STANDBY if landed else mavlink.MAV_STATE_ACTIVE,
            mavlink_version=3,
        )

    @property
    def boot_ms(self) -> int:
        return round(1000 * (self._autopilot.now_s + _POWERED_BEFORE_GUEST_S))

    def _estimate(self) -> tuple[float, float, float, float, float, float]:
        """Place and velocity: north, east, down."""
        airframe, noisy = self._airframe, self._noisy
        return (
            noisy(airframe.estimate_m.real, _POSITION_NOISE_M),
            noisy(airframe.estimate_m.imag, _POSITION_NOISE_M),
            noisy(-airframe.estimate_up_m, _POSITION_NOISE_M),
            noisy(airframe.velocity_m_s.real, _VELOCITY_NOISE_M_S),
            noisy(airframe.velocity_m_s.imag, _VELOCITY_NOISE_M_S),
            noisy(-airframe.estimate_climb_m_s, _VELOCITY_NOISE_M_S),
        )

    def _local_position(self) -> mavlink.MAVLink_message:
        return mavlink.MAVLink_local_position_ned_message(self.boot_ms, *self._estimate())

    def _global_position(self) -> mavlink.MAVLink_message:
        north_m, east_m, down_m, north_m_s, east_m_s, down_m_s = self._estimate()
        here = self._home.coordinate.moved(north_m, east_m)
        scale = 1e7 if self._autopilot.ready else 0
        return mavlink.MAVLink_global_position_int_message(
            time_boot_ms=self.boot_ms,
            lat=round(here.latitude_deg * scale),
            lon=round(here.longitude_deg * scale),
            alt=round(1000 * (self._home.altitude_m - down_m)),
            relative_alt=round(-1000 * down_m),
            vx=round(100 * north_m_s),
            vy=round(100 * east_m_s),
            vz=round(100 * down_m_s),
            hdg=round(100 * math.degrees(self._airframe.heading_rad)) % 36_000,
        )

    def _attitude(self) -> mavlink.MAVLink_message:
        angles_rad = (*self._airframe.roll_pitch_rad, self._airframe.heading_rad)
        roll, pitch, yaw = (self._noisy(angle, _ANGLE_NOISE_RAD) for angle in angles_rad)
        yaw_rate = self._airframe.yaw_rate_rad_s
        return mavlink.MAVLink_attitude_message(self.boot_ms, roll, pitch, yaw, 0, 0, yaw_rate)

    def _battery(self) -> tuple[int, int, int]:
        """Millivolts, centiamperes and percent."""
        battery = self._autopilot.battery
        current_ca = min(round(battery.current_ma / 10), _UNKNOWN_I16)
        return round(battery.voltage_mv), current_ca, int(battery.percent)

    def _system_status(self) -> mavlink.MAVLink_message:
        unready = mavlink.MAV_SYS_STATUS_PREARM_CHECK | mavlink.MAV_SYS_STATUS_AHRS
        healthy = _SENSORS if self._autopilot.ready else _SENSORS & ~unready
        return mavlink.MAVLink_sys_status_message(
            _SENSORS, _SENSORS, healthy, 0, *self._battery(), 0, 0, 0, 0, 0, 0
        )

    def _battery_status(self) -> mavlink.MAVLink_message:
        voltage_mv, current_ca, percent = self._battery()
        return mavlink.MAVLink_battery_status_message(
            id=0,
            battery_function=mavlink.MAV_BATTERY_FUNCTION_UNKNOWN,
            type=mavlink.MAV_BATTERY_TYPE_UNKNOWN,
            temperature=_UNKNOWN_I16,
            voltages=[voltage_mv] + 9 * [_UNKNOWN_U16],
            current_battery=current_ca,
            current_consumed=round(CAPACITY_MAH * (1 - self._autopilot.battery.percent / 100)),
            energy_consumed=-1,
            battery_remaining=percent,
        )

    def _extended_state(self) -> mavlink.MAVLink_message:
        phase = self._autopilot.phase
        return mavlink.MAVLink_extended_sys_state_message(mavlink.MAV_VTOL_STATE_MC, phase)

    def _gps(self) -> mavlink.MAVLink_message:
        airframe, ready = self._airframe, self._autopilot.ready
        here = self._home.coordinate.moved(airframe.estimate_m.real, airframe.estimate_m.imag)
        return mavlink.MAVLink_gps_raw_int_message(
            time_usec=1000 * self.boot_ms,
            fix_type=mavlink.GPS_FIX_TYPE_3D_FIX if ready else mavlink.GPS_FIX_TYPE_NO_FIX,
            lat=round(here.latitude_deg * 1e7) if ready else 0,
            lon=round(here.longitude_deg * 1e7) if ready else 0,
            alt=round(1000 * (self._home.altitude_m + airframe.up_m)),
            eph=_UNKNOWN_U16,
            epv=_UNKNOWN_U16,
            vel=round(100 * abs(airframe.velocity_m_s)),
            cog=round(100 * math.degrees(cmath.phase(airframe.velocity_m_s))) % 36_000,
            satellites_visible=_SATELLITES if ready else 0,
        )

    def _head_up_display(self) -> mavlink.MAVLink_message:
        airframe = self._airframe
        return mavlink.MAVLink_vfr_hud_message(
            airspeed=abs(airframe.airspeed_m_s),
            groundspeed=abs(airframe.velocity_m_s),
            heading=round(math.degrees(airframe.heading_rad)) % 360,
            throttle=min(100, round(_HOVER_THROTTLE_PERCENT * airframe.effort)),
            alt=self._home.altitude_m + airframe.estimate_up_m,
            climb=airframe.estimate_climb_m_s,
        )

    def _radio(self) -> mavlink.MAVLink_message:
        channels_us = self._autopilot.radio.channels_us
        rest = [*channels_us, *(_RC_CHANNELS - len(channels_us)) * [0], _UNKNOWN_U8]  # and RSSI
        return mavlink.MAVLink_rc_channels_message(self.boot_ms, len(channels_us), *rest)

    def _estimator_status(self) -> mavlink.MAVLink_message:
        flags = _ESTIMATES if self._autopilot.ready else mavlink.EKF_UNINITIALIZED
        return mavlink.MAVLink_ekf_status_report_message(flags, 0, 0, 0, 0, 0)

    def _version(self) -> mavlink.MAVLink_message:
        """The release that it imitates, with a name where a real one has its commit."""
        capabilities = (
            mavlink.MAV_PROTOCOL_CAPABILITY_MAVLINK2
            | mavlink.MAV_PROTOCOL_CAPABILITY_COMMAND_INT
            | mavlink.MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_LOCAL_NED
        )
        return mavlink.MAVLink_autopilot_version_message(
            capabilities, _FIRMWARE, 0, 0, 0, b"bulkhead", bytes(8), bytes(8), 0, 0, 0
        )
