"""Sorts runs into the report's sections: flights by their plan, and attacks by their pair."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bulkhead.flight.model import FlightPlan
from bulkhead.results.report.spread import Spread, is_random_flight
from bulkhead.results.report.subject import Subject, plan_among
from bulkhead.results.run import AttackRecord, Pair, Role, Run

_FEW = 4  # random worlds, which then each get a section as any flight does
_MOST_FAILURES = 3  # of more than a few, the seeds that still get one


@dataclass(frozen=True)
class Trial:
    """Runs to be seen side by side: those of a pair, or two single runs of the same kind."""

    subjects: tuple[Subject, ...]

    @property
    def anchor(self) -> str:
        return f"trial-{self.subjects[0].number}"

    @property
    def pair(self) -> Pair | None:
        return self.subjects[0].record.pair

    @property
    def attacks(self) -> tuple[AttackRecord, ...]:
        return self.subjects[0].record.attacks

    @property
    def title(self) -> str:
        names = " + ".join(each.name for each in self.attacks) or "With no attack"
        return f"{names} on OP-TEE" if self.subjects[0].is_optee else names

    @property
    def shown(self) -> list[Subject]:
        """Those that get figures. Baselines do only if there is nothing else."""
        return [each for each in self.subjects if not each.record.baseline] or [*self.subjects]

    @property
    def is_unexpected(self) -> bool:
        if self.pair:
            return self.pair.outcome not in ("held", "known-limit")
        if self.subjects[0].is_optee:
            return self.subjects[0].record.verdict == "error"
        return any(each.verdict != "held" and not each.unprotected for each in self.subjects)

    def member(self, role: Role, *, baseline: bool = False) -> Subject | None:
        for each in self.subjects:
            if each.unprotected == (role == "control") and each.record.baseline == baseline:
                return each
        return None


@dataclass(frozen=True)
class Flight:
    """All the runs of one plan."""

    trials: tuple[Trial, ...]

    @property
    def subjects(self) -> list[Subject]:
        return [each for trial in self.trials for each in trial.subjects]

    @property
    def plan(self) -> FlightPlan | None:
        return plan_among(self.subjects)


@dataclass(frozen=True)
class Outline:
    subjects: tuple[Subject, ...]  # but those that only the spread shows
    flights: tuple[Flight, ...]
    bench: tuple[Trial, ...]
    benchmarks: tuple[Subject, ...]
    logs: tuple[Subject, ...]
    spread: Spread | None

    @property
    def everything(self) -> list[Subject]:
        return list(dict.fromkeys([*self.subjects, *(self.spread.subjects if self.spread else ())]))

    @cached_property
    def trials(self) -> list[Trial]:
        return [*(trial for flight in self.flights for trial in flight.trials), *self.bench]

    @cached_property
    def pairs(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.pair]

    def anchor_of(self, subject: Subject) -> str:
        anchors = (trial.anchor for trial in self.trials if subject in trial.subjects)
        return next(anchors, f"{subject.record.kind}-{subject.number}")

    def foremost(self, most: int) -> list[Trial]:
        """What went wrong, then flights, then the rest; the newest first within each."""

        def rank(trial: Trial) -> tuple[bool, bool, datetime, int]:
            first = trial.subjects[0]
            flies = first.record.kind == "flight"
            return trial.is_unexpected, flies, first.record.started, first.number

        return sorted(self.trials, key=rank, reverse=True)[:most]

    def is_swept(self, trial: Trial) -> bool:
        """Whether another pair has the same attack with other parameters."""
        return any(
            ours.name == theirs.name and ours.parameters != theirs.parameters
            for ours in trial.attacks
            for other in self.pairs
            for theirs in other.attacks
        )


def outline_of(runs: Sequence[Run]) -> Outline:
    distinct = {run.folder.resolve(): run for run in runs}.values()
    subjects = [Subject(run, number) for number, run in enumerate(distinct, start=1)]
    drawn = [each for each in subjects if is_random_flight(each)]
    spread = Spread(tuple(drawn)) if len(drawn) > 1 else None
    if spread and len(drawn) > _FEW:
        seeds = [each.record.seed for each in spread.failures[:_MOST_FAILURES]]
        told = {*spread.failures[:_MOST_FAILURES]}
        told |= {bare for bare, _ in spread.paired if bare.record.seed in seeds}
        subjects = [each for each in subjects if each in told or not is_random_flight(each)]
    flown = [each for each in subjects if each.record.kind == "flight"]
    plans = {each.record.pair.id: each.plan for each in flown if each.record.pair and each.plan}

    def plan_of(subject: Subject) -> Hashable:
        """A run that has lost its plan stays with its pair."""
        pair = subject.record.pair
        return plans.get(pair.id) if pair else subject.plan

    return Outline(
        subjects=tuple(subjects),
        flights=tuple(Flight(_trials(group)) for group in _groups(flown, plan_of)),
        bench=_trials(each for each in subjects if each.record.kind == "bench"),
        benchmarks=tuple(each for each in subjects if each.record.kind == "benchmark"),
        logs=tuple(each for each in subjects if each.record.kind == "import"),
        spread=spread,
    )


def _groups(subjects: Iterable[Subject], key: Callable[[Subject], Hashable]) -> list[list[Subject]]:
    groups = defaultdict(list)
    for subject in subjects:
        groups[key(subject)].append(subject)
    return list(groups.values())


def _experiment(subject: Subject) -> Hashable:
    record = subject.record
    if record.pair:
        return record.pair.id
    attacks = tuple((each.name, *sorted(each.parameters.items())) for each in record.attacks)
    if subject.is_optee:
        return attacks, record.system, record.seed
    return attacks, record.baseline, record.clock, record.target


def _trials(subjects: Iterable[Subject]) -> tuple[Trial, ...]:
    batches: list[list[Subject]] = []
    for group in _groups(subjects, _experiment):
        if group[0].is_optee:
            batches += _with_baselines(group)
        else:
            batches += [group] if group[0].record.pair else _in_twos(group)
    return tuple(
        Trial(tuple(sorted(batch, key=lambda each: (each.record.baseline, not each.unprotected))))
        for batch in batches
    )


def _with_baselines(runs: list[Subject]) -> list[list[Subject]]:
    """OP-TEE's runs are no pairs, but each attack is followed by its baseline."""
    batches: list[list[Subject]] = []
    for each in sorted(runs, key=lambda each: each.record.started):
        if each.record.baseline and batches and batches[-1][-1].attacked:
            batches[-1].append(each)
        else:
            batches.append([each])
    return batches


def _in_twos(singles: list[Subject]) -> list[list[Subject]]:
    """Each unprotected run beside a protected one, as far as they go."""
    bare = [each for each in singles if each.unprotected]
    guarded = [each for each in singles if not each.unprotected]
    matched = [list(two) for two in zip(bare, guarded, strict=False)]
    rest = bare[len(matched) :] + guarded[len(matched) :]
    return matched + [rest[first : first + 2] for first in range(0, len(rest), 2)]
