"""The kernel's group of benchmarks: its calls and messages."""

from collections.abc import Iterator, Sequence

from bulkhead.experiments.benchmark import run_benchmarks
from bulkhead.experiments.benchmark_group import Group, Request, plain_table, results_of
from bulkhead.experiments.benchmark_judge import BENCHMARKS, find_benchmarks, judge_benchmarks
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.run import Run


def _run(request: Request, watcher: Watcher) -> list[Run]:
    return [run_benchmarks(find_benchmarks(request.names), request.setting, watcher)]


def _table(runs: Sequence[Run]) -> Iterator[str]:
    heading, *lines = plain_table(runs)
    yield heading
    for line, name in zip(lines, results_of(runs), strict=True):
        yield f"{line}  {BENCHMARKS[name].what}"


GROUP = Group(
    "kernel",
    tuple(BENCHMARKS),
    _run,
    judge_benchmarks,
    _table,
    check=lambda request: None,  # it runs first
    firmware_only=tuple(
        name for name, each in BENCHMARKS.items() if each.timed_in != "linux-process"
    ),
)
