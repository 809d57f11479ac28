"""One running `virt` machine. QEMU workers run this too, with only Debian's cffi and pyserial."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from bulkhead.rig.clocks import Clock, Lockstep, RealTime
from bulkhead.rig.output import Output
from bulkhead.rig.qemu import Ram, start_qemu
from bulkhead.rig.window import TraceWindow

_SAMPLE_S = 1.0


class Images(NamedTuple):
    firmware: bytes
    linux: bytes
    tree: bytes
    initramfs: bytes


class VirtMachine:
    def __init__(
        self,
        images: Images,
        cores: int,
        clock: str,
        wires: Sequence[str],
        stack: ExitStack,
        bulk_ram: bool = False,
        more_options: Callable[[Ram], Sequence[str]] = lambda ram: (),
        descriptors: Sequence[int] = (),
    ) -> None:
        self.ram = ram = Ram(bulk_ram)
        stack.callback(ram.close)
        ram.load("BOARD_LINUX_ENTRY", images.linux)
        ram.load("BOARD_LINUX_TREE", images.tree)
        ram.load("BOARD_LINUX_INITRD", images.initramfs)
        self.window = TraceWindow(ram.at("BOARD_TRACE"), cores)
        self._wires = range(len(wires))
        self._clock: Clock = (
            Lockstep(ram, stack) if clock == "lockstep" else RealTime(wires, self.window, stack)
        )
        self._console = stack.enter_context(os.fdopen(os.memfd_create("console"), "rb", 0))
        self._qemu = stack.enter_context(
            start_qemu(
                images.firmware,
                ram,
                self._console.fileno(),
                ["-smp", str(cores), *self._clock.options, *more_options(ram)],
                [*self._clock.descriptors, *descriptors],
            )
        )
        self._began = self._sampled = time.monotonic()
        self._metrics: dict[str, float] = {}

    def room(self) -> list[int]:
        """How many bytes each wire would take in this turn."""
        return [self._clock.room(wire) for wire in self._wires]

    def write(self, wire: int, data: bytes) -> int:
        return self._clock.write(wire, data)

    def next_turn(self, patience_s: float) -> float | None:
        return self._clock.next_turn(patience_s)

    def collect(self, ending: bool) -> Output:
        if isinstance(self._clock, RealTime) and time.monotonic() > self._sampled + _SAMPLE_S:
            self._sampled = time.monotonic()
            share = self._qemu.waited_s() / (self._sampled - self._began)
            if not self._qemu.death():  # A flight goes on without it, and its threads have gone.
                self._metrics = {"host_wait_share": round(share, 4)}
        records = self.window.drain()
        wires = tuple(map(self._clock.read, self._wires))
        return Output(wires, self._console.read(), records)

    def death(self) -> str | None:
        return self._qemu.death()

    def metrics(self) -> Mapping[str, float]:
        return self._metrics
