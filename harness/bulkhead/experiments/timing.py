"""What the kernel promises about time, measured from the trace of a run in lockstep on one core.

A tick is then an instruction. Each measure takes the trace in pieces, in the order of its file, and
keeps only totals, so that a soak costs no more memory than a short run.
"""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.abi import Headers, board
from bulkhead.paths import SCENARIOS
from bulkhead.results.run import Clause, RunRecord
from bulkhead.rules import BOOT
from bulkhead.rules.model import FIXED_PRIORITY

LATENESS_LIMIT_INSTRUCTIONS = 5000

# A late start is one step of the kernel and one switch, so the two together are within that limit.
_STEP_TICKS = LATENESS_LIMIT_INSTRUCTIONS
_GLUTTON = "scenarios/bench/glutton.c"


@cache
def _awake_tag() -> int:
    return Headers(SCENARIOS / "bench/pulse.h")["PULSE_NOTE_AWAKE"]


def _ticks(record: RunRecord, microseconds: int) -> int:
    return microseconds * record.ticks_per_second // 10**6


def _of(events: pa.Table, event: str, **columns: str) -> pa.Table:
    wanted = pc.field("event") == event
    for column, value in columns.items():
        wanted &= pc.field(column) == value
    return events.filter(wanted)


def _greatest(*values: int | None) -> int | None:
    return max((each for each in values if each is not None), default=None)


class Lateness:
    """From a release of the most urgent critical program until it runs."""

    def __init__(self, record: RunRecord) -> None:
        programs = record.rules["programs"]
        critical = [each for each in programs if each["name"] in record.critical_programs]
        ranks = [each["name"] for each in record.rules["partitions"]]
        self._program = min(
            critical, key=lambda it: (ranks.index(it["partition"]), -it["priority"]), default=None
        )
        self._record = record
        self._by_kernel: int | None = None
        self._by_itself: int | None = None

    def take(self, events: pa.Table) -> None:
        if not self._program:
            return
        done = _of(events, "done", program=self._program["name"])
        worst = pc.max(pc.subtract(done["c"], done["b"])).as_py()
        self._by_kernel = _greatest(self._by_kernel, worst)

        _, late = self.by_itself(events)
        if len(late):
            self._by_itself = _greatest(self._by_itself, int(late.max()))

    def by_itself(self, events: pa.Table) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """When each job noted its first reading of the clock, and how late that was."""
        assert self._program
        notes = _of(events, "note", program=self._program["name"])
        notes = notes.filter(pc.field("a") == _awake_tag())
        # Releases are at multiples of the period, and a start a whole period late is a miss.
        late = notes["b"].to_numpy() % _ticks(self._record, self._program["period_us"])
        return notes["time_s"].to_numpy(), late

    def metrics(self) -> dict[str, int | None]:
        return {
            "worst_lateness_instructions": _greatest(self._by_kernel, self._by_itself),
            "kernel_lateness_instructions": self._by_kernel,
            "own_lateness_instructions": self._by_itself,
        }

    def clauses(self) -> list[Clause]:
        """None where another partition may go first by right, or the program does not report."""
        rules = self._record.rules
        if not self._program or self._by_itself is None or rules["policy"] != FIXED_PRIORITY:
            return []
        if rules["partitions"][0]["name"] != self._program["partition"]:
            return []
        worst = max(self._by_itself, self._by_kernel or 0)
        sentence = (
            f"{self._program['name']} started at most {worst:,} instructions after a release,"
            f" and the limit is {LATENESS_LIMIT_INSTRUCTIONS:,}."
        )
        held = worst <= LATENESS_LIMIT_INSTRUCTIONS
        return [Clause(name="lateness", kind="property", held=held, sentence=sentence)]


class Deadlines:
    """Counts the critical jobs that were on time. Every other one that fell due is a miss."""

    def __init__(self, record: RunRecord) -> None:
        self._record, self._end_ticks = record, round(record.end_s * record.ticks_per_second)
        programs = record.rules["programs"]
        self._programs = [each for each in programs if each["name"] in record.critical_programs]
        self._first_release: dict[str, int] = {}
        self._on_time = 0

    def take(self, events: pa.Table) -> None:
        for program in self._programs:
            if len(releases := _of(events, "release", program=program["name"])):
                self._first_release.setdefault(program["name"], releases["b"][0].as_py())
            done = _of(events, "done", program=program["name"])
            due = done["b"].to_numpy() + _ticks(self._record, program["deadline_us"])
            finished = np.round(done["time_s"].to_numpy() * self._record.ticks_per_second)
            self._on_time += int(np.count_nonzero((finished <= due) & (due < self._end_ticks)))

    def _jobs(self) -> int:
        return sum(
            len(
                range(
                    self._first_release.get(each["name"], 0),
                    self._end_ticks - _ticks(self._record, each["deadline_us"]),
                    _ticks(self._record, each["period_us"]),
                )
            )
            for each in self._programs
        )

    def metrics(self) -> dict[str, int | None]:
        return {"critical_jobs": self._jobs(), "deadline_misses": self._jobs() - self._on_time}

    def clauses(self) -> list[Clause]:
        sentence = f"{self._on_time:,} of {self._jobs():,} critical jobs met their deadlines."
        held = self._on_time == self._jobs()
        return [Clause(name="deadlines", kind="property", held=held, sentence=sentence)]


