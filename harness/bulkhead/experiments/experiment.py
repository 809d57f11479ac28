"""One experiment: from what the user asked for to a built system and a run's folder."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bulkhead.build import debian
from bulkhead.build.compiler import compiler_version
from bulkhead.build.ros import Ros
from bulkhead.build.ros_nodes import node_sources
from bulkhead.build.system import Extras, System, build_system
from bulkhead.build.tools import run as run_tool
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.attack_sources import check_sources
from bulkhead.experiments.command import shell_line
from bulkhead.experiments.far_ends import make_device
from bulkhead.experiments.fitting import fit, with_foreign_devices
from bulkhead.experiments.images import attack_images, with_implants, world_map
from bulkhead.experiments.sensing import SENSOR_RULES, flight_feed, with_sensors
from bulkhead.experiments.station import STATION_RULES, Briefing, brief, network_files, with_station
from bulkhead.experiments.symbols import symbol_files
from bulkhead.flight.plan import FlightPlan, plan_flight
from bulkhead.flight.real.aircraft import RealAircraft
from bulkhead.flight.real.preflight import Autopilot, check_world
from bulkhead.flight.settings import drone_settings
from bulkhead.paths import DATASETS, FIRMWARE, ROOT, SCENARIOS
from bulkhead.results.run import (
    PLAN_FILE,
    AttackRecord,
    AutopilotRecord,
    Pair,
    Run,
    RunRecord,
    SystemName,
    begin_run,
)
from bulkhead.results.trace import STAND_INS
from bulkhead.rig.machine import Target
from bulkhead.rig.virt import LOCAL_QEMU
from bulkhead.rules import BOOT, LINUX, Program, Rules, as_linux_processes, load_rules
from bulkhead.station.model import StationOptions
from bulkhead.tomlfile import suggest

_log = logging.getLogger(__name__)

DRONE_RULES = FIRMWARE / "drone/rules.toml"
GUARD_RULES = FIRMWARE / "drone/guards.toml"
BENCH_RULES = SCENARIOS / "bench/rules.toml"

_LONGEST_UNASKED_S = 120


@dataclass(frozen=True)
class Flight:
    mission: Path
    world: Path | None = None
    fence: Path | None = None
    is_random: bool = False

    @property
    def files(self) -> dict[str, Path]:
        named = {"mission": self.mission, "world": self.world, "fence": self.fence}
        return {kind: path for kind, path in named.items() if path}

    def plan(self) -> FlightPlan:
        return plan_flight(self.mission, self.world, self.fence)


DEMO_FLIGHT = Flight(DATASETS / "missions/demo.plan", DATASETS / "worlds/demo.toml")


@dataclass(frozen=True)
class Experiment:
    runs: Path
    flight: Flight | None = None  # None: on the bench
    rules: Path | None = None
    system: SystemName = "bulkhead"
    attacks: tuple[Attack, ...] = ()
    patches: tuple[Path, ...] = ()
    added_rules: tuple[Path, ...] = ()  # overlays beside those of the attacks
    baseline: bool = False
    pair: Pair | None = None
    seed: int = 0
    clock: str = "lockstep"
    cores: int | None = None  # None: as many as the rules use
    linux: Path | None = None
    target: Target = LOCAL_QEMU
    autopilot: Autopilot | None = None  # None: our simulator
    ros: Ros | None = None
    station: StationOptions | None = None
    sensors: bool = False  # in flight: the barometer's driver, and the cross-check of the height
    guards: bool = False  # in flight: vision is a guarded client, and Linux has a jar
    bench_s: float | None = None  # None: as long as the attacks and a user's deadlines need
    command: str | None = None  # for Linux's shell. A take-off waits for its end
    as_written: bool = False  # the attacks' overlays join a user's rules without being fitted

    @property
    def is_own_system(self) -> bool:
        """Whether this is a user's system on the bench, and not one of ours."""
        if self.flight or not self.rules or self.as_written:
            return False
        return not any(self.rules.resolve().is_relative_to(it) for it in (FIRMWARE, SCENARIOS))

    def load(self, *overlays: Path) -> Rules:
        platform = self.target.traits.platform
        return load_rules(self.rules_file, *overlays, platform=platform, cores=self.cores)

    def fitted(self) -> "Experiment":
        """With the built-in attacks made to suit a user's system."""
        built_in = [each for each in self.attacks if each.is_built_in and not each.is_renamed]
        if not (self.is_own_system and built_in):
            return self
        fitting = fit(built_in, self.load)
        renamed = {each.folder: each for each in fitting.attacks}
        attacks = tuple(renamed.get(each.folder, each) for each in self.attacks)
        return replace(self, attacks=attacks, added_rules=(fitting.overlay, *self.added_rules))

    @property
    def ground_station(self) -> StationOptions | None:
        """As it was asked for, or as an attack needs it."""
        is_needed = any(each.spec.needs.station for each in self.attacks)
        return (self.station or (StationOptions() if is_needed else None)) if self.flight else None

    @property
    def rules_file(self) -> Path:
        return self.rules or (DRONE_RULES if self.flight else BENCH_RULES)

    @property
    def overlays(self) -> list[Path]:
        """Attacks may share one, which then counts once."""
        named = (path for each in self.attacks if not each.is_renamed for path in each.overlays)
        return list(dict.fromkeys((*[GUARD_RULES] * self.guards, *named, *self.added_rules)))

    @property
    def all_patches(self) -> list[Path]:
        """The instruments come first, as a control may change what they added."""
        named = (
            path for each in self.attacks for path in each.paths((each.spec.payload.instrument,))
        )
        return list(dict.fromkeys((*named, *self.patches)))

    def written_rules(self) -> Rules:
        """As the files have them, once it is known that the target can run them."""
        traits = self.target.traits
        if self.clock not in traits.clocks:
            raise InputError(f"{traits.name} has no {self.clock} clock")
        load = partial(self.load, *self.overlays)
        if self.sensors:
            rules = with_sensors(load, self.attacks, bool(self.ground_station))
        else:
            rules = with_station(load, self.attacks) if self.ground_station else load()
        return with_implants(rules, self.attacks)

    def build_system(self, rules: Rules, extras: Extras) -> System:
        return build_system(rules, extras, self.seed, self.linux, self.target.traits.wiring)

    @property
    def label(self) -> str:
        words = ["flight" if self.flight else "bench", *(each.name for each in self.attacks)]
        words.append(self.pair.role if self.pair else self.system)
        return "-".join(words + ["baseline"] * self.baseline)


