"""A lockstep machine that boots only once for each system and input.

A boot leaves a snapshot: each of its turns, and the machine at Linux's shell. A later run is shown
those turns with no QEMU behind them, for as long as it gives the same input. If it does to the end,
the machine is restored. If not, one boots after all, and is taken through the turns so far.
"""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from bulkhead.build.cache import digest
from bulkhead.build.system import System
from bulkhead.errors import RigError
from bulkhead.rig.machine import READY, WIRES, patience_s
from bulkhead.rig.migration import MigratingMachine
from bulkhead.rig.output import Output
from bulkhead.rig.qemu import QEMU, Ram, qemu_version
from bulkhead.rig.qmp import MonitorError
from bulkhead.rig.snapshot_store import SETTING, VERSION, DamagedError, Snapshot, Store, Turn
from bulkhead.rig.virt_machine import Images

_NOTHING = Output((b"",) * len(WIRES), b"", b"")
_SHELL = WIRES.index("shell")
_MOST_TURNS = 30_000
_POLL_S = 0.1
# These decide QEMU's command line, and what the rig itself does to the guest's memory.
_DECIDING = ("clocks", "migration", "qemu", "snapshot", "virt", "virt_machine", "window")


def key_of(system: System) -> str:
    """Of all that a boot depends on, but for the wires' input."""
    qemu = [qemu_version()]
    if program := shutil.which(QEMU):
        status = Path(program).stat()
        qemu.append(f"{program} {status.st_size} {status.st_mtime_ns}")
    own = (Path(__file__).with_name(f"{name}.py") for name in _DECIDING)
    return digest([f"{VERSION} {system.bulk_ram}", *system.hashes.values(), *qemu, *own])[:32]


class ResumingMachine:
    def __init__(
        self, system: System, images: Callable[[], Images], store: Store, stack: ExitStack
    ) -> None:
        self._system, self._images, self._store, self._stack = system, images, store, stack
        self._key, self._patience_s = key_of(system), patience_s()
        self._matching = store.find(self._key, stack)  # those that had the same input so far
        self._turns: list[Turn] = []
        self._room: tuple[int, ...] = ()
        self._taken, self._unseen = [b""] * len(WIRES), _NOTHING
        self._is_booting, self._has_resumed, self._shell_said = True, False, b""
        self._machine: MigratingMachine | None = None
        if not self._matching:
            self._boot()

    @property
    def window(self) -> "ResumingMachine":
        return self

    @property
    def ticks_per_second(self) -> int:
        if self._machine:
            return self._machine.window.ticks_per_second
        return self._turns[-1].ticks_per_second if self._turns else 0

    @property
    def crash(self) -> str:
        return self._machine.window.crash if self._machine else ""

    def dropped(self) -> list[int]:
        if self._machine:
            return self._machine.window.dropped()
        return list(self._turns[-1].dropped) if self._turns else []

    @property
    def ram(self) -> Ram:
        """Once Linux is at its shell."""
        assert self._machine
        return self._machine.ram

    def write(self, wire: int, data: bytes) -> int:
        self._keep_if_booted()
        if self._machine:
            count = self._machine.write(wire, data)
        else:
            room = self._matching[0].turns[len(self._turns)].room[wire]
            count = min(len(data), room - len(self._taken[wire]))
        if self._is_booting:
            self._taken[wire] += data[:count]
        return count

    def next_turn(self, patience_s: float) -> float | None:
        self._keep_if_booted()
        if not self._machine:
            return self._next_from_snapshot()
        if self._is_booting:
            return self._next_of_boot(self._machine, patience_s)
        return self._machine.next_turn(patience_s)

    def collect(self, ending: bool) -> Output:
        output, self._unseen = self._unseen, _NOTHING
        return self._machine.collect(ending) if self._machine and output is _NOTHING else output

    def death(self) -> str | None:
        return self._machine.death() if self._machine else None

    def metrics(self) -> Mapping[str, float]:
        return {"from_snapshot": int(self._has_resumed)}

    def _note(self, turn: Turn) -> float:
        self._turns.append(turn)
        self._taken, self._unseen = [b""] * len(WIRES), turn.output
        self._shell_said += turn.output.wires[_SHELL]
        return turn.now_s

    def _next_of_boot(self, machine: MigratingMachine, patience_s: float) -> float | None:
        until = time.monotonic() + patience_s
        while (now_s := machine.next_turn(min(patience_s, _POLL_S))) is None:
            if machine.death() or time.monotonic() >= until:
                return None
        room, self._room = self._room, tuple(machine.room())
        seen = machine.collect(False), self.ticks_per_second, tuple(self.dropped())
        return self._note(Turn(room, tuple(self._taken), now_s, *seen))

    def _keep_if_booted(self) -> None:
        if not (self._is_booting and self._machine):
            return
        if READY.encode() in self._shell_said:
            self._is_booting = False
            with suppress(MonitorError):  # If it has died or hung, the next turn shows that.
                self._store.keep(self._key, self._turns, self._machine.save(), self._machine.ram)
        elif len(self._turns) > _MOST_TURNS:
            self._is_booting = False

    def _next_from_snapshot(self) -> float | None:
        index, taken, before = len(self._turns), tuple(self._taken), self._matching
        self._matching = [each for each in before if each.turns[index].taken == taken]
        if self._matching:
            snapshot = self._matching[0]
            if index + 1 < len(snapshot.turns) or self._restore(snapshot):
                return self._note(snapshot.turns[index])
        return self._catch_up(before[0])

    def _restore(self, snapshot: Snapshot) -> bool:
        system, images = self._system, Images(self._system.firmware, b"", b"", b"")
        with ExitStack() as stack:
            machine = MigratingMachine(images, system.bulk_ram, self._patience_s, stack, True)
            try:
                machine.restore(snapshot.state, snapshot.fill)
            except (DamagedError, MonitorError, OSError):
                snapshot.discard()
                return False
            self._stack.push(stack.pop_all())
        self._machine, self._is_booting, self._has_resumed = machine, False, True
        return True

    def _boot(self) -> MigratingMachine:
        images, bulk_ram = self._images(), self._system.bulk_ram
        self._machine = MigratingMachine(images, bulk_ram, self._patience_s, self._stack, False)
        self._room = tuple(self._machine.room())
        return self._machine

    def _catch_up(self, followed: Snapshot) -> float | None:
        """Boots, gives the input of the turns that were shown, and takes the next."""
        shown, last_taken, machine = self._turns, self._taken, self._boot()
        self._turns, self._shell_said = [], b""

        def take(taken: Sequence[bytes]) -> float | None:
            self._taken = [data[: machine.write(wire, data)] for wire, data in enumerate(taken)]
            return self._next_of_boot(machine, self._patience_s)

        for turn in shown:
            now_s, self._unseen = take(turn.taken), _NOTHING
            if now_s is None:
                raise RigError(machine.death() or f"the guest hung for {self._patience_s:g} s")
            if self._turns[-1] != turn:
                followed.discard()
                raise RigError(
                    f"the boot differs from its snapshot at {turn.now_s:.2f} s of guest time."
                    f" That snapshot is now deleted, and {SETTING}=0 turns all off"
                )
        return take(last_taken)
