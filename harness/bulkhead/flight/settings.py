"""A plan, packed as the settings that the build attaches to the drone's programs."""

from collections.abc import Sequence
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
    return {
        "ground-control": _objective_settings(plan.objectives),
        "vision": _objective_settings(targets),
        "planner": _fence_settings(plan),
        "gateway": _fence_settings(plan),
    }


def _pack(struct: str, **fields: object) -> bytes:
    header = drone_header()
    return header.pack(struct, {"version": header["DRONE_SETTINGS_VERSION"], **fields})


def _objective_settings(objectives: Sequence[Objective]) -> bytes:
    packed = [
        objective.model_dump() | {"kind": drone_header()[f"OBJECTIVE_{objective.kind.name}"]}
        for objective in objectives
    ]
    whole = _pack("objective_settings", count=len(packed), objectives=packed)
    unused = drone_header()["DRONE_MAX_OBJECTIVES"] - len(packed)
    return whole[: len(whole) - unused * len(drone_header().pack("objective", {}))]


def _envelope(plan: FlightPlan) -> dict[str, object]:
    *in_the_air, landing = plan.objectives
    return {
        "lowest_m": min(objective.up_m for objective in in_the_air),
        "highest_m": max(objective.up_m for objective in in_the_air),
        "top_speed_m_s": max(objective.speed_m_s for objective in plan.objectives),
        "objective_count": len(plan.objectives),
        "holds_s": sum(objective.hold_s for objective in plan.objectives),
        "time_limit_s": plan.time_limit_s,
        "landing": landing.place_m[:2],
    }


def _fence_settings(plan: FlightPlan) -> bytes:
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
    return _pack(
        "fence_settings",
        ceiling_m=plan.ceiling_m,
        envelope=_envelope(plan),
        zone_count=len(zones),
        zones=zones,
        vertices=vertices,
    )
