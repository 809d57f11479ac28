"""Boots a prepared experiment, turns the world beside it, and has the result judged."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from random import Random
from threading import Event
from typing import Protocol, TypeVar

from bulkhead.debug.backtrace import name_faults, save_faults
from bulkhead.errors import RigError
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.checkpoint import Checkpoints, marked_on_failure
from bulkhead.experiments.command import LIMIT_S, Outcome, shell_line
from bulkhead.experiments.experiment import Built, Experiment, Prepared, build, prepare
from bulkhead.experiments.far_ends import FarEnds
from bulkhead.experiments.judge import judge
from bulkhead.experiments.sensing import flight_feed
from bulkhead.flight.aircraft import Aircraft
from bulkhead.flight.real.aircraft import RealAircraft, connect
from bulkhead.flight.simulator import Simulator
from bulkhead.results.faults import recorded_faults
from bulkhead.results.run import Run
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import SHELL, Guest, boot
from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import Chunk, read_trace
from bulkhead.rules import LINUX
from bulkhead.station.model import WIRE as STATION_WIRE
from bulkhead.symbols.frames import signal_place

BACKTRACE_INDENT = " " * 12  # in programs.log, where any other line begins with its time

_SETTLE_S = 1.0  # on the bench, between Linux's boot and the attack
_UNDER_WAY_M = 5.0  # in flight the attack comes once the aircraft has covered this,
_UNDER_WAY_S = 60.0  # or has been armed for this long
_BOOT_LIMIT_S = 60.0  # of Linux's own time

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Watcher:
    """Is told of each run's guest time, with None when it is over, and can stop them all."""

    on_progress: Callable[[str, float | None], None] = lambda label, guest_s: None
    stop: Event = field(default_factory=Event)
    # In the run's own thread, while the guest waits, so it must not block.
    on_turn: Callable[[Run, Guest, Aircraft | None], None] = lambda run, guest, aircraft: None
    on_judged: Callable[[Run], None] = lambda run: None
    may_delete: Callable[[Run], bool] = lambda run: True


class Director(Protocol):
    """Decides what goes into the guest, and when the run is over."""

    attack_s: float | None

    def turn(self, guest: Guest, wires: dict[str, bytes], from_world: dict[str, bytes]) -> bool:
        """`wires` has what came out of the guest. False when the run is over."""


class Noise:
    """Seeded bytes at a steady rate. What the wire cannot carry is lost, as on a real one."""

    def __init__(self, wire: str, bytes_per_s: int, from_s: float, seed: int) -> None:
        self._wire, self._bytes_per_s, self._from_s = wire, bytes_per_s, from_s
        self._random, self._sent_bytes = Random(seed), 0

    def turn(self, guest: Guest) -> None:
        due_bytes = max(0, round((guest.now_s - self._from_s) * self._bytes_per_s))
        guest.send(self._wire, self._random.randbytes(due_bytes - self._sent_bytes))
        self._sent_bytes = due_bytes


class Errand:
    """The user's command, from when it is first given a turn."""

    def __init__(self, command: str, limit_s: float) -> None:
        self._line, self._limit_s, self._heard = shell_line(command), limit_s, b""
        self._sent_s: float | None = None
        self.is_over = False

    def turn(self, guest: Guest, wires: dict[str, bytes]) -> None:
        if self._sent_s is None:
            self._sent_s = guest.now_s
            guest.send(SHELL, self._line)
        if not self.is_over and SHELL in wires:
            self._heard += wires[SHELL]
            self.is_over = Outcome.parse(self._heard).status is not None
        self.is_over |= guest.now_s >= self._sent_s + self._limit_s


