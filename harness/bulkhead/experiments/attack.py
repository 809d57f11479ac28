"""An attack as its folder describes it. docs/attacks.md has the format."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from bulkhead import tomlfile
from bulkhead.errors import InputError
from bulkhead.experiments.checks import (
    Check,
    Evidence,
    Match,
    Property,
    validate_check,
    validate_match,
)
from bulkhead.paths import ATTACKS
from bulkhead.results.run import Run
from bulkhead.rules import QEMU
from bulkhead.tomlfile import TomlFile, suggest

_IMPLANT_MODE = 2
_DEVICES = "devices"  # in a command, beside the parameters
_HeaderName = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,31}$")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True)


class Needs(_Table):
    """Without these the attack could show nothing."""

    clock: Literal["lockstep", "realtime"] | None = None
    cores: Annotated[StrictInt, Field(ge=1)] = 1  # at least
    flight: bool = False
    station: bool = False  # the flight has a ground station


class Parameter(_Table):
    default: StrictInt
    min: StrictInt
    max: StrictInt
    help: str


class Control(_Table):
    difference: str
    patch: str | None = None
    rules: str | None = None  # an overlay
    system: Literal["linux"] | None = None


class Image(_Table):
    """An enclave image for Linux to offer. `name` and `partition` are what its header claims."""

    program: str | None = None
    module: str | None = None  # or else the rules' driver of that name, with this for its modules
    channel: str | None = None  # the program is built as a guarded client of that one
    name: _HeaderName
    partition: _HeaderName
    signed_by: str  # the partition whose key the adversary holds


class OfferedTa(_Table):
    """A TA for Linux to offer, which the rules would refuse."""

    source: str
    developer: _HeaderName  # whose key the adversary holds


class Flood(_Table):
    """Noise that the rig sends down a device's wire."""

    wire: str
    rate: str  # the parameter that gives the bytes a second


class Implant(_Table):
    """The adversary's code in the place of one of the rules' programs, in mode 2."""

    replaces: str
    program: str
    rules: tuple[str, ...] = ()
    loses_mission: bool = False  # it lies about the mission, or withholds it


class Payload(_Table):
    command: str = ""  # for Linux's root shell, with $parameters
    flood: Flood | None = None
    implant: Implant | None = None
    images: dict[str, Image] = {}
    tas: dict[_HeaderName, OfferedTa] = {}
    rules: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    symbols: dict[Literal["kernel", "driver"], tuple[str, ...]] = {}  # whose addresses Linux gets
    instrument: str | None = None  # a patch for both systems, that makes the kernel tell more


class OnOptee(_Table):
    """The attack as it is made on OP-TEE. The attack's `figure` says how it is judged there."""

    victim: Literal["calls", "services"]
    command: str  # a program and its arguments, with $parameters
    program: str
    peer: str | None = None  # a TA in the place of the victim's honest peer
    difference: str  # from the published experiment
    parameters: dict[str, Parameter] = {}


class AttackFile(_Table):
    version: Literal[1]
    title: str
    adversary: Literal["linux-root", "enclave", "device"]
    source: str
    figure: Literal["memory", "jobs", "loads"]
    bench_s: Annotated[float, Field(ge=0)] = 0
    needs: Needs = Needs()
    payload: Payload
    control: Control
    parameters: dict[str, Parameter] = {}
    onset: Match
    evidence: Annotated[tuple[Evidence, ...], Field(min_length=1)]
    property: tuple[Property, ...] = ()
    optee: OnOptee | None = None


