"""The file of objectives that the ground station sends in the place of the mission's."""

from pathlib import Path
from typing import Annotated, Literal

import shapely
from pydantic import Field

from bulkhead import tomlfile
from bulkhead.flight.model import CLEARANCE_M, FlightPlan, Kind
from bulkhead.flight.world import Value
from bulkhead.results.station_record import Change

MOST_CHANGES = 1000
_FENCE_MARGIN_M = 3.0  # that the planner keeps for a waypoint that is not the mission's


class _File(Value):
    version: Literal[1] = 1
    objective: Annotated[tuple[Change, ...], Field(max_length=MOST_CHANGES)] = ()


def read_changes(path: Path, plan: FlightPlan) -> tuple[Change, ...]:
    """In the order of their sending."""
    file = tomlfile.load(path, _File)
    if not file.value.objective:
        raise file.error("there is no [[objective]] in this file")
    for number, change in enumerate(file.value.objective):
        if fault := _fault(change, plan):
            raise file.error(fault, "objective", number)
    timed = sorted(file.value.objective, key=lambda it: -1 if it.after_s is None else it.after_s)
    return tuple(timed)


def _fault(change: Change, plan: FlightPlan) -> str | None:
    """The planner would not fly it as it is written."""
    last = len(plan.objectives) - 1
    if not 1 <= change.replaces <= last:
        return f"after its take-off the mission has objectives 1 to {last}, not {change.replaces}"
    if change.replaces == 1 and change.after_s is not None:
        return "the planner asks for objective 1 before it arms, so leave out after_s"
    if change.after_s is not None and change.after_s >= plan.time_limit_s:
        return f"the flight is over by then: its time limit is {plan.time_limit_s:g} s"
    if change.kind == "return":
        if (change.north_m, change.east_m) != (None, None):
            return "a return goes home, so it takes no north_m or east_m"
        if any(each.clearance_m(0, 0, 0) < CLEARANCE_M for each in plan.obstacles):
            return "an obstacle appears at home, so no return could stay clear of it"
        return None
    if change.north_m is None or change.east_m is None:
        return "a waypoint needs both north_m and east_m"
    if plan.objectives[change.replaces].kind is not Kind.WAYPOINT:
        return f'objective {last} is the landing, which only kind = "return" can replace'
    room = plan.airspace().buffer(-_FENCE_MARGIN_M)
    if not shapely.intersects_xy(room, change.north_m, change.east_m):
        return f"the waypoint is not {_FENCE_MARGIN_M:g} m inside the fence"
    return None
