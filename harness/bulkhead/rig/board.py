"""A board that has been switched on with a system, as the rig reaches it over serial ports.

The world follows the board's counter, not the host's clock, so the two cannot drift apart. Guest
time is counted from the moment at which the board is told to go.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from bulkhead.abi import abi
from bulkhead.build.system import System
from bulkhead.errors import RigError
from bulkhead.rig.link import (
    PAYLOAD_BYTES,
    POLL_S,
    Frame,
    FrameReader,
    Hello,
    Port,
    TraceReader,
    await_hello,
)
from bulkhead.rig.machine import WIRES, Output
from bulkhead.rig.recording import TIMES_IN, record_layout

_HELLO_LIMIT_S = 60.0
_ENDING_PATIENCE_S = 5.0
_DEAD_WIRE_S = 2.0
_QUEUE_S = 0.02  # no more waits for the link than it sends in this time


def rebased(records: bytes, started_ticks: int) -> bytes:
    """With their times counted from the start. A zero, which means no time, stays."""
    rows = np.frombuffer(records, record_layout()).copy()
    timed = {
        field: np.isin(rows["event"], [abi()[f"BH_EVENT_{each.upper()}"] for each in events])
        for field, events in TIMES_IN.items()
    }
    for field, chosen in (timed | {"ticks": slice(None)}).items():
        rows[field][chosen] = np.maximum(rows[field][chosen], started_ticks) - started_ticks
    return rows.tobytes()


@dataclass
class BoardWindow:
    hello: Hello
    crash: str = ""

    @property
    def ticks_per_second(self) -> int:
        return self.hello.ticks_per_second

    def dropped(self) -> list[int]:
        return list(self.hello.dropped)


class _OwnPort:
    """A device's own UART, which has no frames to show that it is dead."""

    def __init__(self, name: str, port: Port) -> None:
        self._name, self._port = name, port
        self._has_written = self._has_read = False
        self._unheard_since_s: dict[str, float] = {}

    def read(self) -> bytes:
        data = self._port.read()
        self._has_read |= bool(data)
        return data

    def write(self, data: bytes) -> int:
        self._has_written = True
        return self._port.write(data)

    def check(self, now_s: float, board_received: bool, board_sent: bool) -> None:
        unheard = {
            "to": self._has_written and not board_received,
            "from": board_sent and not self._has_read,
        }
        for way in filter(unheard.get, unheard):
            if now_s > self._unheard_since_s.setdefault(way, now_s) + _DEAD_WIRE_S:
                raise RigError(f"nothing arrives over the {self._name} wire {way} the board")


