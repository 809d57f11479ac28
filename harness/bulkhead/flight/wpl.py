"""Reads the text formats: QGC WPL missions, fences and rally points, and the legacy fence."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

from pymavlink.dialects.v20 import common as mavlink

from bulkhead.errors import InputError
from bulkhead.flight.mission import (
    ABOVE_SEA,
    MAX_ITEMS,
    Boundary,
    Item,
    MissionFile,
    RallyPoint,
    Source,
    return_point_note,
)

MAX_LINES = 250_000

_COLUMNS = (
    "index", "current", "frame", "command", "param1", "param2", "param3", "param4",
    "latitude", "longitude", "altitude", "autocontinue",
)  # fmt: skip
_MOST_TITLES = 50  # lines of text above the header, not counting comments
_WHOLE = ("index", "frame", "command")
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?|[-+]?nan", re.IGNORECASE)
_QUOTED_DECIMAL = re.compile(r'"([-+]?\d*+),(\d++(?:[eE][-+]?\d++)?)"')
_DEGREES = re.compile(r"\d[.,]\d{3}")
_HEADER = re.compile(r"QGC[\s;,]++WPL[\s;,]++(110|120)", re.IGNORECASE)

# Whether each kind of zone excludes.
_POLYGONS = {
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION: False,
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION: True,
}
_CIRCLES = {
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION: False,
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION: True,
}
_FENCE_COMMANDS = {*_POLYGONS, *_CIRCLES, mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT}
_NOT_FLOWN = {*_FENCE_COMMANDS, mavlink.MAV_CMD_NAV_RALLY_POINT}


@dataclass(frozen=True)
class _Row:
    source: Source
    text: str

    def cells(self) -> list[str]:
        """A comma is a decimal mark, unless it is all that can be separating the cells."""
        if re.search(r",\s", self.text) or not re.search(r"[;\s]", self.text):
            return [cell.strip() for cell in self.text.split(",")]
        return re.split(r"\s*;\s*|\s+", self.text)

    @property
    def is_place(self) -> bool:
        return len(cells := self.cells()) == 2 and all(map(_NUMBER.fullmatch, cells))

    def count_numbers(self) -> int:
        cells = re.split(r"[\s;,]+", self.text, maxsplit=len(_COLUMNS))
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)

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
    if text.count("\n") > MAX_LINES:
        raise InputError(f"the file is over the limit of {MAX_LINES:,} lines", path, MAX_LINES + 1)
    rows = list(islice(_rows(text, path), _MOST_TITLES + MAX_ITEMS + 1))
    if not rows:
        raise InputError("the file is empty", path, 1)
    for at, row in enumerate(rows[:_MOST_TITLES]):
        if header := _HEADER.fullmatch(row.text):
            return _waypoint_list(row.source, _counted(rows[at + 1 :]), header[1] == "110")
        if row.count_numbers() > len(_COLUMNS) / 2 and not row.text[0].isalpha():  # no title
            break
    if any(row.is_place for row in rows[:_MOST_TITLES]):
        # A place with a slip in it must not pass for a title.
        places = dropwhile(lambda row: not (row.is_place or _DEGREES.search(row.text)), rows)
        return _legacy_fence(_counted(list(places)))
    raise rows[0].source.error(
        "expected the header 'QGC WPL 110', a QGroundControl plan, or a fence's latitude and"
        f" longitude, not {rows[0].text!r:.40}"
    )


def _rows(text: str, path: Path) -> Iterator[_Row]:
    """The lines with something in them, without comments, quotes and empty cells at the ends."""
    for number, line in enumerate(text.split("\n"), start=1):
        content = _QUOTED_DECIMAL.sub(r"\1.\2", line.partition("#")[0])
        content = content.replace('"', "").replace("\N{MINUS SIGN}", "-").strip().strip(" \t;,")
        if content:
            yield _Row(Source(path, number), content)


def _counted(rows: list[_Row]) -> list[_Row]:
    if len(rows) > MAX_ITEMS:
        raise rows[MAX_ITEMS].source.error(f"the file is over the limit of {MAX_ITEMS:,} items")
    return rows


def _items(rows: list[_Row]) -> Iterator[Item]:
    last = -1
    for row in rows:
        index, _, frame, command, *parameters, _ = row.numbers(*_COLUMNS).values()
        if index <= last:
            raise row.source.error(f"item {index:g} comes after item {last}")
        last = int(index)
        yield Item(row.source, last, int(command), int(frame), *parameters)


def _waypoint_list(header: Source, rows: list[_Row], may_have_home: bool) -> MissionFile:
    if rows and not rows[0].count_numbers():  # the columns' names
        rows = rows[1:]
    if not rows:
        raise header.error("no items follow the header")
    items = list(_items(rows))
    first, home, notes = items[0], None, []
    # Mission Planner has also written home as command 0.
    if may_have_home and first.number == 0 and first.command in (0, mavlink.MAV_CMD_NAV_WAYPOINT):
        home = first.source.home(first.latitude_deg, first.longitude_deg, first.altitude_m)
        del items[0]
        if home and first.frame not in ABOVE_SEA and first.altitude_m:
            notes.append(
                f"Took item 0 (line {first.source.line}) for home, as ArduCopter does, and not for"
                " a waypoint."
            )
    fence = [item for item in items if item.command in _FENCE_COMMANDS]
    notes += [
        return_point_note(item.source)
        for item in fence
        if item.command == mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT
    ]
    return MissionFile(
        header.path,
        len(rows),
        home,
        items=tuple(item for item in items if item.command not in _NOT_FLOWN),
        boundaries=tuple(_boundaries(fence)),
        rally_points=tuple(
            RallyPoint(item.source, item.coordinate())
            for item in items
            if item.command == mavlink.MAV_CMD_NAV_RALLY_POINT
        ),
        notes=tuple(notes),
    )


def _boundaries(items: Sequence[Item]) -> Iterator[Boundary]:
    at = 0
    while at < len(items):
        item, count = items[at], 1
        if item.command in _POLYGONS:
            polygon = _polygon(items, at)
            count = len(polygon.vertices)
            yield polygon
        elif item.command in _CIRCLES:
            if item.param1 <= 0:
                raise item.source.error(f"a circle's radius is above zero, not {item.param1:g}")
            yield Boundary(item.source, _CIRCLES[item.command], (item.coordinate(),), item.param1)
        at += count


def _polygon(items: Sequence[Item], start: int) -> Boundary:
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
    """A ring whose last vertex repeats its first, usually after a return point."""
    places = [row.source.coordinate(*row.numbers("latitude", "longitude").values()) for row in rows]
    first = int(places[-1] in places[1:2])
    if len(places) < first + 4 or places[-1] != places[first]:
        raise rows[-1].source.error(
            "a legacy fence is a return point, 3 vertices or more, and the first vertex again"
        )
    return MissionFile(
        rows[0].source.path,
        len(rows),
        boundaries=(
            Boundary(rows[first].source, excludes=False, vertices=tuple(places[first:-1])),
        ),
        notes=(return_point_note(rows[0].source),) if first else (),
    )
