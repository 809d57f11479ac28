"""Turns the fences of a mission into zones around its home, and holds the route against them."""

from collections.abc import Sequence

import shapely

from bulkhead.flight.mission import Boundary
from bulkhead.flight.model import Home, Kind, Zone
from bulkhead.flight.route import Route
from bulkhead.flight.settings import drone_header

DEFAULT_MARGIN_M = 100.0
_MAX_REACH_M = 100_000.0


def plan_zones(boundaries: Sequence[Boundary], route: Route) -> tuple[list[Zone], list[str]]:
    """The zones, of which at least one is an inclusion, and notes on what was supplied."""
    zones, notes = [], []
    if all(boundary.excludes for boundary in boundaries):
        zones.append(_default_zone(route))
        notes.append(f"Supplied a fence {DEFAULT_MARGIN_M:g} m around the mission.")
    for boundary in boundaries:
        zones.append(_zone(boundary, route.home))
        _check_size(zones, boundary)
        _check_route(zones[-1], boundary, route)
    return zones, notes


def _default_zone(route: Route) -> Zone:
    places = shapely.MultiPoint([stop.objective.place_m[:2] for stop in route.stops])
    box = shapely.box(*places.buffer(DEFAULT_MARGIN_M).bounds)
    return Zone(excludes=False, vertices_m=tuple((x, y) for x, y in box.exterior.coords[:-1]))


def _zone(boundary: Boundary, home: Home) -> Zone:
    reach_m = max(map(home.coordinate.distance_m, boundary.vertices)) + boundary.radius_m
    if reach_m > _MAX_REACH_M:
        raise boundary.source.error(
            f"the zone reaches {reach_m / 1000:,.0f} km from the mission's home, and the limit is"
            f" {_MAX_REACH_M / 1000:g} km"
        )
    vertices_m = tuple(map(home.coordinate.offset_m, boundary.vertices))
    zone = Zone(excludes=boundary.excludes, vertices_m=vertices_m, radius_m=boundary.radius_m)
    if not zone.shape().is_valid:
        raise boundary.source.error("the zone crosses itself or has no area")
    return zone


def _check_size(zones: Sequence[Zone], newest: Boundary) -> None:
    for noun, count, limit in (
        ("zones", len(zones), "DRONE_MAX_ZONES"),
        ("vertices", sum(len(zone.vertices_m) for zone in zones), "DRONE_MAX_VERTICES"),
    ):
        if count > (most := drone_header()[limit]):
            raise newest.source.error(f"this makes {count} fence {noun}; the drone holds {most}")


def _check_route(zone: Zone, boundary: Boundary, route: Route) -> None:
    shape = zone.shape()
    side = "inside the exclusion" if zone.excludes else "outside the inclusion"
    for stop in route.stops:
        objective = stop.objective
        if shape.intersects(shapely.Point(objective.place_m[:2])) == zone.excludes:
            names = {Kind.WAYPOINT: "the waypoint", Kind.LAND: "the landing"}
            raise stop.source.error(
                f"{names.get(objective.kind, 'home')} is {side} zone of"
                f" {boundary.source.path.name}:{boundary.source.line}"
            )
