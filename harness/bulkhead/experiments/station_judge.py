"""Judges the link to the ground station, by the trace beside what the station had to send."""

from dataclasses import dataclass
from statistics import median

import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.experiments.station import GROUND_CONTROL, LINK
from bulkhead.flight.model import FlightPlan
from bulkhead.results.run import Clause, RunRecord
from bulkhead.results.station_record import Change, StationRecord
from bulkhead.results.tables import only
from bulkhead.station.protocol import as_changed, header, orders_for


@dataclass(frozen=True)
class StationFindings:
    plan: FlightPlan  # with the station's changes that came in time
    clauses: list[Clause]
    metrics: dict[str, float | int | None]


def noted(events: pa.Table, program: str, note: str) -> list[int]:
    """The values of a program's notes of one kind."""
    is_wanted = (pc.field("program") == program) & (
        pc.field("a") == header()[f"STATION_NOTE_{note}"]
    )
    return list(only(events, "note").filter(is_wanted)["b"].to_pylist())


def judge_station(
    record: RunRecord, station: StationRecord, plan: FlightPlan, events: pa.Table
) -> StationFindings:
    orders = {each.fingerprint: each for each in orders_for(plan, station.changes)}
    taken, late = (noted(events, GROUND_CONTROL, each) for each in ("TAKEN", "LATE"))
    genuine = [orders[each] for each in taken if each in orders]
    forged = sum(each not in orders for each in taken + late)
    sentence = f"Orders that ground control believed, and the station never sent: {forged:,}."
    clauses = [
        _connected(station),
        Clause(name="forged_objectives", kind="property", held=not forged, sentence=sentence),
    ]
    # An adversary may hold an order up. With none, the flight is not the one that was asked for.
    if station.reports and (record.baseline or not record.attacks):
        for fingerprint, order in orders.items():
            if order.change and fingerprint not in taken:
                clauses.append(_missed(order.change, fingerprint in late))
    handshakes_s = [each / 1e9 for each in noted(events, LINK, "CONNECTED")]
    metrics = {
        "station_connections": station.connections,
        "station_objectives": sum(each.is_objective for each in genuine),
        "forged_objectives": forged,
        "telemetry_messages": station.reports,
        "handshake_s": round(median(handshakes_s), 3) if handshakes_s else None,
    }
    changed = as_changed(plan, [each.change for each in genuine if each.change])
    return StationFindings(changed, clauses, metrics)


def _connected(station: StationRecord) -> Clause:
    if station.reports:
        sentence = (
            f"The ground station had {station.reports:,} reports from the drone;"
            f" connections: {station.connections:,}."
        )
    else:
        cause = station.last_failure or "nothing came to it (programs.log may say why)"
        sentence = f"The ground station never heard from the drone: {cause}."
    return Clause(name="station", kind="evidence", held=bool(station.reports), sentence=sentence)


def _missed(change: Change, is_late: bool) -> Clause:
    fate = "came after the planner had asked for that one" if is_late else "never came"
    when = "" if change.after_s is None else f", due {change.after_s:g} s after arming,"
    sentence = f"The station's objective {change.replaces}{when} {fate}."
    return Clause(name="station_objectives", kind="evidence", held=False, sentence=sentence)
