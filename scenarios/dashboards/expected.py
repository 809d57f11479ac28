"""The rows that each query must give, worked out from the runs' own files without InfluxDB."""

import math
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from statistics import mean, median

import numpy as np
import shapely

from bulkhead.flight.model import FlightPlan
from bulkhead.results.influx import stored_tag
from bulkhead.results.influx.text import stored_field
from bulkhead.testing.grafana import INTERVAL_MS

DAY_MS = 86_400_000
SHAPES = ("route", "fence", "exclusion", "obstacle")


def name(run):
    return stored_tag(run.folder.name)


def attack(run):
    return "+".join(each.name for each in run.record.attacks) or "none"


def role(run):
    return run.record.pair.role if run.record.pair else None


def at_ms(run, guest_s=0.0):
    start_us = (run.record.started - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
    return (start_us * 1000 + round(guest_s * 1e9)) // 10**6


def newest_first(runs):
    return sorted(runs, key=lambda run: run.record.started, reverse=True)


def names(runs):
    return [{"run": name(run)} for run in newest_first(runs)]


def listed(runs):
    shown = {"system", "verdict", "sentence", "target", "clock"}
    return [
        run.record.model_dump(include=shown)
        | {"time": at_ms(run), "run": name(run), "attack": attack(run)}
        | {"commit": run.record.commit or "none", "from_ms": at_ms(run)}
        | {"to_ms": Between(at_ms(run, run.record.end_s), at_ms(run, run.record.end_s + 2))}
        for run in newest_first(runs)
    ]


class Between:
    def __init__(self, least, most):
        self.least, self.most = least, most

    def __eq__(self, value):
        return value is not None and self.least <= value <= self.most


def grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return [(dict(zip(keys, values, strict=True)), rows) for values, rows in groups.items()]


def timed(run, table, column="time_s"):
    return [row | {"time": at_ms(run, row[column])} for row in run.table(table).to_pylist()]


def over_time(rows, field, *tags, interval_ms=INTERVAL_MS, **aggregates):
    rows = [
        row | {"time": row["time"] // interval_ms * interval_ms}
        for row in rows
        if row[field] is not None
    ]
    return [
        key | {column: of([row[field] for row in group]) for column, of in aggregates.items()}
        for key, group in grouped(rows, "time", *tags)
    ]


def tails(values, what):
    values = sorted(value for value in values if value is not None)
    p99 = values[math.floor(len(values) * 0.99 + 0.5) - 1] if values else None  # nearest rank
    figures = (median(values), p99, values[-1]) if values else (None,) * 3
    return dict(zip((f"median {what}", f"p99 {what}", f"worst {what}"), figures, strict=True))


def onsets(*runs):
    return [
        {"time": at_ms(run, each.onset_s), "text": each.title}
        for run in runs
        for each in run.record.attacks
    ]


def plan_of(run):
    path = run.folder / "plan.json"
    return FlightPlan.from_json(path.read_bytes(), path)


def track(run):
    home = plan_of(run).home.coordinate
    return [row | vars(home.moved(row["north_m"], row["east_m"])) for row in timed(run, "truth")]


def columns(rows, *kept, **renamed):
    wanted = {column: column for column in kept} | renamed
    return [{column: row[source] for column, source in wanted.items()} for row in rows]


class Outlines:
    """Rows which, joined in their order, trace each shape of each plan to within 1% of its size."""

    def __init__(self, shape, runs):
        self.shape, self.home = shape, plan_of(runs[0]).home.coordinate
        self.lines = {
            (name(run), number): line
            for run in runs
            for number, line in enumerate(self._lines(plan_of(run)))
        }

    def _lines(self, plan):
        if self.shape == "route":
            return [shapely.LineString([each.place_m[:2] for each in plan.objectives])]
        if self.shape == "obstacle":
            return [
                shapely.Point(each.north_m, each.east_m).buffer(each.radius_m).exterior
                for each in plan.obstacles
            ]
        excludes = self.shape == "exclusion"
        return [each.shape().exterior for each in plan.zones if each.excludes == excludes]

    def _place_m(self, row):
        if "east_m" in row:
            return row[self.shape], row["east_m"]
        return self.home.offset_m(type(self.home)(row["latitude_deg"], row["longitude_deg"]))

    def __len__(self):
        return len(self.lines)

    def fit(self, rows):
        drawn = sorted(grouped(rows, "run", "outline"), key=lambda each: tuple(each[0].values()))
        if len(drawn) != len(self.lines) or any(None in row.values() for row in rows):
            return False
        for (key, group), (run, number) in zip(drawn, sorted(self.lines), strict=True):
            line, true = shapely.LineString(map(self._place_m, group)), self.lines[run, number]
            off_m = max(line.hausdorff_distance(true), abs(line.length - true.length))
            if key["run"] != run or off_m > true.length / 100:
                return False
        return True


def flights(runs, shown):
    flown = [run for run in runs if run.record.kind == "flight" and not run.record.baseline]
    sides = {"protected": "defended", "unprotected": "control"}
    both = [run for run in shown if run in flown]
    place = "time", "latitude_deg", "longitude_deg"
    attacked = [
        next(row for row in track(run) if row["time"] >= onset["time"]) | onset
        for run in both
        for onset in onsets(run)
    ]
    rows = {
        "annotation/Attack": onsets(*both),
        "Verdicts/runs": listed(both),
        "Map/attack": columns(attacked, *place, "text"),
        "Local view/attack": columns(attacked, "time", "east_m", attack="north_m"),
    }
    (log,) = (run for run in shown if run.record.imported)
    logged, told = timed(log, "truth"), log.record.imported
    rows |= {
        "variable/imported": names(run for run in runs if run.record.imported),
        "Map/imported": columns(logged, *place),
        "Local view/imported": columns(logged, "time", "east_m", imported="north_m"),
        "Height by guest time/imported": columns(logged, guest_s="time_s", imported="up_m"),
        "Imported log/imports": [
            {"file": told.file, "format": "tlog", "sentence": log.record.sentence}
        ],
    }
    for shape in SHAPES:
        rows[f"Map/{shape}"] = rows[f"Local view/{shape}"] = Outlines(shape, both)
    for side, its_role in sides.items():
        (run,) = (each for each in both if role(each) == its_role)
        path, critical = track(run), run.record.critical_programs
        jobs = [row for row in timed(run, "jobs", "release_s") if row["program"] in critical]
        rows |= {
            f"variable/{side}": names(each for each in flown if role(each) == its_role),
            f"Map/{side}": columns(path, *place),
            f"Local view/{side}": columns(path, "time", "east_m", **{side: "north_m"}),
            f"Height by guest time/{side}": columns(path, guest_s="time_s", **{side: "up_m"}),
            f"Missed deadlines/{side}": over_time(jobs, "missed", interval_ms=1000, sum=sum),
        }
    return rows


def attacks(runs, shown):
    def cell(its_role, baseline, column):
        run = newest_first(
            run for run in runs if role(run) == its_role and run.record.baseline == baseline
        )[0]
        row = {"attack": attack(run), "kind": run.record.kind, "target": run.record.target}
        beside = {
            "control": {"the control's difference": run.record.attacks[0].difference},
            "defended": {"outcome": run.record.pair.outcome},
        }
        return {
            f"Attack matrix/{column}": [row | {column: run.record.verdict} | beside.get(column, {})]
        }

    attacked = [run for run in runs if run.record.attacks and not run.record.baseline]
    return (
        {"Runs under attack/runs": listed(attacked)}
        | cell("control", False, "control")
        | cell("defended", False, "defended")
        | cell("control", True, "control baseline")
        | cell("defended", True, "defended baseline")
    )


def cpu_shares(run):
    """Of each 100 ms from the start, up to the end of the last turn."""
    last_s = run.table("turns")["end_s"].to_numpy().max()
    for key, turns in grouped(run.table("turns").to_pylist(), "partition", "core"):
        starts, ends = (np.array([row[end] for row in turns]) for end in ("start_s", "end_s"))
        for begin_s in np.arange(0, last_s - 1e-9, 0.1):
            end_s = min(begin_s + 0.1, last_s)
            busy_s = (np.clip(ends, begin_s, end_s) - np.clip(starts, begin_s, end_s)).sum()
            yield key | {
                "core": str(key["core"]),
                "time": at_ms(run, begin_s),
                "share": busy_s / (end_s - begin_s),
            }


def latency(runs, shown):
    (run,) = shown
    jobs, messages = timed(run, "jobs", "release_s"), timed(run, "messages")
    for job in jobs:
        for figure, column in (("lateness", "start_s"), ("response", "finish_s")):
            job[figure] = None if job[column] is None else job[column] - job["release_s"]
    return {
        "variable/run": names(runs),
        "annotation/Attack": onsets(run),
        "Verdict/runs": listed([run]),
        "Worst lateness/jobs": over_time(jobs, "lateness", "program", max=max),
        "Missed deadlines/jobs": over_time(jobs, "missed", "program", sum=sum),
        "Worst message latency/messages": over_time(
            messages, "latency_s", "topic", "program", max=max
        ),
        "Share of a core/cpu": over_time(cpu_shares(run), "share", "partition", "core", mean=mean),
        "Secure memory/memory": over_time(timed(run, "memory"), "used_bytes", "partition", max=max),
        "Deadlines/jobs": [
            key
            | {"jobs": len(group), "missed": sum(job["missed"] for job in group)}
            | {"deadline": max(job["deadline_s"] - job["release_s"] for job in group)}
            | tails((job["response"] for job in group), "response")
            for key, group in grouped(jobs, "program")
        ],
        "Messages/messages": [
            key | {"messages": len(group)} | tails((row["latency_s"] for row in group), "latency")
            for key, group in grouped(messages, "topic", "program")
        ],
    }


def results(*runs):
    return [
        each.model_dump()
        | {"benchmark": each.name, "time": at_ms(run), "system": run.record.system}
        for run in runs
        for each in run.record.results
    ]


def overheads(runs, shown):
    (run,) = shown
    figures = "benchmark", "median", "p99", "max"
    return {
        "variable/run": names(each for each in runs if each.record.kind == "benchmark"),
        "variable/unit": [{"key": "unit", "value": "instructions"}],
        "Run/runs": listed([run]),
        "Cost in ${unit}/results": columns(results(run), *figures),
        "Worst sample in ${unit}/samples": over_time(
            timed(run, "samples"), "value", "benchmark", max=max
        ),
        "Results/results": columns(results(run), *figures, "unit", "samples"),
    }


def trends(runs, shown):
    defended = [run for run in shown if role(run) != "control"]
    days = [
        run.record.metrics
        | {"time": at_ms(run), "attack": attack(run), "held": run.record.verdict == "held"}
        for run in defended
    ]

    def daily(metric, **aggregate):
        known = [day for day in days if metric in day]
        return over_time(known, metric, "attack", interval_ms=DAY_MS, **aggregate)

    series = "time", "benchmark", "unit"
    measured = sorted({each["benchmark"] for each in results(*runs)})
    ours = [each for each in results(*shown) if each["system"] == "bulkhead"]
    chosen = [each for each in results(*shown) if each["benchmark"] == measured[0]]
    return {
        "variable/target": [{"key": "target", "value": "qemu"}],
        "variable/clock": [{"key": "clock", "value": "lockstep"}],
        "variable/benchmark": [{"key": "benchmark", "value": name} for name in measured],
        "annotation/Commit": [
            {"time": at_ms(run), "text": run.record.commit or "none"}
            for run in shown
            if run.record.kind == "benchmark"
        ],
        "Median cost/benchmarks": columns(ours, *series, "median"),
        "Worst cost/benchmarks": columns(ours, *series, "max"),
        "Cost of ${benchmark}/benchmarks": columns(
            chosen, "time", "system", "unit", "median", "max"
        ),
        "Defended runs/runs": over_time(days, "held", interval_ms=DAY_MS, runs=len, held=sum),
        "Worst lateness in instructions/metrics": daily("worst_lateness_instructions", max=max),
        "Most deadlines missed/metrics": daily("deadline_misses", max=max),
        "Least clearance/metrics": daily("min_clearance_m", min=min),
        "Defended runs that did not hold/runs": listed(
            run for run in defended if run.record.verdict != "held"
        ),
    }


def farm(history, shown):
    def rows(events):
        return [
            event.model_dump()
            | {"time": round(event.time.timestamp() * 1000), "target": stored_tag(event.target)}
            | {"stage": event.stage or "none", "cause": stored_field(event.cause or "")}
            | {"failed": event.outcome == "failed", "fell back": event.fell_back}
            | {"out of use": event.out_of_use}
            for event in events
            if event.outcome != "busy"
        ]

    def last_of_each(rows):
        return [group[-1] for _, group in grouped(rows, "target")]

    failures = [row for row in rows(shown) if row["failed"]]
    successes = [row for row in rows(shown) if row["outcome"] == "ok"]
    told = "time", "target", "action", "stage", "cause"
    return {
        "Targets/farm": columns(
            last_of_each(rows(history)), *told, "method", "outcome", "out of use"
        ),
        "Builds/farm": columns(
            last_of_each(row for row in rows(history) if row["build"]), "time", "target", "build"
        ),
        "Share that failed/farm": over_time(
            rows(shown), "failed", "target", interval_ms=DAY_MS, mean=mean
        ),
        "Time taken/farm": over_time(successes, "duration_s", "target", "action", max=max),
        "Failures by stage/farm": [
            key | {"failures": len(group), "fell back": sum(row["fell back"] for row in group)}
            for key, group in grouped(failures, "target", "action", "stage")
        ],
        "Failures/farm": columns(reversed(failures), *told, "fell back"),
    }
