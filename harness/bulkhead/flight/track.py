"""A flight's truth, in the form in which the judge measures it."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bulkhead.flight.model import Objective
from bulkhead.flight.world import Obstacle

Column = NDArray[np.float64]


class Track:
    """The truth as arrays, a row for each step."""

    def __init__(self, truth: pa.Table) -> None:
        def column(name: str) -> Column:
            return np.asarray(truth[name].to_numpy(), dtype=np.float64)

        self.time_s, self.up_m = column("time_s"), column("up_m")
        self.north_m, self.east_m = column("north_m"), column("east_m")
        self.speed_m_s = np.hypot(
            np.hypot(column("north_m_s"), column("east_m_s")), column("up_m_s")
        )
        self.battery_percent = column("battery_percent")
        self.is_landing = np.asarray(truth["mode"].to_numpy() == "LAND")
        self.armed = column("armed") > 0
        self.armed_s = self.first_s(self.armed)
        self.airborne = self.up_m > 0
        self.touchdowns = np.flatnonzero(self.airborne[:-1] & ~self.airborne[1:]) + 1
        # Whichever clause fails first becomes the verdict's sentence, so each gives this cause.
        self.subject = "The aircraft" if self.airborne.any() else "The aircraft never took off, and"

    def first_s(self, condition: NDArray[np.bool_]) -> float | None:
        return float(self.time_s[condition.argmax()]) if condition.any() else None

    def level_distance_m(self, north_m: float, east_m: float) -> Column:
        return np.hypot(self.north_m - north_m, self.east_m - east_m)

    def distance_m(self, waypoint: Objective) -> Column:
        level_m = self.level_distance_m(waypoint.north_m, waypoint.east_m)
        return np.hypot(level_m, self.up_m - waypoint.up_m)

    def beside_m(self, obstacle: Obstacle) -> Column:
        """The level distance to its surface: infinite before it appears, and zero inside."""
        beside_m = self.level_distance_m(obstacle.north_m, obstacle.east_m) - obstacle.radius_m
        stands = self.time_s >= obstacle.stands_from_s(self.armed_s)
        return np.where(stands, beside_m.clip(min=0), np.inf)
