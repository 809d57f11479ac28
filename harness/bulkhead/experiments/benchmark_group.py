"""What `bulkhead bench`, a replay and the nightly need to know of a group of benchmarks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.experiment import Experiment
from bulkhead.results.run import BenchmarkResult, Run


@dataclass(frozen=True)
class Request:
    names: tuple[str, ...]  # some of the group's, in its order
    setting: Experiment
    rounds: int | None = None


def results_of(runs: Iterable[Run]) -> dict[str, BenchmarkResult]:
    return {each.name: each for run in runs for each in run.record.results}


def plain_table(runs: Sequence[Run]) -> Iterator[str]:
    results = results_of(runs)
    width = max(map(len, results), default=0)
    yield f"{'':{width}} {'Median':>12} {'99%':>12} {'Maximum':>12}"
    for each in results.values():
        yield f"{each.name:{width}} {each.median:12,.0f} {each.p99:12,.0f} {each.max:12,.0f}"


def check_own_rules(request: Request) -> None:
    """For a group that makes its own rules, for one core."""
    name = request.names[0]
    if request.setting.rules:
        raise InputError(f"{name} makes its own rules, and takes no --rules")
    if (request.setting.cores or 1) > 1:
        raise InputError(f"{name} runs on one core, not on {request.setting.cores}")


@dataclass(frozen=True)
class Group:
    """Each of its runs has the group's name in `group`, and in `benchmarks` the names of the
    results that a baseline is to guard."""

    name: str
    benchmarks: tuple[str, ...]  # as users name them; no other group has any of these
    run: Callable[[Request, Watcher], Sequence[Run]]
    judge: Callable[[Run], Run]  # from the run's folder alone, as a replay needs
    table: Callable[[Sequence[Run]], Iterable[str]] = plain_table
    check: Callable[[Request], object] = check_own_rules  # before any group has left a run
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # names for several
    clock: str | None = None  # its default, if not the target's; the nightly then leaves it out
    takes_rounds: bool = False
    firmware_only: tuple[str, ...] = ()  # results that count none of Linux's own code
