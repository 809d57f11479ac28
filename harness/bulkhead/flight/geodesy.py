"""Places on a spherical Earth, and the flat frame around a mission's home."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

EARTH_RADIUS_M = 6_371_008.8
_METRES_PER_DEGREE = math.radians(EARTH_RADIUS_M)


@dataclass(frozen=True)
class Coordinate:
    latitude_deg: float
    longitude_deg: float

    def __str__(self) -> str:
        return f"{self.latitude_deg:.7f}, {self.longitude_deg:.7f}"

    def distance_m(self, other: "Coordinate") -> float:
        """Along the great circle, by the haversine formula."""
        here, there = math.radians(self.latitude_deg), math.radians(other.latitude_deg)
        across = math.radians(other.longitude_deg - self.longitude_deg)
        haversine = (
            math.sin((there - here) / 2) ** 2
            + math.cos(here) * math.cos(there) * math.sin(across / 2) ** 2
        )
        return 2 * EARTH_RADIUS_M * math.asin(min(1.0, math.sqrt(haversine)))

    def offset_m(self, other: "Coordinate") -> tuple[float, float]:
        """How far north and east of here the other is."""
        east_deg = math.remainder(other.longitude_deg - self.longitude_deg, 360)
        north_deg = other.latitude_deg - self.latitude_deg
        return north_deg * _METRES_PER_DEGREE, east_deg * self._metres_per_degree_east

    def moved(self, north_m: float, east_m: float) -> "Coordinate":
        return Coordinate(
            self.latitude_deg + north_m / _METRES_PER_DEGREE,
            math.remainder(self.longitude_deg + east_m / self._metres_per_degree_east, 360),
        )

    @property
    def _metres_per_degree_east(self) -> float:
        return _METRES_PER_DEGREE * math.cos(math.radians(self.latitude_deg))


def path_m(coordinates: Sequence[Coordinate]) -> float:
    return math.fsum(a.distance_m(b) for a, b in pairwise(coordinates))
