"""The two ways in which guest and world keep time, and carry the serial wires."""

import select
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Protocol

import serial

from bulkhead.abi import board
from bulkhead.rig.qemu import Ram
from bulkhead.rig.window import TraceWindow

CLOCKS = ("lockstep", "realtime")


class Clock(Protocol):
    options: list[str]  # for QEMU
    descriptors: list[int]  # that QEMU inherits

    def next_turn(self, patience_s: float) -> float | None:
        """Lets the guest run to the next exchange. Its guest time, or None if it has not come."""

    def read(self, wire: int) -> bytes: ...

    def room(self, wire: int) -> int:
        """How many bytes the wire is sure to take."""

    def write(self, wire: int, data: bytes) -> int:
        """Returns how many of the bytes the wire took."""


class Lockstep:
    """The guest stops in a write to its secure UART every turn, until the rig has read it all."""

    def __init__(self, ram: Ram, stack: ExitStack) -> None:
        self._link = board().view("lockstep_link", ram.at("BOARD_LINK"))
        self._link.enabled = 1
        self._ours, theirs = (stack.enter_context(end) for end in socket.socketpair())
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        self._owed = 0  # bytes of this turn that are still to be read
        self._wire_bytes = board()["BH_WIRE_BYTES"]
        self._turn_us, self._turn_bytes = (
            board()["LOCKSTEP_TURN_US"],
            board()["LOCKSTEP_TURN_BYTES"],
        )
        self.descriptors = [theirs.fileno()]
        self.options = [
            *("-icount", "shift=4,sleep=off", "-rtc", "clock=vm,base=2020-01-01"),
            *("-chardev", f"socket,id=turn,fd={theirs.fileno()}", "-serial", "chardev:turn"),
            *("-device", f"pvpanic-pci,addr={board()['BOARD_UART_SLOT']}"),
            *("-action", "panic=pause"),
        ]

    def next_turn(self, patience_s: float) -> float | None:
        while select.select([self._ours], [], [], patience_s)[0]:
            if not self._owed:
                self._owed = self._turn_bytes
                return int(self._link.turn) * self._turn_us / 1e6
            self._owed -= len(self._ours.recv(self._owed))
        return None

    @contextmanager
    def pausing(self, patience_s: float) -> Iterator[None]:
        """Lets the guest finish this turn, whereupon it pauses QEMU before it looks at the wires.

        The block has to wait for that.
        """
        self._link.pause = 1
        try:
            while self._owed and select.select([self._ours], [], [], patience_s)[0]:
                self._owed -= len(self._ours.recv(self._owed))
            yield
        finally:
            self._link.pause = 0

    def _pieces(self, wire: Any, count: int, size: int) -> list[tuple[Any, int]]:
        start = count % self._wire_bytes
        first = min(size, self._wire_bytes - start)
        return [(wire.bytes + start, first), (wire.bytes, size - first)]

    def read(self, wire: int) -> bytes:
        ring = self._link.to_rig[wire]
        if ring.read == ring.written:
            return b""
        pieces = self._pieces(ring, ring.read, ring.written - ring.read)
        ring.read = ring.written
        return b"".join(bytes(pointer[0:size]) for pointer, size in pieces)

    def room(self, wire: int) -> int:
        ring = self._link.to_guest[wire]
        return self._wire_bytes - int(ring.written - ring.read)

    def write(self, wire: int, data: bytes) -> int:
        ring = self._link.to_guest[wire]
        taken = min(len(data), self.room(wire))
        (pointer, first), (wrapped, rest) = self._pieces(ring, ring.written, taken)
        pointer[0:first], wrapped[0:rest] = data[:first], data[first:taken]
        ring.written += taken
        return taken


class RealTime:
    """QEMU runs freely, and each wire is an emulated 16550 that pyserial reaches on loopback."""

    _TURN_S = 0.005
    _ROOM_BYTES = 1 << 14  # a loopback socket that is ready for writing has at least this

    def __init__(self, wires: Sequence[str], window: TraceWindow, stack: ExitStack) -> None:
        self._window = window
        self._ports: list[serial.Serial] = []
        self.descriptors: list[int] = []
        self.options = ["-accel", "tcg,thread=multi"]
        device = f"pci-serial-4x,addr={board()['BOARD_UART_SLOT']}"
        for number, wire in enumerate(wires, start=1):
            with socket.create_server(("127.0.0.1", 0)) as server:
                address = f"socket://127.0.0.1:{server.getsockname()[1]}"
                port = serial.serial_for_url(address, timeout=0, write_timeout=0)
                self._ports.append(stack.enter_context(port))
                theirs = stack.enter_context(server.accept()[0])
            theirs.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.descriptors.append(theirs.fileno())
            self.options += ["-chardev", f"socket,id={wire},fd={theirs.fileno()}"]
            device += f",chardev{number}={wire}"
        self.options += ["-device", device]
        self._began: float | None = None

    def next_turn(self, patience_s: float) -> float | None:
        time.sleep(self._TURN_S)
        if self._began is None:
            # The guest's counter starts with its core, a moment before the kernel says hello.
            if not self._window.ticks_per_second:
                return None
            self._began = time.monotonic()
        return time.monotonic() - self._began

    def read(self, wire: int) -> bytes:
        return bytes(self._ports[wire].read(1 << 16))

    def room(self, wire: int) -> int:
        return self._ROOM_BYTES if select.select([], [self._ports[wire]], [], 0)[1] else 0

    def write(self, wire: int, data: bytes) -> int:
        # pyserial spins on a full socket, which a guest that has stopped reading leaves behind.
        if self.room(wire):
            with suppress(serial.SerialTimeoutException):
                return self._ports[wire].write(data) or 0
        return 0
