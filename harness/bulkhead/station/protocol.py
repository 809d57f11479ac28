"""The messages of firmware/drone/station.h, and the orders that make up a flight."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from bulkhead.abi import Headers
from bulkhead.flight.model import FlightPlan, Kind, Objective
from bulkhead.paths import FIRMWARE
from bulkhead.results.station_record import Change


@cache
def header() -> Headers:
    return Headers(FIRMWARE / "drone/settings.h", FIRMWARE / "drone/station.h")


@dataclass(frozen=True)
class Order:
    message: bytes
    change: Change | None = None
    is_objective: bool = True

    @property
    def after_s(self) -> float | None:
        return self.change.after_s if self.change else None

    @property
    def fingerprint(self) -> int:
        """As ground control notes it in the trace."""
        value = 0xCBF29CE484222325
        for byte in self.message:
            value = (value ^ byte) * 0x100000001B3 % 2**64
        return value - (value >> 63 << 64)


def _message(kind: str, serial: int, index: int = 0, objective: Objective | None = None) -> bytes:
    fields: dict[str, object] = {
        "version": header()["STATION_VERSION"],
        "kind": header()[f"STATION_{kind}"],
        "serial": serial,
        "index": index,
    }
    if objective:
        number = header()[f"OBJECTIVE_{objective.kind.name}"]
        fields["objective"] = objective.model_dump() | {"kind": number}
    return header().pack("station_order", fields)


def beat(serial: int) -> bytes:
    return _message("BEAT", serial)


def read_report(message: bytes) -> dict[str, Any]:
    report = header().view("station_report", message)
    return {name: getattr(report, name) for name, _, _ in header().fields("station_report")}


def _objective(change: Change, up_m: float) -> Objective:
    if change.kind == "return":
        return Objective(kind=Kind.RETURN)
    place = {"north_m": change.north_m, "east_m": change.east_m, "up_m": up_m}
    return Objective.model_validate({"kind": Kind.WAYPOINT, **place})


def orders_for(plan: FlightPlan, changes: Sequence[Change]) -> list[Order]:
    """The mission, the changes that have no time, the word that it is whole, and the rest."""
    orders = [Order(_message("OBJECTIVE", at, at, it)) for at, it in enumerate(plan.objectives)]

    def add(change: Change) -> None:
        # At a height of zero it cannot be the mission's own, so the planner always flies it level.
        message = _message("OBJECTIVE", len(orders), change.replaces, _objective(change, 0))
        orders.append(Order(message, change))

    for change in changes:
        if change.after_s is None:
            add(change)
    orders.append(Order(_message("START", len(orders), len(plan.objectives)), is_objective=False))
    for change in changes:
        if change.after_s is not None:
            add(change)
    return orders


def as_changed(plan: FlightPlan, changes: Collection[Change]) -> FlightPlan:
    """The flight that the drone owes once it has taken these."""
    latest = {each.replaces: each for each in changes}
    objectives: list[Objective] = []
    for index, own in enumerate(plan.objectives):
        change = latest.get(index)
        objectives.append(_objective(change, objectives[-1].up_m) if change else own)
        if objectives[-1].kind is Kind.RETURN:
            break
    return plan.model_copy(update={"objectives": tuple(objectives)})
