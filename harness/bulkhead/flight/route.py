"""Turns a mission's items into the objectives that the drone can fly, or says why it cannot."""

import math
from collections import defaultdict
from dataclasses import dataclass

from pymavlink.dialects.v20 import common as mavlink

from bulkhead.errors import InputError
from bulkhead.flight.mission import Item, MissionFile, Source
from bulkhead.flight.model import Home, Kind, Objective
from bulkhead.flight.world import MAX_HEIGHT_M, MAX_RANGE_M

MIN_HEIGHT_M = 1.0
MAX_HOLD_S = 3600.0

_KINDS = {
    mavlink.MAV_CMD_NAV_TAKEOFF: Kind.TAKEOFF,
    mavlink.MAV_CMD_NAV_WAYPOINT: Kind.WAYPOINT,
    mavlink.MAV_CMD_NAV_LOITER_TIME: Kind.WAYPOINT,
    mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH: Kind.RETURN,
    mavlink.MAV_CMD_NAV_LAND: Kind.LAND,
}

# An allowlist, so that a command of which we know nothing is refused.
_KEEPS_THE_PATH = {
    "camera": [
        "DO_CONTROL_VIDEO", "DO_DIGICAM_CONFIGURE", "DO_DIGICAM_CONTROL", "DO_SET_CAM_TRIGG_DIST",
        "DO_SET_CAM_TRIGG_INTERVAL", "DO_TRIGGER_CONTROL", "IMAGE_START_CAPTURE",
        "IMAGE_STOP_CAPTURE", "OBLIQUE_SURVEY", "SET_CAMERA_FOCUS", "SET_CAMERA_MODE",
        "SET_CAMERA_ZOOM", "VIDEO_START_CAPTURE", "VIDEO_STOP_CAPTURE",
    ],
    "pointing": [
        "CONDITION_YAW", "DO_GIMBAL_MANAGER_CONFIGURE", "DO_GIMBAL_MANAGER_PITCHYAW",
        "DO_MOUNT_CONFIGURE", "DO_MOUNT_CONTROL", "DO_SET_ROI", "DO_SET_ROI_LOCATION",
        "DO_SET_ROI_NONE", "DO_SET_ROI_WPNEXT_OFFSET", "NAV_ROI",
    ],
    "payload": ["DO_GRIPPER", "DO_REPEAT_RELAY", "DO_REPEAT_SERVO", "DO_SET_RELAY", "DO_SET_SERVO"],
    "timing": ["CONDITION_DELAY", "CONDITION_DISTANCE", "DO_CHANGE_SPEED", "NAV_DELAY"],
    "marker": ["DO_LAND_START"],
}  # fmt: skip
_LEFT_OUT = {name: topic for topic, names in _KEEPS_THE_PATH.items() for name in names}

_ABOVE_SEA = (mavlink.MAV_FRAME_GLOBAL, mavlink.MAV_FRAME_GLOBAL_INT)
_ABOVE_HOME = (mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)
_ABOVE_TERRAIN = (mavlink.MAV_FRAME_GLOBAL_TERRAIN_ALT, mavlink.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT)


@dataclass(frozen=True)
class Stop:
    """An objective, and the item that it came from or was supplied for."""

    source: Source
    objective: Objective


@dataclass(frozen=True)
class Route:
    home: Home
    stops: tuple[Stop, ...]
    notes: tuple[str, ...]


def plan_route(mission: MissionFile) -> Route:
    items = [item for item in mission.items if item.name not in _LEFT_OUT]
    if not items:
        cause = "this is a fence" if mission.is_fence else "it has no take-off or waypoint"
        raise InputError(f"there is no mission to fly: {cause}", mission.path, 1)
    notes = _left_out(mission)
    home = mission.home
    if home is None:
        if not (positions := mission.positions()):
            raise items[0].source.error("the mission has no home, and names no place")
        home = Home(coordinate=positions[0], altitude_m=0.0)
        notes.append("Supplied a home at the mission's first place, at sea level.")

    stops: list[Stop] = []
    for item in items:
        last = stops[-1].objective if stops else None
        objective = _objective(item, home, last)
        if objective.kind is Kind.TAKEOFF and math.hypot(*_place_m(item, home, None)) > 2:
            notes.append(f"Left out the take-off's place (line {item.source.line}): it is at home.")
        if last is None and objective.kind is not Kind.TAKEOFF:
            stops.append(Stop(item.source, Objective(kind=Kind.TAKEOFF, up_m=objective.up_m)))
            notes.append(f"Supplied a take-off to {objective.up_m:g} m.")
        stops.append(Stop(item.source, objective))
    if stops[-1].objective.kind not in (Kind.RETURN, Kind.LAND):
        stops.append(Stop(stops[-1].source, Objective(kind=Kind.RETURN)))
        notes.append("Supplied a return to home.")
    if any(item.frame in _ABOVE_TERRAIN for item in items):
        notes.append("Heights above terrain are flown above home, as the ground is flat.")
    return Route(home, tuple(stops), tuple(notes))


