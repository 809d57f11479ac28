"""One end of gdb's remote protocol: its framing and acknowledgements, over a reliable socket."""

import re
import select
import socket

INTERRUPT = b"\x03"

_NEXT = re.compile(rb"[^$\x03]*(?:(\x03)|\$([^#]*)#..)", re.DOTALL)


class Packets:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._unread = connection, b""

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, payload: bytes) -> None:
        self._connection.sendall(b"$%s#%02x" % (payload, sum(payload) % 256))

    def interrupt(self) -> None:
        self._connection.sendall(INTERRUPT)

    def take(self) -> bytes | None:
        """The next payload or INTERRUPT, if all of it has been read."""
        if not (found := _NEXT.match(self._unread)):
            return None
        self._unread = self._unread[found.end() :]
        if found[1]:
            return INTERRUPT
        self._connection.sendall(b"+")
        return found[2]

    def read(self) -> None:
        if not (data := self._connection.recv(1 << 16)):
            raise ConnectionResetError
        self._unread += data


def receive(*ends: Packets) -> tuple[Packets, bytes]:
    """From whichever speaks first. Raises ConnectionError once any has closed."""
    while True:
        for end in ends:
            if (payload := end.take()) is not None:
                return end, payload
        select.select(ends, [], [])[0][0].read()
