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


def _three_figures(result: BenchmarkResult) -> str:
    return f"{result.median:,.0f} {result.p99:7,.0f} {result.max:7,.0f}"


def grid(
    runs: Sequence[Run],
    corner: str,
    kinds: Iterable[str],
    cell: Callable[[BenchmarkResult], str] = _three_figures,
) -> Iterator[str]:
    """Of results that are called KIND/NUMBER: a column for each kind, and a row for each number."""
    cells = {tuple(name.split("/")): cell(each) for name, each in results_of(runs).items()}
    columns = [kind for kind in kinds if any(kind == found for found, _ in cells)]
    numbers = sorted({number for kind, number in cells if kind in columns}, key=int)
    rows = [[corner, *columns]] * bool(columns)
    rows += [[number, *(cells.get((kind, number), "") for kind in columns)] for number in numbers]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield " | ".join(text.rjust(width) for text, width in zip(row, widths, strict=True))


def check_own_rules(request: Request) -> None:
    """For a group that makes its own rules, for one core."""
    name = request.names[0]
    if request.setting.rules:
        raise InputError(f"{name} makes its own rules, and takes no --rules")
    if (request.setting.cores or 1) > 1:
        raise InputError(f"{name} runs on one core, not on {request.setting.cores}")


def check_counted(request: Request) -> None:
    """For one whose results mean something only in instructions."""
    check_own_rules(request)
    if request.setting.clock != "lockstep":
        raise InputError(f"{request.names[0]} needs the lockstep clock")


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
    heading: str = ""  # what its table shows, if that is not the unit of its runs' clock
    shows_recorded_optee: bool = False  # in its own table
    firmware_only: tuple[str, ...] = ()  # results that count none of Linux's own code
    # The instructions by which other keys alone can move a result's median and 99th percentile.
    chance: Mapping[str, tuple[int, int]] = field(default_factory=dict)