class BoardMachine:
    """`ports` has the devices with a UART of their own. `check` raises to stop the run."""

    def __init__(
        self,
        link: Port,
        console: Port,
        ports: Mapping[str, Port],
        system: System,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        assert system.wiring
        self._link, self._console, self._check = link, console, check
        self._ports = {name: _OwnPort(name, port) for name, port in ports.items()}
        self._received = self._sent = 0  # as in struct bh_turn
        self._queue_bytes = max(PAYLOAD_BYTES, round(system.wiring.link_baud / 10 * _QUEUE_S))
        hello = await_hello(link, _HELLO_LIMIT_S, check)
        if hello.identity != system.identity:
            raise RigError(f"the board runs build {hello.identity}, not {system.identity}")
        if hello.started:
            raise RigError("the board has been started already; cycle its power first")
        self.window = BoardWindow(hello)
        self._frames, self._trace = FrameReader(), TraceReader()
        self._unsent, self._sent_frames = bytes([abi()["BH_LINK_END"]]), 0
        self._next_sequence = 0
        self._wires, self._trace_payloads = [b""] * len(WIRES), b""
        self._heard_ticks = self._given_ticks = self._traced_ticks = self._worst_lag_ticks = 0
        self._counted_ticks = 0  # up to when the dropped records are known
        self._ended_lag_ticks = 0
        self._hellos, self._stopped = 0, False
        self._first_turn: tuple[float, int] | None = None  # by the host's clock and the board's
        self._rate = 1.0

    def _send(self, kind: str, payload: bytes = b"") -> None:
        self._unsent += Frame(kind, self._sent_frames, payload).packed()
        self._sent_frames += 1

    def write(self, wire: int, data: bytes) -> int:
        if not self.window.hello.started:  # until when the board throws all else away
            return 0
        if port := self._ports.get(WIRES[wire]):
            return port.write(data)
        taken = data[: max(0, self._queue_bytes - len(self._unsent))]
        for at in range(0, len(taken), PAYLOAD_BYTES - 1):
            self._send("WIRE", bytes([wire]) + taken[at : at + PAYLOAD_BYTES - 1])
        return len(taken)

    def _exchange(self) -> None:
        if self._unsent:
            self._unsent = self._unsent[self._link.write(self._unsent) :]
        for frame in self._frames.feed(self._link.read()):
            self._take(frame)

    def _take(self, frame: Frame) -> None:
        before = self.window.hello
        hello = Hello.of(frame) if frame.kind == "HELLO" else before
        if before.started and hello.started_ticks != before.started_ticks:
            raise RigError("the board has been reset")
        if before.started and frame.sequence != self._next_sequence:
            raise RigError("the link lost a frame from the board; check its cable and baud rate")
        self._next_sequence = (frame.sequence + 1) % 256
        if frame.kind == "HELLO":
            self.window.hello, self._hellos = hello, self._hellos + 1
            self._counted_ticks = self._heard_ticks
        elif not self.window.hello.started:
            raise RigError("the link lost the board's first frames")
        elif frame.kind == "TURN":
            turn = frame.view("bh_turn")
            if turn.lost_frames:
                raise RigError("the link lost a frame to the board; check its cable and baud rate")
            self._heard_ticks, self._traced_ticks = turn.ticks, turn.traced_ticks
            self._received, self._sent = turn.received, turn.sent
            self._worst_lag_ticks = max(self._worst_lag_ticks, turn.lag_ticks)
        elif frame.kind == "WIRE" and frame.payload and frame.payload[0] < len(WIRES):
            self._wires[frame.payload[0]] += frame.payload[1:]
        elif frame.kind == "TRACE":
            self._trace_payloads += frame.payload
        elif frame.kind == "STOPPED":
            self.window.crash, self._stopped = frame.payload.decode(errors="replace"), True

    def next_turn(self, patience_s: float) -> float | None:
        self._check()
        if not self.window.hello.started:
            self._send("GO")
        elif self._given_ticks and len(self._unsent) <= self._queue_bytes + 2 * PAYLOAD_BYTES:
            self._send("ECHO", self._given_ticks.to_bytes(8, "little"))
        until = time.monotonic() + patience_s
        self._exchange()
        while self._heard_ticks == self._given_ticks:
            if time.monotonic() > until:
                return None
            time.sleep(POLL_S)
            self._exchange()
        self._given_ticks, rate = self._heard_ticks, self.window.ticks_per_second
        if self._first_turn:
            began, first_ticks = self._first_turn
            self._rate = (self._given_ticks - first_ticks) / rate / (time.monotonic() - began)
        else:
            self._first_turn = time.monotonic(), self._given_ticks
        now_s = (self._given_ticks - self.window.hello.started_ticks) / rate
        for name, port in self._ports.items():
            bit = 1 << WIRES.index(name)
            port.check(now_s, bool(self._received & bit), bool(self._sent & bit))
        return now_s

    def _await_trace(self) -> None:
        """Up to the last turn, and then a hello for the count of what was dropped."""
        hellos, traced_ticks, moved = self._hellos, self._traced_ticks, time.monotonic()
        while self._traced_ticks < self._given_ticks or self._hellos == hellos:
            if self._traced_ticks != traced_ticks:
                traced_ticks, moved = self._traced_ticks, time.monotonic()
            if time.monotonic() > moved + _ENDING_PATIENCE_S:
                return
            time.sleep(POLL_S)
            self._exchange()

    def collect(self, ending: bool) -> Output:
        own, console = {}, b""
        with suppress(*[RigError] * ending):
            own = {name: port.read() for name, port in self._ports.items()}
            console = self._console.read()
            if ending:
                self._ended_lag_ticks = self._worst_lag_ticks  # No turn is answered from here on.
                self._await_trace()
        wires = tuple(own.get(name, data) for name, data in zip(WIRES, self._wires, strict=True))
        records = self._trace.records(self._trace_payloads) if self._trace_payloads else b""
        self._wires, self._trace_payloads = [b""] * len(WIRES), b""
        return Output(wires, console, records and rebased(records, self.window.hello.started_ticks))

    def death(self) -> str | None:
        return "the board has stopped" if self._stopped else None

    def metrics(self) -> Mapping[str, float]:
        per_ms = self.window.ticks_per_second / 1e3
        known_ticks = max(
            min(self._traced_ticks, self._counted_ticks), self.window.hello.started_ticks
        )
        return {
            "rig_lag_ms": round((self._ended_lag_ticks or self._worst_lag_ticks) / per_ms, 1),
            "board_clock_rate": round(self._rate, 4),
            "untraced_ms": round(max(0, self._given_ticks - known_ticks) / per_ms, 1),
        }
