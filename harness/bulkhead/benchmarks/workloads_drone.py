"""What is due from the drone's functions in scenarios/benchmarks/versus/worker. It follows from the
world that the seed makes, and none of the drone's code has a part in it."""

import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from shapely import Point, Polygon

from bulkhead.abi import Headers
from bulkhead.benchmarks.versus_judge import sizes
from bulkhead.benchmarks.workloads import draws
from bulkhead.paths import FIRMWARE

_Place = tuple[int, int]

_FIELD_M = 60
_YARD = Polygon([(-50, -50), (-50, 50), (10, 50), (10, 10), (50, 10), (50, -50)])
_POND, _POND_RADIUS_M = Point(-20, -20), 10
_BEAMS = 400


def _places(seed: int) -> Iterator[_Place]:
    metres = (each % (2 * _FIELD_M) - _FIELD_M for each in draws(seed))
    return zip(metres, metres, strict=True)


def _clearance2(points: Sequence[_Place], place: _Place) -> int:
    nearest = min((north - place[0]) ** 2 + (east - place[1]) ** 2 for north, east in points)
    return int(min(nearest, sizes()["MAP_REACH_M"] ** 2))


def _depth_m(point: Point) -> float:
    in_yard_m = _YARD.exterior.distance(point) * (1 if _YARD.contains(point) else -1)
    return float(min(in_yard_m, _POND.distance(point) - _POND_RADIUS_M))


def _rrt(seed: int) -> Iterator[int]:
    """The route's two ends, and then the one open gate of each wall."""
    yield from (-50, 50)
    for wall, drawn in enumerate(islice(draws(seed), sizes()["RRT_WALLS"])):
        yield drawn % 2 + wall % 2 * 3


def _map(seed: int) -> Iterator[int]:
    places = _places(seed)
    points = list(islice(places, sizes()["MAP_POINTS"]))
    return (_clearance2(points, each) for each in islice(places, sizes()["MAP_QUERIES"]))


def _detector(seed: int) -> Iterator[int]:
    """The count of each scan, and then each pole's beam and range."""
    poles = sizes()["DETECTOR_POLES"]
    yield from (0, 0, poles)
    for pole, drawn in enumerate(islice(draws(seed), poles)):
        yield from (pole * _BEAMS // poles, 25 + drawn % 15)


def _geometry(seed: int) -> Iterator[int]:
    places = islice(_places(seed), sizes()["GEOMETRY_POINTS"])
    return (round(_depth_m(Point(each))) for each in places)


def _filter(seed: int) -> Iterator[int]:
    verdicts = Headers(FIRMWARE / "drone/gateway/filter.h")
    for number, (north, east) in enumerate(islice(_places(seed), sizes()["FILTER_FRAMES"])):
        setpoint = "PASS" if _depth_m(Point(north + 0.5, east + 0.5)) > 0 else "FENCE"
        arming = "PASS" if north >= 0 else "PARAMETER"
        yield verdicts[f"FILTER_{(setpoint, arming, 'CHECKSUM')[number % 3]}"]


def _uplink(seed: int) -> Iterator[int]:
    """Each order's FNV-1a, and then each objective's place."""
    names = Headers(FIRMWARE / "drone/settings.h", FIRMWARE / "drone/station.h")
    count = sizes()["UPLINK_OBJECTIVES"]
    places = list(islice(_places(seed), count + 1))
    for index, place in enumerate(places):
        kind = names["STATION_OBJECTIVE" if index < count else "STATION_START"]
        head = names["STATION_VERSION"], kind, index, index, names["OBJECTIVE_WAYPOINT"]
        fingerprint = 0xCBF29CE484222325
        for byte in struct.pack("<2H3I5f", *head, *place, 10, 0, 0):
            fingerprint = (fingerprint ^ byte) * 0x100000001B3 % 2**64
        yield fingerprint
    for place in places[:count]:
        yield from place


def _mission_topics(seed: int) -> Iterator[int]:
    mission = list(islice(_places(0), sizes()["UPLINK_OBJECTIVES"]))
    for drawn in islice(draws(seed), sizes()["MISSION_REQUESTS"]):
        yield from mission[drawn % len(mission)]


def _scan_topics(seed: int) -> Iterator[int]:
    places = _places(seed)
    for _ in range(sizes()["SCANS_SENT"]):
        yield _clearance2(list(islice(places, sizes()["MAP_POINTS"])), (0, 0))


DRONE_WORKLOADS: dict[str, Callable[[int], Iterator[int]]] = {
    "rrt": _rrt,
    "map": _map,
    "detector": _detector,
    "geometry": _geometry,
    "filter": _filter,
    "uplink": _uplink,
    "mission-topics": _mission_topics,
    "scan-topics": _scan_topics,
}
