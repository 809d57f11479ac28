"""A booted system: step it, talk to its wires and its shell, and have it all recorded."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

import numpy as np

from bulkhead.abi import abi, board
from bulkhead.build.system import System
from bulkhead.errors import RigError
from bulkhead.rig.machine import READY, STATUS, WIRES, Machine, Target, patience_s
from bulkhead.rig.recording import Chunk, Recorder, record_layout
from bulkhead.rig.virt import LOCAL_QEMU
from bulkhead.symbols.booted import keep_symbols
from bulkhead.symbols.frames import crash_backtrace

SHELL = "shell"

_BACKLOG_BYTES = 1 << 16  # beyond this a wire that nobody reads loses bytes, as a real one would
_POLL_S = 0.1
_LAST_TURN_S = 3.0  # A run that is stopped in the middle of a turn would not replay the same.
_POWER = abi()["BH_EVENT_POWER"]
_LINES_SHOWN = 15
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


class Guest:
    def __init__(
        self, machine: Machine, recorder: Recorder, stack: ExitStack, wires: Sequence[str] = WIRES
    ) -> None:
        """`wires` has the rules' names for the lines, which keep their own as well."""
        self.patience_s, self._wires = patience_s(), wires
        self.stop = Event()  # ends a wait for a turn that does not come
        self.far_ends: list[Callable[[Guest, dict[str, bytes]], None]] = []  # told of each turn
        self.machine, self.window, self.recorder = machine, machine.window, recorder
        stack.callback(self._collect, ending=True)
        self.now_s = 0.0
        self.ready_s: float | None = None  # when Linux's shell first answered
        self.powered_off = False
        self.keeps_pace = False  # with the host's clock even then, for a peer that cannot hurry
        self._zero_s = 0.0
        self._backlog = [b""] * len(WIRES)
        self._partial = {"linux": b"", SHELL: b""}
        self._recent: deque[str] = deque(maxlen=_LINES_SHOWN)
        self._answers: list[str] = []
        self._may_power_off = False

    def failure(self, cause: str, backtrace: Sequence[str] = ()) -> RigError:
        lines = self._recent or ["(nothing)"]
        place = "".join(f"\n  {each}" for each in backtrace) + ("\n" if backtrace else " ")
        heading = f"{cause}, at {self.now_s:.2f} s of guest time.{place}The last console lines:"
        return RigError("\n  ".join([heading, *lines]))

    def send(self, wire: str, data: bytes) -> None:
        """The guest has the bytes when it goes on from this turn."""
        if data:
            index = (self._wires if wire in self._wires else WIRES).index(wire)
            self.recorder.sent(Chunk(round(self.now_s * 1e6), index, data))
            self._backlog[index] = (self._backlog[index] + data)[:_BACKLOG_BYTES]

    def step(self) -> dict[str, bytes]:
        """Runs to the next turn, and returns what came out of each wire.

        After the guest has powered off by right, time goes on without it.
        """
        for index, data in enumerate(self._backlog):
            if data and not self.powered_off:
                self._backlog[index] = data[self.machine.write(index, data) :]
        self.now_s = self._next_turn()
        wires = self._collect()
        for far_end in self.far_ends:
            far_end(self, wires)
        return wires

    def _next_turn(self) -> float:
        began = time.monotonic()
        while not self.powered_off:
            if death := self.machine.death():
                self._explain(death)
            elif (now_s := self.machine.next_turn(_POLL_S)) is not None:
                self._zero_s = time.monotonic() - now_s
                return now_s
            elif self.stop.is_set() and time.monotonic() - began > _LAST_TURN_S:
                raise self.failure("the run was interrupted")
            elif time.monotonic() - began > self.patience_s:
                self._collect(ending=True)
                raise self.failure(f"the guest hung for {self.patience_s:g} s")
        next_s: float = round(self.now_s + board()["LOCKSTEP_TURN_US"] / 1e6, 6)
        if self.keeps_pace:
            time.sleep(max(0.0, self._zero_s + next_s - time.monotonic()))
        return next_s

    def _explain(self, death: str) -> None:
        self._collect(ending=True)
        if crash := self.window.crash:
            backtrace = crash_backtrace(crash, self.recorder.folder)
            raise self.failure(f"the secure kernel stopped: {crash}", backtrace)
        self.powered_off = self._may_power_off
        if not self.powered_off:
            raise self.failure(death)

    def _collect(self, ending: bool = False) -> dict[str, bytes]:
        output = self.machine.collect(ending)
        if output.records:
            self.recorder.trace(output.records)
            rows = np.frombuffer(output.records, record_layout())
            self._may_power_off |= bool(rows["a"][rows["event"] == _POWER].any())
        wires = {}
        for index, data in enumerate(output.wires):
            if data:
                self.recorder.received(Chunk(round(self.now_s * 1e6), index, data))
                wires[self._wires[index]] = data
        self._take_lines("linux", output.console, ending)
        self._take_lines(SHELL, wires.get(SHELL, b""), ending)
        return wires

    def _take_lines(self, source: str, data: bytes, ending: bool) -> None:
        *lines, self._partial[source] = (self._partial[source] + data).split(b"\n")
        if ending and self._partial[source]:
            lines.append(self._partial[source])
            self._partial[source] = b""
        for line in lines:
            # A hostile guest writes these, and they reach the user's terminal.
            text = _UNPRINTABLE.sub("?", line.rstrip(b"\r").decode(errors="replace"))
            self.recorder.console_line(self.now_s, source, text)
            self._recent.append(text)
            if source == SHELL and text == READY:
                self.ready_s = self.ready_s or self.now_s
            elif source == SHELL:
                self._answers.append(text)
            elif self.ready_s is None and "Kernel panic" in text and not ending:
                raise self.failure("Linux panicked while it booted")

    def run_for(self, seconds: float) -> None:
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            self.step()

    def check_boot(self, limit_s: float) -> None:
        if self.ready_s is None and self.now_s > limit_s:
            raise self.failure("Linux has not reached its shell")

    def wait_ready(self, limit_s: float = 60) -> None:
        while self.ready_s is None:
            self.check_boot(limit_s)
            self.step()

    def shell(self, command: str, limit_s: float = 30) -> tuple[int, str]:
        """Runs one line in Linux as root. Returns its exit status and output."""
        self.wait_ready()
        self._answers.clear()
        self.send(SHELL, command.encode() + b"\n")
        self.step()  # In real time, the clock has run on since the last step.
        until_s = self.now_s + limit_s
        while True:
            output, ended, rest = "\n".join(self._answers).partition(STATUS)
            if ended:
                return int(rest.split()[0]), output.rstrip("\n")
            if self.now_s > until_s:
                raise self.failure(f"`{command}` has not finished")
            self.step()


@contextmanager
def boot(
    system: System, folder: Path, clock: str | None = None, target: Target = LOCAL_QEMU
) -> Iterator[Guest]:
    """Starts the system, recording into the folder. Leaving the block ends it."""
    with ExitStack() as stack:
        recorder = Recorder(folder, stack)
        keep_symbols(system.symbols, folder)
        starting = target.start(system, clock or target.traits.clocks[0], folder)
        wires = system.platform.devices[: len(WIRES)]
        guest = Guest(stack.enter_context(starting), recorder, stack, wires)
        if target.traits.is_debugged:
            guest.patience_s = math.inf
        yield guest
