"""The experiments as a suite calls them. The pytest plugin and the Robot library are its fronts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from bulkhead.build.ros import Ros
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.attack import Attack, find_attack, read_attack
from bulkhead.experiments.checkpoint import Checkpoints, marked_on_failure
from bulkhead.experiments.conduct import Watcher, run_experiments, save_tables
from bulkhead.experiments.experiment import DEMO_FLIGHT, Experiment, Flight, build, prepare
from bulkhead.experiments.far_ends import FarEnds
from bulkhead.experiments.judge import judge
from bulkhead.experiments.pair import PairResult, run_pairs
from bulkhead.results.run import Run, SystemName
from bulkhead.rig.guest import boot
from bulkhead.rig.machine import Target, Traits
from bulkhead.station.model import StationOptions
from bulkhead.testing.console import Console
from bulkhead.testing.needs import Arguments, ClockName, Needs, OneOrMore


class NoVerdictError(RigError):
    """The run came to its end, but the judge lacks evidence."""

    def __init__(self, sentence: str, result: Run | PairResult) -> None:
        super().__init__(sentence)
        self.result = result


class Setting(Arguments):
    """As the options of `bulkhead fly`. An attack is a built-in one's name, or a folder."""

    attacks: Annotated[tuple[str | Path, ...], OneOrMore] = ()
    values: dict[str, int] = Field(default_factory=dict)  # of the attacks' parameters
    mission: Path | None = None
    world: Path | None = None
    fence: Path | None = None
    flying: bool = False  # as any of those three says too; the default mission is the demo's
    system: SystemName = "bulkhead"
    rules: Path | None = None
    patches: Annotated[tuple[Path, ...], OneOrMore] = ()  # to the firmware
    seed: int = 0
    clock: ClockName | None = None  # None: what an attack needs, or else the target's own
    cores: int | None = Field(default=None, ge=1)
    linux: Path | None = None
    ros: int | None = None
    ros_nodes: Annotated[tuple[Path, ...], OneOrMore] = ()
    ground_station: bool = False  # as either of the next two says too
    objectives: Path | None = None
    station_keys: Path | None = None
    sensors: bool = False
    guards: bool = False
    bench_s: float | None = Field(default=None, gt=0)  # how long to run, from 1 s after the boot
    command: str | None = None  # for Linux's shell, as `bulkhead run --command`
    as_written: bool = False  # the attacks' overlays are not fitted to `rules`
    runs: Path = Path()  # from the suite's folder of runs

    def flight(self) -> Flight | None:
        if self.mission:
            return Flight(self.mission, self.world, self.fence)
        is_needed = any(each.spec.needs.flight for each in self.chosen_attacks())
        is_needed |= self.sensors or self.guards
        if self.flying or self.world or self.fence or self.station() or is_needed:
            return Flight(DEMO_FLIGHT.mission, self.world or DEMO_FLIGHT.world, self.fence)
        return None

    def station(self) -> StationOptions | None:
        is_wanted = self.ground_station or self.objectives or self.station_keys
        return StationOptions(self.objectives, self.station_keys) if is_wanted else None

    def chosen_attacks(self) -> tuple[Attack, ...]:
        attacks = [
            read_attack(each.resolve()) if isinstance(each, Path) else find_attack(each)
            for each in self.attacks
        ]
        for key in self.values:
            if not any(key in each.values for each in attacks):
                raise InputError(f"no attack that was chosen has a parameter {key!r}")
        return tuple(
            each.with_values(
                {key: str(self.values[key]) for key in each.values & self.values.keys()}
            )
            for each in attacks
        )


@dataclass(frozen=True)
class Rig:
    """Each method takes the fields of `Setting` as keywords. It never returns without a verdict."""

    target: Target
    runs: Path
    on_run: Callable[[Path], None] = lambda folder: None  # from any thread, and more than once
    on_fault: Callable[[RigError], None] = lambda fault: None

    @property
    def traits(self) -> Traits:
        return self.target.traits

    def run(self, **setting: Any) -> Run:
        """One system, on the bench unless it is given a flight."""
        experiment = self._experiment(setting)
        with self._watching(experiment) as watcher:
            [run] = run_experiments([experiment], watcher)
        if run.record.verdict == "error":
            raise NoVerdictError(run.record.sentence, run)
        return run

    def fly(self, mission: Path | str | None = None, **setting: Any) -> Run:
        return self.run(mission=mission, flying=True, **setting)

    def attack(self, name: Path | str, **setting: Any) -> PairResult:
        """On its control and on the defended system, and both again without it."""
        experiment = self._experiment(setting | {"attacks": name})
        with self._watching(experiment) as watcher:
            [result] = run_pairs([experiment], watcher)
        if result.outcome == "error":
            raise NoVerdictError(result.sentence, result)
        return result

    @contextmanager
    def boot(self, **setting: Any) -> Iterator[Console]:
        """A system at Linux's shell, with no aircraft. Any attack is built in, but not set off."""
        experiment = self._experiment(setting)
        if experiment.flight:
            raise InputError("a guest that a test drives has no aircraft, so it takes no mission")
        if experiment.command:
            raise InputError("a guest that a test drives takes its commands from `guest.shell`")
        prepared = prepare(build(replace(experiment, baseline=bool(experiment.attacks))))
        run = prepared.run
        self.on_run(run.folder)
        assert prepared.rules
        checkpoints, far_ends = Checkpoints(run, None), FarEnds(prepared.rules, run)
        with self._watching(experiment), marked_on_failure(run.folder):
            with boot(prepared.system, run.folder, experiment.clock, self.target) as guest:
                guest.far_ends.append(far_ends.turn)
                guest.wait_ready()
                yield Console(guest, run)
                guest.step()  # A test may have caught the fault that ended it.
            run = checkpoints.save(guest, guest.ready_s)
            far_ends.save_findings()
            save_tables(run)
            judge(run, prepared.attacks, None)

    def _experiment(self, given: dict[str, Any]) -> Experiment:
        setting = Setting.checked(**given)
        attacks = setting.chosen_attacks()
        Needs(clock=setting.clock, cores=setting.cores or 1).check(self.traits)
        for each in attacks:
            needs = each.spec.needs.model_dump(exclude={"flight", "station"})
            Needs(**needs).check(self.traits, each.name)
        clocks = (setting.clock, *(each.spec.needs.clock for each in attacks), *self.traits.clocks)
        return Experiment(
            runs=self.runs / setting.runs,
            flight=setting.flight(),
            attacks=attacks,
            clock=next(filter(None, clocks)),
            patches=tuple(each.resolve() for each in setting.patches),
            target=self.target,
            ros=Ros.chosen(setting.ros, setting.ros_nodes),
            station=setting.station(),
            **setting.model_dump(include={"system", "rules", "seed", "cores", "linux"}),
            **setting.model_dump(include={"bench_s", "as_written", "sensors", "guards", "command"}),
        )

    @contextmanager
    def _watching(self, experiment: Experiment) -> Iterator[Watcher]:
        runs = experiment.runs.absolute()
        try:
            yield Watcher(on_progress=lambda name, guest_s: self.on_run(runs / name))
        except RigError as fault:
            if fault.is_interruption:  # meant for the whole suite
                raise KeyboardInterrupt from fault
            self.on_fault(fault)
            raise
