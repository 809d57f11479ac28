"""A plan, packed as the settings that the build attaches to the drone's programs."""

from collections.abc import Mapping, Sequence
from functools import cache

from bulkhead.abi import Headers
from bulkhead.flight.model import FlightPlan, Kind, Objective
from bulkhead.paths import FIRMWARE


@cache
def drone_header() -> Headers:
    return Headers(FIRMWARE / "drone" / "settings.h")


def drone_settings(plan: FlightPlan) -> dict[str, bytes]:
    """Each program's settings, by its name."""
    targets = [Objective(kind=Kind.WAYPOINT, **target.model_dump()) for target in plan.targets]
    fence, mission = _fence(plan), _objectives(plan.objectives)
    flight = {"fence": fence, "envelope": {"time_limit_s": plan.time_limit_s, "mission": mission}}
    return {
        "ground-control": _pack_listed("objective_settings", mission, len(plan.objectives)),
        "vision": _pack_listed("objective_settings", _objectives(targets), len(targets)),
        "planner": (packed := _pack_listed("flight_settings", flight, len(plan.objectives))),
        "battery": packed,
        "gateway": drone_header().pack("fence_settings", fence),
    }


def _pack_listed(struct: str, fields: Mapping[str, object], count: int) -> bytes:
    """A struct that ends with a list of objectives, without the unused ones."""
    header = drone_header()
    whole = header.pack(struct, fields)
    unused = header["DRONE_MAX_OBJECTIVES"] - count
    return whole[: len(whole) - unused * len(header.pack("objective", {}))]


def _versioned(**fields: object) -> dict[str, object]:
    return {"version": drone_header()["DRONE_SETTINGS_VERSION"], **fields}


def _objectives(objectives: Sequence[Objective]) -> dict[str, object]:
    listed = [
        objective.model_dump() | {"kind": drone_header()[f"OBJECTIVE_{objective.kind.name}"]}
        for objective in objectives
    ]
    return _versioned(count=len(listed), objectives=listed)


def _fence(plan: FlightPlan) -> dict[str, object]:
    zones = []
    vertices: list[tuple[float, float]] = []
    for zone in plan.zones:
        zones.append(
            {
                "excludes": zone.excludes,
                "first_vertex": len(vertices),
                "vertex_count": len(zone.vertices_m),
                "radius_m": zone.radius_m,
            }
        )
        vertices += zone.vertices_m
    return _versioned(
        ceiling_m=plan.ceiling_m, zone_count=len(zones), zones=zones, vertices=vertices
    )
