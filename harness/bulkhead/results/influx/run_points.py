"""Every point of a run. docs/influxdb.md lists the measurements.

A tag holds only what is settled before the run starts. What comes later, such as a verdict, is a
field, so that its new value replaces the old and leaves no series behind.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from bulkhead.errors import InputError
from bulkhead.flight.model import FlightPlan
from bulkhead.results.influx.lines import Origin, Points, epoch_ns, nanoseconds
from bulkhead.results.influx.trace_points import TracePoints, job_points
from bulkhead.results.recovery import TraceFile
from bulkhead.results.run import PLAN_FILE, BenchmarkResult, Run
from bulkhead.results.store import TableStore
from bulkhead.rig.recording import TRACE

SCHEMA_VERSION = 1
PENDING = "pending"  # a pair's outcome, until all four of its runs are judged

_CIRCLE_SIDES = 48
_SPACING_M, _MOST_STEPS = 2.0, 400  # a map may draw an outline as dots, so its sides are filled in
_MARGIN_MS = 100  # the trace ends a little after the last turn
_VERTEX_STEP_S = 0.001  # an outline is drawn in time order, and Grafana keeps milliseconds


def origin_of(run: Run) -> Origin:
    record = run.record
    start_ns = epoch_ns(record.started)
    if not 0 <= start_ns < 9 * 10**18:
        raise InputError("started: InfluxDB has no such time", run.folder / "run.json")
    tags = {
        "run": run.folder.resolve().name,
        "kind": record.kind,
        "target": record.target,
        "clock": record.clock,
        "system": record.system,
        "attack": "+".join(each.name for each in record.attacks),
        "commit": record.commit or "",
        "pair": record.pair.id if record.pair else "",
        "role": record.pair.role if record.pair else "",
        "baseline": str(record.baseline).lower(),
    }
    return Origin(start_ns, tags)


def heading(run: Run, length_s: float) -> Points:
    """The one point in `runs`, or in `imports`, where it is in no count of verdicts."""
    record, pair = run.record, run.record.pair
    start_ms = origin_of(run).start_ns // 10**6
    common = {
        "schema_version": SCHEMA_VERSION,
        "complete": record.complete,
        "sentence": record.sentence,
        "length_s": float(length_s),
        "from_ms": start_ms,
        "to_ms": start_ms + math.ceil(length_s * 1000) + _MARGIN_MS,
    }
    if record.kind == "import":
        log = record.imported
        told = log.model_dump(include={"file", "format", "vehicle", "positions"}) if log else {}
        return Points.of_rows("imports", [common | told])
    verdict = record.standing if record.complete and record.system == "optee" else record.verdict
    row = {
        "verdict": verdict,
        "held": int(verdict == "held"),
        "outcome": (pair.outcome or PENDING) if pair else "",
        "outcome_sentence": pair.sentence if pair else "",
        "difference": " ".join(each.difference for each in record.attacks),
        "parameters": " ".join(
            f"{key}={value}" for each in record.attacks for key, value in each.parameters.items()
        ),
        "digest": record.digest or "",
        "seed": str(record.seed),  # which may not fit in 64 bits
        "cores": record.cores,
        "qemu": record.versions.get("qemu", ""),
        "linux": record.booted.get("linux", ""),
        "dropped_records": sum(record.dropped_records.values()),
    }
    return Points.of_rows("runs", [common | row])


def judgement(run: Run) -> Iterator[Points]:
    """All that comes from run.json."""
    record = run.record
    yield heading(run, TableStore(run).end_s)
    metrics = [
        {"metric": name, "value": float(value)}
        for name, value in record.metrics.items()
        if value is not None and math.isfinite(value)
    ]
    yield Points.of_rows("metrics", metrics, "metric")
    results = [
        {"benchmark": each.name, "unit": each.unit, "samples": each.samples}
        | {key: float(getattr(each, key)) for key in ("median", "p99", "max")}
        | _overhead_fields(each)
        for each in record.results
    ]
    yield Points.of_rows("benchmarks", results, "benchmark", "unit")
    names = [each.name for each in record.clauses]
    clauses = [
        {
            "clause": each.name,
            "nth": names[:index].count(each.name),
            "type": each.kind,
            "held": int(each.held),
            "sentence": each.sentence,
        }
        for index, each in enumerate(record.clauses)
    ]
    yield Points.of_rows("clauses", clauses, "clause", "nth", "type")


def recording(run: Run) -> Iterator[Points]:
    """All the rest. A damaged file costs only its own points, and is raised at the end."""
    damage = None
    for source in (_marks, _flight, _jobs, _trace, _samples):
        try:
            yield from source(run)
        except InputError as error:
            damage = damage or error
    if damage:
        raise damage


def _marks(run: Run) -> Iterator[Points]:
    for attack in run.record.attacks if not run.record.baseline else ():
        for mark, time_s in (("sent", attack.sent_s), ("onset", attack.onset_s)):
            if time_s is not None:
                row = {"mark": mark, "source": attack.name, "text": attack.title}
                row_there = row | _aircraft_at(run, time_s)
                yield Points.of_rows("marks", [row_there], "mark", "source", at_s=time_s)


def _aircraft_at(run: Run, time_s: float) -> dict[str, float]:
    with suppress(InputError):  # which the flight itself reports
        for truth in _pieces(run, "truth"):
            since = truth.filter(pc.field("time_s") >= time_s)
            if len(since) and (plan := plan_of(run)):
                return _place(plan, since["north_m"][0].as_py(), since["east_m"][0].as_py())
    return {}


def _flight(run: Run) -> Iterator[Points]:
    if run.record.imported:
        for truth in filter(len, TableStore(run).pieces("truth")):
            times_ns = nanoseconds(truth["time_s"].to_numpy())
            yield Points("flight", times_ns, truth.drop_columns("time_s"))
    if run.record.kind != "flight":
        return
    if plan := plan_of(run):
        yield from outlines(plan)
        for truth in _pieces(run, "truth"):
            yield flight_points(truth, plan)
    if run.record.complete and not (plan and run.has_table("truth")):
        raise InputError(f"the flight lacks {PLAN_FILE} or its table truth", run.folder)


def _is_traced(run: Run) -> bool:
    return bool(run.record.ticks_per_second) and run.record.system != "optee"


def _jobs(run: Run) -> Iterator[Points]:
    """From the table, which also has the jobs of a program that never ran to leave a record."""
    if _is_traced(run):
        for jobs in TableStore(run).pieces("jobs"):
            yield job_points(jobs, run)


def _trace(run: Run) -> Iterator[Points]:
    if _is_traced(run):
        trace = TracePoints(run, run.record.ticks_per_second)
        yield from trace.more()
        yield from trace.rest()
        if TraceFile(run).has_shrunk:
            raise InputError("the trace has lost its end", run.folder / TRACE)


def _overhead_fields(result: BenchmarkResult) -> dict[str, float | None]:
    overhead = result.overhead
    low, high = overhead.interval if overhead and overhead.interval else (None, None)
    ratio, paper = (overhead.ratio, overhead.paper) if overhead else (None, None)
    fields = {"ratio": ratio, "ratio_low": low, "ratio_high": high, "paper_ratio": paper}
    return fields | {"mib_per_s": result.mib_per_s}


def _samples(run: Run) -> Iterator[Points]:
    seen: Counter[tuple[str, float]] = Counter()  # a benchmark has only thousands of samples
    for samples in _pieces(run, "samples"):
        rows = samples.to_pylist()
        times_s = [row.pop("time_s") for row in rows]
        for row, time_s in zip(rows, times_s, strict=True):
            row["nth"] = seen[row["benchmark"], time_s]
            seen[row["benchmark"], time_s] += 1
        yield Points.of_rows("samples", rows, "benchmark", "unit", "nth", at_s=times_s)


def _pieces(run: Run, name: str) -> Iterator[pa.Table]:
    if run.has_table(name):
        yield from filter(len, TableStore(run).pieces(name))


def plan_of(run: Run) -> FlightPlan | None:
    return run.plan() if (run.folder / PLAN_FILE).is_file() else None


def flight_points(truth: pa.Table, plan: FlightPlan) -> Points:
    north_m, east_m = truth["north_m"].to_pylist(), truth["east_m"].to_pylist()
    places = list(map(plan.home.coordinate.moved, north_m, east_m))
    columns = (
        truth.drop_columns("time_s")
        .append_column("latitude_deg", pa.array([it.latitude_deg for it in places], pa.float64()))
        .append_column("longitude_deg", pa.array([it.longitude_deg for it in places], pa.float64()))
    )
    return Points("flight", nanoseconds(truth["time_s"].to_numpy()), columns)


def outlines(plan: FlightPlan) -> Iterator[Points]:
    def outline(shape: str, number: int, vertices_m: Sequence[tuple[float, float]]) -> Points:
        line = shapely.LineString(vertices_m)
        if line.length:
            line = line.segmentize(max(_SPACING_M, line.length / _MOST_STEPS))
        names = {"shape": shape, "outline": f"{shape} {number}"}
        rows = [names | _place(plan, *vertex) for vertex in line.coords]
        times_s = np.arange(len(rows)) * _VERTEX_STEP_S
        return Points.of_rows("outlines", rows, "shape", "outline", at_s=times_s)

    yield outline("route", 1, [each.place_m[:2] for each in plan.objectives])
    for number, each in enumerate(plan.obstacles, 1):
        ring = _circle(each.north_m, each.east_m, each.radius_m)
        yield outline("obstacle", number, [*ring, ring[0]])
    for number, zone in enumerate(plan.zones, 1):
        ring = _circle(*zone.vertices_m[0], zone.radius_m) if zone.radius_m else zone.vertices_m
        yield outline("exclusion" if zone.excludes else "fence", number, [*ring, ring[0]])


def _place(plan: FlightPlan, north_m: float, east_m: float) -> dict[str, float]:
    coordinate = plan.home.coordinate.moved(north_m, east_m)
    return {"north_m": north_m, "east_m": east_m, **asdict(coordinate)}


def _circle(north_m: float, east_m: float, radius_m: float) -> Sequence[tuple[float, float]]:
    angles = (math.tau * side / _CIRCLE_SIDES for side in range(_CIRCLE_SIDES))
    return [(north_m + radius_m * math.cos(it), east_m + radius_m * math.sin(it)) for it in angles]
