"""One run as the report reads it. Any of its tables, and its plan, may be missing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from bulkhead.errors import InputError
from bulkhead.flight.model import FlightPlan
from bulkhead.results.report.optee_side import Attacked, attack_in
from bulkhead.results.run import PLAN_FILE, Run, RunRecord
from bulkhead.results.store import TableStore

Column = NDArray[Any]

LINUX = "linux"  # the partition, and the stand-in for its programs in the trace

_COLUMNS = {
    "truth": ["time_s", "north_m", "east_m", "up_m", "armed", "mode"],
    "turns": ["partition", "program", "start_s", "end_s", "on_idle_time"],
    "jobs": ["program", "release_s", "deadline_s", "start_s", "finish_s", "missed"],
    "memory": ["time_s", "partition", "used_bytes"],
    "messages": ["time_s", "topic", "program", "latency_s"],
    "loads": ["time_s", "program", "status", "bytes", "payer", "cost_s"],
    "events": ["time_s", "partition", "status"],  # of denials alone
    "log": ["time_s", "program", "text"],
    "samples": ["benchmark", "unit", "value"],
}


class Platform(BaseModel):
    pool_bytes: int = Field(gt=0)


class Partition(BaseModel):
    name: str
    budget_us: int
    period_us: int = Field(gt=0)
    memory_bytes: int
    fenced_bytes: int = 0


class Program(BaseModel):
    name: str
    partition: str
    is_process: bool
    period_us: int
    started_by: tuple[str, ...]


class Rules(BaseModel):
    """What the figures need of the rules that run.json keeps."""

    platform: Platform
    partitions: tuple[Partition, ...]
    programs: tuple[Program, ...]


@dataclass(frozen=True)
class Rows:
    """A table as NumPy columns. A null number is NaN."""

    columns: dict[str, Column]

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def keep(self, chosen: Column) -> "Rows":
        return Rows({name: column[chosen] for name, column in self.columns.items()})

    def where(self, **wanted: object) -> "Rows":
        chosen = np.arange(len(self))
        for name, value in wanted.items():
            chosen = chosen[self[name][chosen] == value]
        return self.keep(chosen)


@dataclass(eq=False)
class Subject:
    run: Run
    number: int  # by which the page refers to it
    _tables: dict[str, Rows | None] = field(default_factory=dict)

    @cached_property
    def store(self) -> TableStore:
        if self.record.kind != "import" and not self.is_optee:
            self.rules  # noqa: B018 - making tables takes sound rules for granted
        return TableStore(self.run)

    @property
    def record(self) -> RunRecord:
        return self.run.record

    @property
    def end_s(self) -> float:
        return self.store.end_s

    @cached_property
    def rules(self) -> Rules:
        try:
            return Rules.model_validate(self.record.rules)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"rules.{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise InputError(cause, self.run.folder / "run.json") from None

    @cached_property
    def plan(self) -> FlightPlan | None:
        try:
            return self.run.plan()
        except InputError:
            return None

    def _table(self, name: str) -> Rows | None:
        if name not in self._tables:
            events = ["denied"] if name == "events" else []
            try:
                self._tables[name] = Rows(self.store.columns(name, _COLUMNS[name], events))
            except (InputError, KeyError):
                self._tables[name] = None
        return self._tables[name]

    def rows(self, name: str) -> Rows:
        """Empty if the table is missing, which `lacking` then owns up to."""
        table = self._table(name)
        return Rows({column: np.empty(0) for column in _COLUMNS[name]}) if table is None else table

    def forget(self) -> None:
        """So that a report of many runs holds the tables of only a few."""
        self._tables.clear()

    @cached_property
    def lacking(self) -> list[str]:
        flies = self.record.kind == "flight"
        only_of = {"truth": "flight", "samples": "benchmark"}
        due = [name for name in _COLUMNS if only_of.get(name) in (None, self.record.kind)]
        if self.is_optee:  # which leaves no trace
            due = [name for name in due if name in only_of]
        absent = [name for name in due if self._table(name) is None]
        return [*absent, PLAN_FILE] if flies and self.plan is None else absent

    @property
    def attacked(self) -> bool:
        return bool(self.record.attacks) and not self.record.baseline

    @property
    def is_optee(self) -> bool:
        return self.record.system == "optee"

    @cached_property
    def optee_attack(self) -> Attacked | None:
        return attack_in(self.run) if self.is_optee else None

    @property
    def unprotected(self) -> bool:
        pair = self.record.pair
        return pair.role == "control" if pair else self.record.system == "linux"

    @property
    def verdict(self) -> str:
        return self.record.standing

    @property
    def system(self) -> str:
        if self.record.kind == "import":
            return "Imported log"
        if self.is_optee:
            return "OP-TEE"
        if self.record.system == "linux":
            return "Linux processes"
        return "Bulkhead less one defence" if self.unprotected else "Bulkhead"

    @property
    def name(self) -> str:
        pair = self.record.pair
        return f"{pair.role.capitalize()}: {self.system}" if pair else self.system

    @property
    def onsets_s(self) -> list[float]:
        """When each attack began or, if nothing shows that it did, when it was sent."""
        attacks = self.record.attacks if self.attacked else ()
        moments_s = (each.sent_s if each.onset_s is None else each.onset_s for each in attacks)
        return sorted(at_s for at_s in moments_s if at_s is not None)

    @property
    def focus_s(self) -> float:
        """The moment on which a close-up is centred."""
        return min(self.onsets_s, default=self.end_s / 2)


def plan_among(subjects: Iterable[Subject]) -> FlightPlan | None:
    """Of runs that flew the same plan."""
    return next((each.plan for each in subjects if each.plan), None)
