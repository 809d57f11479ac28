"""What really became of an aircraft, whoever simulates it: its track, and how its flight ended."""

import math
from dataclasses import dataclass
from enum import StrEnum

import pyarrow as pa

from bulkhead.flight.model import TAKEOFF_DEADLINE_S, FlightPlan
from bulkhead.flight.world import Obstacle

HANG_S = 30.0
_MOTIONLESS_WITHIN_M = 1.0
_CRASH_M_S = 2.0

TRUTH_SCHEMA = pa.schema(
    [
        ("time_s", pa.float64()),
        ("north_m", pa.float64()),
        ("east_m", pa.float64()),
        ("up_m", pa.float64()),
        ("north_m_s", pa.float64()),
        ("east_m_s", pa.float64()),
        ("up_m_s", pa.float64()),
        ("armed", pa.bool_()),
        ("mode", pa.string()),
        ("battery_percent", pa.float64()),
    ],
    metadata={"version": "1"},
)


class Ending(StrEnum):
    LANDED = "landed and disarmed"
    STRUCK_OBSTACLE = "struck an obstacle"
    STRUCK_GROUND = "struck the ground"
    NEVER_FLEW = "did not take off in time"
    HUNG = "hung motionless in the air"
    OUT_OF_TIME = "passed the time limit"


@dataclass(frozen=True, slots=True)
class State:
    """Level vectors are north + east * 1j. Meeting the ground, it has the speed of the impact."""

    place_m: complex
    up_m: float
    velocity_m_s: complex
    climb_m_s: float
    heading_rad: float
    armed: bool
    mode: str
    battery_percent: float

    @property
    def point_m(self) -> tuple[float, float, float]:
        return self.place_m.real, self.place_m.imag, self.up_m


class Truth:
    """Once the flight has ended, the track and its figures stand still."""

    def __init__(self, plan: FlightPlan) -> None:
        self._plan = plan
        self.ending: Ending | None = None
        self.armed_s: float | None = None
        self.travelled_m = 0.0
        self._flew = False
        self._observed_s = 0.0
        self._still_at_m = (0.0, 0.0, 0.0)
        self._still_for_s = 0.0
        self._hangs_after_s = HANG_S + sum(objective.hold_s for objective in plan.objectives)
        self._rows: list[tuple[float | str, ...]] = []

    def observe(self, now_s: float, state: State) -> None:
        if self.armed_s is None and state.armed:
            self.armed_s = now_s
        if self.ending is not None:
            return
        self._flew |= state.up_m > 0
        elapsed_s, self._observed_s = now_s - self._observed_s, now_s
        self.travelled_m += abs(state.velocity_m_s) * elapsed_s
        self._time_stillness(now_s, elapsed_s, state)
        velocity_m_s = state.velocity_m_s.real, state.velocity_m_s.imag, state.climb_m_s
        self._rows.append(
            (now_s, *state.point_m, *velocity_m_s, state.armed, state.mode, state.battery_percent)
        )
        self.ending = self._find_ending(now_s, state)

    def standing(self, now_s: float) -> list[Obstacle]:
        """The obstacles that have appeared."""
        return [each for each in self._plan.obstacles if each.stands_from_s(self.armed_s) <= now_s]

    def is_cut(self, wire: str, now_s: float) -> bool:
        spans_s = (each.span_s(self.armed_s) for each in self._plan.outages if each.wire == wire)
        return any(from_s <= now_s < until_s for from_s, until_s in spans_s)

    def table(self, first_row: int = 0) -> pa.Table:
        columns = list(zip(*self._rows[first_row:], strict=True)) or [() for _ in TRUTH_SCHEMA]
        return pa.table(columns, schema=TRUTH_SCHEMA)

    def _find_ending(self, now_s: float, state: State) -> Ending | None:
        point_m = state.point_m
        if any(obstacle.clearance_m(*point_m) == 0 for obstacle in self.standing(now_s)):
            return Ending.STRUCK_OBSTACLE
        if not self._flew:
            return Ending.NEVER_FLEW if now_s >= TAKEOFF_DEADLINE_S else None
        if state.up_m <= 0:
            if math.hypot(abs(state.velocity_m_s), state.climb_m_s) > _CRASH_M_S:
                return Ending.STRUCK_GROUND
            if not state.armed:
                return Ending.LANDED
        if self._still_for_s > self._hangs_after_s:
            return Ending.HUNG
        return Ending.OUT_OF_TIME if now_s > self._plan.time_limit_s else None

    def _time_stillness(self, now_s: float, elapsed_s: float, state: State) -> None:
        """Waiting for a wire that will come back is not hanging."""
        spans_s = (outage.span_s(self.armed_s) for outage in self._plan.outages)
        if state.up_m <= 0 or math.dist(state.point_m, self._still_at_m) > _MOTIONLESS_WITHIN_M:
            self._still_at_m, self._still_for_s = state.point_m, 0.0
        elif not any(from_s <= now_s < until_s < math.inf for from_s, until_s in spans_s):
            self._still_for_s += elapsed_s