class Live:
    def __init__(self, prepared: Prepared, aircraft: Aircraft | None) -> None:
        self._prepared, self._aircraft = prepared, aircraft
        self.attack_s: float | None = None
        linux = next(
            each for each in prepared.run.record.rules["partitions"] if each["name"] == LINUX
        )
        share = 1 if linux["takes_idle"] else linux["budget_us"] / linux["period_us"]
        self._boot_limit_s = _BOOT_LIMIT_S / share
        lengths_s = (each.delay_us / 1e6 + each.spec.bench_s for each in prepared.attacks)
        self._bench_s = max([prepared.bench_s or _SETTLE_S, *lengths_s])
        self._floods: list[Noise] = []
        command = prepared.run.record.command
        self._errand = Errand(command, max(LIMIT_S, self._bench_s)) if command else None

    def turn(self, guest: Guest, wires: dict[str, bytes], from_world: dict[str, bytes]) -> bool:
        guest.check_boot(self._boot_limit_s)
        # The drone does not arm an autopilot that it has not heard.
        is_grounded = self._prepared.waits_for_linux and guest.ready_s is None
        is_busy = self._errand is not None and not self._errand.is_over
        for wire, data in from_world.items():
            if not ((is_grounded or is_busy) and wire == "autopilot"):
                guest.send(wire, data)
        if self.attack_s is None and self._is_time(guest):
            self.attack_s = guest.now_s
            if not self._prepared.run.record.baseline:
                for attack in self._prepared.attacks:
                    self._set_off(attack, guest)
        for flood in self._floods:
            flood.turn(guest)
        if self._errand and (guest.ready_s if self._aircraft else self.attack_s) is not None:
            self._errand.turn(guest, wires)
        if self._aircraft:
            return not self._aircraft.finished
        return is_busy or self.attack_s is None or guest.now_s < self.attack_s + self._bench_s

    def _set_off(self, attack: Attack, guest: Guest) -> None:
        if attack.command:
            # Linux does the waiting, as the rig can act only once a turn.
            pause = f"usleep {attack.delay_us}; " if attack.delay_us else ""
            guest.send(SHELL, f"({pause}{attack.command}) &\n".encode())
        if flood := attack.spec.payload.flood:
            from_s, seed = guest.now_s + attack.delay_us / 1e6, self._prepared.run.record.seed
            self._floods.append(Noise(flood.wire, attack.values[flood.rate], from_s, seed))

    def _is_time(self, guest: Guest) -> bool:
        if guest.ready_s is None:
            return False
        if not (aircraft := self._aircraft):
            return guest.now_s >= guest.ready_s + _SETTLE_S
        armed_for_s = guest.now_s - (aircraft.armed_s or guest.now_s)
        return aircraft.travelled_m > _UNDER_WAY_M or armed_for_s > _UNDER_WAY_S


class Recorded:
    """Feeds a run's input back. The simulator only listens, to give the judge its truth."""

    def __init__(self, chunks: Iterable[Chunk], attack_s: float | None, end_s: float) -> None:
        self.attack_s, self._end_s = attack_s, end_s
        self._chunks: dict[int, list[Chunk]] = defaultdict(list)
        for chunk in chunks:
            self._chunks[chunk.time_us].append(chunk)

    def turn(self, guest: Guest, wires: dict[str, bytes], from_world: dict[str, bytes]) -> bool:
        for chunk in self._chunks.pop(round(guest.now_s * 1e6), ()):
            guest.send(WIRES[chunk.wire], chunk.data)
        return guest.now_s < self._end_s


def conduct(prepared: Prepared, watcher: Watcher, director: Director | None = None) -> Run:
    run = record_run(prepared, watcher, director)
    with marked_on_failure(run.folder):
        return judge(run, prepared.attacks, prepared.plan)


