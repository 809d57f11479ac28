"""Reads QGroundControl's .plan: simple items, surveys, the geofence and rally points."""

import json
import json.decoder
import json.scanner
import re
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AliasPath, BaseModel, ConfigDict, Field, InstanceOf, ValidationError
from pydantic.alias_generators import to_camel

from bulkhead.errors import InputError
from bulkhead.flight.mission import (
    MAX_ITEMS,
    Boundary,
    Item,
    MissionFile,
    RallyPoint,
    Source,
    return_point_note,
)

_PREAMBLE = re.compile(r"(?:\s++|(?:#|//).*+)*+(?=\{)")


class _Object(dict[str, Any]):
    """A JSON object that knows where it starts."""

    source: Source


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, allow_inf_nan=False)


_Number = Annotated[float, Field(strict=True)]
_Objects = list[InstanceOf[_Object]]
_Model = TypeVar("_Model", bound=_Part)


class _Plan(_Part):
    file_type: Literal["Plan"]
    version: Literal[1]
    mission: InstanceOf[_Object]
    geo_fence: InstanceOf[_Object] | None = None
    rally_points: InstanceOf[_Object] | None = None


class _Mission(_Part):
    items: _Objects
    planned_home_position: tuple[_Number, _Number, _Number | None]


class _SimpleItem(_Part):
    type: Literal["SimpleItem"]
    command: int
    frame: int
    do_jump_id: int | None = None
    params: list[_Number | None]
    coordinate: list[_Number | None] = []  # older plans keep the last three parameters here


class _Survey(_Part):
    """A survey or corridor scan, with the items that QGroundControl worked out for it."""

    items: _Objects = Field(
        validation_alias=AliasPath("TransectStyleComplexItem", "Items"), min_length=1
    )


class _Fence(_Part):
    polygons: _Objects = []
    circles: _Objects = []
    polygon: list[Any] = []  # in version 1, the only zone


class _Rally(_Part):
    points: list[tuple[_Number, _Number, _Number | None]] = []


class _Polygon(_Part):
    inclusion: bool
    polygon: Annotated[list[tuple[_Number, _Number]], Field(min_length=3)]


class _Circle(_Part):
    inclusion: bool
    centre: tuple[_Number, _Number] = Field(validation_alias=AliasPath("circle", "center"))
    radius_m: _Number = Field(validation_alias=AliasPath("circle", "radius"), gt=0)


def is_plan(text: str) -> bool:
    """Whether a JSON object follows any blank lines and comments."""
    return bool(_PREAMBLE.match(text))


def parse_plan(text: str, path: Path) -> MissionFile:
    plan = _checked(_decode(text, path), _Plan)
    mission = _checked(plan.mission, _Mission)
    latitude_deg, longitude_deg, altitude_m = mission.planned_home_position
    items = tuple(item for entry in mission.items for item in _items(entry))
    fence = plan.geo_fence
    return MissionFile(
        path,
        len(items),
        plan.mission.source.home(latitude_deg, longitude_deg, altitude_m or 0.0),
        items,
        boundaries=tuple(_boundaries(fence)) if fence else (),
        rally_points=tuple(_rally_points(plan.rally_points)) if plan.rally_points else (),
        notes=(return_point_note(fence.source),) if fence and fence.get("breachReturn") else (),
    )


def _decode(text: str, path: Path) -> _Object:
    if text.count("{") > MAX_ITEMS:
        raise InputError(f"the file is over the limit of {MAX_ITEMS:,} items", path, 1)
    text = _PREAMBLE.sub(lambda comments: "\n" * comments[0].count("\n"), text, count=1)
    line_ends = [match.start() for match in re.finditer("\n", text)]

    # The json module's pure-Python scanner is the one that lets a hook see offsets.
    def parse_object(text_and_offset: tuple[str, int], *rest: Any) -> tuple[_Object, int]:
        members, end = json.decoder.JSONObject(text_and_offset, *rest)  # type: ignore[attr-defined]
        located = _Object(members)
        located.source = Source(path, bisect(line_ends, text_and_offset[1] - 1) + 1)
        return located, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = parse_object
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        document: _Object = decoder.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", path, error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError("a value is too long or too deeply nested", path, 1) from None
    return document


def _checked(entry: _Object, model: type[_Model]) -> _Model:
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        raise entry.source.invalid(error) from None


def _items(entry: _Object) -> list[Item]:
    if entry.get("type") != "ComplexItem":
        return [_simple_item(entry)]
    kind = entry.get("complexItemType")
    if kind not in ("survey", "CorridorScan"):
        raise entry.source.error(
            f"cannot fly a {kind!r:.40}: the file does not hold its waypoints;"
            " export the mission as QGC WPL, or use a survey"
        )
    if "TransectStyleComplexItem" not in entry:
        raise entry.source.error(
            f"cannot fly this {kind}: the file does not hold its waypoints;"
            " save it again with a newer QGroundControl"
        )
    return [_simple_item(each) for each in _checked(entry, _Survey).items]


def _simple_item(entry: _Object) -> Item:
    item = _checked(entry, _SimpleItem)
    parameters = [value or 0.0 for value in item.params]
    if len(parameters) == 4:
        parameters += [value or 0.0 for value in item.coordinate]
    if len(parameters) != 7:
        raise entry.source.error(f"an item has 7 params, not {len(parameters)}")
    return Item(entry.source, item.do_jump_id, item.command, item.frame, *parameters)


def _rally_points(entry: _Object) -> Iterator[RallyPoint]:
    for latitude_deg, longitude_deg, _ in _checked(entry, _Rally).points:
        yield RallyPoint(entry.source, entry.source.coordinate(latitude_deg, longitude_deg))


def _boundaries(entry: _Object) -> Iterator[Boundary]:
    fence = _checked(entry, _Fence)
    if fence.polygon:
        entry["inclusion"] = True
    for each in [entry] * bool(fence.polygon) + fence.polygons:
        polygon = _checked(each, _Polygon)
        vertices = tuple(each.source.coordinate(*vertex) for vertex in polygon.polygon)
        yield Boundary(each.source, not polygon.inclusion, vertices)
    for each in fence.circles:
        circle = _checked(each, _Circle)
        centre = each.source.coordinate(*circle.centre)
        yield Boundary(each.source, not circle.inclusion, (centre,), circle.radius_m)
