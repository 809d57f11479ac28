"""Turns the rules' simulated devices beside a guest, and keeps what their models found."""

import sys
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from random import Random
from types import ModuleType

import numpy as np
from pydantic import BaseModel, ValidationError

from bulkhead.devices import Device
from bulkhead.errors import InputError, RigError, wrong_version
from bulkhead.results.run import Clause, Run
from bulkhead.rig.guest import Guest
from bulkhead.rules import Rules, Simulation
from bulkhead.textfile import printable
from bulkhead.tomlfile import suggest

FINDINGS_FILE = "devices.json"

_VERSION = 1


class ModelError(RigError):
    """The user's model failed in the middle of a run, which is kept."""

    exit_status = InputError.exit_status


class _Findings(BaseModel):
    version: int = _VERSION
    clauses: tuple[Clause, ...] = ()


class _Playback(Device):
    """A file's bytes at a steady rate, over and over."""

    def __init__(self, content: bytes, bytes_per_s: int) -> None:
        self._content, self._bytes_per_s, self._sent_bytes = content, bytes_per_s, 0

    def turn(self, now_s: float, received: bytes) -> bytes:
        due = range(self._sent_bytes, round(now_s * self._bytes_per_s))
        self._sent_bytes += len(due)
        return bytes(self._content[at % len(self._content)] for at in due)


def _cause(error: BaseException, source: Path) -> tuple[str, int | None]:
    """With the innermost line of the user's file."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg}", error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    lines = [each.lineno for each in frames if each.filename == str(source)]
    return printable(f"{type(error).__name__}: {error}"), lines[-1] if lines else None


def _truth(held: object) -> bool:
    """Any text or list would otherwise count as held."""
    if not isinstance(held, bool | np.bool_):
        raise TypeError(f"a finding's `held` is True or False, not {held!r}")
    return bool(held)


def _model_class(module: ModuleType, simulation: Simulation) -> type[Device]:
    classes = {
        name: each
        for name, each in vars(module).items()
        if isinstance(each, type) and issubclass(each, Device) and each is not Device
    }
    wanted = simulation.class_name or (next(iter(classes)) if len(classes) == 1 else "")
    if wanted not in classes:
        which = f"no model '{wanted}'" if wanted else f"{len(classes)} models"
        hint = suggest(wanted, classes) or "; a model is a subclass of bulkhead.devices.Device"
        raise simulation.place.at("model").error(f"{simulation.source} has {which}{hint}")
    return classes[wanted]


def make_device(simulation: Simulation) -> Device:
    """A model gets a module of its own, so that runs side by side share nothing."""
    source = simulation.source
    if not simulation.is_model:
        return _Playback(source.read_bytes(), simulation.bytes_per_s)
    module = ModuleType(f"model_{uuid.uuid4().hex}")
    module.__file__ = str(source)
    vars(module)["print"] = partial(print, file=sys.stderr)  # Standard output may be JSON.
    sys.modules[module.__name__] = module  # where a dataclass looks for it
    try:
        exec(compile(source.read_bytes(), source, "exec", dont_inherit=True), vars(module))
        device = _model_class(module, simulation)(**deepcopy(dict(simulation.options)))
        device.ready_s = None  # which a frozen one refuses
        return device
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        cause, line = _cause(error, source)
        cause = f"the model of {simulation.device} cannot be made: {cause}"
        raise InputError(cause, source, line) if line else simulation.place.error(cause) from None
    finally:
        del sys.modules[module.__name__]


class FarEnds:
    """What a device sends goes no faster than its line, and the rest waits."""

    def __init__(self, rules: Rules, run: Run) -> None:
        self._simulations, self._run = rules.simulations, run
        self._bytes_per_s = rules.platform.line_bytes_per_s
        self._devices = {each.device: make_device(each) for each in rules.simulations}
        self._waiting = {name: bytearray() for name in self._devices}
        self._now_s = 0.0
        for each in self._simulations:
            with self._asking(each) as device:
                device.random = Random(f"{run.record.seed} {each.device}")
                device.keeps_time = run.record.judges_deadlines and not run.record.jitter_ms

    @contextmanager
    def _asking(self, simulation: Simulation) -> Iterator[Device]:
        try:
            yield self._devices[simulation.device]
        except (Exception, SystemExit) as error:
            cause, line = _cause(error, simulation.source)
            cause = f"the model of {simulation.device} failed at {self._now_s:.2f} s: {cause}"
            raise ModelError(str(InputError(cause, simulation.source, line))) from None

    def turn(self, guest: Guest, wires: dict[str, bytes]) -> None:
        room = round(guest.now_s * self._bytes_per_s) - round(self._now_s * self._bytes_per_s)
        self._now_s = guest.now_s
        for each in self._simulations:
            waiting = self._waiting[each.device]
            with self._asking(each) as device:
                device.ready_s = guest.ready_s
                sent = device.turn(guest.now_s, wires.get(each.device, b""))
                if not isinstance(sent, bytes | bytearray):
                    raise TypeError(f"turn() returned {type(sent).__name__}, and not bytes")
            waiting += sent
            guest.send(each.device, bytes(waiting[:room]))
            del waiting[:room]

    def save_findings(self) -> None:
        clauses: list[Clause] = []
        for each in self._simulations:
            with self._asking(each) as device:
                of_device = [
                    Clause(
                        name=f"{each.device}.{found.name}",
                        kind="property",
                        held=_truth(found.held),
                        sentence=found.sentence,
                    )
                    for found in device.judge(self._now_s)
                ]
            clauses += of_device
            if each.is_model and not of_device:  # as when its `judge` is misspelt
                said = f"The model of {each.device} has no findings, so it judged nothing."
                clauses.append(Clause(name=each.device, kind="evidence", held=True, sentence=said))
        if clauses:
            content = _Findings(clauses=tuple(clauses)).model_dump_json(indent=1)
            self._run.save_file(FINDINGS_FILE, content.encode())


def saved_findings(run: Run) -> tuple[Clause, ...]:
    path = run.folder / FINDINGS_FILE
    try:
        findings = _Findings.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return ()
    except ValidationError:
        raise InputError("the devices' findings are damaged", path) from None
    if findings.version != _VERSION:
        raise wrong_version(findings.version, _VERSION, path)
    return tuple(
        each.model_copy(update={key: printable(getattr(each, key)) for key in ("name", "sentence")})
        for each in findings.clauses
    )
