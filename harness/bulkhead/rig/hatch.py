"""Runs Linux's programs with their streams in memory that both sides map (linux/hatch/hatch.h).

It is for bulk data, which the wires are too slow for. What goes through it is not recorded.
"""

import mmap
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from bulkhead.abi import Headers, board
from bulkhead.errors import InputError, RigError
from bulkhead.paths import FIRMWARE
from bulkhead.rig.guest import Guest
from bulkhead.rig.snapshot import ResumingMachine
from bulkhead.rig.virt_machine import VirtMachine

PROGRAM = FIRMWARE / "linux/hatch"
MODULE = PROGRAM / "hatch-memory"
INPUT, OUTPUT, ERRORS = range(3)

_START = (
    "insmod /lib/modules/hatch-memory.ko && mkdir /dev/pts && mount -t devpts pts /dev/pts"
    " && mount -o remount,size=85% / && busybox --install -s /bin"
    " && { hatch >/dev/console 2>&1 & }"
    " && cat /sys/module/hatch_memory/parameters/address"
)
_START_LIMIT_S = 30
_IDLE_TURN_S = 0.004  # of the host's time: a turn that took less had next to nothing to do


@cache
def layout() -> Headers:
    return Headers(PROGRAM / "hatch.h")


@dataclass(frozen=True)
class Job:
    path: str
    arguments: Sequence[str]  # from argv[0]
    folder: str = "/"
    environment: Sequence[str] = ("PATH=/bin",)
    terminals: frozenset[int] = frozenset()  # the streams that are not pipes
    is_merged: bool = False  # errors go with the output
    window: tuple[int, int] = (0, 0)  # rows and columns

    def text(self) -> bytes:
        texts = (self.folder, self.path, *self.arguments, *self.environment)
        text = b"".join(os.fsencode(each) + b"\0" for each in texts)
        if len(text) > (most := layout()["HATCH_TEXT_BYTES"]):
            raise InputError(f"the arguments and environment are over {most >> 10} KiB")
        return text


class Streams(Protocol):
    """The host's ends of a job's streams."""

    def read(self, most_bytes: int, wait_s: float) -> bytes | None:
        """What input there is now, or None at its end."""

    def write(self, stream: int, data: bytes) -> int:
        """Returns how much it took. BrokenPipeError if it wants no more."""


class Captured:
    """Streams in the rig's own memory."""

    def __init__(self, pieces: Iterable[bytes] = ()) -> None:
        self._pieces, self._held = iter(pieces), memoryview(b"")
        self.output, self.errors = bytearray(), bytearray()

    def read(self, most_bytes: int, wait_s: float) -> bytes | None:
        taken = bytearray()
        while len(taken) < most_bytes:
            if not self._held:
                if (piece := next(self._pieces, None)) is None:
                    return bytes(taken) or None
                self._held = memoryview(piece)
            part = self._held[: most_bytes - len(taken)]
            taken += part
            self._held = self._held[len(part) :]
        return bytes(taken)

    def write(self, stream: int, data: bytes) -> int:
        (self.output if stream == OUTPUT else self.errors).extend(data)
        return len(data)


class Hatch:
    """For a guest on this host's QEMU that was built with PROGRAM and MODULE."""

    def __init__(self, guest: Guest) -> None:
        if not isinstance(guest.machine, VirtMachine | ResumingMachine):
            raise RigError("the hatch needs a QEMU on this host")
        status, said = guest.shell(_START, _START_LIMIT_S)
        last = board()["BOARD_LINUX_BYTES"] - layout()["HATCH_BYTES"]
        offset = int(said) - board()["BOARD_RAM"] if said.isdecimal() else -1
        if status or offset not in range(0, last + 1, mmap.PAGESIZE):
            raise guest.failure("Linux has not opened the hatch")
        self.guest = guest
        self._memory = guest.machine.ram.piece(int(said), layout()["HATCH_BYTES"])
        self._hatch = layout().view("hatch", self._memory)
        self._capacity = layout()["HATCH_STREAM_BYTES"]
        until_s = guest.now_s + _START_LIMIT_S
        while self._hatch.version != layout()["HATCH_VERSION"]:
            if guest.now_s > until_s:
                raise guest.failure("Linux does not serve the hatch")
            guest.step()

    def run(self, job: Job, streams: Streams, on_turn: Callable[[], None] = lambda: None) -> int:
        """The exit status, or minus the signal that ended it. `on_turn` may raise to give up."""
        self._ask(job)
        wait_s = 0.0
        while True:
            is_over = self._hatch.answered == self._hatch.asked
            moved = [self._drain(stream, streams) for stream in (OUTPUT, ERRORS)]
            if is_over and not any(map(self._has_output, (OUTPUT, ERRORS))):
                ending = int(self._hatch.status)
                return -(ending & 0x7F) or ending >> 8 & 0xFF
            moved.append(self._feed(streams, wait_s))
            began = time.monotonic()
            self.guest.step()
            # A guest that waits for its input would otherwise race through idle time.
            is_idle = not any(moved) and time.monotonic() - began < _IDLE_TURN_S
            wait_s = board()["LOCKSTEP_TURN_US"] / 1e6 * is_idle
            if self.guest.powered_off:
                raise self.guest.failure("the guest has powered off")
            on_turn()

    def signal(self, number: int) -> None:
        self._hatch.signal = number
        self._hatch.signals += 1

    def _ask(self, job: Job) -> None:
        hatch, text = self._hatch, job.text()
        hatch.text[0 : len(text)] = text
        hatch.argument_count, hatch.variable_count = len(job.arguments), len(job.environment)
        hatch.terminals = sum(1 << stream for stream in job.terminals)
        hatch.is_merged, hatch.signals = job.is_merged, 0
        hatch.rows, hatch.columns = job.window
        for ring in hatch.streams:
            ring.written = ring.read = ring.is_ended = ring.is_closed = 0
        hatch.asked += 1

    def _span(self, stream: int, count: int, size_bytes: int) -> slice:
        """Up to the ring's end. Whatever Linux has made of the counts, it lies within the ring."""
        start = layout().offsetof("hatch", "streams") + stream * layout().sizeof("hatch_stream")
        start += layout().offsetof("hatch_stream", "bytes")
        at = count % self._capacity
        return slice(start + at, start + min(self._capacity, at + max(0, size_bytes)))

    def _has_output(self, stream: int) -> bool:
        ring = self._hatch.streams[stream]
        return bool(ring.written > ring.read and not ring.is_closed)

    def _drain(self, stream: int, streams: Streams) -> bool:
        if not self._has_output(stream):
            return False
        ring = self._hatch.streams[stream]
        data = self._memory[self._span(stream, ring.read, ring.written - ring.read)]
        try:
            ring.read += streams.write(stream, data)
        except BrokenPipeError:
            ring.is_closed = 1
        return True

    def _feed(self, streams: Streams, wait_s: float) -> bool:
        ring = self._hatch.streams[INPUT]
        written = int(ring.written)
        span = self._span(INPUT, written, self._capacity - (written - ring.read))
        if ring.is_ended or ring.is_closed or span.start == span.stop:
            return False
        data = streams.read(span.stop - span.start, wait_s)
        if data is None:
            ring.is_ended = 1
        else:
            self._memory[span.start : span.start + len(data)] = data
            ring.written = written + len(data)
        return data != b""
