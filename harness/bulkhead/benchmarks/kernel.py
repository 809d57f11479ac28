"""The kernel's group of benchmarks: its calls and messages, and an enclave's start."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bulkhead.benchmarks.group import (
    Group,
    Request,
    check_own_rules,
    plain_table,
    results_of,
)
from bulkhead.benchmarks.judge import BENCHMARKS, judge_benchmarks
from bulkhead.benchmarks.measure import run_benchmarks
from bulkhead.benchmarks.start import judge_starts, run_starts
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.aims import AIMS, ALGORITHMS, ENCLAVE_START
from bulkhead.results.run import Run


def _check(request: Request) -> None:
    """Beside others, the start keeps its own rules and its one core."""
    if request.names == (ENCLAVE_START,):
        check_own_rules(request)


def _run(request: Request, watcher: Watcher) -> list[Run]:
    """The start has a boot of its own, as it needs far longer budgets."""
    runs = []
    if calls := [each for name, each in BENCHMARKS.items() if name in request.names]:
        runs.append(run_benchmarks(calls, request.setting, watcher))
    if ENCLAVE_START in request.names:
        alone = Request((ENCLAVE_START,), replace(request.setting, cores=None))
        runs += run_starts(alone, watcher, group="kernel")
    return runs


def _judge(run: Run) -> Run:
    return (judge_starts if ENCLAVE_START in run.record.benchmarks else judge_benchmarks)(run)


def _table(runs: Sequence[Run]) -> Iterator[str]:
    heading, *lines = plain_table(runs)
    yield heading
    for line, name in zip(lines, results_of(runs), strict=True):
        yield f"{line}  {AIMS[name].what}"
    if ENCLAVE_START in results_of(runs):
        yield f"{ENCLAVE_START} checks with {ALGORITHMS}."


GROUP = Group(
    "kernel",
    (*BENCHMARKS, ENCLAVE_START),
    _run,
    _judge,
    _table,
    _check,
    firmware_only=(
        *(name for name, each in BENCHMARKS.items() if each.timed_in != "linux-process"),
        ENCLAVE_START,
    ),
)
