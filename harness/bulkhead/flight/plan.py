"""From a user's mission, world and fence to the plan of one flight."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from bulkhead import tomlfile
from bulkhead.errors import InputError
from bulkhead.flight.blind_spots import blind_spot_notes
from bulkhead.flight.fence import Fence, leg_lengths_m
from bulkhead.flight.mission import MissionFile
from bulkhead.flight.model import (
    CLEARANCE_M,
    TAKEOFF_DEADLINE_S,
    FlightPlan,
    Objective,
    airspace_of,
)
from bulkhead.flight.notes import Notes
from bulkhead.flight.qgc import is_plan, parse_plan
from bulkhead.flight.route import Stop, find_home, plan_route
from bulkhead.flight.settings import drone_header
from bulkhead.flight.world import World
from bulkhead.flight.wpl import parse_table
from bulkhead.textfile import read_text

__all__ = ["FlightPlan", "plan_flight", "plan_stops", "read_fence", "read_mission"]

MAX_BYTES = 8 << 20
HEADROOM_M = 30.0

_CRUISE_M_S = 5.0  # more is never counted on, as the drone slows for corners and obstacles
_VERTICAL_M_S = 1.5
_SLOW_LANDING_S = 20.0
_USABLE_CHARGE = 0.75  # less the reserve, and what speed costs
_STOP_S = 5.0
_DETOUR_S = 15.0


def read_mission(path: Path) -> MissionFile:
    """A mission or a fence, in whichever format its content shows."""
    text = read_text(path, MAX_BYTES, errors="replace")  # a comment may be in any code page
    return parse_plan(text, path) if is_plan(text) else parse_table(text, path)


def read_fence(path: Path) -> MissionFile:
    fence = read_mission(path)
    if not (fence.boundaries or fence.rally_points):
        raise InputError("there is no fence polygon, circle or rally point in this file", path, 1)
    return fence


def plan_flight(mission: Path, world: Path | None = None, fence: Path | None = None) -> FlightPlan:
    """Raises InputError for anything that the drone cannot fly as it was written."""
    plan, _ = plan_stops(read_mission(mission), world, read_fence(fence) if fence else None)
    return plan


def plan_stops(
    mission: MissionFile, world: Path | None, fence_file: MissionFile | None
) -> tuple[FlightPlan, list[Stop]]:
    """The plan, and where each of its objectives came from."""
    files = [mission, fence_file] if fence_file else [mission]
    remarks = Notes()
    home = find_home(mission, remarks)
    fence = Fence([each for file in files for each in file.boundaries], home)
    rally_points = fence.admitted([each for file in files for each in file.rally_points], remarks)
    stops = plan_route(mission, home, rally_points, remarks)
    zones = fence.zones_for(stops, remarks)
    legs_m = leg_lengths_m(airspace_of(zones), stops, remarks)
    objectives = tuple(stop.objective for stop in stops)
    notes = [*remarks, *(note for file in files for note in file.notes)]
    if fence_file and fence_file.items:
        notes.append(f"Left out the mission in {fence_file.path.name}, which was given as a fence.")

    scene = _read_world(world, objectives[-1]) if world else World()
    if world and not scene.obstacle:
        notes.append(f"The world {world.name} has no obstacles.")
    notes += blind_spot_notes(objectives, scene.obstacle)
    flying_s = _flying_time_s(objectives, legs_m, scene)
    undisturbed_s = _flying_time_s(objectives, legs_m, World())
    if undisturbed_s > _USABLE_CHARGE * 60 * scene.battery_minutes:
        notes.append(
            f"The flight needs about {undisturbed_s / 60:.0f} minutes, and a full battery lasts"
            f" {scene.battery_minutes:g}, so the drone may turn back early."
        )
    plan = FlightPlan(
        home=home,
        objectives=objectives,
        zones=tuple(zones),
        ceiling_m=max(objective.up_m for objective in objectives) + HEADROOM_M,
        time_limit_s=math.ceil(TAKEOFF_DEADLINE_S + 2 * flying_s),
        obstacles=scene.obstacle,
        targets=scene.target,
        wind=scene.wind,
        gps_noise_m=scene.gps_noise_m,
        altitude_drift=scene.altitude_drift,
        battery_percent=scene.battery_percent,
        battery_minutes=scene.battery_minutes,
        link_failsafe=scene.link_failsafe,
        outages=scene.outage,
        notes=tuple(notes),
    )
    return plan, stops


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


def _flying_time_s(objectives: Sequence[Objective], legs_m: Sequence[float], world: World) -> float:
    """What an undisturbed flight takes, roughly and on the high side."""
    level_s = sum(
        leg_m / min(objective.speed_m_s or _CRUISE_M_S, _CRUISE_M_S)
        for objective, leg_m in zip(objectives[1:], legs_m, strict=True)
    )
    heights_m = [0.0, *(objective.up_m for objective in objectives)]
    vertical_s = sum(abs(a - b) for a, b in pairwise(heights_m)) / _VERTICAL_M_S
    legs_s = level_s + vertical_s + _STOP_S * len(objectives)
    holds_s = sum(objective.hold_s for objective in objectives)
    detours_s = _DETOUR_S * (len(world.obstacle) + len(world.target))
    return legs_s + holds_s + detours_s + _SLOW_LANDING_S
