"""The station itself: it sends its orders to a drone that has proved who it is, and keeps what
that reports. All of its time is the guest's."""

import ssl
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import Any

import pyarrow as pa

from bulkhead.results.run import Run
from bulkhead.results.station_record import StationRecord
from bulkhead.station.credentials import explain
from bulkhead.station.model import LOG_FILE, TELEMETRY_TABLE
from bulkhead.station.protocol import Order, beat, header, read_report
from bulkhead.station.tcp import Connection, Listener

_MOST_LOG_LINES = 10_000  # Linux chooses how many connections there are
_TELEMETRY = pa.schema(
    [
        ("time_s", pa.float64()),
        ("connection", pa.int64()),
        ("odometry_s", pa.float64()),
        *((name, pa.float64()) for name in ("north_m", "east_m", "up_m")),
        *((name, pa.float64()) for name in ("north_m_s", "east_m_s", "yaw_rad")),
        *((name, pa.int64()) for name in ("battery_percent", "autopilot_flags")),
        *((name, pa.int64()) for name in ("orders_taken", "objectives_served")),
    ]
)


class _EndedError(Exception):
    """Why a session cannot go on."""


@dataclass
class _Session:
    connection: Connection
    give_up_s: float
    incoming: ssl.MemoryBIO = field(default_factory=ssl.MemoryBIO)
    outgoing: ssl.MemoryBIO = field(default_factory=ssl.MemoryBIO)
    tls: ssl.SSLObject = field(init=False)
    number: int = 0  # from 1, once the handshake is over
    partial: bytes = b""
    taken: int | None = None  # orders, as it last reported
    sent: int = 0
    beat_s: float = 0.0


class Station:
    def __init__(self, context: ssl.SSLContext, orders: Sequence[Order], seed: int) -> None:
        self.context = context  # for the connections to come
        self._orders = orders
        self._listener = Listener(header()["STATION_PORT"], Random(f"station {seed}"))
        self._sessions: list[_Session] = []
        self._now_s = 0.0
        self.connections = 0
        self.last_failure = ""
        self.log: list[str] = []
        self.reports: list[dict[str, Any]] = []

    def step(self, now_s: float, from_guest: bytes, armed_s: float | None = None) -> bytes:
        """Takes what came out of the wire, and returns what is to go in."""
        self._now_s = now_s
        for connection in self._listener.receive(from_guest):
            session = _Session(connection, now_s + header()["STATION_HANDSHAKE_MS"] / 1e3)
            session.tls = self.context.wrap_bio(session.incoming, session.outgoing, True)
            self._sessions.append(session)
        self._sessions = [each for each in self._sessions if self._serve(each, armed_s)]
        return self._listener.transmit(now_s)

    def save(self, run: Run) -> StationRecord:
        """Writes its files, and returns its part of the run's record."""
        run.save_table(TELEMETRY_TABLE, pa.Table.from_pylist(self.reports, _TELEMETRY))
        run.save_file(LOG_FILE, "".join(f"{line}\n" for line in self.log).encode())
        counts = {"connections": self.connections, "reports": len(self.reports)}
        record = run.record.station or StationRecord()
        return record.model_copy(update=counts | {"last_failure": self.last_failure})

    def _say(self, text: str) -> None:
        if len(self.log) < _MOST_LOG_LINES:
            self.log.append(f"{self._now_s:9.3f} {text}")

    def _serve(self, session: _Session, armed_s: float | None) -> bool:
        """False once it is over."""
        connection, cause = session.connection, None
        try:
            if data := connection.read():
                session.incoming.write(data)
                with suppress(ssl.SSLWantReadError):
                    self._listen(session)
            if connection.is_reset or connection.peer_has_closed:
                raise _EndedError("it was reset" if connection.is_reset else "the drone closed it")
            if self._now_s > session.give_up_s:
                connection.abort()
                raise _EndedError("the drone fell silent")
            if session.taken is not None:
                self._speak(session, session.taken, armed_s)
        except ssl.SSLError as error:
            cause = explain(error)
        except _EndedError as error:
            cause = str(error)
        connection.write(session.outgoing.read())
        if cause:
            what = f"connection {session.number} ended" if session.number else "a handshake failed"
            self.last_failure = f"{what}: {cause}"
            self._say(self.last_failure)
            connection.close()
        return cause is None

    def _listen(self, session: _Session) -> None:
        silence_s = header()["STATION_SILENCE_MS"] / 1e3
        if not session.number:
            session.tls.do_handshake()
            session.number = self.connections = self.connections + 1
            session.give_up_s = self._now_s + silence_s
            self._say(f"connection {session.number} began")
        report_bytes = header().sizeof("station_report")
        while data := session.tls.read(report_bytes - len(session.partial)):
            session.partial += data
            if len(session.partial) < report_bytes:
                continue
            report, session.partial = read_report(session.partial), b""
            if report["version"] != header()["STATION_VERSION"]:
                raise _EndedError(f"the drone speaks version {report['version']}")
            session.taken, session.give_up_s = report["orders_taken"], self._now_s + silence_s
            odometry_s = report["odometry_ms"] / 1e3 or None
            known = {"time_s": self._now_s, "connection": session.number, "odometry_s": odometry_s}
            self.reports.append(report | known)
        raise _EndedError("the drone closed it")

    def _speak(self, session: _Session, taken: int, armed_s: float | None) -> None:
        first = session.sent = max(session.sent, taken)
        for order in self._orders[first : taken + header()["STATION_WINDOW"]]:
            if order.after_s is not None and (
                armed_s is None or self._now_s < armed_s + order.after_s
            ):
                break
            session.sent += 1
            if order.change:
                self._say(f"sent a {order.change.kind} as objective {order.change.replaces}")
            elif not order.is_objective:
                self._say("sent the mission")
        if session.sent > first:
            session.tls.write(b"".join(each.message for each in self._orders[first : session.sent]))
        if self._now_s >= session.beat_s:
            session.tls.write(beat(session.sent))
            session.beat_s = self._now_s + header()["STATION_BEAT_MS"] / 1e3
