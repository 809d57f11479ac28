"""QEMU's machine protocol, over a socket that only the rig and that QEMU hold."""

import json
import socket
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from typing import Any

from bulkhead.errors import RigError

_GREETING = "qmp_capabilities"
_POLL_S = 0.001


class MonitorError(RigError):
    """QEMU refused, has ended, or does not answer."""


class Monitor:
    """QEMU answers only while the guest is not blocked in a turn."""

    def __init__(self, patience_s: float, stack: ExitStack) -> None:
        self._patience_s, self._sent = patience_s, 0
        self._ours, self._theirs = (stack.enter_context(end) for end in socket.socketpair())
        self._ours.settimeout(patience_s)
        self._lines = stack.enter_context(self._ours.makefile("rb"))
        self.descriptor = self._theirs.fileno()
        self.options = [
            *("-chardev", f"socket,id=monitor,fd={self.descriptor}"),
            *("-mon", "chardev=monitor,mode=control"),
        ]

    def handed_over(self) -> None:
        """Once QEMU has started. Its end is then noticed at once."""
        self._theirs.close()

    def tell(
        self, command: str, arguments: dict[str, Any] | None = None, files: Sequence[int] = ()
    ) -> None:
        """Does not wait for the answer."""
        self._sent += 1
        request = {"execute": command, "arguments": arguments or {}, "id": self._sent}
        try:
            socket.send_fds(self._ours, [json.dumps(request).encode()], files)
        except OSError as error:
            raise MonitorError(f"QEMU does not take {command}: {error}") from None

    def ask(
        self, command: str, arguments: dict[str, Any] | None = None, files: Sequence[int] = ()
    ) -> Any:
        if not self._sent and command != _GREETING:
            self.ask(_GREETING)
        self.tell(command, arguments, files)
        while True:
            try:
                message = json.loads(self._lines.readline())
            except (OSError, ValueError):
                raise MonitorError(f"QEMU does not answer {command}") from None
            if message.get("id") != self._sent:
                continue
            if "error" in message:
                raise MonitorError(f"QEMU refuses {command}: {message['error'].get('desc')}")
            return message["return"]

    def await_status(self, query: str, statuses: Collection[str]) -> str:
        until = time.monotonic() + self._patience_s
        while (status := self.ask(query).get("status")) not in statuses:
            if time.monotonic() > until:
                raise MonitorError(f"QEMU's {query} stays at {status}")
            time.sleep(_POLL_S)
        return str(status)