@dataclass(frozen=True)
class Built:
    """Known to be sound. Nothing has been written yet."""

    experiment: Experiment
    written: Rules  # as the files have them
    rules: Rules  # as the system has them
    system: System
    plan: FlightPlan | None
    briefing: Briefing | None = None


@dataclass(frozen=True)
class Prepared:
    """Ready to boot."""

    run: Run
    system: System
    attacks: tuple[Attack, ...]
    plan: FlightPlan | None
    target: Target = LOCAL_QEMU
    real: RealAircraft | None = None
    waits_for_linux: bool = False  # before the take-off
    briefing: Briefing | None = None  # None in a replay too, where no station runs
    rules: Rules | None = None  # likewise, as no device is simulated there
    bench_s: float | None = None


def build(experiment: Experiment) -> Built:
    """All bad input is found here, but for what only a real autopilot can tell."""
    plan = experiment.flight.plan() if experiment.flight else None
    for attack in experiment.attacks if not plan else ():
        if not attack.is_general:
            raise InputError(f"{attack.name} needs a flight")
    if experiment.sensors and not plan:
        raise InputError("the drone's sensors need a flight")
    if experiment.guards and not plan:
        raise InputError("the drone's guards need a flight")
    if experiment.command is not None:
        shell_line(experiment.command)
    experiment = experiment.fitted()
    written = experiment.written_rules()
    attacks = tuple(with_foreign_devices(each, written) for each in experiment.attacks)
    experiment = replace(experiment, attacks=attacks)
    for simulation in written.simulations:
        make_device(simulation)
    if plan:
        _check_can_fly(written, experiment.rules_file)
        flight_feed(written, experiment.clock, bool(experiment.autopilot))
    if plan and experiment.autopilot:
        check_world(plan)
        if experiment.clock != "realtime":
            raise InputError("a real autopilot keeps its own time, so it needs the realtime clock")
    for attack in attacks:
        _check_applies(attack, written, experiment.system, plan is not None)
        if need := attack.unmet_need(experiment.clock, written.cores, flying=plan is not None):
            raise InputError(f"{attack.name} {need}")
        check_sources(attack, written)
    options = experiment.ground_station
    if options and experiment.system == "linux":
        raise InputError(
            "the ground station needs ground control to be an enclave, which holds the keys and"
            " starts others, and the linux system has none"
        )
    briefing = brief(options, plan) if options and plan else None
    rules = as_linux_processes(written) if experiment.system == "linux" else written
    if written.tenancy and not rules.tenancy:
        _log.warning("The linux system has no secure side, so it leaves the tenants out.")
    settings = drone_settings(plan) if plan else {}
    files = attack_images(attacks, written) | world_map(attacks, plan)
    files |= symbol_files(attacks, written.platform, experiment.all_patches)
    if briefing:
        settings, files = settings | briefing.settings(rules), files | network_files()
    extras = Extras(
        settings=settings,
        patches=experiment.all_patches,
        linux_programs=[
            path for each in attacks for path in each.paths(each.spec.payload.programs)
        ],
        linux_modules=[path for each in attacks for path in each.paths(each.spec.payload.modules)],
        linux_files=files,
        ros=experiment.ros,
    )
    system = experiment.build_system(rules, extras)
    return Built(experiment, written, rules, system, plan, briefing)