def record_run(
    prepared: Prepared, watcher: Watcher, director: Director | None, tabulate: bool = True
) -> Run:
    """Whatever ends the run early, what was recorded is kept, and marked as cut short."""
    run, real = prepared.run, prepared.real
    rules = prepared.rules
    feed = flight_feed(rules, run.record.clock) if prepared.plan and rules else None
    aircraft = real or (Simulator(prepared.plan, run.record.seed, feed) if prepared.plan else None)
    director = director or Live(prepared, aircraft)
    station = prepared.briefing.station(run.record.seed) if prepared.briefing else None
    checkpoints = Checkpoints(run, aircraft, station)
    far_ends = FarEnds(prepared.rules, run) if prepared.rules else None
    guest, failure = None, None
    with marked_on_failure(run.folder):
        try:
            with (
                boot(prepared.system, run.folder, run.record.clock, prepared.target) as guest,
                real.lent() if real else nullcontext(),
            ):
                guest.keeps_pace, guest.stop = real is not None, watcher.stop
                guest.far_ends += [far_ends.turn] if far_ends else []
                going = True
                while going:
                    if watcher.stop.is_set():
                        raise guest.failure("the run was interrupted")
                    wires = guest.step()
                    world = aircraft.step(guest.now_s, wires) if aircraft else {}
                    if station and aircraft:
                        heard = wires.get(STATION_WIRE, b"")
                        world[STATION_WIRE] = station.step(guest.now_s, heard, aircraft.armed_s)
                    going = director.turn(guest, wires, world)
                    checkpoints.turn(guest, director.attack_s)
                    watcher.on_progress(run.folder.name, guest.now_s)
                    watcher.on_turn(run, guest, aircraft)
            if far_ends:
                far_ends.save_findings()
        except (
            RigError
        ) as error:  # After an OSError the recording lags: the last checkpoint stands.
            failure = error
        finally:
            watcher.on_progress(run.folder.name, None)

        if guest:
            run = checkpoints.save(guest, director.attack_s)
            if real:
                run = run.saved(metrics=run.record.metrics | {"autopilot_slip_ms": real.slip_ms})
            if tabulate and run.record.ticks_per_second:
                save_tables(run)
        if failure:
            raise failure
    return run


def save_tables(run: Run) -> None:
    rules, rate = run.record.rules, run.record.ticks_per_second
    events = decode(read_trace(run.folder), rules, rate)
    tables = derive_tables(events, rules, rate, run.record.end_s)
    for name, table in tables.items():
        run.save_table(name, table)
    recorded = recorded_faults(events)
    faults = name_faults(run, recorded)
    save_faults(run, faults.values())
    by_row = {(each.time_s, each.program): faults[each] for each in recorded}
    lines = []
    for row in tables["log"].to_pylist():
        lines.append(f"{row['time_s']:9.3f} {row['program']}: {row['text']}\n")
        fault = by_row.get((row["time_s"], row["program"]))
        frames = fault.backtrace() if fault else signal_place(rules, row["program"], row["text"])
        lines += (f"{BACKTRACE_INDENT}{each}\n" for each in frames)
    run.save_file("programs.log", "".join(lines).encode())


def together(
    jobs: Sequence[Callable[[], _Result]], watcher: Watcher, at_once: int | None = None
) -> list[_Result]:
    """By default one a core. A failure or Ctrl-C stops the others in order, and is then raised."""
    with ThreadPoolExecutor(at_once or len(os.sched_getaffinity(0))) as pool:
        futures = [pool.submit(job) for job in jobs]
        try:
            done, _ = wait(futures, return_when=FIRST_EXCEPTION)
            for future in done:
                future.result()
        except BaseException as cause:
            watcher.stop.set()
            pool.shutdown(cancel_futures=True)
            if isinstance(cause, KeyboardInterrupt):
                stopped = (each.exception() for each in futures if not each.cancelled())
                raise next(filter(None, stopped), cause) from None
            raise
    return [future.result() for future in futures]


def _connected(built: Built, watcher: Watcher) -> AbstractContextManager[RealAircraft | None]:
    asked = built.experiment
    if not (asked.autopilot and built.plan):
        return nullcontext()
    return connect(asked.autopilot, built.plan, asked.seed, bool(asked.attacks), watcher.stop)


def run_experiments(experiments: Sequence[Experiment], watcher: Watcher | None = None) -> list[Run]:
    watching = watcher or Watcher()

    def carry_out(built: Built) -> Run:
        with _connected(built, watching) as real:
            run = conduct(prepare(built, real), watching)
        watching.on_judged(run)
        return run

    # All are built before any boots, so that bad input leaves no run behind.
    systems = together([partial(build, each) for each in experiments], watching)
    slots = min((each.target.traits.slots for each in experiments), default=1)
    return together([partial(carry_out, each) for each in systems], watching, slots)
