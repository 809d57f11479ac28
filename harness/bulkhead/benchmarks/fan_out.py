"""What a broadcast costs its publisher and its sleepers, by the number of subscribers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.benchmarks.group import Group, Request, check_counted, grid
from bulkhead.benchmarks.judge import (
    ALL_DONE,
    NoEvidenceError,
    Taken,
    check_passed,
    check_read,
    with_results,
)
from bulkhead.benchmarks.series import Schedule, Series
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.judge import Findings
from bulkhead.results.run import Run
from bulkhead.results.tables import only

COUNTS = (1, 2, 4, 8, 16)

_WAYS = {"polling": "TO_POLLERS", "sleeping": "TO_SLEEPERS", "wake-up": "TO_SLEEPERS"}
_SCHEDULE = Schedule(
    "fan-out",
    "publisher",
    {
        f"{kind}/{count}": Series("news", 100, way, 64, count)
        for kind, way in _WAYS.items()
        for count in COUNTS
    },
)


@dataclass(frozen=True)
class _Charges:
    """By the kernel's record of its turns, from each broadcast but the last to the next."""

    times_s: Sequence[float]
    publisher_ticks: NDArray[np.int64]
    audience_ticks: NDArray[np.int64]


def _charges(events: pa.Table, samples: pa.Table, sleepers: int) -> _Charges:
    times_s, turns = samples["time_s"].to_pylist(), only(events, "run")
    due = {f"subscriber-{rank}" for rank in range(1, sleepers + 1)}
    charged: dict[str, list[int]] = {"safety": [], "audience": []}
    for from_s, to_s in pairwise(times_s):
        own = turns.filter((pc.field("time_s") > from_s) & (pc.field("time_s") <= to_s))
        rows = own.select(["partition", "program", "b", "c"]).to_pylist()
        if absent := due - {row["program"] for row in rows if row["partition"] == "audience"}:
            raise NoEvidenceError(f"the kernel charged {min(absent)} for no turn after a broadcast")
        for partition, ticks in charged.items():
            ticks.append(sum(row["c"] - row["b"] for row in rows if row["partition"] == partition))
    return _Charges(times_s[:-1], np.array(charged["safety"]), np.array(charged["audience"]))


def _add_flat(findings: Findings, name: str, what: str, medians: dict[int, float]) -> None:
    """It takes two counts of subscribers to tell."""
    if len(medians) > 1:
        low, high = min(medians.values()), max(medians.values())
        cost = f"{low:,.0f}" if low == high else f"from {low:,.0f} to {high:,.0f}"
        sentence = f"With {min(medians)} to {max(medians)} {what} {cost} instructions."
        findings.add(name, "property", low == high, sentence)


def judge_fan_out(run: Run) -> Run:
    events, findings = run.table("events"), Findings()
    polled: dict[int, float] = {}
    charges: dict[int, _Charges] = {}

    def taken(name: str) -> Taken:
        series, samples = _SCHEDULE.series[name], _SCHEDULE.samples(events, name)
        check_read(events, _SCHEDULE.number(name), series.count)
        check_passed(events, samples, series.name, series.size)
        if name.startswith("polling"):
            polled[series.count] = float(np.median(samples["b"].to_numpy()))
        if not name.startswith("wake-up"):
            return Taken.of(samples)
        own = _charges(events, samples, series.count)
        charges[series.count] = own
        return Taken(own.times_s, own.audience_ticks / series.count)

    run = with_results(run, taken, findings)
    _add_flat(findings, "polling", "polling subscribers, a publish takes", polled)
    paid = {count: float(np.median(each.publisher_ticks)) for count, each in charges.items()}
    _add_flat(findings, "wake-up", "sleepers, the kernel charges the publisher's turn", paid)
    return findings.saved(run, ALL_DONE)


def _run(request: Request, watcher: Watcher) -> list[Run]:
    ranks = {f"subscriber-{rank}": bytes([rank]) for rank in range(1, max(COUNTS) + 1)}
    return [_SCHEDULE.run(request, watcher, ranks, judge_fan_out)]


def _table(runs: Sequence[Run]) -> Iterator[str]:
    yield from grid(runs, "Subscribers", _WAYS)
    yield "Median, 99% and maximum of the publisher's call, and of the charge for one wake-up."
    clauses = runs[0].record.clauses
    yield from (each.sentence for each in clauses if each.kind == "property" and each.held)


_NAMES = tuple(_SCHEDULE.series)
GROUP = Group("fan-out", _NAMES, _run, judge_fan_out, _table, check_counted, firmware_only=_NAMES)
