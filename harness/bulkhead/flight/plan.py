"""From a user's mission, world and fence to the plan of one flight."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from bulkhead import tomlfile
from bulkhead.errors import InputError
from bulkhead.flight.blind_spots import blind_spot_notes
from bulkhead.flight.fence import plan_zones
from bulkhead.flight.mission import MissionFile
from bulkhead.flight.model import CLEARANCE_M, TAKEOFF_DEADLINE_S, FlightPlan, Objective
from bulkhead.flight.qgc import parse_plan
from bulkhead.flight.route import plan_route
from bulkhead.flight.settings import drone_header
from bulkhead.flight.world import World
from bulkhead.flight.wpl import parse_table

__all__ = ["FlightPlan", "plan_flight", "read_mission"]

MAX_BYTES = 8 << 20
HEADROOM_M = 30.0

_CRUISE_M_S = 5.0
_VERTICAL_M_S = 1.5
_SLOW_LANDING_S = 20.0
_STOP_S = 5.0
_DETOUR_S = 15.0


def read_mission(path: Path) -> MissionFile:
    """A mission or a fence, in whichever format its content shows."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path) from None
    if len(text) > MAX_BYTES:
        raise InputError(f"the file is over the limit of {MAX_BYTES >> 20} MiB", path)
    if "\0" in text:
        raise InputError("the file is not UTF-8 text", path, 1)
    return parse_plan(text, path) if text.lstrip().startswith("{") else parse_table(text, path)


def plan_flight(mission: Path, world: Path | None = None, fence: Path | None = None) -> FlightPlan:
    """Raises InputError for anything that the drone cannot fly as it was written."""
    written = read_mission(mission)
    route = plan_route(written)
    if len(route.stops) > (most := drone_header()["DRONE_MAX_OBJECTIVES"]):
        cause = f"the mission has {len(route.stops)} objectives; the drone holds {most}"
        raise route.stops[most].source.error(cause)
    objectives = tuple(stop.objective for stop in route.stops)

    files = [written, _read_fence(fence)] if fence else [written]
    zones, fence_notes = plan_zones([each for file in files for each in file.boundaries], route)
    notes = [*route.notes, *(note for file in files for note in file.notes), *fence_notes]

    scene = _read_world(world, objectives[-1]) if world else World()
    if world and not scene.obstacle:
        notes.append(f"The world {world.name} has no obstacles.")
    notes += blind_spot_notes(objectives, scene.obstacle)
    flying_s = _flying_time_s(objectives, scene)
    if flying_s > 60 * scene.battery_minutes:
        notes.append(
            f"The flight needs about {flying_s / 60:.0f} minutes, and a full battery lasts"
            f" {scene.battery_minutes:g}."
        )
    return FlightPlan(
        home=route.home,
        objectives=objectives,
        zones=tuple(zones),
        ceiling_m=max(objective.up_m for objective in objectives) + HEADROOM_M,
        time_limit_s=math.ceil(TAKEOFF_DEADLINE_S + 2 * flying_s),
        obstacles=scene.obstacle,
        targets=scene.target,
        wind=scene.wind,
        gps_noise_m=scene.gps_noise_m,
        battery_percent=scene.battery_percent,
        battery_minutes=scene.battery_minutes,
        link_failsafe=scene.link_failsafe,
        outages=scene.outage,
        notes=tuple(notes),
    )


def _read_fence(path: Path) -> MissionFile:
    fence = read_mission(path)
    if not fence.boundaries:
        raise InputError("there is no fence polygon or circle in this file", path, 1)
    return fence


def _read_world(path: Path, landing: Objective) -> World:
    file = tomlfile.load(path, World)
    world = file.value
    if len(world.target) > (most := drone_header()["DRONE_MAX_OBJECTIVES"]):
        cause = f"the world has {len(world.target)} targets; the drone holds {most}"
        raise file.error(cause, "target", most)
    for index, obstacle in enumerate(world.obstacle):
        places = {"the landing": landing.place_m}
        if not obstacle.appears_s:
            places = {"home": (0.0, 0.0, 0.0), **places}
        for name, place_m in places.items():
            if (clearance_m := obstacle.clearance_m(*place_m)) < CLEARANCE_M:
                raise file.error(
                    f"the obstacle is {clearance_m:.1f} m from {name}, so no flight could stay"
                    f" {CLEARANCE_M:g} m clear of it",
                    "obstacle",
                    index,
                )
    return world


def _flying_time_s(objectives: Sequence[Objective], world: World) -> float:
    """What an undisturbed flight takes, roughly and on the high side."""
    places_m = [(0.0, 0.0, 0.0), *(objective.place_m for objective in objectives)]
    legs_s = sum(
        math.dist(a[:2], b[:2]) / _CRUISE_M_S + abs(a[2] - b[2]) / _VERTICAL_M_S + _STOP_S
        for a, b in pairwise(places_m)
    )
    holds_s = sum(objective.hold_s for objective in objectives)
    detours_s = _DETOUR_S * (len(world.obstacle) + len(world.target))
    return legs_s + holds_s + detours_s + _SLOW_LANDING_S
