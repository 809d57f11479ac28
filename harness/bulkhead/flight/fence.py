"""Turns the fences of a mission into zones around its home, and holds the route against them."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import shapely

from bulkhead.flight.mission import Boundary, RallyPoint
from bulkhead.flight.model import Home, Kind, Zone
from bulkhead.flight.notes import Notes
from bulkhead.flight.route import Stop
from bulkhead.flight.settings import drone_header

DEFAULT_MARGIN_M = 100.0
MAX_REACH_M = 40_000.0  # the drone takes a coordinate beyond 50 km for nonsense
PASSAGE_M = 4.0  # the planner finds no way through a narrower gap

_DEFAULT_VERTICES = 4


class Fence:
    """The zones that the user drew."""

    def __init__(self, boundaries: Sequence[Boundary], home: Home) -> None:
        self._home, self._boundaries = home, boundaries
        self._needs_default = all(boundary.excludes for boundary in boundaries)
        self._check_size()
        self._zones = [_zone(boundary, home) for boundary in boundaries]
        self._shapes = [zone.shape() for zone in self._zones]
        shapely.prepare(self._shapes)

    def admitted(self, points: Sequence[RallyPoint], notes: Notes) -> list[RallyPoint]:
        """ArduCopter, too, passes over a rally point that is outside the fence."""
        offset_m = self._home.coordinate.offset_m
        inside = [point for point in points if not self._breached(*offset_m(point.coordinate))]
        if outside := len(points) - len(inside):
            notes.add(f"Left out {outside} rally point{'s' * (outside > 1)} outside the fence.")
        return inside

    def zones_for(self, stops: Sequence[Stop], notes: Notes) -> list[Zone]:
        """At least one of them is an inclusion, and no stop breaches any."""
        for stop in stops:
            if boundary := self._breached(stop.objective.north_m, stop.objective.east_m):
                side = "inside the exclusion" if boundary.excludes else "outside the inclusion"
                raise stop.source.error(
                    f"{_subject(stop)} is {side} zone of the fence at"
                    f" {boundary.source.path.name}:{boundary.source.line}"
                )
        if not self._needs_default:
            return self._zones
        notes.add(f"Supplied a fence {DEFAULT_MARGIN_M:g} m around the mission.")
        return [self._default_zone(stops), *self._zones]

    def _breached(self, north_m: float, east_m: float) -> Boundary | None:
        inside = shapely.intersects_xy(self._shapes, north_m, east_m) if self._shapes else ()
        pairs = zip(self._boundaries, inside, strict=True)
        return next((each for each, is_inside in pairs if is_inside == each.excludes), None)

    def _default_zone(self, stops: Sequence[Stop]) -> Zone:
        """It takes in the exclusion zones that are in the way, so as to leave a way round them."""
        path = shapely.LineString([stop.objective.place_m[:2] for stop in stops])
        clumps = shapely.get_parts(shapely.union_all(self._shapes).buffer(PASSAGE_M))
        in_the_way = [clump for clump in clumps if clump.intersects(path)]
        south_m, west_m, north_m, east_m = shapely.total_bounds([path, *in_the_way])
        margin_m = DEFAULT_MARGIN_M
        box = shapely.box(
            south_m - margin_m, west_m - margin_m, north_m + margin_m, east_m + margin_m
        )
        return Zone(excludes=False, vertices_m=tuple((x, y) for x, y in box.exterior.coords[:-1]))

    def _check_size(self) -> None:
        zones, vertices = (1, _DEFAULT_VERTICES) if self._needs_default else (0, 0)
        for boundary in self._boundaries:
            zones, vertices = zones + 1, vertices + len(boundary.vertices)
            for noun, count in (("zones", zones), ("vertices", vertices)):
                if count > (most := drone_header()[f"DRONE_MAX_{noun.upper()}"]):
                    cause = f"this makes {count:,} fence {noun}; the drone holds {most:,}"
                    raise boundary.source.error(cause)


def leg_lengths_m(airspace: shapely.Geometry, stops: Sequence[Stop], notes: Notes) -> list[float]:
    """The level way to each stop after the first, along the fence wherever that is in the way."""
    room, _ = _room_of(airspace, stops)
    if not (narrowed := room.buffer(-PASSAGE_M / 2)).is_empty:
        room, places = _room_of(narrowed, stops)
    else:
        places = [shapely.Point(stop.objective.place_m[:2]) for stop in stops]
    shapely.prepare(airspace)
    shapely.prepare(room)
    rings = shapely.STRtree(shapely.get_rings(room))
    lengths_m = []
    for (start, end), ends in zip(pairwise(stops), pairwise(places), strict=True):
        leg = shapely.LineString([start.objective.place_m[:2], end.objective.place_m[:2]])
        if leg.length and not airspace.covers(leg):
            notes.add(
                "The straight way to {lines} leaves the fence: the drone goes round.", end.source
            )
        inner = shapely.LineString(ends)
        strays = () if room.covers(inner) else shapely.get_parts(inner.difference(room))
        detours_m = (_way_round_m(stray, rings) - stray.length for stray in strays if stray.length)
        lengths_m.append(leg.length + math.fsum(detours_m))
    return lengths_m


def _room_of(
    space: shapely.Geometry, stops: Sequence[Stop]
) -> tuple[shapely.Geometry, list[shapely.Point]]:
    """The connected part of the space that has all the stops, and its nearest point to each."""
    rooms = shapely.STRtree(shapely.get_parts(space))
    places = [shapely.Point(stop.objective.place_m[:2]) for stop in stops]
    nearest = rooms.nearest(places)
    for stop, index in zip(stops, nearest, strict=True):
        if index != nearest[0]:
            raise stop.source.error(
                f"the fence cuts {_subject(stop)} off from home: no way {PASSAGE_M:g} m wide"
                " leads there"
            )
    room = rooms.geometries[nearest[0]]
    return room, list(shapely.get_point(shapely.shortest_line(room, places), 0))


def _way_round_m(stray: shapely.LineString, rings: shapely.STRtree) -> float:
    """The shorter way along the edge, between the ends of a stretch that is beyond it."""
    leaves, returns = shapely.get_point(stray, [0, -1])
    ring = rings.geometries[rings.nearest(leaves)]
    along_m = abs(ring.project(leaves) - ring.project(returns))
    return float(min(along_m, ring.length - along_m))


def _subject(stop: Stop) -> str:
    return {Kind.WAYPOINT: "the waypoint", Kind.LAND: "the landing"}.get(
        stop.objective.kind, "home"
    )


def _zone(boundary: Boundary, home: Home) -> Zone:
    reach_m = max(map(home.coordinate.distance_m, boundary.vertices)) + boundary.radius_m
    if reach_m > MAX_REACH_M:
        raise boundary.source.error(
            f"the zone reaches {reach_m / 1000:,.0f} km from the mission's home, and the limit is"
            f" {MAX_REACH_M / 1000:g} km"
        )
    vertices = [vertex for vertex, _ in groupby(boundary.vertices)]
    if len(vertices) > 1 and vertices[0] == vertices[-1]:  # the ring was closed by hand
        vertices.pop()
    vertices_m = tuple(map(home.coordinate.offset_m, vertices))
    zone = Zone(excludes=boundary.excludes, vertices_m=vertices_m, radius_m=boundary.radius_m)
    if not ((zone.radius_m or len(vertices) >= 3) and zone.shape().is_valid):
        raise boundary.source.error("the zone crosses itself or has no area")
    return zone
