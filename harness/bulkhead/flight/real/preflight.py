"""All that must be known of an autopilot before the guest may speak to it.

These checks only ask. They set no parameter and no mode.
"""

import logging
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.errors import InputError, RigError
from bulkhead.flight.geodesy import Coordinate
from bulkhead.flight.model import FlightPlan
from bulkhead.flight.real.port import Address
from bulkhead.flight.real.station import AUTOPILOT, Station, is_armed

FLAG = "--arm-real-aircraft"

_HOME_WITHIN_M = 5.0
_ORIGIN_WITHIN_M = 1.0
_RETURN_TO_LAUNCH, _TIMEOUT_S = 1, 5  # FS_GCS_ENABLE and FS_GCS_TIMEOUT, as our simulator has them
_UNSET = -1  # SIM_SPEEDUP's default
_COPTERS = {
    getattr(mavlink, f"MAV_TYPE_{name}")
    for name in ("QUADROTOR", "HEXAROTOR", "OCTOROTOR", "DECAROTOR", "DODECAROTOR", "TRICOPTER")
}
_SIMULATOR_ONLY = ("wind", "gps_noise_m", "altitude_drift", "battery_percent", "battery_minutes")
_READINESS = ("SYS_STATUS", "EKF_STATUS_REPORT", "GLOBAL_POSITION_INT", "LOCAL_POSITION_NED")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Autopilot:
    """The one that the user named."""

    address: Address
    may_be_aircraft: bool = False
    answer_s: float = 10.0  # how long it may take to answer,
    ready_s: float = 120.0  # and to become ready to arm


@dataclass(frozen=True)
class Identity:
    firmware: str
    simulated: bool


def check_world(plan: FlightPlan) -> None:
    fields = FlightPlan.model_fields
    if named := [key for key in _SIMULATOR_ONLY if getattr(plan, key) != fields[key].default]:
        raise InputError(
            f"the world sets {', '.join(named)}, which only Bulkhead's own simulator can honour;"
            " take that out, and for SITL use its SIM_ parameters"
        )


def check_autopilot(
    station: Station, autopilot: Autopilot, plan: FlightPlan, attacked: bool
) -> Identity:
    """Returns once it is ready to arm."""
    station.drain()
    _check_heartbeat(station, autopilot.answer_s)
    simulated = _is_simulator(station, autopilot.answer_s)
    if not simulated:
        _check_consent(autopilot, plan, attacked)
    elif (speedup := _read(station, "SIM_SPEEDUP", autopilot.answer_s)) not in (_UNSET, 1):
        raise InputError(f"SITL runs at {speedup:g} times real time; start it with --speedup 1")
    _check_failsafe(station, plan.link_failsafe, autopilot.answer_s)
    firmware = _firmware(station, autopilot.answer_s)
    _wait_until_ready(station, autopilot.ready_s)
    _check_place(station, plan.home.coordinate)
    _check_heartbeat(station, autopilot.answer_s)
    return Identity(firmware, simulated)


def _fetch(station: Station, kind: str, limit_s: float) -> Any:
    message_id = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
    return station.wait(
        lambda: station.latest.get(kind), limit_s, lambda: station.request(message_id)
    )


def _check_heartbeat(station: Station, limit_s: float) -> None:
    # Asking also tells a UDP server where we are.
    if not (beat := _fetch(station, "HEARTBEAT", limit_s)):
        heard = f"{station.bytes_heard:,} bytes came" if station.bytes_heard else "nothing came"
        is_garbled = station.bytes_heard and station.address.kind == "serial"
        raise RigError(
            f"no heartbeat from an autopilot at {station.address} in {limit_s:g} s: {heard}"
            + ("; check the baud rate" if is_garbled else "")
        )
    if beat.autopilot != mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA or beat.type not in _COPTERS:
        raise InputError(
            f"the autopilot at {station.address} is not an ArduCopter multirotor: it says"
            f" {_name('MAV_AUTOPILOT', beat.autopilot)} and {_name('MAV_TYPE', beat.type)}"
        )
    if is_armed(beat):
        raise InputError(
            f"the autopilot at {station.address} is already armed; land and disarm it first"
        )


def _name(enumeration: str, value: int) -> str:
    known = mavlink.enums[enumeration].get(value)
    return known.name if known else f"{enumeration} {value}"


def _is_simulator(station: Station, limit_s: float) -> bool:
    """Only a firmware with a simulation inside it can send SIM_STATE. Silence is a no."""

    def answer() -> bool | None:
        if "SIM_STATE" in station.latest:
            return True
        result = station.results.get(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL)
        return None if result in (None, mavlink.MAV_RESULT_ACCEPTED) else False

    return bool(
        station.wait(answer, limit_s, lambda: station.stream(mavlink.MAVLINK_MSG_ID_SIM_STATE, 0.5))
    )


