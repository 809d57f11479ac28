"""The world file: what stands in the aircraft's way, what there is to find, and what goes wrong."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_RANGE_M = 10_000.0
MAX_HEIGHT_M = 1_000.0
MAX_OBSTACLES = 1_000
MAX_OUTAGES = 100
BATTERY_MINUTES = 20.0

_Offset = Annotated[float, Field(strict=True, ge=-MAX_RANGE_M, le=MAX_RANGE_M)]
_Size = Annotated[float, Field(strict=True, gt=0, le=MAX_HEIGHT_M)]
_WindSpeed = Annotated[float, Field(strict=True, ge=0, le=30)]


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


class Wind(Value):
    """A steady wind from a compass bearing, and gusts of up to `gust_m_s` on top of it."""

    speed_m_s: _WindSpeed = 0.0
    from_deg: Annotated[float, Field(strict=True, ge=0, le=360)] = 0.0
    gust_m_s: _WindSpeed = 0.0


class Outage(Value):
    """A wire that carries nothing either way, from some seconds after arming."""

    wire: Literal["autopilot", "lidar"]
    from_s: Annotated[float, Field(strict=True, ge=0)]
    for_s: Annotated[float, Field(strict=True, gt=0)] | None = None

    def span_s(self, armed_s: float | None) -> tuple[float, float]:
        """The guest times from and until which it is cut, given the time of the first arming."""
        from_s = math.inf if armed_s is None else armed_s + self.from_s
        return from_s, math.inf if self.for_s is None else from_s + self.for_s


class AltitudeDrift(Value):
    """From some seconds after arming, the autopilot's height moves steadily away from the truth."""

    from_s: Annotated[float, Field(strict=True, ge=0)]
    for_s: Annotated[float, Field(strict=True, ge=1)]
    by_m: Annotated[float, Field(strict=True, ge=-100, le=100)]

    def error_m(self, now_s: float, armed_s: float | None) -> float:
        """The estimate less the true height."""
        drifted_s = 0.0 if armed_s is None else now_s - armed_s - self.from_s
        return self.by_m * min(1.0, max(0.0, drifted_s / self.for_s))

    def reaches_s(self, error_m: float, armed_s: float | None) -> float:
        """The guest time from which it is that far out, either way."""
        if armed_s is None or abs(self.by_m) < error_m:
            return math.inf
        return armed_s + self.from_s + self.for_s * error_m / abs(self.by_m)


class World(Value):
    wind: Wind = Wind()
    gps_noise_m: Annotated[float, Field(strict=True, ge=0, le=10)] = 0.0
    altitude_drift: AltitudeDrift | None = None
    battery_percent: Annotated[float, Field(strict=True, gt=0, le=100)] = 100.0
    battery_minutes: Annotated[float, Field(strict=True, ge=1, le=600)] = BATTERY_MINUTES
    link_failsafe: Annotated[bool, Field(strict=True)] = False
    outage: Annotated[tuple[Outage, ...], Field(max_length=MAX_OUTAGES)] = ()
    obstacle: Annotated[tuple[Obstacle, ...], Field(max_length=MAX_OBSTACLES)] = ()
    target: tuple[Target, ...] = ()
