"""A TCP server at the far end of a SLIP line. It has no clock, thread or socket of its own.

It only listens, takes data only in order, and sends everything unacknowledged again after a
time-out. With no congestion control it is fit for one serial line, and nothing wider.
"""

from collections.abc import Iterator
from random import Random

from bulkhead.station.packets import (
    MSS_BYTES,
    Endpoint,
    Flag,
    Segment,
    Unframer,
    frame,
    pack,
    unpack,
)

MOST_CONNECTIONS = 8

_WRAP = 1 << 32
_WINDOW_BYTES = 16384
_FLIGHT_BYTES = 4096  # what the guest's device queues
_LEAST_MSS_BYTES, _DEFAULT_MSS_BYTES = 64, 536
_RETRY_S = 0.5
_MOST_RETRIES = 20


def _ahead(number: int, of: int) -> int:
    """How far one sequence number is past another."""
    return (number - of + _WRAP // 2) % _WRAP - _WRAP // 2


class Connection:
    def __init__(self, syn: Segment, first: int) -> None:
        self._ours, self._theirs = syn.destination, syn.source
        self._their_first, self._expected = syn.sequence, (syn.sequence + 1) % _WRAP
        self._mss_bytes = min(max(syn.mss_bytes or _DEFAULT_MSS_BYTES, _LEAST_MSS_BYTES), MSS_BYTES)
        self._window_bytes = syn.window_bytes
        self._oldest = first  # the first number that is not acknowledged
        self._sent = self._most_sent = 0  # counted from there
        self._outgoing, self._incoming = bytearray(), bytearray()
        self._retry_s: float | None = None
        self._retries = 0
        self._owes_ack = self._is_closing = self._has_closed = False
        self.is_established = False
        self.peer_has_closed = False
        self.is_reset = False  # by the peer, by `abort`, or for want of an answer

    @property
    def is_over(self) -> bool:
        return self.is_reset or (self._has_closed and self.peer_has_closed)

    def read(self) -> bytes:
        data = bytes(self._incoming)
        self._incoming.clear()
        return data

    def write(self, data: bytes) -> None:
        if not self._is_closing:
            self._outgoing += data

    def close(self) -> None:
        """Once all that was written has gone."""
        self._is_closing = True

    def abort(self) -> None:
        """The peer learns of it when it next sends."""
        self.is_reset = True

    def is_opened_by(self, syn: Segment) -> bool:
        """A peer that has restarted can draw the same port and number again."""
        return syn.sequence == self._their_first and not self.is_established

    def take(self, segment: Segment) -> None:
        behind = _ahead(self._expected, segment.sequence)
        if Flag.RST in segment.flags:
            self.is_reset |= -_WINDOW_BYTES <= behind <= 1
            return
        if Flag.ACK not in segment.flags or not self._take_acknowledgement(segment):
            return
        self._owes_ack |= bool(segment.length or behind)
        if self.peer_has_closed or not 0 <= behind <= len(segment.data):
            return
        self._incoming += segment.data[behind:]
        self._expected = (segment.sequence + segment.length) % _WRAP
        self.peer_has_closed = Flag.FIN in segment.flags

    def _take_acknowledgement(self, segment: Segment) -> bool:
        count = _ahead(segment.acknowledged, self._oldest)
        if count > self._most_sent or (count <= 0 and not self.is_established):
            return False
        if count >= 0:
            self._window_bytes, self._retries = segment.window_bytes, 0
        if count > 0:
            data_bytes = count - (not self.is_established)
            self._has_closed |= data_bytes > len(self._outgoing)
            del self._outgoing[:data_bytes]
            self._oldest = segment.acknowledged
            self._sent, self._most_sent = max(0, self._sent - count), self._most_sent - count
            self._retry_s, self.is_established = None, True
        return True

    def due(self, now_s: float) -> Iterator[Segment]:
        if is_late := self._retry_s is not None and now_s >= self._retry_s:
            self._sent, self._retry_s = 0, None
            self._retries += 1
            self.is_reset |= self._retries > _MOST_RETRIES
        if self.is_reset:
            return
        if not self.is_established and not self._sent:
            yield self._next(Flag.SYN)
        # One byte past a closed window asks whether it has opened.
        room = min(max(self._window_bytes, is_late), _FLIGHT_BYTES, len(self._outgoing))
        while self.is_established and self._sent < room:
            end = min(self._sent + self._mss_bytes, room)
            yield self._next(Flag.PSH, bytes(self._outgoing[self._sent : end]))
        must_close = self.is_established and self._is_closing and not self._has_closed
        if must_close and self._sent == len(self._outgoing):
            yield self._next(Flag.FIN)
        if self._owes_ack:
            yield self._next(Flag.ACK)
        if self._retry_s is None and (self._most_sent or self._outgoing):
            self._retry_s = now_s + _RETRY_S

    def _next(self, flags: Flag, data: bytes = b"") -> Segment:
        numbers = (self._oldest + self._sent) % _WRAP, self._expected
        mss = MSS_BYTES if Flag.SYN in flags else None
        ends = self._ours, self._theirs
        segment = Segment(*ends, *numbers, flags | Flag.ACK, _WINDOW_BYTES, data, mss)
        self._sent += segment.length
        self._most_sent, self._owes_ack = max(self._most_sent, self._sent), False
        return segment


class Listener:
    """On one port, of every address: there is nothing else on its side of the line."""

    def __init__(self, port: int, random: Random) -> None:
        self._port, self._random = port, random
        self._unframer = Unframer()
        self._connections: dict[tuple[Endpoint, Endpoint], Connection] = {}
        self._refusals: list[Segment] = []

    def receive(self, data: bytes) -> list[Connection]:
        """Takes bytes from the line. Returns the connections that they ask for."""
        opened = []
        for segment in filter(None, map(unpack, self._unframer.feed(data))):
            known = self._connections.get((segment.source, segment.destination))
            is_syn = segment.flags & ~Flag.PSH == Flag.SYN and segment.destination[1] == self._port
            if is_syn and not (known and known.is_opened_by(segment)):
                opened.append(self._open(segment))
            elif known and not known.is_reset:
                if Flag.SYN not in segment.flags:
                    known.take(segment)
            elif Flag.RST not in segment.flags:
                self._refusals.append(_reset_for(segment))
        return opened

    def transmit(self, now_s: float) -> bytes:
        """The bytes for the line."""
        segments, self._refusals = self._refusals, []
        segments += (segment for each in self._connections.values() for segment in each.due(now_s))
        self._connections = {key: it for key, it in self._connections.items() if not it.is_over}
        return b"".join(frame(pack(each)) for each in segments)

    def _open(self, syn: Segment) -> Connection:
        key = syn.source, syn.destination
        if key in self._connections:
            self._connections.pop(key).abort()
        elif len(self._connections) == MOST_CONNECTIONS:
            self._connections.pop(next(iter(self._connections))).abort()
        connection = self._connections[key] = Connection(syn, self._random.getrandbits(32))
        return connection


def _reset_for(segment: Segment) -> Segment:
    ends = segment.destination, segment.source
    if Flag.ACK in segment.flags:
        return Segment(*ends, segment.acknowledged, 0, Flag.RST)
    return Segment(*ends, 0, (segment.sequence + segment.length) % _WRAP, Flag.RST | Flag.ACK)