@dataclass(frozen=True)
class Attack:
    """With a value for each parameter."""

    name: str
    folder: Path
    spec: AttackFile
    values: Mapping[str, int]
    delay_us: int = 0  # from the moment at which a run's attacks are set off
    devices: tuple[str, ...] = QEMU.serial_lines  # the serial ones that are not Linux's
    is_renamed: bool = False  # so that `spec` is no longer what its file says

    @property
    def is_built_in(self) -> bool:
        return self.folder.parent == ATTACKS

    @property
    def is_general(self) -> bool:
        """Whether it needs no drone."""
        return not self.spec.needs.flight

    def renamed(self, partitions: Mapping[str, str], programs: Mapping[str, str]) -> "Attack":
        """For overlays that have other names for those partitions and programs."""
        names = {"partition": partitions, "signed_by": partitions, "program": programs}
        spec = self.spec.model_dump(exclude_unset=True)
        images = spec["payload"].get("images", {}).values()
        for table in (spec["onset"], *spec["evidence"], *spec.get("property", ()), *images):
            for key in table.keys() & names.keys():
                table[key] = names[key].get(table[key], table[key])
            for old, new in partitions.items() if "counts" in table else ():
                table["counts"] = table["counts"].replace(f"{old} partition", f"{new} partition")
        return replace(self, spec=AttackFile.model_validate(spec), is_renamed=True)

    def file_content(self) -> bytes:
        """An attack.toml that gives `spec`."""
        if self.is_renamed:
            return tomlkit.dumps(self.spec.model_dump(exclude_unset=True)).encode()
        return (self.folder / "attack.toml").read_bytes()

    def paths(self, names: tuple[str | None, ...]) -> list[Path]:
        return [(self.folder / name).resolve() for name in names if name]

    @property
    def known_limits(self) -> list[str]:
        """The metrics of the properties that it is documented to break."""
        return [each.metric for each in self.spec.property if each.known_limit]

    @property
    def implant(self) -> Implant | None:
        """If the mode has one."""
        return self.spec.payload.implant if self.values.get("mode") == _IMPLANT_MODE else None

    @property
    def loses_mission(self) -> bool:
        return self.implant is not None and self.implant.loses_mission

    @property
    def overlays(self) -> list[Path]:
        return self.paths(self.spec.payload.rules + (self.implant.rules if self.implant else ()))

    def applicable(self, checks: Iterable[Check], system: str) -> list[Check]:
        mode = self.values.get("mode")
        return [it for it in checks if it.system in (None, system) and it.mode in (None, mode)]

    def unmet_need(self, clock: str, cores: int, flying: bool = False) -> str | None:
        needs = self.spec.needs
        if needs.flight and not flying:
            return "needs a flight"
        if needs.clock not in (None, clock):
            return f"needs the {needs.clock} clock, not {clock}"
        return f"needs {needs.cores} cores, not {cores}" if cores < needs.cores else None

    @property
    def command(self) -> str:
        words = {_DEVICES: ",".join(self.devices), **self.values}
        return Template(self.spec.payload.command).substitute(words)

    def on_optee(self) -> "Attack":
        """With the command, parameters and difference that it has there."""
        if not (there := self.spec.optee):
            able = (name for name in attack_names() if find_attack(name).spec.optee)
            raise InputError(f"{self.name} does not run on OP-TEE. These do: {', '.join(able)}")
        changes = {
            "payload": Payload(command=there.command, programs=(there.program,)),
            "control": Control(difference=there.difference),
            "parameters": there.parameters,
        }
        defaults = {key: parameter.default for key, parameter in there.parameters.items()}
        return replace(self, spec=self.spec.model_copy(update=changes), values=defaults)

    def with_values(self, changes: Mapping[str, str]) -> "Attack":
        values = dict(self.values)
        for key, text in changes.items():
            if not (parameter := self.spec.parameters.get(key)):
                raise InputError(f"{self.name} has no parameter {key!r}{suggest(key, values)}")
            if not re.fullmatch(r"-?[0-9]{1,18}", text) or not (
                parameter.min <= int(text) <= parameter.max
            ):
                raise InputError(
                    f"{key} of {self.name} is a whole number from {parameter.min} to"
                    f" {parameter.max}, not {text!r}"
                )
            values[key] = int(text)
        return replace(self, values=values)


def attack_names() -> list[str]:
    return sorted(path.parent.name for path in ATTACKS.glob("*/attack.toml"))


def find_attack(name: str) -> Attack:
    """A built-in one, or else the folder or the attack.toml at that path."""
    if name in attack_names():
        return read_attack(ATTACKS / name)
    folder = Path(name).parent if Path(name).name == "attack.toml" else Path(name)
    if "/" not in name and not os.path.isfile(folder / "attack.toml"):  # noqa: PTH113
        raise InputError(f"there is no attack {name!r}{suggest(name, attack_names())}")
    return read_attack(folder.resolve())


def recorded_attacks(run: Run) -> tuple[Attack, ...]:
    """From the run's own copies, with the values that it had."""
    return tuple(
        replace(read_attack(run.folder / "inputs/attacks" / each.name), values=each.parameters)
        for each in run.record.attacks
    )


