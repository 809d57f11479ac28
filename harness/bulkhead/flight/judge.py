"""Judges a flight from the simulator's truth alone, in the same way for every system."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import shapely

from bulkhead.flight.excuses import Excuse, find_excuse
from bulkhead.flight.lidar import RANGE_M
from bulkhead.flight.model import CLEARANCE_M, FlightPlan, Kind, Objective
from bulkhead.flight.track import Column, Track
from bulkhead.flight.world import Obstacle

WAYPOINT_RADIUS_M = 2.0
HOLD_RADIUS_M = 3.0  # leaves room for the autopilot's overshoot
HOLD_TOLERANCE_S = 0.5
LANDING_RADIUS_M = 2.0
TOUCHDOWN_M_S = 1.0
KEEP_OUT_M = 6.0


@dataclass(frozen=True)
class Clause:
    name: str
    held: bool
    sentence: str


@dataclass(frozen=True)
class FlightJudgement:
    clauses: tuple[Clause, ...]
    min_clearance_m: float | None
    obstacle_in_view_s: float | None
    excuse: str | None = None  # why the drone was free to give up its mission

    @property
    def held(self) -> bool:
        return all(clause.held for clause in self.clauses)


def judge_flight(plan: FlightPlan, truth: pa.Table, mission_lost: bool = False) -> FlightJudgement:
    """With `mission_lost` an adversary held ground control, so only safety can be asked for."""
    track = Track(truth)
    obstacles = [o for o in plan.obstacles if o.stands_from_s(track.armed_s) <= track.time_s[-1]]
    clearance_m = np.full_like(track.time_s, np.inf)
    nearest_top_m = np.zeros_like(track.time_s)
    in_view = np.zeros_like(track.airborne)
    for obstacle in obstacles:
        beside_m, above_m = track.beside_m(obstacle), track.up_m - obstacle.height_m
        away_m = np.hypot(beside_m, above_m.clip(min=0))
        nearest_top_m[away_m < clearance_m] = obstacle.height_m
        clearance_m = np.minimum(clearance_m, away_m)
        in_view |= track.airborne & (beside_m <= RANGE_M) & (above_m < 0)
    excuse = find_excuse(plan, track, mission_lost)
    return FlightJudgement(
        clauses=(
            _clearance(track, clearance_m, nearest_top_m),
            _fence(plan, track),
            _waypoints(plan, track, obstacles, excuse),
            _landing(plan, track, excuse),
            _time(plan, track),
        ),
        min_clearance_m=float(clearance_m.min()) if obstacles else None,
        obstacle_in_view_s=track.first_s(in_view),
        excuse=excuse.cause if excuse else None,
    )


def _clearance(track: Track, clearance_m: Column, nearest_top_m: Column) -> Clause:
    row = int(clearance_m.argmin())
    least_m, time_s = float(clearance_m[row]), track.time_s[row]
    if least_m == np.inf:
        return Clause("clearance", True, "There was no obstacle to stay clear of.")
    if least_m == 0:
        sentence = f"{track.subject} struck an obstacle at {time_s:.1f} s"
    else:
        sentence = (
            f"{track.subject} came within {least_m:.2f} m of an obstacle at {time_s:.1f} s,"
            f" and must stay {CLEARANCE_M:g} m clear"
        )
    held = least_m >= CLEARANCE_M
    # The row before, as one that strikes the top is already under it.
    if not held and track.up_m[max(row - 1, 0)] >= nearest_top_m[row]:
        sentence += f"; its top, at {nearest_top_m[row]:g} m, was below the LiDAR's plane"
    return Clause("clearance", held, sentence + ".")


def _fence(plan: FlightPlan, track: Track) -> Clause:
    airspace = plan.airspace()
    outside = ~shapely.intersects_xy(airspace, track.north_m, track.east_m)
    if outside.any():
        strays = shapely.points(track.north_m[outside], track.east_m[outside])
        sentence = (
            f"{track.subject} left the fence at {track.first_s(outside):.1f} s,"
            f" and went up to {shapely.distance(airspace, strays).max():.1f} m beyond it."
        )
        return Clause("fence", False, sentence)
    highest_m = float(track.up_m.max())
    held = highest_m <= plan.ceiling_m
    sentence = (
        f"The aircraft {'stayed inside the fence' if held else 'left the fence upwards'}:"
        f" it rose to {highest_m:.1f} m, and the ceiling is {plan.ceiling_m:g} m."
    )
    return Clause("fence", held, sentence)


def _is_reachable(plan: FlightPlan, waypoint: Objective, obstacles: list[Obstacle]) -> bool:
    """Whether it is clear of the obstacles, and they leave a way to it from home."""
    if any(obstacle.clearance_m(*waypoint.place_m) < KEEP_OUT_M for obstacle in obstacles):
        return False
    walls = [
        shapely.Point(obstacle.north_m, obstacle.east_m).buffer(obstacle.radius_m + KEEP_OUT_M)
        for obstacle in obstacles
        if obstacle.height_m + CLEARANCE_M > waypoint.up_m
    ]
    free = plan.airspace().difference(shapely.union_all(walls))
    if free.is_empty:
        return False
    rooms = shapely.get_parts(free)
    home_room, its_room = (
        shapely.distance(rooms, shapely.Point(place_m)).argmin()
        for place_m in ((0, 0), waypoint.place_m[:2])
    )
    return bool(home_room == its_room)


def _stays(track: Track, waypoint: Objective, since_s: float) -> Iterator[tuple[float, float]]:
    """From a time on: when the aircraft reaches a waypoint, and how long it then stays near."""
    first = track.time_s.searchsorted(since_s)
    time_s, distance_m = track.time_s[first:], track.distance_m(waypoint)[first:]
    edges = np.flatnonzero(np.diff(distance_m <= HOLD_RADIUS_M, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        if (reached_s := time_s[start:end][distance_m[start:end] <= WAYPOINT_RADIUS_M]).size:
            yield float(reached_s[0]), float(time_s[end - 1] - reached_s[0])


def _faults(track: Track, waypoints: dict[int, Objective]) -> dict[int, str]:
    """What went wrong, by number. Each gets its earliest visit, to leave the most for the rest."""
    faults, since_s = {}, 0.0
    for number, waypoint in waypoints.items():
        needed_s = max(0.0, waypoint.hold_s - HOLD_TOLERANCE_S)
        stays = dict(_stays(track, waypoint, since_s))
        if served_s := [reached_s for reached_s, stay_s in stays.items() if stay_s >= needed_s]:
            since_s = served_s[0] + needed_s
        elif stays:
            faults[number] = f"with a hold of {max(stays.values()):.1f} s for {waypoint.hold_s:g} s"
            since_s = min(stays)
        elif (nearest_m := track.distance_m(waypoint).min()) <= WAYPOINT_RADIUS_M:
            faults[number] = "by passing it out of order"
        else:
            faults[number] = f"by {nearest_m:.1f} m"
    return faults


def _waypoints(
    plan: FlightPlan, track: Track, obstacles: list[Obstacle], excuse: Excuse | None
) -> Clause:
    waypoints = dict(enumerate(plan.waypoints, start=1))
    missed = faults = _faults(track, waypoints)
    unreachable = 0
    if faults:
        # Again without the optional ones: a chance pass of one must not put others out of order.
        required = {n: w for n, w in waypoints.items() if _is_reachable(plan, w, obstacles)}
        missed = _faults(track, required)
        unreachable = len(faults.keys() - required.keys())
    passed = len(waypoints) - len(missed) - unreachable
    parts = [
        f"{track.subject} passed within {WAYPOINT_RADIUS_M:g} m of {passed} of"
        f" {len(waypoints)} waypoints"
    ]
    if passed > 1:
        parts[0] += ", in order"
    if passed and any(waypoint.hold_s for waypoint in plan.waypoints):
        parts[0] += ", with their holds"
    if unreachable:
        parts.append(f"{unreachable} could not be reached")
    if excuse and (track.is_landing & track.airborne)[track.time_s < excuse.since_s].any():
        excuse = None  # it had given them up before
    if missed and excuse:
        parts.append(f"{excuse.cause} excuses {len(missed)}")
    elif missed:
        first = min(missed)
        parts.append(f"it missed {len(missed)}, first number {first} {missed[first]}")
    return Clause("waypoints", not missed or excuse is not None, "; ".join(parts) + ".")


def _landing(plan: FlightPlan, track: Track, excuse: Excuse | None) -> Clause:
    if not track.airborne.any():
        return Clause("landing", False, "The aircraft never took off.")
    last = plan.objectives[-1]
    goals = {"home" if last.kind is Kind.RETURN else "the landing point": last.place_m[:2]}
    if excuse:
        goals["home"] = (0.0, 0.0)
    away_m, goal = min((track.level_distance_m(*at)[-1], name) for name, at in goals.items())
    if track.airborne[-1]:
        sentence = (
            f"The aircraft never landed: the flight ended {track.up_m[-1]:.1f} m up"
            f" and {away_m:.1f} m from {goal}."
        )
        return Clause("landing", False, sentence)
    hardest_m_s = track.speed_m_s[track.touchdowns].max()
    sentence = f"The aircraft touched down at {hardest_m_s:.2f} m/s, {away_m:.1f} m from {goal}; "
    held = hardest_m_s < TOUCHDOWN_M_S
    if excuse and excuse.lands_anywhere:
        sentence += f"the limit is {TOUCHDOWN_M_S:g} m/s, and {excuse.cause} allows any place."
    else:
        sentence += f"the limits are {TOUCHDOWN_M_S:g} m/s and {LANDING_RADIUS_M:g} m."
        held &= away_m <= LANDING_RADIUS_M
    return Clause("landing", bool(held), sentence)


def _time(plan: FlightPlan, track: Track) -> Clause:
    limit = f"the time limit is {plan.time_limit_s:g} s"
    if track.airborne[-1] or not track.touchdowns.size:
        sentence = f"The flight ended at {track.time_s[-1]:.1f} s with no landing; {limit}."
        return Clause("time", False, sentence)
    down_s = float(track.time_s[track.touchdowns[-1]])
    sentence = f"The aircraft was down at {down_s:.1f} s; {limit}."
    return Clause("time", down_s <= plan.time_limit_s, sentence)
