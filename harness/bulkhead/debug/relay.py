"""Stands between gdb and QEMU, and shows gdb one enclave as though no other had its addresses.

QEMU stops at an address in whichever program runs. The relay passes on only the stops of the chosen
enclave and of the kernel. It also stops at a fault, and shows the registers that the enclave had.
"""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from bulkhead.debug.packets import INTERRUPT, Packets, receive
from bulkhead.debug.stub import PC, REGISTERS_BYTES, Layout, Point, Stub

COMMAND = "bulkhead"  # the `monitor` commands that are the relay's own

_USER_END = 1 << 39
_TRAPPED, _INTERRUPTED, _FAULTED = b"T05", b"T02", b"T0b"  # as SIGTRAP, SIGINT and SIGSEGV
_POINT = re.compile(rb"([Zz])([0-4]),([0-9a-f]+),([0-9a-f]+)")
_STEP = re.compile(rb"vCont;(?:s|S..):([^;]+).*")
_THREAD, _WATCHED = re.compile(rb"thread:([^;]+)"), re.compile(rb"watch:([0-9a-f]+)")


@dataclass(frozen=True)
class Guide:
    """What the relay has to know of the system."""

    programs: Sequence[str]  # as the kernel numbers them
    cores: int
    # Two of the kernel's functions, each with a thread as its first argument.
    report_fault: int
    return_to_enclave: int


def _thread_of(stop: bytes) -> bytes:
    return found[1] if (found := _THREAD.search(stop)) else b"1"


def _core_of(thread: bytes) -> int:
    return int(thread.rpartition(b".")[2].lstrip(b"p"), 16) - 1