def prepare(built: Built, real: RealAircraft | None = None) -> Prepared:
    """Makes the run's folder, with all that it boots and was made from."""
    experiment, system, plan = built.experiment, built.system, built.plan
    attacks, rules, traits = experiment.attacks, built.rules, experiment.target.traits
    critical, judged = _judged(built)
    own = [each for each in judged if _is_users(each, experiment)]
    periodic = [each for each in judged if each.period_us]
    periodic = [it for it in periodic if BOOT in it.started_by or it.critical or it in own]
    record = RunRecord(
        kind="flight" if plan else "bench",
        system=experiment.system,
        attacks=tuple(map(attack_record, attacks)),
        command=experiment.command,
        baseline=experiment.baseline,
        pair=experiment.pair,
        random_world=bool(experiment.flight and experiment.flight.is_random),
        autopilot=AutopilotRecord(url=real.url, **vars(real.identity)) if real else None,
        station=built.briefing.record if built.briefing else None,
        seed=experiment.seed,
        clock=experiment.clock,
        target=traits.name,
        platform=traits.platform.name,
        emulated=traits.emulated,
        jitter_ms=traits.jitter_ms,
        cores=rules.cores,
        started=datetime.now(UTC),
        commit=commit(),
        versions=tool_versions()
        | dict(experiment.target.versions())
        | debian.versions()
        | (experiment.ros.versions() if experiment.ros else {}),
        booted=system.hashes,
        linux_path=str(system.linux),
        development_keys=system.development_keys,
        rules=rules.to_json(),
        critical_partition=critical,
        critical_programs=tuple(each.name for each in periodic),
        own_programs=tuple(each.name for each in own),
    )
    made = {f"boot/{name}": content for name, content in system.files().items()}
    made |= {f"keys/{name}.pub": key for name, key in system.public_keys.items()}
    made |= {f"inputs/{name}": source.read_bytes() for name, source in _input_files(experiment)}
    made |= {f"inputs/attacks/{each.name}/attack.toml": each.file_content() for each in attacks}
    for each in rules.simulations:
        made[f"inputs/devices/{each.device}-{each.source.name}"] = each.source.read_bytes()
    if plan:
        made[PLAN_FILE] = plan.to_json().encode()
    run = begin_run(experiment.runs, experiment.label, record, made)
    target, has_ros = experiment.target, bool(experiment.ros)
    bench_s = experiment.bench_s or _time_for_a_job_s(own)
    return Prepared(
        run, system, attacks, plan, target, real, has_ros, built.briefing, rules, bench_s
    )


def _time_for_a_job_s(programs: Iterable[Program]) -> float:
    """In which each has a release and its deadline, unless that is beyond reason."""
    needs_s = ((each.period_us + each.deadline_us) / 1e6 for each in programs)
    return max([1.0, *(each for each in needs_s if each <= _LONGEST_UNASKED_S)])


def _is_users(program: Program, experiment: Experiment) -> bool:
    return experiment.is_own_system and program.place.path == experiment.rules


def _judged(built: Built) -> tuple[str | None, list[Program]]:
    """The critical partition, and the enclaves that are judged, if this system has them."""
    experiment, written = built.experiment, built.written
    critical = critical_partition(experiment.load() if experiment.is_own_system else written)
    present = {each.name for each in built.rules.programs}

    def is_judged(program: Program) -> bool:
        if program.critical is not None:
            return program.critical
        return program.partition == critical or _is_users(program, experiment)

    enclaves = (each for each in written.programs if not each.is_process and each.name in present)
    return critical, list(filter(is_judged, enclaves))