def _left_out(mission: MissionFile) -> list[str]:
    lines = defaultdict(list)
    for item in mission.items:
        if item.name in _LEFT_OUT:
            lines[item.name].append(str(item.source.line))
    return [
        f"Left out the {_LEFT_OUT[name]} command {name}"
        f" (line{'s' * (len(numbers) > 1)} {', '.join(numbers)})."
        for name, numbers in lines.items()
    ]


def _objective(item: Item, home: Home, last: Objective | None) -> Objective:
    kind = _KINDS.get(item.command)
    if kind is None:
        raise item.source.error(f"cannot fly {item.name}, and leaving it out may change the path")
    if last and last.kind in (Kind.RETURN, Kind.LAND):
        raise item.source.error(f"cannot fly {item.name}: the flight has already ended")
    if last and kind is Kind.TAKEOFF:
        raise item.source.error("cannot take off: the aircraft is already flying")
    if not last and kind in (Kind.RETURN, Kind.LAND):
        raise item.source.error(f"cannot fly {item.name}: no take-off or waypoint comes before it")
    if kind is Kind.RETURN:
        return Objective(kind=kind)
    if kind is Kind.TAKEOFF:
        return Objective(kind=kind, up_m=_height_m(item, home, last))
    north_m, east_m = _place_m(item, home, last)
    if kind is Kind.LAND:
        return Objective(kind=kind, north_m=north_m, east_m=east_m)
    if not 0 <= item.param1 <= MAX_HOLD_S:
        raise item.source.error(f"a hold is from 0 to {MAX_HOLD_S:g} s, not {item.param1:g} s")
    up_m = _height_m(item, home, last)
    return Objective(kind=kind, north_m=north_m, east_m=east_m, up_m=up_m, hold_s=item.param1)


def _check_frame(item: Item) -> None:
    if item.frame not in (*_ABOVE_SEA, *_ABOVE_HOME, *_ABOVE_TERRAIN):
        raise item.source.error(f"cannot fly frame {item.frame}: only global frames are supported")


def _place_m(item: Item, home: Home, last: Objective | None) -> tuple[float, float]:
    """As for ArduCopter, a latitude and longitude of zero mean where the aircraft is."""
    if (destination := item.destination()) is None:
        return (last.north_m, last.east_m) if last else (0.0, 0.0)
    _check_frame(item)
    if (distance_m := home.coordinate.distance_m(destination)) > MAX_RANGE_M:
        raise item.source.error(
            f"{item.name} is {distance_m / 1000:,.1f} km from home, and the limit is"
            f" {MAX_RANGE_M / 1000:g} km; check the mission's home"
        )
    return home.coordinate.offset_m(destination)


def _height_m(item: Item, home: Home, last: Objective | None) -> float:
    """As for ArduCopter, an altitude of zero means the present height."""
    if item.altitude_m == 0 and last:
        return last.up_m
    _check_frame(item)
    up_m, reason = item.altitude_m, ""
    if item.frame in _ABOVE_SEA:
        up_m -= home.altitude_m
        reason = (
            f" (frame {item.frame} counts from sea level, and home is at {home.altitude_m:g} m)"
        )
    if up_m < 0:
        raise item.source.error(f"{item.name} is {-up_m:g} m below ground{reason}")
    if not MIN_HEIGHT_M <= up_m <= MAX_HEIGHT_M:
        raise item.source.error(
            f"{item.name} is {up_m:g} m above ground{reason}, and the drone flies from"
            f" {MIN_HEIGHT_M:g} to {MAX_HEIGHT_M:g} m"
        )
    return up_m