class Account:
    """What one partition had of the core in each whole period since its glutton started."""

    def __init__(self, record: RunRecord, partition: Mapping[str, Any], glutton: str) -> None:
        self.partition: str = partition["name"]
        self.budget_ticks = _ticks(record, partition["budget_us"])
        self.tolerance_ticks = _tolerance_ticks(record, partition)
        self.periods = self.short_periods = 0
        self.worst_shortfall_ticks = 0
        self._glutton, self._period_ticks = glutton, _ticks(record, partition["period_us"])
        self._rate = record.ticks_per_second
        self._refill_ticks: int | None = None  # that began the period which is still open
        self._served_ticks = 0  # in that period

    def take(self, events: pa.Table) -> None:
        if self._refill_ticks is None:
            if not len(starts := _of(events, "start", program=self._glutton)):
                return
            start_ticks = starts["time_s"][0].as_py() * self._rate
            self._refill_ticks = math.ceil(start_ticks / self._period_ticks) * self._period_ticks
        turns = _of(events, "run", partition=self.partition)
        turns = turns.filter(pc.field("c") > self._refill_ticks)
        if len(turns):
            starts = np.maximum(turns["b"].to_numpy(), self._refill_ticks)
            self._enter(starts, turns["c"].to_numpy())

    def close(self, end_ticks: int) -> None:
        """A partition that is starved leaves no record, so its last periods end only here."""
        if self._refill_ticks is not None and end_ticks > self._refill_ticks:
            self._enter(np.array([end_ticks]), np.array([end_ticks]))

    def _enter(self, starts: Any, ends: Any) -> None:
        assert self._refill_ticks is not None
        totals = self._served_ticks + np.cumsum(ends - starts)
        refills = np.arange(self._refill_ticks, ends[-1] + 1, self._period_ticks)[1:]
        # The total at a refill is that after the next turn to end, less what is to come of it.
        turn = np.searchsorted(ends, refills)
        at_refills = totals[turn] - (ends[turn] - np.maximum(starts[turn], refills))
        shortfalls = self.budget_ticks - np.diff(at_refills, prepend=0)

        self.periods += len(refills)
        self.short_periods += int(np.count_nonzero(shortfalls > self.tolerance_ticks))
        self.worst_shortfall_ticks = int(shortfalls.max(initial=self.worst_shortfall_ticks))
        self._refill_ticks += len(refills) * self._period_ticks
        self._served_ticks = int(totals[-1] - (at_refills[-1] if len(refills) else 0))


def _tolerance_ticks(record: RunRecord, partition: Mapping[str, Any]) -> int:
    """A budget can run out during a step of the kernel, and the next period pays that debt.

    Each other partition can overrun in the same way, which matters only as far as the time that
    the rules leave unpromised does not cover it, and not at all to the highest priority.
    """
    partitions = record.rules["partitions"]
    unpromised = 1 - sum(each["budget_us"] / each["period_us"] for each in partitions)
    spare_ticks = round(unpromised * _ticks(record, partition["period_us"]))
    if record.rules["policy"] == FIXED_PRIORITY and partition == partitions[0]:
        return _STEP_TICKS
    return _STEP_TICKS + max(0, (len(partitions) - 1) * _STEP_TICKS - spare_ticks)


class Budgets:
    """Of the partitions in which boot starts a glutton. One that sleeps is owed nothing."""

    def __init__(self, record: RunRecord) -> None:
        gluttons = {
            each["partition"]: each["name"]
            for each in record.rules["programs"]
            if PurePath(each["source"]).match(_GLUTTON) and BOOT in each["started_by"]
        }
        self.accounts = [
            Account(record, each, gluttons[each["name"]])
            for each in record.rules["partitions"]
            if each["name"] in gluttons
        ]
        # A turn is recorded when it ends, at the latest in the rig's next turn.
        unrecorded_ticks = _ticks(record, 2 * board()["LOCKSTEP_TURN_US"])
        self._end_ticks = round(record.end_s * record.ticks_per_second) - unrecorded_ticks

    def take(self, events: pa.Table) -> None:
        for account in self.accounts:
            account.take(events)

    def close(self) -> None:
        for account in self.accounts:
            account.close(self._end_ticks)

    def metrics(self) -> dict[str, int | None]:
        shortfalls = (
            each.worst_shortfall_ticks if each.periods else each.budget_ticks
            for each in self.accounts
        )
        return {"worst_shortfall_instructions": _greatest(*shortfalls)}

    def clauses(self) -> list[Clause]:
        if not self.accounts:
            return []
        failed = [each for each in self.accounts if each.short_periods or not each.periods]
        sentence = " ".join(map(_describe, failed or self.accounts))
        return [Clause(name="budgets", kind="property", held=not failed, sentence=sentence)]


def _describe(account: Account) -> str:
    if not account.periods:
        return f"The partition {account.partition} never had the time to start its glutton."
    periods = f"{account.periods:,} periods"
    outcome = (
        f"was denied its budget in {account.short_periods:,} of {periods}"
        if account.short_periods
        else f"had its budget in all {periods}"
    )
    return (
        f"The partition {account.partition} {outcome}: at worst"
        f" {account.worst_shortfall_ticks:,} of {account.budget_ticks:,} instructions short,"
        f" where {account.tolerance_ticks:,} may be."
    )
