"""`farm flash` and `farm check`. Each target goes its own way, so a bad one stops no other."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

from bulkhead.build.keyring import Keyring
from bulkhead.build.system import Extras, System, build_system
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.deployed import settings_for
from bulkhead.experiments.experiment import DRONE_RULES
from bulkhead.farm import wires
from bulkhead.farm.board_target import (
    FlashedBoard,
    OutOfUseError,
    check_in_use,
    image_of,
    traits_of,
)
from bulkhead.farm.flash import Attempt, Flasher, StageError, stage
from bulkhead.farm.inventory import Inventory
from bulkhead.farm.lease import Lease, LeaseHeldError, lease
from bulkhead.farm.model import Board, Worker
from bulkhead.farm.prepare import prepare_boards, prepare_workers
from bulkhead.farm.targets import find_inventory
from bulkhead.farm.worker import open_worker, verify_boot
from bulkhead.results import farm_history
from bulkhead.results.farm_history import Action, Event
from bulkhead.rig.guest import Guest, boot
from bulkhead.rig.machine import Traits
from bulkhead.rules import load_rules

_AT_ONCE = 8


@dataclass(frozen=True)
class Recipe:
    """What to build, for whichever platform a target has."""

    rules: Path = DRONE_RULES
    seed: int = 0
    linux: Path | None = None

    def build(self, traits: Traits) -> System:
        rules = load_rules(self.rules, platform=traits.platform)
        extras = Extras(settings=settings_for(rules), keyring=Keyring())
        return build_system(rules, extras, self.seed, self.linux, traits.wiring)


def flash_farm(
    inventory: Path | None,
    names: Sequence[str] = (),
    runs: Path = Path("runs"),
    recipe: Recipe | None = None,
    wait_s: float = 0,
    on_event: Callable[[Event], None] = lambda event: None,
) -> list[Event]:
    """Boots a build to Linux's shell on each target. A board that runs it already is left alone."""
    operation = _Operation(find_inventory(inventory), "flash", recipe or Recipe(), wait_s)
    return operation.on(names, runs, on_event)


def check_farm(
    inventory: Path | None,
    names: Sequence[str] = (),
    runs: Path = Path("runs"),
    wait_s: float = 0,
    on_event: Callable[[Event], None] = lambda event: None,
) -> list[Event]:
    """Takes each target through all that a run needs. Only boards that pass stay in use."""
    return _Operation(find_inventory(inventory), "check", Recipe(), wait_s).on(
        names, runs, on_event
    )


@dataclass(frozen=True)
class _Operation:
    lab: Inventory
    action: Action
    recipe: Recipe
    wait_s: float

    def on(
        self, names: Sequence[str], runs: Path, on_event: Callable[[Event], None]
    ) -> list[Event]:
        targets = self.lab.select(*names)
        systems = {target.name: self._build(target) for target in targets}
        unready = prepare_boards(self.lab, [each for each in targets if isinstance(each, Board)])
        if self.action == "flash":  # a check must not start a worker that was stopped
            workers = [each for each in targets if isinstance(each, Worker)]
            unready |= prepare_workers(self.lab, workers)

        def attend_to(target: Board | Worker) -> Event:
            event = self._attempt(target, unready.get(target.name) or systems[target.name])
            farm_history.append(runs, event)
            on_event(event)
            return event

        # Its threads end with the process, and each lease with them, if the user interrupts.
        with ThreadPool(min(len(targets), _AT_ONCE)) as pool:
            return pool.map(attend_to, targets, chunksize=1)

    def _build(self, target: Board | Worker) -> System | StageError:
        try:
            return self.recipe.build(
                traits_of(target) if isinstance(target, Board) else Traits(target.name)
            )
        except InputError as error:
            raise InputError(f"for {target.name}: {error.cause}", error.path, error.line) from None
        except RigError as error:
            return StageError("build", str(error))

    def _attempt(self, target: Board | Worker, system: System | StageError) -> Event:
        attempt = Attempt(target, self.action)
        try:
            if isinstance(system, StageError):
                raise system
            if isinstance(target, Worker):
                with stage("verify"):
                    return attempt.ended("ok", build=verify_boot(open_worker(target), system))
            with lease(target, self.wait_s) as held:
                return self._on_board(attempt, held, system)
        except StageError as error:
            return attempt.failed(error)
        except LeaseHeldError as error:
            return attempt.ended("busy", stage="lease", cause=str(error))
        except OutOfUseError as error:
            return attempt.ended("out-of-use", stage="lease", cause=str(error), out_of_use=True)
        except RigError as error:
            return attempt.failed(StageError("lease", str(error)))

    def _on_board(self, attempt: Attempt, held: Lease, system: System) -> Event:
        checking = self.action == "check"
        if not checking:
            check_in_use(held)
        flasher = Flasher(self.lab.path, held)
        try:
            if checking and held.board.ports:
                _check_wires(flasher, held)
            changed = flasher.install(
                image_of(system), lambda: _reach_shell(held, system), may_keep=not checking
            )
        except StageError as error:
            sick = checking and error.stage != "ansible"  # which is a fault of the user's machine
            if sick:
                held.report(f"{error.stage}: {error.cause.splitlines()[0]}")
            return attempt.failed(error, out_of_use=sick)
        if checking:
            held.report(None)
        return attempt.ended("ok" if changed else "unchanged", build=system.identity.build)


@contextmanager
def _at_shell(held: Lease, system: System) -> Iterator[Guest]:
    with (
        tempfile.TemporaryDirectory(prefix="bulkhead-trial-") as folder,
        boot(system, Path(folder), target=FlashedBoard(held)) as guest,
    ):
        guest.wait_ready(held.board.linux_s)
        yield guest


def _reach_shell(held: Lease, system: System) -> None:
    with _at_shell(held, system) as guest:
        guest.shell("true")  # so that the link has carried bytes both ways


def _check_wires(flasher: Flasher, held: Lease) -> None:
    with stage("build"):
        system = Recipe(wires.RULES).build(traits_of(held.board))
    flasher.flash(image_of(system))
    with stage("linux"), _at_shell(held, system) as guest, stage("wires"):
        wires.try_wires(guest, held.board.ports)