class Relay:
    def __init__(self, gdb: Packets, stub: Stub, guide: Guide) -> None:
        self._gdb, self._stub, self._guide = gdb, stub, guide
        self._chosen: int | None = None
        self._points: set[Point] = set()
        self._fault: tuple[int, bytes] | None = None  # its core, and the enclave's registers
        self._selected = 0  # the core whose registers gdb reads
        self._is_interrupted = False
        self.is_running = False

    def serve(self) -> None:
        """Until gdb detaches. Raises ConnectionError if either side goes."""
        while True:
            end, packet = receive(self._gdb, self._stub.packets)
            if end is self._gdb and packet != INTERRUPT:
                self._gdb.send(self._answer(packet))
                if packet.startswith(b"D"):
                    return

    def _answer(self, packet: bytes) -> bytes:
        if found := _POINT.fullmatch(packet):
            point = Point(*(int(each, 16) for each in found.groups()[1:]))
            (self._points.add if found[1] == b"Z" else self._points.discard)(point)
            return b"OK"
        if packet.startswith(b"vCont;"):
            return self._resume(packet)
        if packet.startswith(b"qRcmd,"):
            return self._monitor(bytes.fromhex(packet.partition(b",")[2].decode()))
        if packet.startswith(b"D"):
            return self._stub.detach()
        if packet == b"QStartNoAckMode":
            return b""
        if packet.startswith(b"Hg"):
            self._selected = max(_core_of(packet[2:]), 0)
        if self._fault and self._fault[0] == self._selected:
            if packet == b"g":
                return self._fault[1] + self._stub.ask(packet)[len(self._fault[1]) :]
            if packet.startswith((b"G", b"P")):  # The real ones are the kernel's by now.
                return b"E01"
        if packet.startswith(b"m"):
            with self._stub.privileged():
                return self._stub.ask(packet)
        return self._stub.ask(packet)

    def _monitor(self, command: bytes) -> bytes:
        words = command.decode(errors="replace").split()
        if words[:1] != [COMMAND]:
            *output, answer = self._stub.monitor(command)
            for each in output:
                self._gdb.send(each)
            return answer
        match words[1:]:
            case ["enclave", name] if name in self._guide.programs:
                self._chosen = self._guide.programs.index(name)
            case ["layout", *numbers] if len(numbers) == len(Layout._fields):
                self._stub.layout = Layout(*(int(each, 16) for each in numbers))
            case _:
                return b"E01"
        return b"OK"

    def _resume(self, packet: bytes) -> bytes:
        self._fault, self._is_interrupted, self.is_running = None, False, True
        step = _STEP.fullmatch(packet)
        self._stub.set_metronome(bool(step or self._points))
        stop = self._step(step[1]) if step else self._continue()
        if stop.startswith(b"T"):
            self._selected = _core_of(_thread_of(stop))
            self._say_whose(stop)
        self.is_running = False
        return stop

    def _say_whose(self, stop: bytes) -> None:
        """If it is not the chosen enclave, whose names gdb is about to show."""
        if not self._fault and self._stub.register(PC) >= _USER_END:
            return
        if (program := self._stub.program_on(self._selected)) == self._chosen:
            return
        text = "This is in no enclave of the rules, so gdb's names are wrong.\n"
        if program is not None and program < len(self._guide.programs):
            name = self._guide.programs[program]
            text = f"This is {name}, and gdb's names are wrong until you type: enclave {name}\n"
        self._gdb.send(b"O" + text.encode().hex().encode())

    def _go(self, action: bytes, points: Set[Point]) -> bytes:
        self._stub.arm(points)
        self._stub.packets.send(b"vCont;" + action)
        while True:
            end, packet = receive(self._stub.packets, self._gdb)
            if end is not self._gdb:
                self._stub.stops += packet.startswith(b"T")
                return packet
            # QEMU ignores this if it has just stopped for something else.
            self._is_interrupted = True
            self._stub.packets.interrupt()

    def _step(self, thread: bytes) -> bytes:
        """One of an enclave's instructions includes all that the kernel does about it."""
        self._stub.ask(b"Hg" + thread)
        before = self._stub.register(PC)
        is_ours = before < _USER_END and self._stub.program_on(_core_of(thread)) == self._chosen
        while True:
            stop = self._go(b"s:" + thread, self._points)
            if not (is_ours and stop.startswith(_TRAPPED)) or self._stub.register(PC) < _USER_END:
                return stop
            # After a call it goes on, and after a fault that was mended it tries again.
            stop = self._continue({Point.at(before), Point.at(before + 4)})
            if not stop.startswith(_TRAPPED) or self._stub.register(PC) != before:
                return stop
            thread = _thread_of(stop)

    def _continue(self, more: Set[Point] = frozenset()) -> bytes:
        """Another enclave may spin on a breakpoint's address. So after one hit there, the chosen
        enclave's points are taken out until the kernel next returns to it."""
        guide, stub = self._guide, self._stub
        enclaves = {each for each in self._points if each.address < _USER_END} | more
        kernels = self._points - enclaves
        always, gate = kernels | {Point.at(guide.report_fault)}, {Point.at(guide.return_to_enclave)}
        are_out = False
        while True:
            stop = self._go(b"c", always | (gate if are_out else enclaves))
            if not stop.startswith(_TRAPPED):
                return stop
            thread, watched = _thread_of(stop), _WATCHED.search(stop)
            address = int(watched[1], 16) if watched else stub.register(PC)
            if address < _USER_END:
                if (program := stub.program_on(_core_of(thread))) == self._chosen:
                    return stop
                are_out = guide.cores == 1 or (program is not None and not self._runs_anywhere())
            elif watched or any(each.address == address for each in kernels):
                return stop
            elif address == guide.report_fault:
                return self._stop_at_fault(thread)
            else:
                are_out = are_out and stub.program_of(stub.register(0)) != self._chosen
            self._go(b"s:" + thread, always)
            if self._is_interrupted:
                return b"%sthread:%s;" % (_INTERRUPTED, thread)

    def _runs_anywhere(self) -> bool:
        return self._chosen in map(self._stub.program_on, range(self._guide.cores))

    def _stop_at_fault(self, thread: bytes) -> bytes:
        saved = self._stub.read(self._stub.register(0), REGISTERS_BYTES)
        self._fault = _core_of(thread), saved.hex().encode()
        self._stub.set_metronome(True)
        self._go(b"s:" + thread, frozenset())  # or it would stop here again
        return b"%sthread:%s;" % (_FAULTED, thread)
