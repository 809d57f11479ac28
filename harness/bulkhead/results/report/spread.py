"""Many flights through random worlds, counted. Only each one's run.json is read."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bulkhead.flight.model import CLEARANCE_M
from bulkhead.results.report.subject import Subject


def is_random_flight(subject: Subject) -> bool:
    """A replay would count its original twice."""
    record = subject.record
    return record.random_world and not (record.replay_of or record.baseline or record.pair)


def outcome(subject: Subject) -> str:
    return subject.record.verdict if subject.record.complete else "error"


def clearance_m(subject: Subject) -> float | None:
    """None with no obstacle, and with no verdict: a flight that broke off may not have met it."""
    found = subject.record.metrics.get("min_clearance_m")
    is_known = outcome(subject) != "error" and found is not None and math.isfinite(found)
    return found if is_known else None


def attack_of(subject: Subject) -> str:
    return " + ".join(each.name for each in subject.record.attacks) or "none"


def failed_clauses(subject: Subject) -> list[str]:
    return list(dict.fromkeys(each.name for each in subject.record.clauses if not each.held))


@dataclass(frozen=True)
class Group:
    """Flights of one system."""

    subjects: Sequence[Subject]

    @property
    def name(self) -> str:
        return self.subjects[0].system

    @cached_property
    def outcomes(self) -> Counter[str]:
        return Counter(map(outcome, self.subjects))

    @cached_property
    def failed(self) -> Counter[str]:
        return Counter(name for each in self.subjects for name in failed_clauses(each))

    @cached_property
    def measured(self) -> list[tuple[Subject, float]]:
        return [(each, found) for each in self.subjects if (found := clearance_m(each)) is not None]

    @property
    def quartiles_m(self) -> list[float]:
        """The least, the three quartiles and the greatest; or none."""
        values = [found for _, found in self.measured]
        return list(map(float, np.percentile(values, [0, 25, 50, 75, 100]))) if values else []

    @property
    def too_close(self) -> int:
        return sum(found < CLEARANCE_M for _, found in self.measured)

    def under(self, attack: str) -> "Group":
        return Group([each for each in self.subjects if attack_of(each) == attack])


@dataclass(frozen=True)
class Spread:
    subjects: tuple[Subject, ...]

    @cached_property
    def systems(self) -> list[Group]:
        """Bulkhead first."""
        split = ([it for it in self.subjects if it.unprotected == bare] for bare in (False, True))
        return [Group(each) for each in split if each]

    @property
    def attacks(self) -> list[str]:
        return sorted(set(map(attack_of, self.subjects)))

    @property
    def clauses(self) -> list[str]:
        """Those that failed anywhere."""
        return sorted({name for group in self.systems for name in group.failed})

    @cached_property
    def failures(self) -> list[Subject]:
        """Bulkhead's flights that did not hold, with those that were breached first."""
        found = (each for each in self.subjects if not each.unprotected and outcome(each) != "held")
        return sorted(found, key=lambda each: (outcome(each), each.record.seed))

    @cached_property
    def paired(self) -> list[tuple[Subject, Subject]]:
        """Unprotected and protected, under one seed and attack. Of several, the newest counts."""
        in_order = sorted(self.subjects, key=lambda each: each.record.started)
        bare = {_setting(each): each for each in in_order if each.unprotected}
        guarded = {_setting(each): each for each in in_order if not each.unprotected}
        return [(bare[key], guarded[key]) for key in sorted(bare.keys() & guarded.keys())]

    @property
    def paired_systems(self) -> list[Group]:
        """Bulkhead first, as in `systems`."""
        return [Group(each) for each in zip(*self.paired, strict=True)][::-1]


def _setting(subject: Subject) -> tuple[int, str]:
    attacks = [(each.name, sorted(each.parameters.items())) for each in subject.record.attacks]
    return subject.record.seed, repr(sorted(attacks))
