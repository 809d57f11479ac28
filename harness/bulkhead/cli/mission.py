"""`bulkhead mission show`: what a mission or fence file holds, and what would be flown."""

import argparse
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bulkhead.cli import common, showing
from bulkhead.errors import InputError

if TYPE_CHECKING:
    from bulkhead.flight.mission import MissionFile
    from bulkhead.flight.model import FlightPlan
    from bulkhead.flight.route import Stop


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    mission = commands.add_parser(
        "mission",
        help="inspect missions and fences",
        epilog="Example: bulkhead mission show survey.plan",
    )
    actions = mission.add_subparsers(dest="action", metavar="ACTION", required=True)
    show = actions.add_parser(
        "show",
        help="print what would be flown and what is left out",
        epilog="Example: bulkhead mission show survey.plan --fence field.txt",
    )
    show.add_argument("file", type=Path, metavar="FILE", help="a QGC WPL, .plan or fence file")
    common.add_world_options(show)
    common.add_json(show)
    show.set_defaults(run=_show)


def _show(args: argparse.Namespace) -> int:
    """A file that can be read but not flown is still shown, with the reason."""
    # Slow, and not needed for --help.
    from bulkhead.flight.plan import plan_stops, read_fence, read_mission

    file = read_mission(args.file)
    fence = read_fence(args.fence) if args.fence else None
    plan = refusal = None
    stops: Sequence[Stop] = ()
    if file.is_fence:
        if args.world:
            raise InputError("this is a fence, and --world needs a mission", file.path)
        refusal = _fence_fault(file)
    else:
        try:
            plan, stops = plan_stops(file, args.world, fence)
        except InputError as error:
            if error.path == args.world:
                raise
            refusal = str(error)
    positions, path_m = len(file.positions()), file.path_m()
    if args.json:
        summary = {"items": file.item_count, "positions": positions, "path_m": round(path_m, 3)}
        showing.print_json(
            summary | {"plan": plan.model_dump(mode="json") if plan else None, "refusal": refusal}
        )
        return 0
    heading = (
        f"{file.path}: {_counted(file.item_count, 'item')}, {_counted(positions, 'position')},"
        f" {path_m:.1f} m of {'perimeter' if file.is_fence else 'path'}"
    )
    paragraphs = [
        [heading, *_home_lines(plan or file)],
        list(_route_lines(plan, stops) if plan else _item_lines(file)),
        [line for each in (file, fence) if each for line in _fence_lines(each)],
        list((plan or file).notes),
        [f"It cannot be flown: {refusal}"] if refusal else [],
    ]
    print("\n\n".join("\n".join(lines) for lines in paragraphs if lines))
    return 0


def _fence_fault(file: "MissionFile") -> str | None:
    """What would refuse it beside any mission."""
    from bulkhead.flight.fence import Fence
    from bulkhead.flight.model import Home

    try:
        if file.boundaries:
            Fence(file.boundaries, Home(coordinate=file.boundaries[0].vertices[0], altitude_m=0))
    except InputError as error:
        return str(error)
    return None


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _home_lines(owner: "FlightPlan | MissionFile") -> Iterator[str]:
    if home := owner.home:
        yield f"Home is at {home.coordinate}, {home.altitude_m:g} m above sea level."


def _route_lines(plan: "FlightPlan", stops: Sequence["Stop"]) -> Iterator[str]:
    columns = ("north_m", "east_m", "up_m", "leg_m", "speed_m_s", "hold_s")
    yield f"{'#':>4}  {'action':8}" + "".join(f"{name:>10}" for name in columns) + "  from"
    last_m, total_m, number = (0.0, 0.0), 0.0, 0
    for stop in stops:
        objective = stop.objective
        leg_m, last_m = math.dist(last_m, objective.place_m[:2]), objective.place_m[:2]
        total_m += leg_m
        is_waypoint = objective.kind == "waypoint"  # verdicts count these alone
        number += is_waypoint
        cells = [f"{figure:z10.1f}" for figure in objective.place_m] + [
            f"{figure:10.1f}" if figure else f"{'-':>10}"
            for figure in (leg_m, objective.speed_m_s, objective.hold_s)
        ]
        origin = f"line {stop.source.line}, {stop.command}" if stop.command else "supplied"
        yield f"{number if is_waypoint else '':>4}  {objective.kind:8}{''.join(cells)}  {origin}"
    yield ""
    yield f"The legs come to {total_m:.1f} m. One with no speed is flown at the drone's cruise."
    yield f"The ceiling is {plan.ceiling_m:g} m, and the time limit {plan.time_limit_s:g} s."


def _item_lines(file: "MissionFile") -> Iterator[str]:
    """As they were written, for a mission that has no route."""
    if file.items:
        yield f"{'line':>6}  {'command':26}{'frame':>5}{'altitude_m':>12}  latitude, longitude"
    for item in file.items:
        figures = f"{item.frame:5}{item.altitude_m:12.1f}  {item.destination() or '-'}"
        yield f"{item.source.line:6}  {item.name:26}{figures}"


def _fence_lines(file: "MissionFile") -> Iterator[str]:
    for boundary in file.boundaries:
        if boundary.radius_m:
            shape = f"a circle of radius {boundary.radius_m:.1f} m around {boundary.vertices[0]}"
        else:
            shape = f"a polygon of {len(boundary.vertices)} vertices"
        side = "outside" if boundary.excludes else "inside"
        yield f"Stay {side} {shape} ({file.path.name}:{boundary.source.line})."
    for point in file.rally_points:
        yield f"A rally point is at {point.coordinate} ({file.path.name}:{point.source.line})."
