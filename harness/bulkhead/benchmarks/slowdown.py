"""Linux's slowdown: the same Linux, files and work, with none of our firmware and then with it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from string import Template

from bulkhead.benchmarks.group import Group, Request, check_own_rules, results_of
from bulkhead.benchmarks.measure import Measurement
from bulkhead.benchmarks.slowdown_judge import (
    BARE_CONSOLE,
    MOST_LOSS,
    TASK,
    Task,
    judge_slowdown,
)
from bulkhead.benchmarks.slowdown_rows import (
    BARE,
    FOLDER,
    LMBENCH_US,
    ON_EVERY_SIDE,
    OVER,
    ROWS,
    SIDES,
    SPIN,
    SPIN_ROUNDS,
    USUAL,
    Row,
    Side,
)
from bulkhead.build.benchmark_tools import tool_files, tool_versions
from bulkhead.build.cache import cached_text
from bulkhead.build.static import compile_static
from bulkhead.build.system import Extras
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher, record_run, together
from bulkhead.experiments.experiment import Built, Experiment, prepare
from bulkhead.paths import SCENARIOS
from bulkhead.results.run import BenchmarkResult, Run
from bulkhead.rig.bare import run_bare
from bulkhead.rig.guest import Guest
from bulkhead.rig.recording import CONSOLE
from bulkhead.rig.unattended import NEVER_SLEEP
from bulkhead.rig.virt import LOCAL_QEMU
from bulkhead.tomlfile import quoted

# A random layout can need another page table, which adds a twentieth to each of a process's forks.
BOOT_OPTIONS = (NEVER_SLEEP, "norandmaps")

_NAME = "slowdown"
_LIMIT_S = 120.0  # of guest time: a boot and the samples take a third of it under the lowest cap
_UNCAPPED_PERCENT = 30  # Linux's budget, as in the drone's rules. Idle time is Linux's too.


def _rules_file(side: Side) -> Path:
    text = Template((FOLDER / "rules.template").read_text(encoding="utf-8")).substitute(
        policy=side.policy,
        priority=side.priority,
        budget_us=(side.cap_percent or _UNCAPPED_PERCENT) * 100,
        capped=json.dumps(bool(side.cap_percent)),
        pulse=quoted(SCENARIOS / "bench/pulse.c"),
        period_ms=side.period_ms,
    )
    return cached_text("benchmark-rules", "rules.toml", text)


def timekeeper_files(rows: Sequence[Row]) -> dict[str, bytes]:
    """With the programs of Debian's that it runs for these rows."""
    programs = [name for row in rows for name in row.programs]
    timekeeper = compile_static(FOLDER / "timekeeper.c", "musl").read_bytes()
    return {"bin/timekeeper": timekeeper, **(tool_files(programs) if programs else {})}


def linux_files(rows: Sequence[Row]) -> dict[str, bytes]:
    """All that /init needs to take the rows' samples, but for the spin's module."""
    script = [
        f"export ENOUGH={LMBENCH_US}",
        f"insmod /lib/modules/masked-spin.ko rounds={SPIN_ROUNDS}",
        *(f"timekeeper {row.name} {row.warm_ups + row.runs} {row.words}" for row in rows),
    ]
    return {
        "init": (FOLDER / "init").read_bytes(),
        "etc/bulkhead/rows": "".join(f"{line}\n" for line in script).encode(),
        **timekeeper_files(rows),
    }


def build_side(setting: Experiment, side: Side, rows: Sequence[Row]) -> Built:
    experiment = replace(Measurement(**vars(setting)), rules=_rules_file(side), group=_NAME)
    extras = Extras(
        linux_modules=[FOLDER / "masked-spin"],
        linux_files=linux_files(rows),
        boot_options=BOOT_OPTIONS,
        skipped_turns=side.skipped_turns,
    )
    return experiment.built(extras)


class _Listener:
    """Sends nothing, and ends the run when Linux's console says that it is over."""

    attack_s: float | None = None

    def __init__(self, console: Path) -> None:
        self._console = console

    def turn(self, guest: Guest, wires: dict[str, bytes], from_world: dict[str, bytes]) -> bool:
        return guest.now_s < _LIMIT_S and OVER.encode() not in self._console.read_bytes()


