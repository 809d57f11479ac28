"""Where an autopilot is, and the serial port or socket that reaches it. Nothing here waits."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Literal, Protocol, Self

import serial

from bulkhead.errors import InputError, RigError

FORMS = "serial:DEVICE[:BAUD], tcp:HOST:PORT, udpin:[HOST:]PORT or udpout:HOST:PORT"
_SERIAL = re.compile(r"(?:serial:(?://)?)?(?P<place>/(?!/)[^\0]+?)(?:[:,](?P<number>[0-9]{1,9}))?")
_NETWORK = re.compile(
    r"(?P<kind>tcp|udpin|udpout|udp):(?://)?"
    r"(?:(?P<place>[A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\]):)?(?P<number>[0-9]{1,9})"
)
_LOOPBACK = "127.0.0.1"
_DEFAULT_BAUD = 57_600
_BAUDS = range(9_600, 4_000_001)
_PORTS = range(1, 1 << 16)
_CONNECT_S = 5.0
_READ_BYTES = 1 << 16
_DATAGRAMS_PER_READ = 1024


@dataclass(frozen=True)
class Address:
    kind: Literal["serial", "tcp", "udpin", "udpout"]
    place: str  # a device or a host
    number: int  # its baud rate or port

    @classmethod
    def parse(cls, url: str) -> Self:
        """With or without `//`, so that MAVProxy's and MAVSDK's forms both work."""
        if found := _SERIAL.fullmatch(url):
            baud = int(found["number"] or _DEFAULT_BAUD)
            if baud not in _BAUDS:
                raise InputError(f"{url!r}: the baud rate must be {_BAUDS[0]} to {_BAUDS[-1]}")
            return cls("serial", found["place"], baud)
        if not (found := _NETWORK.fullmatch(url)):
            raise InputError(f"{url!r} is not an autopilot's URL; the forms are {FORMS}")
        host, port = (found["place"] or "").strip("[]") or _LOOPBACK, int(found["number"])
        if port not in _PORTS:
            raise InputError(f"{url!r}: the port must be {_PORTS[0]} to {_PORTS[-1]}")
        match found["kind"]:
            case "tcp":
                return cls("tcp", host, port)
            case "udpout":
                return cls("udpout", host, port)
        return cls("udpin", host, port)

    def __str__(self) -> str:
        is_ipv6 = self.kind != "serial" and ":" in self.place
        return f"{self.kind}:{f'[{self.place}]' if is_ipv6 else self.place}:{self.number}"


class Port(Protocol):
    """Both raise OSError once the far end has gone."""

    def read(self) -> bytes: ...

    def write(self, frame: bytes) -> None: ...


class _Stream:
    """A serial port or a TCP connection."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor, self._unsent = descriptor, b""

    def read(self) -> bytes:
        self._flush()
        try:
            data = os.read(self._descriptor, _READ_BYTES)
        except BlockingIOError:
            return b""
        # pyserial sets a terminal to return nothing when it is merely idle.
        if not data and not os.isatty(self._descriptor):
            raise ConnectionResetError("the far end closed it")
        return data

    def write(self, frame: bytes) -> None:
        """A full line loses whole frames: a queue would deliver stale commands later."""
        self._flush()
        if not self._unsent:
            self._unsent = frame
            self._flush()

    def _flush(self) -> None:
        if self._unsent:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[os.write(self._descriptor, self._unsent) :]


class _Datagrams:
    """A listener keeps to the first peer that it hears, so no other can take over its proof."""

    def __init__(self, end: socket.socket, has_peer: bool) -> None:
        end.setblocking(False)
        self._socket, self._peer = end, end.getpeername() if has_peer else None

    def read(self) -> bytes:
        received = bytearray()
        # A refusal only says that the peer was not listening a moment ago.
        with suppress(BlockingIOError, ConnectionRefusedError):
            for _ in range(_DATAGRAMS_PER_READ):
                data, sender = self._socket.recvfrom(_READ_BYTES)
                self._peer = self._peer or sender
                if sender == self._peer:
                    received += data
        return bytes(received)

    def write(self, frame: bytes) -> None:
        if self._peer:
            with suppress(BlockingIOError, ConnectionRefusedError):
                self._socket.sendto(frame, self._peer)


def cause_of(error: Exception) -> str:
    """The system's own words, without pyserial's sentence around them."""
    inner = error.__context__ if isinstance(error, serial.SerialException) else error
    return str(inner.args[-1] if inner and inner.args else error)


@contextmanager
def open_port(address: Address) -> Iterator[Port]:
    with ExitStack() as stack:
        try:
            port = _open(address, stack)
        except (OSError, ValueError) as error:
            raise RigError(f"cannot reach the autopilot at {address}: {cause_of(error)}") from None
        yield port


def _open(address: Address, stack: ExitStack) -> Port:
    where = address.place, address.number
    if address.kind == "serial":
        return _Stream(stack.enter_context(serial.Serial(*where, exclusive=True)).fileno())
    if address.kind == "tcp":
        end = stack.enter_context(socket.create_connection(where, _CONNECT_S))
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _Stream(end.fileno())
    family, kind, _, _, resolved = socket.getaddrinfo(*where, type=socket.SOCK_DGRAM)[0]
    end = stack.enter_context(socket.socket(family, kind))
    (end.connect if address.kind == "udpout" else end.bind)(resolved)
    return _Datagrams(end, has_peer=address.kind == "udpout")
