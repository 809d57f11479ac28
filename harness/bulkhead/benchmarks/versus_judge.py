"""The results of an enclave against a process: from the lines that both sides printed, once their
checksums are those that are due, and the kernel's trace shows who did the work."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import Headers
from bulkhead.benchmarks.judge import (
    ALL_DONE,
    Summary,
    add_evidence,
    summarised,
    with_summaries,
)
from bulkhead.experiments.judge import Findings
from bulkhead.paths import SCENARIOS
from bulkhead.results.run import Overhead, Run, RunRecord
from bulkhead.results.tables import only
from bulkhead.rig.guest import SHELL
from bulkhead.rig.recording import read_console

FOLDER = SCENARIOS / "benchmarks/versus"
AIM = 1.01

Side = Literal["native", "enclave"]
SIDES: tuple[Side, ...] = ("native", "enclave")

_PARTITION = "timed"
_SAMPLE = re.compile(r"sample (\S+) (\S+)((?: [0-9]{1,15}){4} [0-9]{1,20})")
_BARE_LIMIT_S = 0.005  # half a period: some call as short as this falls between two refills


@cache
def sizes() -> Headers:
    return Headers(FOLDER / "sizes.h")


@dataclass(frozen=True)
class Row:
    """A sample is of repeated `calls`, of `blocks` moved, or of one whole `command`."""

    name: str
    kind: Literal["calls", "blocks", "command"]
    enclave: str  # its name in the rules
    checksum: Callable[[int], int]  # from the seed; of one call, or else of the sample
    command: Callable[[Side, int], str]  # from the seed; it prints that side's samples
    is_pure: bool = False  # it never calls the system


@dataclass(frozen=True)
class _Sample:
    first_tick: int
    last_tick: int
    units: int
    least_ticks: int
    checksum: int


def input_seed(seed: int) -> int:
    return seed % 2**32


def _hear(run: Run) -> tuple[dict[tuple[str, str], list[_Sample]], list[str]]:
    """The samples by row and side, and whatever else was said."""
    samples, others = defaultdict(list), []
    for _, source, line in read_console(run.folder):
        if source == SHELL and (found := _SAMPLE.fullmatch(line)):
            samples[found[1], found[2]].append(_Sample(*map(int, found[3].split())))
        elif source == SHELL and not re.match("bulkhead: (ready|status)|benchmarks over", line):
            others.append(line)
    return samples, others


def _undone(row: Row, samples: Sequence[_Sample], due: int) -> str | None:
    count = sizes()["COMMAND_SAMPLES" if row.kind == "command" else "SAMPLES_A_SIDE"]
    if len(samples) != count:
        return f"{len(samples)} of its {count} samples were taken"
    for sample in samples:
        calls = sample.units if row.kind == "calls" else 1
        units = sizes()["FILE_BLOCKS"] if row.kind == "blocks" else max(calls, 1)
        if sample.units != units or sample.last_tick <= sample.first_tick:
            return "a sample was cut short"
        if sample.checksum != due * calls % 2**64:
            return "a checksum is not the one that is due"
    return None


def _misplaced(row: Row, side: Side, sample: _Sample, events: pa.Table, rate: int) -> str | None:
    """`events` are those of the enclaves' partition."""
    turns = only(events, "run")
    starts, ends = (turns[column].to_numpy() for column in "bc")
    overlaps = np.maximum(np.minimum(ends, sample.last_tick) - starts.clip(sample.first_tick), 0)
    if side == "native":
        return "an enclave ran during a sample" if overlaps.any() else None
    is_own = pc.starts_with(turns["program"], row.enclave).fill_null(False).to_numpy()
    # A sample that waits for Linux's files is mostly Linux's time.
    least_ticks = (sample.last_tick - sample.first_tick) / 2 if row.kind == "calls" else 1
    if overlaps[is_own].sum() < least_ticks:
        return "the kernel's trace does not show the enclave at work during a sample"
    time_s = pc.field("time_s")
    during = (time_s >= sample.first_tick / rate) & (time_s <= sample.last_tick / rate)
    started = only(events, "start").filter(during & (pc.field("program") == row.enclave))
    if row.kind == "command" and len(started) != 1:
        return f"the kernel started {len(started)} enclaves for one command"
    return None


def _results(
    row: Row, sides: Mapping[Side, Sequence[_Sample]], record: RunRecord
) -> Iterator[Summary]:
    rate, unit = record.ticks_per_second, record.benchmark_unit

    def result(name: str, side: Side, ticks: Sequence[float]) -> Summary:
        costs = np.array(ticks) * (1e9 / rate if unit == "ns" else 1)
        return summarised(name, unit, [each.first_tick / rate for each in sides[side]], costs)

    def costs(side: Side) -> list[float]:
        return [(each.last_tick - each.first_tick) / each.units for each in sides[side]]

    is_judged = row.is_pure and record.is_exact
    least = [each.least_ticks for each in sides["enclave"]]
    native, table = result(f"{row.name}/native", "native", costs("native"))
    yield native, table
    # Linux's tick alone costs the process more than the aim, and would hide as much of ours.
    floor = native.median
    if is_judged and 0 < max(least) < _BARE_LIMIT_S * rate:
        bare, table = result(f"{row.name}/bare", "enclave", least)
        floor = min(floor, bare.median)
        yield bare, table
    enclave, table = result(row.name, "enclave", costs("enclave"))
    overhead = Overhead(
        against=native.name,
        ratio=enclave.median / native.median,
        interval=None,
        aim=AIM if row.is_pure else None,
        standing=("met" if enclave.median < AIM * floor else "short") if is_judged else None,
    )
    yield enclave.model_copy(update={"overhead": overhead}), table


def judge_versus(rows: Mapping[str, Row], run: Run) -> Run:
    """Saves the results and the table `samples` of a run whose other tables are in place."""
    record, findings = run.record, Findings()
    heard, others = _hear(run)
    events = only(run.table("events"), "run", "start").filter(pc.field("partition") == _PARTITION)

    def lacking(row: Row) -> Iterator[str]:
        due = row.checksum(input_seed(record.seed))
        for side in SIDES:
            samples = heard[row.name, side]
            if cause := _undone(row, samples, due):
                said = [each for each in others if f" {row.name} {side} " in each] or others
                yield f"on the {side} side, {cause}" + (f"; Linux said {said[0]!r}" if said else "")
            for sample in samples:
                if cause := _misplaced(row, side, sample, events, record.ticks_per_second):
                    yield f"on the {side} side, {cause}"

    found: list[Summary] = []
    for row in (rows[name] for name in record.benchmarks):
        cause = next(lacking(row), None)
        add_evidence(findings, row.name, cause, "both sides did their work")
        if cause is None:
            found += _results(row, {side: heard[row.name, side] for side in SIDES}, record)
    return findings.saved(with_summaries(run, found), ALL_DONE)