def _run_side(built: Built, side: Side, rows: Sequence[Row], bare: str, watcher: Watcher) -> Run:
    prepared = prepare(built)
    prepared.run.save_file(BARE_CONSOLE, bare.encode())
    task = Task(side=side.name, rows=tuple(row.name for row in rows))
    prepared.run.save_file(TASK, task.model_dump_json().encode())
    tools = tool_versions() if any(row.programs for row in rows) else {}
    run = prepared.run.saved(
        kind="benchmark",
        group=_NAME,
        # Linux's own work varies by as much as a baseline allows, so only this row is guarded.
        benchmarks=(side.result_name(SPIN),) if SPIN in task.rows else (),
        versions=prepared.run.record.versions | tools,
    )
    run = record_run(replace(prepared, run=run), watcher, _Listener(run.folder / CONSOLE))
    run = judge_slowdown(run)
    watcher.on_judged(run)
    return run


def run_slowdown(request: Request, watcher: Watcher) -> list[Run]:
    """A run for each side that has any of the rows. The bare boot has the files of the first."""
    rows = [ROWS[name] for name in request.names]
    few = [row for row in rows if row.name in ON_EVERY_SIDE]
    work = [(side, own) for side in SIDES.values() if (own := rows if side == USUAL else few)]
    builds = [build_side(request.setting, side, own) for side, own in work]
    [bare] = together([partial(run_bare, builds[0].system, watcher.stop)], watcher)
    jobs = [
        partial(_run_side, built, side, own, bare, watcher)
        for built, (side, own) in zip(builds, work, strict=True)
    ]
    return together(jobs, watcher, at_once=1)


def _check(request: Request) -> None:
    check_own_rules(request)
    if request.setting.target is not LOCAL_QEMU or request.setting.clock != "lockstep":
        raise InputError(
            f"{request.names[0]} counts instructions against a Linux that this host's QEMU boots"
            " itself, so it takes no other --target or --clock"
        )


def _line(result: BenchmarkResult, bare: BenchmarkResult | None) -> str:
    def figures(each: BenchmarkResult | None) -> str:
        return f"{each.median:11,.0f} {each.p99:11,.0f} {each.max:11,.0f}" if each else " " * 35

    assert result.overhead
    return f"{result.name:24} {figures(bare)}  {figures(result)} {result.overhead.ratio:9.5f}"


def _table(runs: Sequence[Run]) -> Iterator[str]:
    results = results_of(runs)
    columns = f"{'Median':>11} {'99%':>11} {'Maximum':>11}"
    yield f"{'':24} {'Without Bulkhead':>35}  {'With Bulkhead':>35}"
    yield f"{'':24} {columns}  {columns} {'Ratio':>9}"
    for side in SIDES.values():
        if found := [name for name in ROWS if side.result_name(name) in results]:
            yield f"{side.what}:"
        for name in found:
            yield _line(results[side.result_name(name)], results.get(f"{name}/{BARE}"))
    for side in SIDES.values():
        spin = results.get(side.result_name(SPIN))
        if spin and spin.overhead and spin.overhead.standing:
            lost = f"{1 - 1 / spin.overhead.ratio:.4%}"
            standing = "met" if spin.overhead.standing == "met" else "FALLS SHORT"
            yield f"{side.what}: Linux loses {lost}. The aim is under {MOST_LOSS:.2%}: {standing}."
    yield f"Only {SPIN} is exact. In the other rows Linux's own work differs from boot to boot."


GROUP = Group(
    name=_NAME,
    benchmarks=tuple(ROWS),
    run=run_slowdown,
    judge=judge_slowdown,
    table=_table,
    check=_check,
    firmware_only=tuple(side.result_name(SPIN) for side in SIDES.values()),
    parts={
        kind: tuple(name for name, row in ROWS.items() if row.kind == kind)
        for kind in ("linux-unixbench", "linux-mibench", "lmbench", "stress-ng")
    },
)
