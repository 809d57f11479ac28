"""Says of each case whether it got worse. docs/regression.md states the rules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bulkhead.benchmarks.groups import GROUPS
from bulkhead.errors import InputError
from bulkhead.regression.cases import Case
from bulkhead.results.interval import CONFIDENCE, ratio_interval

Status = Literal["regression", "drift", "improvement", "new", "undecided", "same"]

_LEAST_TIMING_CHANGE = 0.10
_BEST_FIRST = ("held", "known-limit", "error", "breached")


@dataclass(frozen=True)
class Policy:
    tolerance_percent: float = 2.0  # for a benchmark's median
    guard_firmware: bool = False  # drift within one QEMU series does not excuse its own counts


@dataclass(frozen=True)
class Tolerance:
    percent: float = 0.0
    amount: float = 0.0
    more_is_better: bool = False

    def __str__(self) -> str:
        if self.percent and self.amount:
            return f"{self.percent:g}% and {self.amount:,g} more"
        return f"{self.percent:g}%" if self.percent else f"{self.amount:,g}"


def _tolerance(figure: str, benchmark: str, policy: Policy) -> Tolerance:
    chances = (group.chance[benchmark] for group in GROUPS if benchmark in group.chance)
    of_median, of_p99 = next(chances, (0, 0))
    return {
        "median_instructions": Tolerance(policy.tolerance_percent, of_median),
        "p99_instructions": Tolerance(max(policy.tolerance_percent, 10), of_p99),
        # Which step of the kernel a release meets is chance: other keys are enough to change it.
        "worst_lateness_instructions": Tolerance(amount=2500),
        "min_clearance_m": Tolerance(amount=0.5, more_is_better=True),
    }.get(figure, Tolerance())


@dataclass(frozen=True)
class Finding:
    case: str
    subject: str  # "outcome", or a figure's name
    status: Status
    sentence: str

    def __str__(self) -> str:
        return f"{self.case}: {self.sentence}"


@dataclass(frozen=True)
class Comparison:
    findings: tuple[Finding, ...]
    drift: tuple[str, ...]  # how QEMU and Linux differ

    def having(self, status: Status) -> list[Finding]:
        return [each for each in self.findings if each.status == status]


def _by_name(cases: Iterable[Case]) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.name].append(case)
    return dict(sorted(groups.items()))


def compare(before: Iterable[Case], after: Iterable[Case], policy: Policy) -> Comparison:
    old, new = _by_name(before), _by_name(after)
    if not old.keys() & new.keys():
        first, second = (repr(next(iter(each), "nothing")) for each in (old, new))
        raise InputError(f"nothing is comparable: the first has {first}, and the second {second}")
    findings: list[Finding] = []
    drift: dict[str, None] = {}
    for name, was in old.items():
        if not (now := new.get(name)):
            findings.append(Finding(name, "outcome", "regression", "the result is missing"))
            continue
        changes = list(_drift(was, now))
        drift |= dict.fromkeys(changes)
        excused = bool(changes) and not (policy.guard_firmware and _is_steady([*was, *now]))
        findings += [_compare_outcomes(was, now), *_compare_figures(was, now, policy, excused)]
    findings += [
        Finding(name, "outcome", "new", _worst(now).outcome)
        for name, now in new.items()
        if name not in old
    ]
    return Comparison(tuple(findings), tuple(drift))


def _drift(was: Sequence[Case], now: Sequence[Case]) -> Iterator[str]:
    for title, field in (("QEMU", "qemu"), ("Linux", "linux")):
        old, new = (sorted({getattr(case, field) for case in side}) for side in (was, now))
        if old != new:
            yield f"{title} was {' and '.join(old)}, and is {' and '.join(new)}"


def _is_steady(cases: Sequence[Case]) -> bool:
    """Whether these count none of Linux's own code, and on one series of QEMU, such as 7.2."""
    series = {tuple(re.findall(r"\d+", case.qemu)[:2]) for case in cases}
    is_firmware = any(cases[0].benchmark in group.firmware_only for group in GROUPS)
    return is_firmware and len(series) == 1 and not any(case.timings for case in cases)


def _badness(case: Case) -> int:
    return case.outcome != "breached" if case.is_control else _BEST_FIRST.index(case.outcome)


def _worst(cases: Iterable[Case]) -> Case:
    return max(cases, key=_badness)


def _compare_outcomes(was: Sequence[Case], now: Sequence[Case]) -> Finding:
    """No QEMU or Linux excuses a defence: withstanding any Linux is the point of it."""
    old, new = _worst(was), _worst(now)
    if old.outcome == new.outcome:
        return Finding(new.name, "outcome", "same", new.outcome)
    is_better = _badness(new) < _badness(old) and new.outcome != "error"
    sentence = f"was {old.outcome}, and is {new.outcome}. {new.sentence}".strip()
    return Finding(new.name, "outcome", "improvement" if is_better else "regression", sentence)


def _compare_figures(
    was: Sequence[Case], now: Sequence[Case], policy: Policy, excused: bool
) -> Iterator[Finding]:
    def values(cases: Sequence[Case], figure: str) -> list[float]:
        every = (case.counts | case.timings for case in cases)
        return [figures[figure] for figures in every if figure in figures]

    counts = {figure for case in was for figure in case.counts}
    for figure in sorted(counts.union(*(case.timings for case in was))):
        old, new = values(was, figure), values(now, figure)
        if not new:
            yield Finding(was[0].name, figure, "regression", f"{figure} is missing")
            continue
        if figure in counts:
            tolerance = _tolerance(figure, was[0].benchmark or "", policy)
            status, sentence = _compare_counts(old, new, tolerance)
        else:
            status, sentence = _compare_timings(old, new)
        if excused and status in ("regression", "improvement") and figure != "deadline_misses":
            status = "drift"
        yield Finding(was[0].name, figure, status, f"{figure} {sentence}")


def _compare_counts(
    was: Sequence[float], now: Sequence[float], tolerance: Tolerance
) -> tuple[Status, str]:
    worst, sign = (min, -1) if tolerance.more_is_better else (max, 1)
    old, new = worst(was), worst(now)
    worse_by, allowed = sign * (new - old), old * tolerance.percent / 100 + tolerance.amount
    change = f" ({new / old - 1:+.1%})" if old else ""
    sentence = f"went from {round(old, 2):,.10g} to {round(new, 2):,.10g}{change}"
    sentence += f"; the tolerance is {tolerance}"
    if abs(worse_by) <= allowed:
        return "same", sentence
    return "regression" if worse_by > 0 else "improvement", sentence


def _compare_timings(was: Sequence[float], now: Sequence[float]) -> tuple[Status, str]:
    """Each run is one observation: its samples share that moment's load on the host."""
    runs = f"{len(was)} runs against {len(now)}"
    if (interval := ratio_interval(was, now)) is None:
        return "undecided", f"has too few runs for a claim: {runs}, where 4 against 4 would do"
    low, high = interval
    sentence = f"is {low:.2f} to {high:.2f} times what it was ({CONFIDENCE:.0%} confidence, {runs})"
    limit = 1 + _LEAST_TIMING_CHANGE
    if low > limit:
        return "regression", sentence
    if high < 1 / limit:
        return "improvement", sentence
    return "same" if high <= limit else "undecided", sentence
