"""A lockstep machine of one core whose state can be taken out, or put in, at the end of a turn."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from bulkhead.rig.clocks import Lockstep
from bulkhead.rig.machine import WIRES
from bulkhead.rig.qemu import Ram
from bulkhead.rig.qmp import Monitor, MonitorError
from bulkhead.rig.virt_machine import Images, VirtMachine

_PAUSED = ("guest-panicked",)  # as the pause register is a pvpanic device
_ENDED = ("completed", "failed", "cancelled")


class MigratingMachine(VirtMachine):
    """QEMU's own stream has all but the non-secure RAM, which the rig maps and copies itself."""

    def __init__(
        self, images: Images, bulk_ram: bool, patience_s: float, stack: ExitStack, resumes: bool
    ) -> None:
        self._patience_s, self._monitor = patience_s, Monitor(patience_s, stack)
        self._is_paused = False
        options = [*self._monitor.options, *(("-incoming", "defer") if resumes else ())]
        descriptors = [self._monitor.descriptor]
        super().__init__(
            images, 1, "lockstep", WIRES, stack, bulk_ram, lambda _: options, descriptors
        )
        self._monitor.handed_over()

    def save(self) -> bytes:
        """In a turn, before its input. Until the next one, `ram` is what goes with the result."""
        assert isinstance(self._clock, Lockstep)
        self._is_paused = True
        with self._clock.pausing(self._patience_s):
            self._monitor.await_status("query-status", _PAUSED)
        with self._stream("migrate") as stream, stream.makefile("rb") as file:
            return file.read()

    def restore(self, state: bytes, fill: Callable[[Ram], None]) -> None:
        """In the place of the first turn, on a machine that `resumes`."""
        fill(self.ram)
        self._is_paused = True
        with self._stream("migrate-incoming") as stream:
            stream.sendall(state)

    @contextmanager
    def _stream(self, command: str) -> Iterator[socket.socket]:
        ask = self._monitor.ask
        shared = {"capability": "x-ignore-shared", "state": True}
        ask("migrate-set-capabilities", {"capabilities": [shared]})
        ask("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                ask("getfd", {"fdname": "state"}, [theirs.fileno()])
            ours.settimeout(self._patience_s)
            ask(command, {"uri": "fd:state"})
            try:
                yield ours
            except OSError as error:
                raise MonitorError(f"QEMU's {command} broke off: {error}") from None
            if self._monitor.await_status("query-migrate", _ENDED) != "completed":
                raise MonitorError(f"QEMU's {command} failed")

    def next_turn(self, patience_s: float) -> float | None:
        if self._is_paused:
            self._is_paused = False
            with suppress(MonitorError):  # It has died or hung, as the caller will find.
                self._monitor.tell("cont")
        return super().next_turn(patience_s)
