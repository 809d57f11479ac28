"""Searches attacks, their parameters, timing and combinations for a victim's latest start.

The search tries attacks alone, and then varies the worst cases so far. It depends only on the seed
and on what the trials measure, which in lockstep is the same on any host.
"""

import json
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random
from typing import Any

from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack, Parameter
from bulkhead.experiments.conduct import Watcher, run_experiments
from bulkhead.experiments.experiment import Experiment, critical_partition
from bulkhead.results.run import Run
from bulkhead.rules import Rules, load_rules

HUNT_FILE = "hunt.json"
FORMAT_VERSION = 1

_ROUND_TRIALS = 4  # run side by side. Not the host's cores, on which the search must not depend.
_PARENTS = 3  # how many of the worst cases are varied
_MOST_TOGETHER = 3
_LONGEST_DELAY_US = 100_000
_ATTEMPTS = 200  # at a case that is new, before the search counts as exhausted

Case = tuple[Attack, ...]  # in the order of their names


@dataclass(frozen=True)
class Trial:
    case: Case
    lateness_instructions: int
    deadline_misses: int = 0
    lacks_evidence: bool = False  # One attack can rob another of it. The lateness is real even so.
    shortfall_instructions: int | None = None
    starved: bool = False  # a partition did not get its budget

    @property
    def failed(self) -> bool:
        """Whatever its lateness."""
        return bool(self.deadline_misses) or self.starved

    def summary(self) -> dict[str, Any]:
        return {
            "attacks": [
                {"name": each.name, "parameters": dict(each.values), "delay_us": each.delay_us}
                for each in self.case
            ],
            "worst_lateness_instructions": self.lateness_instructions,
            "deadline_misses": self.deadline_misses,
            "worst_shortfall_instructions": self.shortfall_instructions,
            "starved": self.starved,
            "lacks_evidence": self.lacks_evidence,
        }


def describe(case: Case) -> str:
    def one(attack: Attack) -> str:
        values = (f"{key}={value}" for key, value in attack.values.items())
        return " ".join([attack.name, *values, f"after {attack.delay_us} us"])

    return " + ".join(map(one, case))


def worst_first(trials: Sequence[Trial]) -> list[Trial]:
    """Failures come first, as a job that never ended has no lateness. Evidence settles a tie."""
    return sorted(
        trials,
        key=lambda it: (not it.failed, -it.lateness_instructions, it.lacks_evidence),
    )


class Search:
    """Proposes cases, each only once. `fits` says whether attacks can share a system."""

    def __init__(self, attacks: Sequence[Attack], fits: Callable[[Case], bool], seed: int) -> None:
        self._attacks, self._fits, self._random = attacks, fits, Random(seed)
        self._proposed: set[str] = set()

    def run(self, count: int, measure: Callable[[list[Case]], list[Trial]]) -> Iterator[Trial]:
        """Fewer than `count` only if it finds no case that is new."""
        alone = self._random.sample(
            self._attacks, min(len(self._attacks), math.ceil(count * 2 / 3))
        )
        trials: list[Trial] = []
        while size := min(_ROUND_TRIALS, count - len(trials)):
            cases: list[Case] = [(each,) for each in alone[len(trials) :][:size]]
            if not cases:
                parents = [each.case for each in worst_first(trials)[:_PARENTS]]
                cases = list(filter(None, (self._new_case(parents) for _ in range(size))))
            if not cases:
                return
            self._proposed.update(map(describe, cases))
            measured = measure(cases)
            trials += measured
            yield from measured

    def _new_case(self, parents: Sequence[Case]) -> Case | None:
        for _ in range(_ATTEMPTS):
            case = tuple(sorted(self._vary(self._random.choice(parents)), key=lambda it: it.name))
            if describe(case) not in self._proposed and self._fits(case):
                self._proposed.add(describe(case))
                return case
        return None

    def _vary(self, parent: Case) -> Case:
        """Draws one attack's values afresh, adds an attack, or puts one in another's place."""
        chosen = self._random.choice(parent)
        rest = tuple(each for each in parent if each is not chosen)
        absent = [each for each in self._attacks if all(each.name != it.name for it in parent)]
        if not absent or self._random.random() < 0.5:
            return *rest, self._redrawn(chosen)
        kept = parent if len(parent) < _MOST_TOGETHER else rest
        return *kept, self._redrawn(self._random.choice(absent))

    def _redrawn(self, attack: Attack) -> Attack:
        values = {
            key: self._value(parameter, attack.values[key])
            for key, parameter in attack.spec.parameters.items()
        }
        return replace(attack, values=values, delay_us=self._random.randrange(_LONGEST_DELAY_US))

    def _value(self, parameter: Parameter, present: int) -> int:
        """The present one, an end of the range, or one between with each magnitude as likely."""
        magnitudes = math.log(parameter.max - parameter.min + 1)
        between = parameter.min - 1 + round(math.exp(self._random.uniform(0, magnitudes)))
        end = self._random.choice((parameter.min, parameter.max))
        return self._random.choice((present, end, min(between, parameter.max)))


