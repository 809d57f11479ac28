"""A flight as it will be flown and judged, in metres from home."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Literal, Self

import shapely
from pydantic import Field, ValidationError

from bulkhead.errors import InputError
from bulkhead.flight.geodesy import Coordinate
from bulkhead.flight.world import (
    BATTERY_MINUTES,
    MAX_RANGE_M,
    AltitudeDrift,
    Obstacle,
    Outage,
    Target,
    Value,
    Wind,
)

CLEARANCE_M = 2.0
TAKEOFF_DEADLINE_S = 60.0


class Home(Value):
    coordinate: Coordinate
    altitude_m: float = Field(ge=-MAX_RANGE_M, le=MAX_RANGE_M)


class Kind(StrEnum):
    TAKEOFF = "takeoff"
    WAYPOINT = "waypoint"
    RETURN = "return"
    LAND = "land"


class Objective(Value):
    """A return or a landing has the place of its touchdown, at a height of zero."""

    kind: Kind
    north_m: float = 0.0
    east_m: float = 0.0
    up_m: float = 0.0
    hold_s: float = 0.0
    speed_m_s: float = 0.0  # the most over the ground on the way there; zero for the drone's cruise

    @property
    def place_m(self) -> tuple[float, float, float]:
        return self.north_m, self.east_m, self.up_m


class Zone(Value):
    """A polygon of (north, east) vertices, or with a radius a circle around its one vertex."""

    excludes: bool
    vertices_m: tuple[tuple[float, float], ...]
    radius_m: float = 0.0

    def shape(self) -> shapely.Polygon:
        """With north as x and east as y."""
        if self.radius_m:
            return shapely.Point(self.vertices_m[0]).buffer(self.radius_m, quad_segs=256)
        return shapely.Polygon(self.vertices_m)


def airspace_of(zones: Sequence[Zone]) -> shapely.Geometry:
    """What is inside every inclusion zone and outside every other."""
    inside = shapely.intersection_all([zone.shape() for zone in zones if not zone.excludes])
    return inside.difference(shapely.union_all([zone.shape() for zone in zones if zone.excludes]))


class FlightPlan(Value):
    """The objectives are a take-off, any waypoints, then a return or a landing."""

    version: Literal[1] = 1
    home: Home
    objectives: tuple[Objective, ...]
    zones: tuple[Zone, ...]
    ceiling_m: float
    time_limit_s: float
    obstacles: tuple[Obstacle, ...] = ()
    targets: tuple[Target, ...] = ()
    wind: Wind = Wind()
    gps_noise_m: float = 0.0
    altitude_drift: AltitudeDrift | None = None
    battery_percent: float = 100.0
    battery_minutes: float = BATTERY_MINUTES
    link_failsafe: bool = False
    outages: tuple[Outage, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def waypoints(self) -> tuple[Objective, ...]:
        return tuple(each for each in self.objectives if each.kind is Kind.WAYPOINT)

    def airspace(self) -> shapely.Geometry:
        return airspace_of(self.zones)

    def to_json(self) -> str:
        return self.model_dump_json(indent=2)

    @classmethod
    def from_json(cls, text: str | bytes, path: Path | None = None) -> Self:
        """The path only names the text in an error."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f"{key}: " for key in first["loc"])
            raise InputError(f"not a version 1 flight plan: {place}{first['msg']}", path) from None
