"""Groups that set an enclave against a process: in one boot, each side takes its samples of each
row in turn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bulkhead.benchmarks.group import Group, Request, check_own_rules, results_of
from bulkhead.benchmarks.measure import Measurement, measure
from bulkhead.benchmarks.versus_judge import (
    AIM,
    FOLDER,
    SIDES,
    Row,
    input_seed,
    judge_versus,
)
from bulkhead.build.cache import cached_text
from bulkhead.build.system import Extras
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.run import BenchmarkResult, Run

# From the rows that were asked for: the rules beside the partitions, and what else is built.
Stage = Callable[[Sequence[Row]], tuple[str, Extras]]

_SCRIPT = "etc/bulkhead/samples"
_LIMIT_EACH_ROW_S = 60.0


def _check(request: Request) -> None:
    check_own_rules(request)
    if request.setting.target.traits.wiring:
        raise InputError(f"{request.names[0]} runs on QEMU alone, not on a board")


def _rules_file(programs: str) -> Path:
    text = f"{(FOLDER / 'partitions.toml').read_text(encoding='utf-8')}\n{programs}"
    return cached_text("benchmark-rules", "rules.toml", text)


def _figures(result: BenchmarkResult) -> str:
    return f"{result.median:12,.0f}{result.p99:12,.0f}{result.max:12,.0f}"


def _table(sample: str, runs: Sequence[Run]) -> Iterator[str]:
    results = results_of(runs)
    columns = f"{'Median':>12}{'99%':>12}{'Maximum':>12}"
    has_bare = any(name.endswith("/bare") for name in results)
    yield f"{'':24}{'Process':>12}{'':24}{'Enclave':>12}"
    yield f"{sample:24}{columns}{columns}{'Ratio':>9}{'  Over bare' * has_bare}"
    for name, enclave in results.items():
        if overhead := enclave.overhead:
            bare = results.get(f"{name}/bare")
            over_bare = f"{enclave.median / bare.median:.4f}" if bare else ""
            short = f"  FALLS SHORT of {AIM}" * (overhead.standing == "short")
            sides = _figures(results[overhead.against]) + _figures(enclave)
            yield f"{name:24}{sides}{overhead.ratio:9.4f}{over_bare:>11}{short}".rstrip()
    yield "A ratio is the enclave's median over the process's."
    if has_bare:
        yield "Over bare is the same over a call that nothing interrupted."


def versus_group(name: str, rows: Sequence[Row], stage: Stage, sample: str) -> Group:
    """`sample` says in the table what a figure is the cost of."""
    by_name = {row.name: row for row in rows}
    judge = partial(judge_versus, by_name)

    def run(request: Request, watcher: Watcher) -> list[Run]:
        asked, seed = [by_name[each] for each in request.names], input_seed(request.setting.seed)
        programs, extras = stage(asked)
        setting = Measurement(**vars(request.setting))
        experiment = replace(setting, rules=_rules_file(programs), group=name)
        lines = [
            "busybox ifconfig lo up",
            *(row.command(side, seed) for row in asked for side in SIDES),
        ]
        files = {**extras.linux_files, _SCRIPT: "\n".join([*lines, ""]).encode()}
        extras = replace(extras, linux_files=files)
        built = experiment.built(extras)
        limit_s = _LIMIT_EACH_ROW_S * len(asked)
        commands = [f"sh /{_SCRIPT}"]
        return [measure(built, commands, limit_s, judge, watcher, benchmarks=request.names)]

    table, pure = partial(_table, sample), tuple(row.name for row in rows if row.is_pure)
    return Group(name, tuple(by_name), run, judge, table, _check, firmware_only=pure)
