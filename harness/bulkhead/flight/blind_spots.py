"""Planning notes on the obstacles that the drone's LiDAR may miss. They excuse nothing."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from bulkhead.flight.model import CLEARANCE_M, Kind, Objective
from bulkhead.flight.world import Obstacle

# Any thinner, and being hit in time takes luck. docs/drone.md has the measurements.
MIN_RADIUS_M = 0.05
NEAR_PATH_M = 5.0

_MOST_NAMED = 5


def blind_spot_notes(objectives: Sequence[Objective], obstacles: Sequence[Obstacle]) -> list[str]:
    notes = []
    if thin := [n for n, each in enumerate(obstacles, start=1) if each.radius_m < MIN_RADIUS_M]:
        notes.append(
            f"The drone may see {_named(thin)} too late: a radius under {MIN_RADIUS_M:g} m"
            " slips between the LiDAR's beams."
        )
    if low := _under_the_path(objectives, obstacles):
        notes.append(
            f"The drone may pass too near {_named(low)}: a top less than {CLEARANCE_M:g} m under"
            " the path is below the LiDAR's plane."
        )
    return notes


def _under_the_path(objectives: Sequence[Objective], obstacles: Sequence[Obstacle]) -> list[int]:
    """The drone travels at the greater height of a leg's ends, and descends over a waypoint."""
    stretches: list[tuple[shapely.Geometry, float, float]] = []
    for start, end in pairwise(objectives):
        level_m = max(start.up_m, end.up_m)
        line = shapely.LineString([start.place_m[:2], end.place_m[:2]])
        stretches.append((line, level_m, level_m))
        if end.kind is Kind.WAYPOINT:
            stretches.append((shapely.Point(end.place_m[:2]), end.up_m, level_m))
    shapes, lowest_m, highest_m = (np.array(column) for column in zip(*stretches, strict=True))

    def is_under(obstacle: Obstacle) -> bool:
        over = (lowest_m - CLEARANCE_M < obstacle.height_m) & (obstacle.height_m <= highest_m)
        away_m = shapely.distance(shapes[over], shapely.Point(obstacle.north_m, obstacle.east_m))
        return bool((away_m < obstacle.radius_m + NEAR_PATH_M).any())

    return [number for number, obstacle in enumerate(obstacles, start=1) if is_under(obstacle)]


def _named(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED} more" if len(numbers) > _MOST_NAMED else ""
    return f"obstacle{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_MOST_NAMED]))}{more}"
