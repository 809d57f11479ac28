"""The results of OP-TEE's benchmarks, from its console, once that shows the work was done."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from bulkhead.benchmarks.judge import NoEvidenceError, Taken, judge_samples
from bulkhead.benchmarks.optee_rows import ROWS, Row
from bulkhead.results.run import Run
from bulkhead.rig.recording import read_console

_SAMPLES = re.compile(r"\bsamples (\S+):((?: \d{1,15})*)$")
_END = re.compile(r"\bend (\S+): wrong (\d+) sent (\d+) read (\d+)$")


@dataclass
class _Heard:
    times_s: list[float] = field(default_factory=list)
    ticks: list[int] = field(default_factory=list)
    end: tuple[int, ...] | None = None  # how many were wrong, and both checksums


def _heard(run: Run) -> dict[str, _Heard]:
    heard: dict[str, _Heard] = defaultdict(_Heard)
    for time_s, _, text in read_console(run.folder):
        if found := _SAMPLES.search(text):
            ticks = list(map(int, found[2].split()))
            heard[found[1]].ticks += ticks
            heard[found[1]].times_s += [time_s] * len(ticks)
        elif found := _END.search(text):
            heard[found[1]].end = tuple(map(int, found.groups()[1:]))
    return heard


def _lacking_evidence(row: Row, heard: _Heard) -> str | None:
    wrong, sent, read = heard.end or (0, 0, 0)
    if wrong:
        return "a call did not give the result that was due"
    if not heard.end or len(heard.ticks) != row.samples:
        count = len(heard.ticks)
        return f"it did not finish, and the console has {count:,} of its {row.samples:,} samples"
    if row.kind in ("ROUND_TRIP", "MAPPED", "FROM_LINUX") and (not sent or sent != read):
        return "the receiver did not read the bytes that were sent"
    return None


def judge_optee_benchmarks(run: Run) -> Run:
    """Saves the results and the table `samples`."""
    heard = _heard(run)

    def taken(name: str) -> Taken:
        if lacking := _lacking_evidence(ROWS[name], own := heard[name]):
            raise NoEvidenceError(lacking)
        return Taken(own.times_s, np.array(own.ticks, np.float64))

    return judge_samples(run, taken)
