"""`bulkhead mission show`: what a mission or fence file holds, and what would be flown."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bulkhead.cli import common
from bulkhead.errors import InputError

if TYPE_CHECKING:
    from bulkhead.flight.mission import MissionFile
    from bulkhead.flight.model import FlightPlan


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    mission = commands.add_parser("mission", help="inspect missions and fences")
    actions = mission.add_subparsers(dest="action", metavar="ACTION", required=True)
    show = actions.add_parser("show", help="print what would be flown and what is left out")
    show.add_argument("file", type=Path, metavar="FILE", help="a QGC WPL, .plan or fence file")
    common.add_json(show)
    show.set_defaults(run=_show)


def _show(args: argparse.Namespace) -> int:
    """A file that can be read but not flown is still shown, with the reason."""
    from bulkhead.flight.plan import plan_flight, read_mission  # slow, and not needed for --help

    file = read_mission(args.file)
    plan = refusal = None
    if not file.is_fence:
        try:
            plan = plan_flight(args.file)
        except InputError as error:
            refusal = str(error)
    if args.json:
        summary = {
            "items": file.item_count,
            "positions": len(file.positions()),
            "path_m": round(file.path_m(), 3),
            "plan": plan.model_dump(mode="json") if plan else None,
            "refusal": refusal,
        }
        print(json.dumps(summary))
        return 0
    print(
        f"{file.path}: {file.item_count} items, {len(file.positions())} positions,"
        f" {file.path_m():.1f} m of {'perimeter' if file.is_fence else 'path'}"
    )
    details = [*(_route_lines(plan) if plan else ()), *_fence_lines(file), *(plan or file).notes]
    if refusal:
        details.append(f"It cannot be flown: {refusal}")
    print("", *details, sep="\n")
    return 0


def _route_lines(plan: "FlightPlan") -> Iterator[str]:
    yield f"{'':8}{'north_m':>10}{'east_m':>10}{'up_m':>10}{'hold_s':>10}"
    for objective in plan.objectives:
        figures = (*objective.place_m, objective.hold_s)
        yield f"{objective.kind:8}" + "".join(f"{figure:z10.1f}" for figure in figures)
    home = plan.home.coordinate
    yield ""
    yield f"Home is at {home.latitude_deg:.7f}, {home.longitude_deg:.7f}."
    yield f"The ceiling is {plan.ceiling_m:g} m."
    yield f"The time limit in an empty world is {plan.time_limit_s:g} s."


def _fence_lines(file: "MissionFile") -> Iterator[str]:
    for boundary in file.boundaries:
        if boundary.radius_m:
            shape = f"a circle of radius {boundary.radius_m:.1f} m"
        else:
            shape = f"a polygon of {len(boundary.vertices)} vertices"
        side = "outside" if boundary.excludes else "inside"
        yield f"Stay {side} {shape} (line {boundary.source.line})."
