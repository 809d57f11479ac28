"""The rig's own speed, by the host's clock: to begin, to fly, and under each attack."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bulkhead.benchmarks.group import Group, Request, check_counted
from bulkhead.benchmarks.judge import Taken, summarised, with_summaries
from bulkhead.build.tools import run as run_tool
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack, attack_names, find_attack
from bulkhead.experiments.conduct import Watcher, run_experiments
from bulkhead.experiments.experiment import Experiment, Flight
from bulkhead.experiments.judge import Findings
from bulkhead.flight.aircraft import Aircraft
from bulkhead.paths import DATASETS, SCENARIOS
from bulkhead.results.run import BenchmarkResult, Run
from bulkhead.rig.guest import Guest
from bulkhead.rig.virt import LOCAL_QEMU

BEGIN_AIM_S, FLY_AIM, ATTACKED_AIM = 2.0, 5.0, 2.0

_COMMAND = ("begin", "fly")
_COMMANDS_TIMED = 3
_SLICE_S = 0.1  # of guest time
_HOP = Flight(DATASETS / "missions/hop.waypoints", DATASETS / "worlds/hop.toml")
_STAGES = replace(_HOP, mission=SCENARIOS / "hostile/flight/stages.waypoints")
_IN_FLIGHT = tuple(
    f"in-flight/{name}" for name in ("heap-drain", "ipc-block", "linux-crash", "malicious-elf")
)
_REAL_TIME_ONLY = ("lock-contention",)  # whose speed is 1
_UNDER = tuple(f"under/{name}" for name in attack_names() if name not in _REAL_TIME_ONLY)


def _with_results(run: Run, taken: dict[str, Taken], lacking: str = "") -> Run:
    """The run stays the flight or the attack that it is. Costs are in host seconds."""
    run = run.saved(group="rig", benchmarks=tuple(taken))
    if lacking:
        findings = Findings(list(run.record.clauses))
        findings.add("rig", "evidence", False, f"{', '.join(taken)}: {lacking}.")
        return findings.saved(run, "")
    found = [summarised(name, "ns", each.times_s, each.costs * 1e9) for name, each in taken.items()]
    return with_summaries(run, found)


def with_command_times(names: Sequence[str], first: Run, timed: Sequence[tuple[Run, float]]) -> Run:
    """`first` warmed the cache. The others have their host seconds; the last gets the results."""
    records = [run.record for run, _ in timed]
    costs = {
        "begin": [each.metrics["begin_s"] for each in records],
        "fly": [host_s / run.record.end_s for run, host_s in timed],
    }
    taken = {name: Taken([0.0] * len(timed), np.array(costs[name])) for name in names}
    is_same = all((each.verdict, each.digest) == ("held", first.record.digest) for each in records)
    return _with_results(timed[-1][0], taken, "" if is_same else "the flights were not all alike")


def _time_commands(names: Sequence[str], setting: Experiment) -> Run:
    words = [sys.executable, "-m", "bulkhead", "fly", "--json", f"--seed={setting.seed}"]
    words += [f"--runs={setting.runs}", *([f"--linux={setting.linux}"] if setting.linux else [])]

    def fly() -> tuple[Run, float]:
        began = time.monotonic()
        said = run_tool(words)
        host_s = time.monotonic() - began
        return Run.open(Path(json.loads(said)["run"])), host_s

    return with_command_times(names, fly()[0], [fly() for _ in range(_COMMANDS_TIMED)])


def with_turn_times(name: str, run: Run, turns: Sequence[tuple[float, float]]) -> Run:
    """`turns` has the guest's time and the host's. What came before the attack is left out."""
    record, nothing = run.record, {name: Taken([], np.empty(0))}
    onset_s = record.attacks[0].onset_s
    if record.verdict == "error" or onset_s is None:
        return _with_results(run, nothing, "the attack is not shown to have run")
    guest_s, host_s = np.array(turns).T
    edges_s = np.arange(onset_s, guest_s[-1], _SLICE_S)
    if len(edges_s) < 2:
        return _with_results(run, nothing, "the run ended as the attack began")
    costs = np.diff(np.interp(edges_s, guest_s, host_s)) / _SLICE_S
    run = run.saved(metrics=record.metrics | {"speed_under_attack": float(1 / costs.mean())})
    return _with_results(run, {name: Taken(edges_s[1:].tolist(), costs)})


def _flight_for(name: str, attack: Attack) -> Flight | None:
    return _HOP if name in _IN_FLIGHT else _STAGES if attack.spec.needs.flight else None


def _time_attack(name: str, setting: Experiment, watcher: Watcher) -> Run:
    attack, turns = find_attack(name.partition("/")[2]), []

    def note(run: Run, guest: Guest, aircraft: Aircraft | None) -> None:
        turns.append((guest.now_s, time.monotonic()))
        watcher.on_turn(run, guest, aircraft)

    experiment = replace(setting, attacks=(attack,), flight=_flight_for(name, attack))
    timing = replace(watcher, on_turn=note, on_judged=lambda run: None)
    [run] = run_experiments([experiment], timing)
    return with_turn_times(name, run, turns)


def _run(request: Request, watcher: Watcher) -> list[Run]:
    def each_run() -> Iterator[Run]:
        if names := [name for name in request.names if name in _COMMAND]:
            yield _time_commands(names, request.setting)
        for name in request.names:
            if name not in _COMMAND:
                yield _time_attack(name, request.setting, watcher)

    runs = []
    for run in each_run():
        watcher.on_judged(run)
        runs.append(run)
    return runs


def _row(result: BenchmarkResult, run: Run) -> tuple[str, bool]:
    """And whether it meets its aim."""
    metrics = run.record.metrics
    costs_s = [each / 1e9 for each in (result.median, result.p99, result.max)]
    if result.name == "begin":
        figure, aim, met = f"{costs_s[0]:.2f} s", f"{BEGIN_AIM_S:g} s", costs_s[0] < BEGIN_AIM_S
    else:
        speed = metrics.get("speed_under_attack") or 1 / costs_s[0]
        least = FLY_AIM if result.name == "fly" else ATTACKED_AIM
        figure, aim, met = f"{speed:.2f} x", f"{least:g} x", speed >= least
    line = f"{result.name:32}{''.join(f'{each:8.3f}' for each in costs_s)} {figure:>9} {aim:>4}"
    boot = "snapshot" if metrics["from_snapshot"] else "cold"
    return f"{line}  {boot:8}  {'met' if met else 'FALLS SHORT'}", met


def _table(runs: Sequence[Run]) -> Iterator[str]:
    rows = {each.name: _row(each, run) for run in runs for each in run.record.results}
    yield f"{'':32}{'Median':>8}{'99%':>8}{'Maximum':>8} {'Result':>9} {'Aim':>4}  Boot"
    yield from (line for line, _ in rows.values())
    yield "But for begin, a sample is for one guest second, and x is times real time."
    if short := [name for name, (_, met) in rows.items() if not met]:
        yield f"Short of the aim, {len(short)} of {len(rows)}: {', '.join(short)}."


def _check(request: Request) -> None:
    check_counted(request)
    if request.setting.target is not LOCAL_QEMU:
        raise InputError(f"{request.names[0]} times this host's rig, and takes no other --target")


GROUP = Group(
    "rig",
    (*_COMMAND, *_IN_FLIGHT, *_UNDER),
    _run,
    lambda run: run,  # A replay is judged as a flight or an attack, and times nothing.
    _table,
    _check,
    parts={"in-flight": _IN_FLIGHT, "under": _UNDER},
    clock="lockstep",
    heading="Host seconds",
)
