"""A leased board as a target: each system is flashed, and then run over its serial lines."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bulkhead.build.boot_files import boot_files
from bulkhead.build.system import CONSOLE_MARK, System
from bulkhead.errors import InputError, RigError
from bulkhead.farm import postmortem
from bulkhead.farm.flash import Attempt, Flasher, StageError
from bulkhead.farm.hello import serial_line
from bulkhead.farm.image import Image
from bulkhead.farm.inventory import wiring_of
from bulkhead.farm.lease import Lease, LeaseLostError, lease
from bulkhead.farm.model import Board
from bulkhead.farm.power import switch_for
from bulkhead.farm.remote import run_on
from bulkhead.results import farm_history
from bulkhead.rig.board import BoardMachine
from bulkhead.rig.console import DeadLineError, SerialLine
from bulkhead.rig.guest import SHELL
from bulkhead.rig.machine import WIRES, Machine, Output, Traits
from bulkhead.rules import PLATFORMS

_CONNECT_S = 10
_LAG_S = 10  # of any other line behind the shell, which comes over the link


class OutOfUseError(RigError):
    """A check has found the board sick."""


def traits_of(board: Board) -> Traits:
    platform = PLATFORMS[board.platform]
    jitter_ms = (board.jitter_ms or None) if board.emulated else 0
    return Traits(
        board.name, platform, wiring_of(board), emulated=board.emulated, jitter_ms=jitter_ms
    )


def image_of(system: System) -> Image:
    return Image.of(system.identity.build, system.identity.checksum, boot_files(system))


class _WatchedMachine(BoardMachine):
    """Stops at a lost lease, at a line that breaks, and at one that should speak but does not."""

    def __init__(self, held: Lease, lines: Mapping[str, SerialLine], system: System) -> None:
        self._lease, self._lines = held, lines
        self._breaks = {name: line.breaks for name, line in lines.items()}
        self._console_tail: bytes | None = b""  # None once the mark has come
        self._due_s = math.inf  # until Linux is up
        ports: dict[str, SerialLine] = {name: lines[name] for name in held.board.ports}
        super().__init__(lines["link"], lines["console"], ports, system, self._watch)

    def _watch(self) -> None:
        self._lease.check()
        for name, line in self._lines.items():
            if line.breaks != self._breaks[name]:
                raise line.dead("the connection was lost")
        if time.monotonic() < self._due_s:
            return
        if self._console_tail is not None:
            raise self._lines["console"].dead("Linux is up, but its first line has not come")

    def _hear_console(self, data: bytes) -> None:
        if self._console_tail is not None:
            mark, heard = CONSOLE_MARK.encode(), self._console_tail + data
            self._console_tail = None if mark in heard else heard[-len(mark) :]

    def collect(self, ending: bool) -> Output:
        output = super().collect(ending)
        self._hear_console(output.console)
        if output.wires[WIRES.index(SHELL)]:
            self._due_s = min(self._due_s, time.monotonic() + _LAG_S)
        return output

    def confirm(self) -> None:
        """At the end of a run, which may have been too short for the console to be missed."""
        self._watch()
        while self._due_s < math.inf and self._console_tail is not None:
            time.sleep(0.05)
            self._hear_console(self._lines["console"].read())
            self._watch()


@dataclass(frozen=True)
class FlashedBoard:
    """The target for a board that holds the system already, and is waiting for go."""

    lease: Lease

    @property
    def traits(self) -> Traits:
        return traits_of(self.lease.board)

    def versions(self) -> Mapping[str, str]:
        return {"qemu": "the lab's own"} if self.lease.board.emulated else {}

    @contextmanager
    def start(self, system: System, clock: str, folder: Path) -> Iterator[Machine]:
        board = self.lease.board
        with ExitStack() as stack:
            lines = {
                name: stack.enter_context(serial_line(board, name, port))
                for (*_, name), port in board.all_ports().items()
            }
            for line in lines.values():
                line.await_connection(_CONNECT_S)
            machine = _WatchedMachine(self.lease, lines, system)
            yield machine
            machine.confirm()


class BoardTarget:
    def __init__(self, inventory: Path, held: Lease) -> None:
        self._lease, self._board = held, held.board
        self._flasher, self._flashed = Flasher(inventory, held), FlashedBoard(held)
        self.traits = self._flashed.traits
        self._running = False

    def versions(self) -> Mapping[str, str]:
        return self._flashed.versions()

    @contextmanager
    def start(self, system: System, clock: str, folder: Path) -> Iterator[Machine]:
        if self._running:
            raise InputError(f"{self._board.name} runs one system at a time; end the first")
        self._lease.check()
        self._flash(system, runs=folder.parent)
        self._running, self._lease.leave_on = True, False
        try:
            with self._flashed.start(system, clock, folder) as machine:
                yield machine
        except RigError as error:
            self._lease.check()  # which would explain any other fault
            if self._board.jtag and not isinstance(error, DeadLineError | LeaseLostError):
                raise RigError(f"{error}\n{self._post_mortem(folder)}") from None
            raise
        finally:
            self._running = False
            self._turn_off()

    def _flash(self, system: System, runs: Path) -> None:
        attempt = Attempt(self._board, "flash")
        try:
            self._flasher.flash(image_of(system))
        except StageError as error:
            farm_history.append(runs, attempt.failed(error))
            raise RigError(f"flashing {self._board.name} {error}") from None
        farm_history.append(runs, attempt.ended("ok", build=system.identity.build))

    def _post_mortem(self, folder: Path) -> str:
        try:
            return f"By JTAG: {postmortem.take(self._board, folder).summary()}"
        except RigError as error:
            return f"There is no post-mortem: {error}"

    def _turn_off(self) -> None:
        """So that no attack outlives its run. The lease's end tries again, and reports."""
        if not self._lease.lost:
            with suppress(RigError):
                run_on(self._board.lab_host, switch_for(self._board.power).turn_off)


def check_in_use(held: Lease) -> None:
    if finding := held.standing.out_of_use:
        name = held.board.name
        remedy = f"Once it is mended, `bulkhead farm check {name}` puts it back"
        raise OutOfUseError(f"{name} is out of use: {finding}. {remedy}")


@contextmanager
def open_board(board: Board, inventory: Path, wait_s: float = 0) -> Iterator[BoardTarget]:
    with lease(board, wait_s) as held:
        check_in_use(held)
        yield BoardTarget(inventory, held)
