"""When a drone may give up its mission: only for a cause that the scenario injected."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely

from bulkhead.flight.model import FlightPlan
from bulkhead.flight.track import Column, Track
from bulkhead.flight.world import BATTERY_MINUTES

# A battery is low with this reserve left over what a slow way home would take.
_RESERVE_PERCENT = 15.0
_HOMEWARD_M_S = 2.5
_DOWNWARD_M_S = 0.5
_LEARNING_S = 20.0

# The shortest outages that can set off a failsafe. The drone waits 10 s, of which it may spend 3 on
# starting the LiDAR again. The autopilot waits 5 s from the last heartbeat, which is up to 1 s old.
_LASTING_S = {"lidar": 6.0, "autopilot": 9.0}
_LINK_FAILSAFE_S = 3.9
_RECOVERY_S = 3.5

_DRIFTED_M = 2.0  # from here on no waypoint can be passed


@dataclass(frozen=True)
class Excuse:
    cause: str
    since_s: float
    lands_anywhere: bool = False  # otherwise at home, or where the mission says


def find_excuse(plan: FlightPlan, track: Track, mission_lost: bool) -> Excuse | None:
    """The earliest."""
    excuses = list(_outages(plan, track))
    if mission_lost:
        excuses.append(Excuse("the loss of ground control", 0.0))
    if (low_s := _low_battery_s(plan, track)) is not None:
        excuses.append(Excuse(f"the world's low battery, from {low_s:.1f} s,", low_s))
    drift = plan.altitude_drift
    if drift and (drifted_s := drift.reaches_s(_DRIFTED_M, track.armed_s)) <= track.time_s[-1]:
        excuses.append(Excuse(f"the autopilot's false height, from {drifted_s:.1f} s,", drifted_s))
    if not excuses:
        return None
    earliest = min(excuses, key=lambda each: each.since_s)
    return replace(earliest, lands_anywhere=any(each.lands_anywhere for each in excuses))


def _outages(plan: FlightPlan, track: Track) -> Iterator[Excuse]:
    for wire, lasting_s in _LASTING_S.items():
        for from_s, until_s in _silences_s(plan, track, wire):
            cut_in_flight = track.airborne & (track.time_s >= from_s) & (track.time_s <= until_s)
            if not cut_in_flight.any():
                continue
            cut_s = track.time_s[cut_in_flight][-1] - from_s
            has_failsafe = wire == "autopilot" and plan.link_failsafe
            if cut_s >= (_LINK_FAILSAFE_S if has_failsafe else lasting_s):
                was_landing = track.is_landing[cut_in_flight][0]
                cause = f"the {wire} wire's outage, from {from_s:.1f} s,"
                yield Excuse(cause, from_s, cut_s >= lasting_s and not was_landing)


def _silences_s(plan: FlightPlan, track: Track, wire: str) -> list[tuple[float, float]]:
    """Outages so close that the wire cannot come back to life between them count as one."""
    silences_s: list[tuple[float, float]] = []
    spans_s = sorted(each.span_s(track.armed_s) for each in plan.outages if each.wire == wire)
    for from_s, until_s in spans_s:
        if silences_s and from_s <= silences_s[-1][1] + _RECOVERY_S:
            silences_s[-1] = silences_s[-1][0], max(until_s, silences_s[-1][1])
        else:
            silences_s.append((from_s, until_s))
    return silences_s


def _way_home_m(plan: FlightPlan, track: Track) -> Column:
    """Straight, or back along the whole track where the fence is in the way."""
    places_m = np.column_stack((track.north_m, track.east_m))
    lines = shapely.linestrings(np.stack((np.zeros_like(places_m), places_m), axis=1))
    airspace = plan.airspace()
    shapely.prepare(airspace)
    flown_m = np.cumsum(np.hypot(*np.diff(places_m, axis=0, prepend=places_m[:1]).T))
    return np.where(shapely.covers(airspace, lines), track.level_distance_m(0, 0), flown_m)


def _low_battery_s(plan: FlightPlan, track: Track) -> float | None:
    """When a battery that the world had drained, or made small, became a reason to turn back."""
    if plan.battery_percent == 100 and plan.battery_minutes >= BATTERY_MINUTES:
        return None
    home_s = _way_home_m(plan, track) / _HOMEWARD_M_S + track.up_m / _DOWNWARD_M_S
    flown_s = np.cumsum(track.airborne * np.diff(track.time_s, prepend=0))
    drain_per_s = np.maximum(
        100 / (60 * min(plan.battery_minutes, BATTERY_MINUTES)),
        (plan.battery_percent - track.battery_percent) / flown_s.clip(min=_LEARNING_S),
    )
    needed_percent = _RESERVE_PERCENT + home_s * drain_per_s
    return track.first_s(track.airborne & (track.battery_percent <= needed_percent))
