"""QEMU's gdb stub, and what the secure kernel's memory says through it while the guest stands."""

import re
from collections.abc import Iterator, Set
from contextlib import contextmanager
from typing import NamedTuple

from bulkhead.debug.packets import Packets, receive

PC, CPSR = 32, 33  # gdb's numbers, which are also their places in `struct registers`
REGISTERS_BYTES = 8 * CPSR + 4

# QEMU takes a core that stops for an idle one, and moves the clock on to its next timer. That could
# cost an enclave its budget. This filter, on an empty hub, is a timer that is never 50 us away.
METRONOME_OPTIONS = (
    *("-netdev", "hubport,id=nowhere,hubid=0"),
    *("-object", "filter-buffer,id=metronome,netdev=nowhere,interval=50,status=off"),
)

_PSTATE_EL, _PSTATE_EL1 = 0xC, 0x4
_OUTPUT = re.compile(rb"O([0-9a-f]{2})+")


class Layout(NamedTuple):
    """Of the kernel that was booted. gdb reads it from the debugging information."""

    loaded: int  # the address of cores[0].arch.loaded, which points to a thread
    core_bytes: int
    task_offset: int  # in a thread
    program_offset: int  # in a task


class Point(NamedTuple):
    """A breakpoint or a watchpoint, as in a Z packet."""

    kind: int
    address: int
    size_bytes: int

    @classmethod
    def at(cls, address: int) -> "Point":
        return cls(0, address, 4)


class Stub:
    def __init__(self, packets: Packets) -> None:
        self.packets = packets
        self.layout: Layout | None = None
        self.stops = 0
        self._is_ticking = False
        self._armed: Set[Point] = frozenset()

    def ask(self, payload: bytes) -> bytes:
        self.packets.send(payload)
        return receive(self.packets)[1]

    def monitor(self, command: bytes) -> list[bytes]:
        """The packets of its output, and last its answer."""
        answers = [self.ask(b"qRcmd," + command.hex().encode())]
        while _OUTPUT.fullmatch(answers[-1]):
            answers.append(receive(self.packets)[1])
        return answers

    def set_metronome(self, is_on: bool) -> None:
        """It makes the guest several times slower, so it runs only while stops are expected."""
        if is_on != self._is_ticking:
            self.monitor(b"qom-set /objects/metronome status " + (b"on" if is_on else b"off"))
            self._is_ticking = is_on

    def detach(self) -> bytes:
        self.set_metronome(False)
        return self.ask(b"D;1")

    def arm(self, points: Set[Point]) -> None:
        """Those and no others."""
        for letter, changed in ((b"z", self._armed - points), (b"Z", points - self._armed)):
            for each in changed:
                self.ask(letter + b"%x,%x,%x" % each)
        self._armed = frozenset(points)

    def register(self, number: int) -> int:
        digits = self.ask(b"g")[: 2 * REGISTERS_BYTES][16 * number : 16 * (number + 1)]
        return int.from_bytes(bytes.fromhex(digits.decode()), "little")

    @contextmanager
    def privileged(self) -> Iterator[None]:
        """QEMU reads memory with the core's own rights, and an enclave has none to the kernel's."""
        state = self.register(CPSR)

        def write(value: int) -> None:
            self.ask(b"P%x=%s" % (CPSR, value.to_bytes(4, "little").hex().encode()))

        if is_user := not state & _PSTATE_EL:
            write(state | _PSTATE_EL1)
        yield
        if is_user:
            write(state)

    def read(self, address: int, size_bytes: int) -> bytes:
        """Empty if nothing is mapped there."""
        digits = self.ask(b"m%x,%x" % (address, size_bytes))
        return bytes.fromhex(digits.decode()) if len(digits) == 2 * size_bytes else b""

    def _pointer(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def program_of(self, thread: int) -> int | None:
        if not (self.layout and thread):
            return None
        task = self._pointer(thread + self.layout.task_offset)
        return next(iter(self.read(task + self.layout.program_offset, 1)), None)

    def program_on(self, core: int) -> int | None:
        """None if that is Linux, or if the core that stopped is in Linux and so cannot tell."""
        if not self.layout:
            return None
        with self.privileged():
            place = self.layout.loaded + core * self.layout.core_bytes
            return self.program_of(self._pointer(place))
