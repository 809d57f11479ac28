"""Shows the progress of runs, and their results.

InfluxDB and the progress display are imported only when used, so a run begins sooner.
"""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bulkhead.debug.backtrace import described, faults_of
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.pair import PairResult
from bulkhead.flight.aircraft import Aircraft
from bulkhead.results.run import Run
from bulkhead.rig.guest import Guest
from bulkhead.symbols.frames import signal_place

if TYPE_CHECKING:
    from bulkhead.results.influx import Endpoint


@contextmanager
def watching(influx: Endpoint | None = None) -> Iterator[Watcher]:
    """Shows the runs' progress, and publishes them as they go if told where."""
    with _progress() as watcher:
        if influx is None:
            yield watcher
            return
        from bulkhead.results.influx import Client
        from bulkhead.results.influx.live import Reached, publishing

        with publishing(Client(influx), warn) as publisher:

            def turned(run: Run, guest: Guest, aircraft: Aircraft | None) -> None:
                truth = aircraft.truth if aircraft else None
                publisher.turned(run, Reached(guest.now_s, guest.window.ticks_per_second, truth))

            yield replace(
                watcher, on_turn=turned, on_judged=publisher.judged, may_delete=publisher.release
            )


def warn(text: str) -> None:
    print(f"bulkhead: {text}", file=sys.stderr)


@contextmanager
def _progress() -> Iterator[Watcher]:
    """Shows each run's guest time, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield Watcher()
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        overall = progress.add_task("building")
        tasks: dict[str, TaskID] = {}

        def show(label: str, guest_s: float | None) -> None:
            if label not in tasks:
                tasks[label] = progress.add_task(label)
                progress.update(overall, description=f"runs begun: {len(tasks)}")
            if guest_s is None:
                progress.remove_task(tasks[label])
            else:
                progress.update(tasks[label], description=f"{label}: {guest_s:.1f} s")

        yield Watcher(show)


def own_up_to(left_out: Iterable[str]) -> None:
    for what in left_out:
        warn(f"left out {what}")


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value))


def _last_words(run: Run) -> Iterator[str]:
    """Of each program that failed other than by a fault, or that boot could not load."""
    told = ("[ended: ok]", "[ended: fault]") if faults_of(run.folder) else ("[ended: ok]",)
    said: dict[str, list[str]] = defaultdict(list)
    for row in run.table("log").to_pylist():
        said[row["program"]].append(row["text"])
    for program, lines in said.items():
        if lines[-1].startswith(("[ended", "[image refused")) and lines[-1] not in told:
            yield f"{program}: {' '.join(lines[-2:])}"
            for logged in lines[-2:-1]:
                yield from (f"  {it}" for it in signal_place(run.record.rules, program, logged))


def summary_of(run: Run) -> dict[str, Any]:
    return run.summary() | {"faults": [each.model_dump() for each in faults_of(run.folder)]}


def print_run(run: Run) -> None:
    record = run.record
    print(f"{record.verdict}: {record.sentence}")
    for clause in record.clauses:
        print(f"  {'ok' if clause.held else 'FAILED':6} {clause.sentence}")
    if record.verdict != "held":
        for line in _last_words(run):
            print(f"  {line}")
    for line in described(faults_of(run.folder)):
        print(f"  {line}")
    print(
        f"{record.metrics['guest_s']:.1f} s of {record.clock} guest time in"
        f" {record.metrics['wall_s']:.1f} s; digest {record.digest}"
    )
    if stops := record.metrics.get("gdb_stops"):
        print(f"gdb stopped it {stops:,} times, which changed its timing and so its digest.")
    print(f"Run: {run.folder}")


def print_pair(result: PairResult) -> None:
    record = result.defended.record
    attack = record.attacks[0]
    values = "".join(f" {key}={value}" for key, value in attack.parameters.items())
    print(f"{attack.name}{values} ({record.kind}): {result.outcome}. {result.sentence}")
    print(f"  The control differs in one thing: {attack.difference}")
    for role, run in (("control", result.control), ("defended", result.defended)):
        print(f"  {role:8} {run.record.verdict}: {run.record.sentence}\n  {'':8} {run.folder}")
    failed = {"the defended run": result.defended}
    failed |= {"the defended system with no attack": result.baselines[1]}
    failed |= {"the control with no attack": result.baselines[0]}
    for role, run in failed.items():
        if run.record.verdict != "held" and (faults := faults_of(run.folder)):
            print(f"  In {role}:", *described(faults), sep="\n    ")
            break  # The others most likely have the same fault.
