"""The results of the I/O benchmarks: from the lines that each turn printed, once they and the
kernel's trace show that the work was done, and by whom."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.benchmarks.io_rows import ROWS, Row, Side, sizes
from bulkhead.benchmarks.judge import (
    ALL_DONE,
    Summary,
    add_evidence,
    summarised,
    with_summaries,
)
from bulkhead.experiments.judge import Findings
from bulkhead.results.interval import ratio_interval
from bulkhead.results.run import Overhead, Run, Standing
from bulkhead.rig.guest import SHELL
from bulkhead.rig.machine import STATUS
from bulkhead.rig.recording import read_console

_NUMBER = r" [1-9][0-9]{0,17}"
_TIMED = re.compile(rf"timed (\S+)((?:{_NUMBER}){{4,}})")

_Span = tuple[float, float]  # in seconds


@dataclass(frozen=True)
class _Turn:
    first_tick: int
    last_tick: int
    costs_ticks: list[float]  # of a call, a file or a MiB, in each sample


@dataclass
class _Heard:
    turns: dict[tuple[str, str], list[_Turn]] = field(default_factory=lambda: defaultdict(list))
    wrong: dict[str, str] = field(default_factory=dict)  # the first cause, by row
    troubles: list[str] = field(default_factory=list)  # that name no row


def _hear(lines: Iterable[str]) -> _Heard:
    heard, side = _Heard(), ""
    for line in lines:
        word, _, rest = line.partition(" ")
        if word == "turn":
            side = rest.partition(" ")[2]
        elif timed := _TIMED.fullmatch(line):
            first_tick, last_tick, units, *ticks = map(int, timed[2].split())
            if len(ticks) == sizes()["SAMPLES_A_TURN"]:
                costs = [each / units for each in ticks]
                heard.turns[timed[1], side].append(_Turn(first_tick, last_tick, costs))
        elif word == "wrong":
            name, _, cause = rest.partition(" ")
            heard.wrong.setdefault(name, f"on the {side} side, {cause}")
        elif side and not line.startswith((STATUS, "benchmarks over")):
            heard.troubles.append(line)
    return heard


def _lives(events: pa.Table) -> list[_Span]:
    """Of the enclaves, by the kernel's word."""
    lives: list[_Span] = []
    began_s: dict[str, float] = {}
    changes = pc.field("event").isin(["start", "exit", "fault"])
    for event in events.filter(changes & (pc.field("partition") == "timed")).to_pylist():
        if event["event"] == "start":
            began_s[event["program"]] = event["time_s"]
        elif event["program"] in began_s:
            lives.append((began_s.pop(event["program"]), event["time_s"]))
    return lives + [(each, inf) for each in began_s.values()]


def _misplaced(row: Row, side: Side, turn: _Span, lives: Sequence[_Span]) -> str | None:
    meeting = [life for life in lives if life[0] < turn[1] and turn[0] < life[1]]
    if side != "enclave":
        return f"an enclave was alive during a turn of the {side} side" if meeting else None
    if row.kind == "start-up":
        due = sizes()["SAMPLES_A_TURN"]
        started = sum(turn[0] < start_s for start_s, _ in meeting)
        return None if started == due else f"the kernel started {started} enclaves, not {due}"
    within = any(start_s < turn[0] and turn[1] < end_s for start_s, end_s in meeting)
    return None if within else "by the kernel's trace, no enclave took the enclave's turn"


def _lacking_evidence(run: Run, row: Row, heard: _Heard, lives: Sequence[_Span]) -> str | None:
    record, rate = run.record, run.record.ticks_per_second
    if row.name in heard.wrong:
        return heard.wrong[row.name]
    for side in row.sides(record.cores):
        turns = heard.turns[row.name, side]
        if len(turns) != record.rounds:
            said = "".join(f"; Linux said {each!r}" for each in heard.troubles[:1])
            return f"the {side} side finished {len(turns)} of its {record.rounds} turns{said}"
        for turn in turns:
            span = turn.first_tick / rate, turn.last_tick / rate
            if cause := _misplaced(row, side, span, lives):
                return cause
    return None


def _standing(interval: _Span | None, aim: float) -> Standing:
    if interval is None:
        return "undecided"
    return "met" if interval[1] <= aim else "short" if interval[0] > aim else "undecided"


def overheads(
    row: Row, means: Mapping[Side, Sequence[float]], is_judged: bool
) -> dict[Side, Overhead]:
    """`means` has each turn's mean cost. A turn is one observation, as its samples share that
    moment's load on the host. Throughput is set against whichever use of liburing was faster."""
    baselines = (side for side in row.baselines if side in means)
    baseline = min(baselines, key=lambda side: statistics.median(means[side]))
    found = {}
    for side in means.keys() - {baseline}:
        interval = ratio_interval(means[baseline], means[side])
        has_aim = side == "enclave"
        found[side] = Overhead(
            against=row.result_name(baseline),
            ratio=statistics.median(new / old for old in means[baseline] for new in means[side]),
            interval=interval,
            paper=row.paper if has_aim else None,
            aim=row.aim if has_aim else None,
            standing=_standing(interval, row.aim) if has_aim and is_judged else None,
        )
    return found


def judge_io_benchmarks(run: Run) -> Run:
    """Saves the results and the table `samples` of a run whose other tables are in place."""
    record, findings = run.record, Findings()
    heard = _hear(text for _, source, text in read_console(run.folder) if source == SHELL)
    lives, rate, unit = _lives(run.table("events")), record.ticks_per_second, record.benchmark_unit
    per_tick = 1e9 / rate if unit == "ns" else 1
    found: list[Summary] = []
    for row in (ROWS[name] for name in record.benchmarks):
        lacking = _lacking_evidence(run, row, heard, lives)
        add_evidence(findings, row.name, lacking, "every turn did its work")
        if lacking:
            continue
        sides = {side: heard.turns[row.name, side] for side in row.sides(record.cores)}
        means = {
            side: [statistics.mean(turn.costs_ticks) for turn in turns]
            for side, turns in sides.items()
        }
        ratios = overheads(row, means, is_judged=record.cores > 1)
        for side, turns in sides.items():
            costs = np.array([each for turn in turns for each in turn.costs_ticks]) * per_tick
            times_s = [turn.first_tick / rate for turn in turns for _ in turn.costs_ticks]
            result, table = summarised(row.result_name(side), unit, times_s, costs)
            is_a_rate = row.kind == "throughput" and unit == "ns"
            more = {
                "overhead": ratios.get(side),
                "mib_per_s": 1e9 / result.median if is_a_rate else None,
            }
            found.append((result.model_copy(update=more), table))
    return findings.saved(with_summaries(run, found), ALL_DONE)