def read_attack(folder: Path) -> Attack:
    file = tomlfile.load(folder / "attack.toml", AttackFile)
    spec = file.value
    _check_control(file)
    _check_command(file, spec.payload.command, spec.parameters, "payload", "parameters")
    if there := spec.optee:
        _check_command(file, there.command, there.parameters, "optee", "optee", "parameters")
    if not (spec.bench_s or spec.needs.flight):
        raise file.error("an attack that needs no flight has a bench_s above 0", "bench_s")
    if spec.needs.station and not spec.needs.flight:
        raise file.error("an attack that needs the station needs a flight too", "needs")
    _check_flood(file)
    _check_images(file)
    _check_modes(file)
    _check_metrics(file)
    validate_match(file, spec.onset, "onset")
    for group, checks in (("evidence", spec.evidence), ("property", spec.property)):
        for index, check in enumerate(checks):
            validate_check(file, check, group, index)
    defaults = {key: parameter.default for key, parameter in spec.parameters.items()}
    return Attack(folder.name, folder, spec, defaults)


def _check_command(
    file: TomlFile[AttackFile], text: str, parameters: Mapping[str, Parameter], table: str, *at: str
) -> None:
    """The command is in `table`, and the parameters are `at` a path of keys."""
    for key, parameter in parameters.items():
        if not parameter.min <= parameter.default <= parameter.max:
            raise file.error("the default is outside the range", *at, key)
    command = Template(text)
    if not command.is_valid() or not set(command.get_identifiers()) <= {_DEVICES, *parameters}:
        raise file.error("each $ must start a parameter's name, or be $$", table, "command")


def _check_control(file: TomlFile[AttackFile]) -> None:
    control = file.value.control
    if sum(map(bool, (control.patch, control.system, control.rules))) != 1:
        raise file.error("a control has either a patch or a system or rules", "control")
    for index, each in enumerate(file.value.property):
        if each.known_limit and not control.rules:
            cause = "a known limit is one of the unpatched kernel, so its control must be rules"
            raise file.error(cause, "property", index)


def _check_flood(file: TomlFile[AttackFile]) -> None:
    payload, parameters = file.value.payload, file.value.parameters
    if not payload.flood:
        if not payload.command:
            raise file.error("a payload has a command or a flood", "payload")
        return
    rate = payload.flood.rate
    if rate not in parameters or parameters[rate].min < 0:
        raise file.error("the rate must name a parameter that is 0 or more", "payload", "flood")


def _check_images(file: TomlFile[AttackFile]) -> None:
    for name, image in file.value.payload.images.items():
        if (image.program is None) == (image.module is None):
            raise file.error("an image has either a program or a module", "payload", "images", name)
        if image.channel and not image.program:
            raise file.error("an image for a channel has a program", "payload", "images", name)


def _check_modes(file: TomlFile[AttackFile]) -> None:
    """A check of a mode or system that is never run could not fail."""
    spec = file.value
    mode = spec.parameters.get("mode")
    modes = range(mode.min, mode.max + 1) if mode else ()
    if spec.payload.implant and _IMPLANT_MODE not in modes:
        raise file.error("an implant needs a parameter `mode` that can be 2", "payload", "implant")
    systems = {"bulkhead", spec.control.system or "bulkhead"}
    for group, checks in (("evidence", spec.evidence), ("property", spec.property)):
        for index, check in enumerate(checks):
            if check.mode and check.mode not in modes:
                raise file.error(f"the attack has no mode {check.mode}", group, index, "mode")
            if check.system and check.system not in systems:
                raise file.error(f"no run is of {check.system}", group, index, "system")
    for system in sorted(systems):
        general = (each for each in spec.evidence if each.mode is None and not each.defended_only)
        if not any(each.system in (None, system) for each in general):
            raise file.error(f"no evidence is for {system} in every mode", "evidence", 0)


def _check_metrics(file: TomlFile[AttackFile]) -> None:
    """In a run, the second of two would replace the first's figure."""
    earlier: list[Check] = []
    for group, checks in (("evidence", file.value.evidence), ("property", file.value.property)):
        for index, check in enumerate(checks):
            for other in (each for each in earlier if each.metric == check.metric):
                scopes = (check.system, other.system), (check.mode, other.mode)
                if all(None in scope or scope[0] == scope[1] for scope in scopes):
                    raise file.error(f"two checks have the metric {check.metric}", group, index)
            earlier.append(check)