@dataclass(frozen=True)
class Ground:
    """The bench, and the attacks that can be hunted on it."""

    bench: Experiment
    attacks: tuple[Attack, ...]
    left_out: dict[str, str]  # the reason, by an attack's name or by "one + another"

    def fits(self, case: Case) -> bool:
        return _objection(self.bench, case) is None


def survey(bench: Experiment, attacks: Sequence[Attack]) -> Ground:
    if bench.clock != "lockstep":
        raise InputError("a hunt measures lateness in instructions, which need lockstep")
    rules = bench.load()
    if rules.cores > 1:
        raise InputError("a hunt measures lateness in instructions, which need one core")
    critical = critical_partition(rules)
    if not any(each.period_us for each in rules.programs if each.partition == critical):
        raise InputError(
            "a hunt needs a periodic enclave in the critical partition", bench.rules_file
        )
    left_out = {each.name: why for each in attacks if (why := _objection(bench, (each,)))}
    usable = tuple(each for each in attacks if each.name not in left_out)
    if not usable:
        reasons = "".join(f"\n  {name}: {why}" for name, why in left_out.items())
        raise InputError(f"no attack is left to hunt with{reasons}")
    for pair in combinations(usable, 2):
        if why := _objection(bench, pair):
            left_out[" + ".join(each.name for each in pair)] = why
    return Ground(bench, usable, left_out)


def _objection(bench: Experiment, case: Case) -> str | None:
    for attack in case:
        if attack.known_limits:
            return "it is a known limit, and not defended"
        if need := attack.unmet_need("lockstep", cores=1):
            return f"it {need}"
    try:
        rules = load_rules(bench.rules_file, *replace(bench, attacks=case).fitted().overlays)
    except InputError as error:
        return f"the rules clash: {error}"
    if bench.is_own_system:
        return None  # There the sentinel is measured, and nothing outranks it.
    own = _above_critical(load_rules(bench.rules_file))
    if added := sorted(_above_critical(rules) - own):
        return f"its partition {added[0]} outranks the critical one, and may delay it by right"
    return None


def _above_critical(rules: Rules) -> set[str]:
    names = [each.name for each in rules.partitions]
    return set(names[: names.index(critical_partition(rules) or names[0])])


@dataclass(frozen=True)
class HuntResult:
    trials: tuple[Trial, ...]
    run: Run  # of the worst
    left_out: dict[str, str]

    @property
    def worst(self) -> Trial:
        return worst_first(self.trials)[0]

    def summary(self) -> dict[str, Any]:
        return {
            "seed": self.run.record.seed,
            "run": str(self.run.folder),
            "digest": self.run.record.digest,
            "worst": self.worst.summary(),
            "trials": [each.summary() for each in self.trials],
            "left_out": self.left_out,
        }


def hunt(
    ground: Ground,
    count: int,
    watcher: Watcher | None = None,
    on_trial: Callable[[Trial], None] = lambda trial: None,
) -> HuntResult:
    """Keeps the worst trial's run, and any in which a deadline was missed or a budget withheld."""
    runs: dict[str, Run] = {}

    def measure(cases: list[Case]) -> list[Trial]:
        made = run_experiments([replace(ground.bench, attacks=case) for case in cases], watcher)
        runs.update(zip(map(describe, cases), made, strict=True))
        return list(map(_trial, cases, made))

    trials: list[Trial] = []
    for trial in Search(ground.attacks, ground.fits, ground.bench.seed).run(count, measure):
        trials.append(trial)
        on_trial(trial)
        for beaten in worst_first(trials)[1:]:
            run = None if beaten.failed else runs.pop(describe(beaten.case), None)
            if run and (watcher is None or watcher.may_delete(run)):
                shutil.rmtree(run.folder)
    result = HuntResult(tuple(trials), runs[describe(worst_first(trials)[0].case)], ground.left_out)
    text = json.dumps({"format_version": FORMAT_VERSION, **result.summary()}, indent=1)
    (result.run.folder / HUNT_FILE).write_text(text + "\n", encoding="utf-8")
    return result


def _trial(case: Case, run: Run) -> Trial:
    metrics = run.record.metrics
    # There is no lateness if no job ever started, and then all of them count as misses.
    lateness = int(metrics["worst_lateness_instructions"] or 0)
    shortfall = metrics.get("worst_shortfall_instructions")
    return Trial(
        case,
        lateness,
        deadline_misses=int(metrics["deadline_misses"] or 0),
        lacks_evidence=run.record.verdict == "error",
        shortfall_instructions=None if shortfall is None else int(shortfall),
        starved=any(each.name == "budgets" and not each.held for each in run.record.clauses),
    )
