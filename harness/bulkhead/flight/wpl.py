"""Reads the text formats: QGC WPL missions and fences, and the legacy latitude-longitude fence."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pymavlink.dialects.v20 import common as mavlink

from bulkhead.errors import InputError
from bulkhead.flight.mission import Boundary, Item, MissionFile, Source

_COLUMNS = (
    "index", "current", "frame", "command", "param1", "param2", "param3", "param4",
    "latitude", "longitude", "altitude", "autocontinue",
)  # fmt: skip
_WHOLE = ("index", "frame", "command")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?nan", re.IGNORECASE)
_PADDING = ' \t;,"'

# Whether each kind of zone excludes.
_POLYGONS = {
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION: False,
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION: True,
}
_CIRCLES = {
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION: False,
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION: True,
}


@dataclass(frozen=True)
class _Row:
    source: Source
    text: str

    def cells(self) -> list[str]:
        """A comma is a decimal mark, unless it is all that can be separating the cells."""
        text = self.text.replace('"', " ")
        if re.search(r",\s", text) or not re.search(r"[;\s]", text):
            return [cell.strip() for cell in text.split(",")]
        return re.split(r"\s*;\s*|\s+", text)

    def numbers(self, *names: str) -> dict[str, float]:
        cells = self.cells()
        if len(cells) != len(names):
            expected = f"{len(names)} numbers ({', '.join(names)})"
            raise self.source.error(f"expected {expected}, found {len(cells)}")
        return {name: self._number(name, cell) for name, cell in zip(names, cells, strict=True)}

    def _number(self, name: str, cell: str) -> float:
        if not _NUMBER.fullmatch(cell) or math.isinf(number := float(cell.replace(",", "."))):
            raise self.source.error(f"{name} should be a number, not {cell!r:.40}")
        if name in _WHOLE and not (number.is_integer() and number >= 0):
            raise self.source.error(f"{name} should be a whole number, not {cell!r:.40}")
        return 0.0 if math.isnan(number) else number  # MAVLink's word for "unset"


def parse_table(text: str, path: Path) -> MissionFile:
    rows = [
        _Row(Source(path, number), content)
        for number, line in enumerate(text.split("\n"), start=1)
        if (content := line.partition("#")[0].strip().strip(_PADDING))
    ]
    if not rows:
        raise InputError("the file is empty", path, 1)
    header = re.sub(r'[\s;,"]+', " ", rows[0].text).upper()
    if header in ("QGC WPL 110", "QGC WPL 120"):
        return _waypoint_list(rows[0].source, rows[1:])
    if len(cells := rows[0].cells()) == 2 and all(map(_NUMBER.fullmatch, cells)):
        return _legacy_fence(rows)
    raise rows[0].source.error(
        "expected the header 'QGC WPL 110', a QGroundControl plan, or a fence's latitude and"
        f" longitude, not {rows[0].text!r:.40}"
    )


def _items(rows: list[_Row]) -> Iterator[tuple[int, Item]]:
    last = -1
    for row in rows:
        cell = row.numbers(*_COLUMNS)
        if cell["index"] <= last:
            raise row.source.error(f"item {cell['index']:g} comes after item {last}")
        last = int(cell["index"])
        place = cell["latitude"], cell["longitude"], cell["altitude"]
        yield (
            last,
            Item(row.source, int(cell["command"]), int(cell["frame"]), cell["param1"], *place),
        )


def _waypoint_list(header: Source, rows: list[_Row]) -> MissionFile:
    if not rows:
        raise header.error("no items follow the header")
    indices, items = zip(*_items(rows), strict=True)
    first: Item = items[0]
    if first.command in (*_POLYGONS, *_CIRCLES, mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT):
        return _fence(items, len(rows))
    if indices[0] == 0 and first.command == mavlink.MAV_CMD_NAV_WAYPOINT:
        if any(item.command in _POLYGONS | _CIRCLES for item in items[1:2]):
            return _fence(items[1:], len(rows))  # Mission Planner heads a fence with its home
        home = first.source.home(first.latitude_deg, first.longitude_deg, first.altitude_m)
        return MissionFile(header.path, len(rows), home, items[1:])
    return MissionFile(header.path, len(rows), items=items)


def _fence(items: tuple[Item, ...], item_count: int) -> MissionFile:
    boundaries, notes = [], []
    at = 0
    while at < len(items):
        item, count = items[at], 1
        if item.command in _POLYGONS:
            boundaries.append(_polygon(items, at))
            count = len(boundaries[-1].vertices)
        elif item.command in _CIRCLES:
            if item.param1 <= 0:
                raise item.source.error(f"a circle's radius is above zero, not {item.param1:g}")
            excludes = _CIRCLES[item.command]
            boundaries.append(Boundary(item.source, excludes, (item.coordinate(),), item.param1))
        elif item.command == mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT:
            notes.append(_return_point_note(item.source))
        else:
            raise item.source.error(f"{item.name} does not belong in a fence")
        at += count
    if not boundaries:
        raise items[0].source.error("the fence has no polygon or circle")
    path = items[0].source.path
    return MissionFile(path, item_count, boundaries=tuple(boundaries), notes=tuple(notes))


def _polygon(items: tuple[Item, ...], start: int) -> Boundary:
    first = items[start]
    if first.param1 < 3 or not first.param1.is_integer():
        raise first.source.error(f"a polygon has 3 vertices or more, not {first.param1:g}")
    rows = items[start : start + int(first.param1)]
    vertices = [
        r.coordinate() for r in rows if (r.command, r.param1) == (first.command, first.param1)
    ]
    if len(vertices) != first.param1:
        raise first.source.error(
            f"the polygon has {len(vertices)} of its {first.param1:g} vertices"
        )
    return Boundary(first.source, _POLYGONS[first.command], tuple(vertices))


def _legacy_fence(rows: list[_Row]) -> MissionFile:
    """A return point, then a ring whose last vertex repeats its first."""
    places = [row.source.coordinate(*row.numbers("latitude", "longitude").values()) for row in rows]
    if len(places) < 5 or places[-1] != places[1]:
        raise rows[-1].source.error(
            "a legacy fence is a return point, 3 vertices or more, and the first vertex again"
        )
    return MissionFile(
        rows[0].source.path,
        len(rows),
        boundaries=(Boundary(rows[1].source, excludes=False, vertices=tuple(places[1:-1])),),
        notes=(_return_point_note(rows[0].source),),
    )


def _return_point_note(source: Source) -> str:
    return f"Left out the fence's return point (line {source.line}): the drone returns home."
