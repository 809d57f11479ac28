"""Turns a mission's items into the objectives that the drone can fly, or says why it cannot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bulkhead.errors import InputError
from bulkhead.flight.commands import harmless_topic
from bulkhead.flight.mission import (
    ABOVE_SEA,
    ABOVE_TERRAIN,
    GLOBAL_FRAMES,
    Item,
    MissionFile,
    RallyPoint,
    Source,
)
from bulkhead.flight.model import Home, Kind, Objective
from bulkhead.flight.notes import Notes
from bulkhead.flight.sequence import unroll
from bulkhead.flight.settings import drone_header
from bulkhead.flight.world import MAX_HEIGHT_M, MAX_RANGE_M

MIN_HEIGHT_M = 1.0
MAX_HOLD_S = 3600.0
MIN_SPEED_M_S, MAX_SPEED_M_S = 0.5, 10.0  # that an objective may ask for
TOP_SPEED_M_S = 8.0  # that the drone allows itself, for its LiDAR's range

# ArduCopter's defaults and limits.
_RALLY_LIMIT_M = 300.0
_CIRCLE_TURN_S = 18.0
_CIRCLE_MAX_RADIUS_M = 2000.0
_CIRCLE_MAX_TURNS = 255

_RING_ERROR_M = 0.5  # between a circle and the ring of waypoints that stands for it
_RING_MIN_POINTS = 8
_SAME_PLACE_M = 2.0
_VERTICAL_SPEEDS = {2: "climb", 3: "descent"}
_DEFAULT_SPEED = -2

_Place = tuple[float, float]


@dataclass(frozen=True)
class Stop:
    """An objective, and the item that it came from or was supplied for."""

    source: Source
    objective: Objective
    command: str = ""  # none if it was supplied


def find_home(mission: MissionFile, notes: Notes) -> Home:
    if not mission.items:
        cause = "this is a fence" if mission.is_fence else "it has no take-off or waypoint"
        raise InputError(f"there is no mission to fly: {cause}", mission.path, 1)
    if mission.home:
        return mission.home
    if not (positions := mission.positions()):
        raise mission.items[0].source.error("the mission has no home, and names no place")
    notes.add("Supplied a home at the mission's first place, at sea level.")
    return Home(coordinate=positions[0], altitude_m=0.0)


def plan_route(
    mission: MissionFile, home: Home, rally_points: Sequence[RallyPoint], notes: Notes
) -> list[Stop]:
    """A take-off, any waypoints, then a return or a landing."""
    route = _Route(home, rally_points, notes)
    for item in unroll(mission.items, notes):
        route.follow(item)
    if not route.stops:
        raise InputError(
            "there is no mission to fly: it has no take-off or waypoint", mission.path, 1
        )
    if route.stops[-1].objective.kind not in (Kind.RETURN, Kind.LAND):
        route.add(route.stops[-1].source, Objective(kind=Kind.RETURN))
        notes.add("Supplied a return to home.")
    if rally_points and not route.ends_at_rally_point:
        notes.add("Left out the rally points: the flight does not end at one.")
    return route.stops


class _Route:
    """The stops so far, and what the items before have left in force."""

    def __init__(self, home: Home, rally_points: Sequence[RallyPoint], notes: Notes) -> None:
        self.stops: list[Stop] = []
        self.ends_at_rally_point = False
        self._home, self._rally_points, self._notes = home, rally_points, notes
        self._speed_m_s = 0.0

    def follow(self, item: Item) -> None:
        match item.name:
            case "NAV_TAKEOFF" | "NAV_VTOL_TAKEOFF":
                self._take_off(item)
            case "NAV_WAYPOINT" | "NAV_LOITER_TIME":
                self._visit(item, self._place_m(item), self._height_m(item), item.param1)
            case "NAV_LOITER_TO_ALT":
                self._visit(item, self._place_m(item), self._height_m(item))
            case "NAV_LOITER_TURNS":
                self._circle(item)
            case "NAV_DELAY":
                self._delay(item)
            case "NAV_LAND" | "NAV_VTOL_LAND":
                self._end(item, Kind.LAND, self._place_m(item), self._speed_m_s)
            case "NAV_RETURN_TO_LAUNCH":
                self._return(item)
            case "DO_CHANGE_SPEED":
                self._change_speed(item)
            case "DO_SET_HOME" if item.param1 == 1 and not self.stops:
                self._note(item, "Left out DO_SET_HOME ({lines}): home is there already.")
            case name:
                self._note(item, f"Left out the {harmless_topic(item)} command {name} ({{lines}}).")

    def add(self, source: Source, objective: Objective, command: str = "") -> None:
        if len(self.stops) == (most := drone_header()["DRONE_MAX_OBJECTIVES"]):
            raise source.error(
                f"the drone holds {most:,} objectives, and with its jumps and circles unrolled the"
                " mission has more"
            )
        self.stops.append(Stop(source, objective, command))

    def _note(self, item: Item, sentence: str) -> None:
        self._notes.add(sentence, item.source)

    @property
    def _here_m(self) -> _Place:
        return self.stops[-1].objective.place_m[:2] if self.stops else (0.0, 0.0)

    def _take_off(self, item: Item) -> None:
        up_m = self._height_m(item)
        if math.dist(self._place_m(item), self._here_m) > _SAME_PLACE_M:
            self._note(item, "Left out the take-off's place ({lines}): it climbs straight up.")
        if self.stops:
            self._note(item, "A take-off in the air ({lines}) only climbs, if it is higher.")
            self._visit(item, self._here_m, max(up_m, self.stops[-1].objective.up_m))
        else:
            self.add(item.source, Objective(kind=Kind.TAKEOFF, up_m=up_m), item.name)

    def _visit(self, item: Item, place_m: _Place, up_m: float, hold_s: float = 0.0) -> None:
        if not 0 <= hold_s <= MAX_HOLD_S:
            raise item.source.error(f"a hold is from 0 to {MAX_HOLD_S:g} s, not {hold_s:g} s")
        if not self.stops:
            self.add(item.source, Objective(kind=Kind.TAKEOFF, up_m=up_m))
            self._notes.add(f"Supplied a take-off to {up_m:g} m.")
        waypoint = Objective(
            kind=Kind.WAYPOINT,
            north_m=place_m[0],
            east_m=place_m[1],
            up_m=up_m,
            hold_s=hold_s,
            speed_m_s=self._speed_m_s,
        )
        self.add(item.source, waypoint, item.name)

    def _circle(self, item: Item) -> None:
        """From the circle's nearest point, and clockwise unless the radius is negative."""
        centre_m, up_m, radius_m = self._place_m(item), self._height_m(item), abs(item.param3)
        if not 0 <= item.param1 <= _CIRCLE_MAX_TURNS or radius_m > _CIRCLE_MAX_RADIUS_M:
            raise item.refusal(
                f"a circle has 0 to {_CIRCLE_MAX_TURNS} turns and a radius of up to"
                f" {_CIRCLE_MAX_RADIUS_M:g} m, not {item.param1:g} and {radius_m:g} m"
            )
        turns = item.param1 if item.param1 < 1 else int(item.param1)  # as ArduCopter stores it
        subject = f"NAV_LOITER_TURNS ({{lines}}), {turns:g} turn{'s' * (turns != 1)}"
        if radius_m < 1:
            self._note(item, f"{subject} on the spot, is a hold of {turns * _CIRCLE_TURN_S:g} s.")
            self._visit(item, centre_m, up_m, turns * _CIRCLE_TURN_S)
            return
        a_turn = max(_RING_MIN_POINTS, math.pi / math.acos(1 - _RING_ERROR_M / radius_m))
        chords = math.ceil(turns * a_turn)
        step = math.copysign(math.tau * turns / max(chords, 1), item.param3)
        entry = self._bearing_back(centre_m)
        self._note(
            item, f"{subject} of radius {radius_m:g} m, is a ring of {chords + 1} waypoints."
        )
        for chord in range(chords + 1):
            north_m = centre_m[0] + radius_m * math.cos(entry + chord * step)
            east_m = centre_m[1] + radius_m * math.sin(entry + chord * step)
            self._visit(item, (north_m, east_m), up_m)

    def _bearing_back(self, place_m: _Place) -> float:
        """In radians, from a place to where the aircraft is, or last was if it is there now."""
        for north_m, east_m, _ in (stop.objective.place_m for stop in reversed(self.stops)):
            if (north_m, east_m) != place_m:
                return math.atan2(east_m - place_m[1], north_m - place_m[0])
        return math.atan2(-place_m[1], -place_m[0])

    def _delay(self, item: Item) -> None:
        if not self.stops:
            self._note(item, "Left out NAV_DELAY ({lines}): the drone takes off when it is ready.")
        elif item.param1 < 0:
            raise item.refusal("it waits for a time of day; give the delay in seconds")
        else:
            self._visit(item, self._here_m, self.stops[-1].objective.up_m, item.param1)

    def _end(self, item: Item, kind: Kind, place_m: _Place, speed_m_s: float = 0.0) -> None:
        if not self.stops:
            raise item.refusal("no take-off or waypoint comes before it")
        objective = Objective(kind=kind, north_m=place_m[0], east_m=place_m[1], speed_m_s=speed_m_s)
        self.add(item.source, objective, item.name)

    def _return(self, item: Item) -> None:
        """ArduCopter's return drops the mission's speed, and prefers a nearer rally point."""
        best_m, best = min(math.hypot(*self._here_m), _RALLY_LIMIT_M), None
        for point in self._rally_points:
            place_m = self._home.coordinate.offset_m(point.coordinate)
            if (away_m := math.dist(place_m, self._here_m)) < best_m:
                best_m, best = away_m, place_m
        if best is None:
            self._end(item, Kind.RETURN, (0.0, 0.0))
            return
        self._end(item, Kind.LAND, best)
        self.ends_at_rally_point = True
        self._note(
            item,
            f"The return ({{lines}}) lands at the rally point {best_m:.0f} m away, which is nearer"
            " than home.",
        )

    def _change_speed(self, item: Item) -> None:
        """An airspeed counts as a ground speed, as it does for ArduCopter."""
        asked_m_s = item.param2
        if direction := _VERTICAL_SPEEDS.get(int(item.param1)):
            self._note(item, f"Left out a {direction} speed ({{lines}}): the autopilot's is used.")
        elif asked_m_s == _DEFAULT_SPEED:
            self._speed_m_s = 0.0
        elif asked_m_s <= 0:
            self._note(item, "Left out DO_CHANGE_SPEED ({lines}): it names no speed.")
        else:
            self._speed_m_s = min(max(asked_m_s, MIN_SPEED_M_S), MAX_SPEED_M_S)
            if asked_m_s < MIN_SPEED_M_S:
                self._note(item, f"Raised a speed ({{lines}}) to the least, {MIN_SPEED_M_S:g} m/s.")
            elif asked_m_s > TOP_SPEED_M_S:
                self._note(
                    item,
                    f"The drone flies slower than asked ({{lines}}): at most about"
                    f" {TOP_SPEED_M_S:g} m/s, to stop within its LiDAR's range.",
                )

    def _place_m(self, item: Item) -> _Place:
        """As for ArduCopter, a latitude and longitude of zero mean where the aircraft is."""
        if item.frame not in GLOBAL_FRAMES:
            raise item.refusal(f"frame {item.frame} is not one of latitude and longitude")
        if (destination := item.destination()) is None:
            return self._here_m
        if (distance_m := self._home.coordinate.distance_m(destination)) > MAX_RANGE_M:
            raise item.source.error(
                f"{item.name} is {distance_m / 1000:,.1f} km from home, and the limit is"
                f" {MAX_RANGE_M / 1000:g} km; check the mission's home"
            )
        return self._home.coordinate.offset_m(destination)

    def _height_m(self, item: Item) -> float:
        """As for ArduCopter, an altitude of zero means the present height."""
        if item.altitude_m == 0 and self.stops:
            return self.stops[-1].objective.up_m
        up_m, reason = item.altitude_m, ""
        if item.frame in ABOVE_SEA:
            home_m = self._home.altitude_m
            up_m -= home_m
            reason = f" (frame {item.frame} counts from sea level, and home is at {home_m:g} m)"
        elif item.frame in ABOVE_TERRAIN:
            self._notes.add("Heights above terrain are flown above home, as the ground is flat.")
        if up_m < 0:
            raise item.source.error(f"{item.name} is {-up_m:g} m below ground{reason}")
        if not MIN_HEIGHT_M <= up_m <= MAX_HEIGHT_M:
            raise item.source.error(
                f"{item.name} is {up_m:g} m above ground{reason}, and the drone flies from"
                f" {MIN_HEIGHT_M:g} to {MAX_HEIGHT_M:g} m"
            )
        return up_m