def _check_can_fly(rules: Rules, path: Path) -> None:
    owners = {each.name for each in rules.partitions if "autopilot" in each.devices}
    if not any(program.partition in owners for program in rules.programs):
        raise InputError("these rules cannot fly: no program has the autopilot device", path, 1)
    for each in rules.simulations:
        if rules.platform.lines[rules.platform.devices.index(each.device)] != "aux":
            raise each.place.error("in flight the aircraft has every line but aux")
    if path == DRONE_RULES:
        return
    built_in = [each for each in rules.programs if each.source.is_relative_to(DRONE_RULES.parent)]
    topics = {each.name for each in rules.topics}
    missing = [each.name for each in load_rules(DRONE_RULES).topics if each.name not in topics]
    if built_in and missing:
        raise built_in[0].place.error(
            f"these rules cannot fly: the drone's programs need the topics {', '.join(missing)};"
            f" start from {DRONE_RULES}"
        )


def _check_applies(attack: Attack, rules: Rules, system: SystemName, flying: bool) -> None:
    if system == "linux" and attack.spec.control.system != "linux":
        raise InputError(
            f"{attack.name} attacks enclaves, and the linux system has none; run it beside its"
            f" own control: bulkhead attack run {attack.name}{' --flight' * flying}"
        )
    known = {
        "partition": [each.name for each in rules.partitions],
        "program": [each.name for each in rules.programs] + list(STAND_INS.values()),
        "topic": [each.name for each in rules.topics],
        "wire": list(rules.platform.devices[: len(rules.platform.serial_lines)]),
    }
    if (flood := attack.spec.payload.flood) and flood.wire not in known["wire"]:
        cause = f"unknown wire {flood.wire!r}{suggest(flood.wire, known['wire'])}"
        raise InputError(cause, attack.folder / "attack.toml")
    checks = attack.applicable(attack.spec.evidence + attack.spec.property, system)
    for match in (attack.spec.onset, *checks):
        for kind, names in known.items():
            if (name := getattr(match, kind)) is not None and name not in names:
                cause = f"{attack.name} watches the {kind} {name}, which the rules do not have"
                raise InputError(cause + suggest(name, names), attack.folder / "attack.toml")


def critical_partition(rules: Rules) -> str | None:
    """`safety`, or else the partition of the highest priority beside Linux. Tenants come last."""
    names = [each.name for each in rules.partitions if each.name != LINUX]
    names.sort(key=lambda name: bool(rules.tenancy and rules.tenancy.partition == name))
    return "safety" if "safety" in names else next(iter(names), None)


def attack_record(attack: Attack) -> AttackRecord:
    return AttackRecord(
        name=attack.name,
        parameters=dict(attack.values),
        difference=attack.spec.control.difference,
        **attack.spec.model_dump(include={"title", "adversary", "source", "figure"}),
    )


def _input_files(experiment: Experiment) -> Iterator[tuple[str, Path]]:
    yield "rules.toml", experiment.rules_file
    for overlay in experiment.overlays:
        yield f"overlays/{overlay.parent.name}-{overlay.name}", overlay
    if station := experiment.ground_station:
        yield "overlays/drone-station.toml", STATION_RULES
        yield from (("objectives.toml", each) for each in (station.objectives,) if each)
    if experiment.sensors:
        yield "overlays/drone-sensors.toml", SENSOR_RULES
    for node in experiment.ros.nodes if experiment.ros else ():
        yield from ((f"ros/{each.parent.name}-{each.name}", each) for each in node_sources(node))
    for patch in experiment.all_patches:
        yield f"patches/{patch.parent.name}-{patch.name}", patch
    for kind, path in experiment.flight.files.items() if experiment.flight else ():
        yield kind + path.suffix, path


def tool_versions() -> dict[str, str]:
    python = {name: version(name) for name in ("bulkhead", "pymavlink")}
    return python | {"gcc": compiler_version()}


def commit() -> str | None:
    if not (ROOT / ".git").exists():
        return None
    try:
        described = run_tool(["git", "describe", "--always", "--dirty", "--abbrev=40"], cwd=ROOT)
    except RigError:
        return None
    return described.decode().strip()
