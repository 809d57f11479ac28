"""A short mission and a world for it, drawn from a seed. A sound drone can hold every one.

A level place is a complex number, north + east * 1j.
"""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random

import shapely
import tomlkit
from pymavlink.dialects.v20 import common as mavlink

from bulkhead.flight.geodesy import Coordinate
from bulkhead.flight.world import Obstacle, Target, Wind, World

MOST_OBSTACLES = 10

_HOME = Coordinate(-35.3632621, 149.1652374)
_HOME_ALTITUDE_M = 584
_CRUISE_M_S = 5.0
_LONGEST_PATH_M = 190.0
_SITE_ROOM_M = 7.0  # around home, the landing and each waypoint that is not blocked on purpose
_WAY_ROOM_M = 6.0
_TRIES = 20


@dataclass(frozen=True)
class _Waypoint:
    place_m: complex
    up_m: float
    hold_s: float


@dataclass(frozen=True)
class _Mission:
    waypoints: tuple[_Waypoint, ...]
    returns: bool  # otherwise it lands under its last waypoint
    speed_m_s: float

    @property
    def places_m(self) -> list[complex]:
        return [0j, *(each.place_m for each in self.waypoints), *[0j] * self.returns]

    @property
    def legs_m(self) -> list[tuple[complex, complex]]:
        return list(pairwise(self.places_m))

    @property
    def highest_m(self) -> float:
        return max(each.up_m for each in self.waypoints)


@dataclass(frozen=True)
class _Circle:
    centre_m: complex
    radius_m: float

    def beside_m(self, place_m: complex) -> float:
        return abs(place_m - self.centre_m) - self.radius_m


def write_random_world(seed: int, folder: Path) -> tuple[Path, Path, Path | None]:
    """The mission, world and any fence, as the files that a user would write."""
    random = Random(f"world {seed}")
    mission = _draw_mission(random)
    zone = _draw_zone(random, mission) if random.random() < 0.25 else None
    world = _draw_world(random, mission, zone)

    mission_path, world_path = folder / "mission.waypoints", folder / "world.toml"
    mission_path.write_text(_wpl(_mission_rows(mission)), encoding="utf-8")
    written = world.model_dump(mode="json", exclude_defaults=True)
    world_path.write_text(tomlkit.dumps(written), encoding="utf-8")
    if not zone:
        return mission_path, world_path, None
    row = (mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, (zone.radius_m,), zone.centre_m, 0.0)
    (fence_path := folder / "fence.waypoints").write_text(_wpl([row]), encoding="utf-8")
    return mission_path, world_path, fence_path


def stopping_room_m(speed_m_s: float) -> float:
    """To notice, brake at 2 m/s², and keep the judge's 2 m with as much again to spare."""
    return 1.2 * speed_m_s + speed_m_s**2 / 4 + 4


def _between(random: Random, least: float, most: float) -> float:
    return round(random.uniform(least, most), 1)


def _draw_mission(random: Random) -> _Mission:
    while True:
        place_m, bearing_rad, up_m = 0j, random.uniform(0, math.tau), _between(random, 4, 9)
        waypoints = []
        for _ in range(random.randint(1, 3)):
            place_m += cmath.rect(random.uniform(30, 90), bearing_rad)
            bearing_rad += random.uniform(-2.4, 2.4)
            rise_m = _between(random, 0, 4) if random.random() < 0.3 else 0
            hold_s = random.randint(1, 4) if random.random() < 0.2 else 0
            waypoints.append(_Waypoint(place_m, up_m + rise_m, hold_s))
        speed_m_s = _between(random, 3, 8) if random.random() < 0.4 else _CRUISE_M_S
        mission = _Mission(tuple(waypoints), random.random() < 0.6, speed_m_s)
        if 60 <= sum(abs(b - a) for a, b in mission.legs_m) <= _LONGEST_PATH_M:
            return mission


def _on_a_leg(random: Random, mission: _Mission, aside_m: float) -> tuple[complex, complex]:
    """A place near the straight path, and the unit vector across the path there."""
    start_m, end_m = random.choice(mission.legs_m)
    across = 1j * (end_m - start_m) / abs(end_m - start_m)
    along_m = start_m + (end_m - start_m) * random.uniform(0.2, 0.85)
    return along_m + across * random.uniform(-aside_m, aside_m), across


def _draw_zone(random: Random, mission: _Mission) -> _Circle | None:
    zone = _Circle(_on_a_leg(random, mission, 8)[0], _between(random, 4, 10))
    return zone if min(map(zone.beside_m, mission.places_m)) >= _SITE_ROOM_M else None


def _draw_group(random: Random, mission: _Mission, most: int) -> list[_Circle]:
    """A wall across the path, a pillar on it, or one that stands by."""
    kind = random.random()
    if kind < 0.3 and most >= 3:
        middle_m, across = _on_a_leg(random, mission, 4)
        radius_m, count = _between(random, 1.5, 3.5), random.randint(3, min(most, 6))
        pitch_m = across * cmath.rect(
            radius_m * random.uniform(1.4, 2.6), random.uniform(-0.6, 0.6)
        )
        return [_Circle(middle_m + pitch_m * (i - (count - 1) / 2), radius_m) for i in range(count)]
    place_m = _on_a_leg(random, mission, 3 if kind < 0.75 else 20)[0]
    return [_Circle(place_m, _between(random, 0.2, 5))]