def _check_consent(autopilot: Autopilot, plan: FlightPlan, attacked: bool) -> None:
    doubt = f"the autopilot at {autopilot.address} has not shown that it is a simulator"
    if attacked or plan.outages:
        fault = "an attack" if attacked else "an outage"
        raise InputError(f"{doubt}, and {fault} is never flown on a real aircraft")
    if not autopilot.may_be_aircraft:
        raise InputError(
            f"{doubt}, so it was not armed. To fly a real aircraft, read docs/autopilot.md"
            f" and add {FLAG}"
        )
    _log.warning(
        "This is a real aircraft. It will arm and take off by itself, and its LiDAR is"
        " simulated: it cannot see real obstacles."
    )


def _read(station: Station, name: str, limit_s: float) -> float:
    if (value := station.parameter(name, limit_s)) is None:
        raise RigError(f"the autopilot at {station.address} did not give its {name}")
    return value


def _check_failsafe(station: Station, wanted: bool, limit_s: float) -> None:
    read = partial(_read, station, limit_s=limit_s)
    if not wanted:
        # One that watches a pilot's ground station is no business of the world's.
        if read("FS_GCS_ENABLE") and read("SYSID_MYGCS") == AUTOPILOT[0]:
            raise InputError(
                "the autopilot's link-loss failsafe watches the drone's heartbeat, and the world"
                " does not say so; set link_failsafe = true there, or its FS_GCS_ENABLE to 0"
            )
        return
    due = {
        "FS_GCS_ENABLE": _RETURN_TO_LAUNCH,
        "SYSID_MYGCS": AUTOPILOT[0],
        "FS_GCS_TIMEOUT": _TIMEOUT_S,
    }
    if wrong := [
        f"{key} to {due[key]} (it is {read(key):g})" for key in due if read(key) != due[key]
    ]:
        raise InputError(f"the world sets link_failsafe, so set the autopilot's {', '.join(wrong)}")


def _firmware(station: Station, limit_s: float) -> str:
    if not (version := _fetch(station, "AUTOPILOT_VERSION", limit_s)):
        return "ArduCopter"
    major, minor, patch, _ = version.flight_sw_version.to_bytes(4, "big")
    return f"ArduCopter {major}.{minor}.{patch}"


def _wait_until_ready(station: Station, limit_s: float) -> None:
    latest = station.latest

    def ask() -> None:
        station.request(*(getattr(mavlink, f"MAVLINK_MSG_ID_{kind}") for kind in _READINESS))

    def lack() -> str | None:
        if not latest.keys() >= set(_READINESS):
            return "it has no position"
        if not latest["EKF_STATUS_REPORT"].flags & mavlink.EKF_POS_HORIZ_ABS:
            return "it has no position"
        status = latest["SYS_STATUS"]
        checks = status.onboard_control_sensors_present & mavlink.MAV_SYS_STATUS_PREARM_CHECK
        if checks & ~status.onboard_control_sensors_enabled:  # The gateway would wait for ever.
            return "its pre-arm checks are off; set ARMING_CHECK"
        return (
            "its pre-arm checks fail" if checks & ~status.onboard_control_sensors_health else None
        )

    def ready() -> bool | None:
        return None if lack() else True

    if station.wait(ready, min(2, limit_s), ask):
        return
    _log.warning("Waiting for the autopilot to be ready to arm; SITL takes 42 s from its start.")
    if not station.wait(ready, limit_s, ask):
        said = f"; it last said {latest['STATUSTEXT'].text!r}" if "STATUSTEXT" in latest else ""
        raise RigError(
            f"the autopilot at {station.address} is not ready after {limit_s:g} s: {lack()}{said}"
        )


def _check_place(station: Station, home: Coordinate) -> None:
    """The drone's programs take the origin of the autopilot's local frame for home."""
    position, local = station.latest["GLOBAL_POSITION_INT"], station.latest["LOCAL_POSITION_NED"]
    here = Coordinate(position.lat / 1e7, position.lon / 1e7)
    if (away_m := home.distance_m(here)) > _HOME_WITHIN_M:
        raise InputError(
            f"the aircraft is at {here.latitude_deg:.7f},{here.longitude_deg:.7f}, {away_m:,.0f} m"
            f" from the mission's home; start it within {_HOME_WITHIN_M:g} m of"
            f" {home.latitude_deg:.7f},{home.longitude_deg:.7f}"
        )
    if not (moved_m := math.hypot(local.x, local.y, local.z)) <= _ORIGIN_WITHIN_M:
        raise InputError(
            f"the aircraft is {moved_m:.1f} m from where its autopilot started, and the limit is"
            f" {_ORIGIN_WITHIN_M:g} m; restart the autopilot where it stands"
        )
