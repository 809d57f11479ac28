"""A mission or fence file as it was written, before anything is decided about flying it."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.errors import InputError
from bulkhead.flight.geodesy import Coordinate, path_m
from bulkhead.flight.model import Home

MAX_ITEMS = 65_535  # all that MAVLink can number

# ArduCopter takes a place in the MISSION frame for one in the GLOBAL frame.
ABOVE_SEA = (mavlink.MAV_FRAME_GLOBAL, mavlink.MAV_FRAME_GLOBAL_INT, mavlink.MAV_FRAME_MISSION)
ABOVE_HOME = (mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)
ABOVE_TERRAIN = (mavlink.MAV_FRAME_GLOBAL_TERRAIN_ALT, mavlink.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT)
GLOBAL_FRAMES = ABOVE_SEA + ABOVE_HOME + ABOVE_TERRAIN

_GOES_SOMEWHERE = {
    mavlink.MAV_CMD_NAV_WAYPOINT,
    mavlink.MAV_CMD_NAV_LOITER_UNLIM,
    mavlink.MAV_CMD_NAV_LOITER_TURNS,
    mavlink.MAV_CMD_NAV_LOITER_TIME,
    mavlink.MAV_CMD_NAV_LAND,
    mavlink.MAV_CMD_NAV_TAKEOFF,
    mavlink.MAV_CMD_NAV_LOITER_TO_ALT,
    mavlink.MAV_CMD_NAV_SPLINE_WAYPOINT,
    mavlink.MAV_CMD_NAV_VTOL_TAKEOFF,
    mavlink.MAV_CMD_NAV_VTOL_LAND,
    mavlink.MAV_CMD_NAV_PAYLOAD_PLACE,
}


@dataclass(frozen=True)
class Source:
    """Where in a user's file something was written."""

    path: Path
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.path, self.line)

    def invalid(self, error: ValidationError) -> InputError:
        problem = error.errors()[0]
        subject = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in problem["loc"])
        if problem["type"] == "missing":
            return self.error(f"{subject[1:]} is missing")
        return self.error(f"{subject[1:]}: {problem['msg']}, not {problem['input']!r:.40}")

    def coordinate(self, latitude_deg: float, longitude_deg: float) -> Coordinate:
        if not (abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180):
            raise self.error(f"latitude {latitude_deg}, longitude {longitude_deg} is not on Earth")
        return Coordinate(latitude_deg, longitude_deg)

    def home(self, latitude_deg: float, longitude_deg: float, altitude_m: float) -> Home | None:
        """Ground stations write zeros when no home was set."""
        if not (latitude_deg or longitude_deg):
            return None
        try:
            return Home(
                coordinate=self.coordinate(latitude_deg, longitude_deg), altitude_m=altitude_m
            )
        except ValidationError as error:
            raise self.invalid(error) from None


@dataclass(frozen=True)
class Item:
    """One MAVLink mission item. A value that was left unset is zero."""

    source: Source
    number: int | None  # by which a jump names it
    command: int
    frame: int
    param1: float
    param2: float
    param3: float
    param4: float
    latitude_deg: float
    longitude_deg: float
    altitude_m: float

    @property
    def name(self) -> str:
        known = mavlink.enums["MAV_CMD"].get(self.command)
        return known.name.removeprefix("MAV_CMD_") if known else f"command {self.command}"

    def coordinate(self) -> Coordinate:
        return self.source.coordinate(self.latitude_deg, self.longitude_deg)

    def destination(self) -> Coordinate | None:
        """Where it sends the aircraft, if it names a place."""
        placed = self.command in _GOES_SOMEWHERE and (self.latitude_deg or self.longitude_deg)
        return self.coordinate() if placed and self.frame in GLOBAL_FRAMES else None

    def refusal(self, reason: str) -> InputError:
        return self.source.error(f"cannot fly {self.name}: {reason}")


@dataclass(frozen=True)
class RallyPoint:
    source: Source
    coordinate: Coordinate


@dataclass(frozen=True)
class Boundary:
    """A fence's polygon, or with a radius a circle around its one vertex."""

    source: Source
    excludes: bool
    vertices: tuple[Coordinate, ...]
    radius_m: float = 0.0


@dataclass(frozen=True)
class MissionFile:
    path: Path
    item_count: int
    home: Home | None = None
    items: tuple[Item, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    rally_points: tuple[RallyPoint, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def is_fence(self) -> bool:
        """Whether it has zones or rally points, and nothing to fly."""
        return bool(self.boundaries or self.rally_points) and not self.items

    def positions(self) -> list[Coordinate]:
        """A mission's places, home excluded, or a fence's vertices and centres, or rally points."""
        if self.is_fence:
            vertices = [vertex for boundary in self.boundaries for vertex in boundary.vertices]
            return vertices or [point.coordinate for point in self.rally_points]
        return [place for item in self.items if (place := item.destination())]

    def path_m(self) -> float:
        """From home through the places in file order, or around a fence's polygons."""
        if self.is_fence:
            return sum(path_m([*each.vertices, each.vertices[0]]) for each in self.boundaries)
        return path_m([*([self.home.coordinate] if self.home else []), *self.positions()])


def return_point_note(source: Source) -> str:
    return f"Left out the fence's return point (line {source.line}): the drone stays in the fence."