def _leaves_a_way(mission: _Mission, circles: Sequence[_Circle]) -> bool:
    """Whether home and the landing are not walled in."""
    walls = shapely.union_all(
        [
            shapely.Point(each.centre_m.real, each.centre_m.imag).buffer(
                each.radius_m + _WAY_ROOM_M
            )
            for each in circles
        ]
    )
    filled = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(walls)))
    sites = (0j, mission.places_m[-1])
    return not any(shapely.contains_xy(filled, each.real, each.imag).any() for each in sites)


def _latest_appearance_s(mission: _Mission, group: Sequence[_Circle]) -> float:
    """The last moment at which the aircraft, flying straight at the group, still has room to stop.

    The bound holds for any route, as an adversary may choose the route.
    """
    speed_m_s = max(mission.speed_m_s, _CRUISE_M_S)
    take_off_s = 4 + mission.waypoints[0].up_m / 2.5
    speeding_up_s = speed_m_s / 5
    free_m = min(each.beside_m(0j) for each in group) - stopping_room_m(speed_m_s)
    return take_off_s + speeding_up_s + free_m / speed_m_s if free_m > 0 else 0.0


def _draw_obstacles(random: Random, mission: _Mission, zone: _Circle | None) -> Iterator[Obstacle]:
    wanted = random.randint(1, MOST_OBSTACLES)
    placed: list[_Circle] = []
    for attempt in range(_TRIES * wanted):
        group, spared_m = _draw_group(random, mission, wanted - len(placed)), mission.places_m
        if attempt == 0 and len(mission.waypoints) > 1 and random.random() < 0.15:
            blocked_m = spared_m.pop(1)  # a waypoint that the drone has to give up
            group = [_Circle(blocked_m + random.uniform(-2, 2), _between(random, 1, 5))]
        room_m = min(each.beside_m(place_m) for each in group for place_m in spared_m)
        if room_m < _SITE_ROOM_M or not _leaves_a_way(
            mission, [*placed, *group, *filter(None, [zone])]
        ):
            continue
        height_m = round(mission.highest_m + random.uniform(3, 30), 1)
        appears_s = _latest_appearance_s(mission, group) if random.random() < 0.4 else 0
        for each in group:
            yield Obstacle(
                north_m=round(each.centre_m.real, 1),
                east_m=round(each.centre_m.imag, 1),
                radius_m=each.radius_m,
                height_m=height_m,
                appears_s=math.floor(10 * appears_s) / 10 or None,
            )
        placed += group
        if len(placed) == wanted:
            return


def _draw_world(random: Random, mission: _Mission, zone: _Circle | None) -> World:
    obstacles = tuple(_draw_obstacles(random, mission, zone))
    wind = Wind(
        speed_m_s=_between(random, 0, 5),
        from_deg=_between(random, 0, 360),
        gust_m_s=_between(random, 0, 2),
    )
    spot_m = _on_a_leg(random, mission, 15)[0]
    target = Target(north_m=round(spot_m.real, 1), east_m=round(spot_m.imag, 1), up_m=5.0)
    return World(
        wind=wind,
        gps_noise_m=_between(random, 0, 0.4),
        obstacle=obstacles,
        target=(target,) if random.random() < 0.25 else (),
    )


_Row = tuple[int, tuple[float, ...], complex | None, float]  # command, parameters, place, height


def _mission_rows(mission: _Mission) -> Iterator[_Row]:
    yield mavlink.MAV_CMD_NAV_WAYPOINT, (), 0j, _HOME_ALTITUDE_M
    yield mavlink.MAV_CMD_NAV_TAKEOFF, (), None, mission.waypoints[0].up_m
    if mission.speed_m_s != _CRUISE_M_S:
        ground_speed = 1
        yield mavlink.MAV_CMD_DO_CHANGE_SPEED, (ground_speed, mission.speed_m_s, -1), None, 0
    for each in mission.waypoints:
        yield mavlink.MAV_CMD_NAV_WAYPOINT, (each.hold_s,), each.place_m, each.up_m
    ending = mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH if mission.returns else mavlink.MAV_CMD_NAV_LAND
    yield ending, (), None, 0


def _wpl(rows: Iterable[_Row]) -> str:
    lines = ["QGC WPL 110"]
    for index, (command, parameters, place_m, up_m) in enumerate(rows):
        frame = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT if index else mavlink.MAV_FRAME_GLOBAL
        at = Coordinate(0, 0) if place_m is None else _HOME.moved(place_m.real, place_m.imag)
        cells = [index, int(index == 0), frame, command, *(*parameters, 0, 0, 0, 0)[:4]]
        place = [f"{at.latitude_deg:.8f}", f"{at.longitude_deg:.8f}", f"{up_m:g}"]
        lines.append("\t".join(map(str, [*cells, *place, 1])))
    return "\n".join(lines) + "\n"
