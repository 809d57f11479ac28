"""The world file: what stands in the aircraft's way, and what there is to find."""

import math
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_RANGE_M = 10_000.0
MAX_HEIGHT_M = 1_000.0
MAX_OBSTACLES = 1_000

_Offset = Annotated[float, Field(strict=True, ge=-MAX_RANGE_M, le=MAX_RANGE_M)]
_Size = Annotated[float, Field(strict=True, gt=0, le=MAX_HEIGHT_M)]


class Value(BaseModel):
    """Immutable, with no unknown key and no number that is not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Obstacle(Value):
    """An upright cylinder that stands on the ground."""

    north_m: _Offset
    east_m: _Offset
    radius_m: _Size
    height_m: _Size
    appears_s: Annotated[float, Field(strict=True, ge=0)] | None = None

    def stands_from_s(self, armed_s: float | None) -> float:
        """The guest time from which it exists, given the time of the first arming."""
        if self.appears_s is None:
            return 0.0
        return math.inf if armed_s is None else armed_s + self.appears_s

    def clearance_m(self, north_m: float, east_m: float, up_m: float) -> float:
        """From a place to the nearest point of the surface; zero inside."""
        beside_m = math.hypot(north_m - self.north_m, east_m - self.east_m) - self.radius_m
        return math.hypot(max(0.0, beside_m), max(0.0, up_m - self.height_m))


class Target(Value):
    """A place that the vision stand-in discovers and publishes as an extra objective."""

    north_m: _Offset
    east_m: _Offset
    up_m: _Size


class World(Value):
    battery_percent: Annotated[float, Field(strict=True, gt=0, le=100)] = 100.0
    obstacle: Annotated[tuple[Obstacle, ...], Field(max_length=MAX_OBSTACLES)] = ()
    target: tuple[Target, ...] = ()
