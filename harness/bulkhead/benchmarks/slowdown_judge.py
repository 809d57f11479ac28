"""Sets a run's samples against those of the bare boot that it keeps, once both did their work."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np
from pydantic import BaseModel

from bulkhead.benchmarks.judge import (
    ALL_DONE,
    Summary,
    add_evidence,
    summarised,
    with_summaries,
)
from bulkhead.benchmarks.slowdown_console import Take, lacking_evidence, takes_of
from bulkhead.benchmarks.slowdown_rows import BARE, ROWS, SIDES, SPIN, USUAL, Row, Side
from bulkhead.errors import InputError
from bulkhead.experiments.judge import Findings
from bulkhead.results.run import Overhead, Run
from bulkhead.results.tables import only
from bulkhead.rig.recording import CONSOLE
from bulkhead.stored import read_stored

BARE_CONSOLE, TASK = "inputs/bare.log", "inputs/slowdown.json"
MOST_LOSS = 0.0005  # of an undisturbed Linux

_VERSION = 1
_PAPERS_LOSS = 0.005
_CAP_TOLERANCE = 0.05  # a sample is not a whole number of periods


class Task(BaseModel, frozen=True):
    """What a run was asked to measure."""

    format_version: int = _VERSION
    side: str
    rows: tuple[str, ...]


def _inputs(run: Run) -> tuple[Task, str, str]:
    """With the run's own console, and the bare boot's."""
    try:
        task = read_stored(run.folder / TASK, Task, _VERSION)
        own, bare = ((run.folder / name).read_bytes() for name in (CONSOLE, BARE_CONSOLE))
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", error.filename) from None
    if unknown := sorted(({task.side} - SIDES.keys()) | (set(task.rows) - ROWS.keys())):
        raise InputError(f"no side or row is called {unknown[0]!r}", run.folder / TASK)
    return task, own.decode(errors="replace"), bare.decode(errors="replace")


def _wrong_company(run: Run, side: Side, takes: Sequence[Take]) -> str | None:
    """The enclave notes the time at each of its releases."""
    began, ended = takes[0].counts["began"], takes[-1].counts["began"] + takes[-1].counts["ticks"]
    found = sum(
        began <= each < ended for each in only(run.table("events"), "note")["b"].to_pylist()
    )
    due = round((ended - began) / run.record.ticks_per_second * 1000 / side.period_ms)
    if abs(found - due) > min(1, due):
        return f"the enclave ran {found} times meanwhile, and was due {due} times"
    return None


def _costs(takes: Sequence[Take]) -> list[float]:
    return [cost for take in takes for cost in take.costs]


def summary_of(run: Run, name: str, takes: Sequence[Take]) -> Summary:
    rate = run.record.ticks_per_second
    began_s = [take.counts["began"] / rate for take in takes for _ in take.costs]
    return summarised(name, "instructions", began_s, np.array(_costs(takes)))


def _overhead(
    findings: Findings, row: Row, side: Side, own: Sequence[Take], bare: Sequence[Take]
) -> Overhead:
    """Only the exact row is held to anything. The aim is for its worst sample."""
    name, bare_cost = side.result_name(row.name), median_low(_costs(bare))
    ratio = median_low(_costs(own)) / bare_cost
    overhead = Overhead(against=f"{row.name}/{BARE}", ratio=ratio, interval=None)
    if row.name == SPIN and side.cap_percent:
        due = 100 / side.cap_percent
        sentence = f"{name}: Linux took {ratio:.3f} times as long, and its cap makes {due:.3f}."
        findings.add(f"{name} share", "property", abs(ratio / due - 1) < _CAP_TOLERANCE, sentence)
    elif row.name == SPIN and side.is_undisturbed:
        loss = 1 - bare_cost / max(_costs(own))
        sentence = f"{name}: Linux lost up to {loss:.4%}, and may lose {MOST_LOSS:.2%}."
        findings.add(f"{name} loss", "property", loss < MOST_LOSS, sentence)
        standing = "met" if loss < MOST_LOSS else "short"
        judged = {"paper": 1 + _PAPERS_LOSS, "aim": 1 + MOST_LOSS, "standing": standing}
        return overhead.model_copy(update=judged)
    return overhead


def judge_slowdown(run: Run) -> Run:
    """Saves the results and the table `samples`. The usual side's run has the bare ones too."""
    task, own_console, bare_console = _inputs(run)
    side, findings = SIDES[task.side], Findings()
    found: list[Summary] = []
    for row in (ROWS[name] for name in task.rows):
        own, bare = takes_of(row, own_console), takes_of(row, bare_console)
        lack = lacking_evidence(row, own) or _wrong_company(run, side, own)
        if not lack and (lack := lacking_evidence(row, bare)):
            lack = f"without Bulkhead, {lack}"
        name = side.result_name(row.name)
        add_evidence(findings, name, lack, "both sides did the work")
        if lack:
            continue
        own, bare = own[row.warm_ups :], bare[row.warm_ups :]
        overhead = _overhead(findings, row, side, own, bare)
        result, table = summary_of(run, name, own)
        found.append((result.model_copy(update={"overhead": overhead}), table))
        if side == USUAL:
            found.append(summary_of(run, overhead.against, bare))
    return findings.saved(with_summaries(run, found), ALL_DONE)
