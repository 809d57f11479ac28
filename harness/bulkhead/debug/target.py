"""This host's QEMU as a target whose guest waits at reset for gdb."""

import os
import re
import select
import shlex
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Thread

from bulkhead.build.system import System
from bulkhead.debug.packets import Packets, receive
from bulkhead.debug.relay import Guide, Relay
from bulkhead.debug.script import gdb_script
from bulkhead.debug.stub import METRONOME_OPTIONS, Stub
from bulkhead.errors import InputError
from bulkhead.results.run import Run
from bulkhead.rig.machine import WIRES, Machine, Traits
from bulkhead.rig.virt import LOCAL_QEMU, images_for
from bulkhead.rig.virt_machine import VirtMachine
from bulkhead.symbols.booted import KERNEL, Symbols, static_symbols, symbols_of

GDB = "gdb-multiarch"
_PARTING_S = 1.0


def kernel_symbols(run: Run) -> Symbols:
    if not (symbols := symbols_of(run.folder, None, KERNEL)):
        cause = (
            "the cache lacks this run's symbols; build the same sources again, or use `run --gdb`"
        )
        raise InputError(cause, run.folder)
    return symbols


def _enclaves(run: Run) -> dict[str, Symbols]:
    """A user's own come first."""
    rules, own = run.record.rules, run.record.own_programs
    names = [each["name"] for each in rules["programs"] if not each["is_process"]]
    # They become commands, and a run that is replayed may be someone else's.
    names = [name for name in names if re.fullmatch(r"[a-z0-9_-]+", name)]
    found = {
        name: static_symbols(rules, name) or symbols_of(run.folder, rules, name)
        for name in sorted(names, key=lambda name: name not in own)
    }
    return {name: symbols for name, symbols in found.items() if symbols}


class _Machine(VirtMachine):
    stub: Stub

    def metrics(self) -> Mapping[str, float]:
        return {"gdb_stops": self.stub.stops}


def _serve(listener: socket.socket, stub: Stub, guide: Guide) -> None:
    """One gdb. However that leaves, the guest runs on."""
    qemu = stub.packets.fileno()
    if qemu in select.select([listener.fileno(), qemu], [], [])[0]:
        return
    with listener.accept()[0] as connection:
        listener.close()  # so that a second gdb is refused, and does not wait for ever
        gdb = Packets(connection)
        relay = Relay(gdb, stub, guide)
        try:
            relay.serve()
        except ConnectionError:
            with suppress(ConnectionError):
                gdb.send(b"W00")  # If it is QEMU that has gone, the run is over.
            with suppress(ConnectionError):
                if relay.is_running:
                    stub.packets.interrupt()
                    receive(stub.packets)
                stub.detach()
        with suppress(OSError):  # gdb acknowledges the last packet, and complains if it cannot.
            connection.settimeout(_PARTING_S)
            connection.recv(1)


@dataclass(frozen=True)
class DebuggedQemu:
    say: Callable[[str], None]

    @property
    def traits(self) -> Traits:
        return replace(LOCAL_QEMU.traits, slots=1, is_debugged=True)

    def versions(self) -> Mapping[str, str]:
        return LOCAL_QEMU.versions()

    @contextmanager
    def start(self, system: System, clock: str, folder: Path) -> Iterator[Machine]:
        run = Run.open(folder)
        kernel, programs = kernel_symbols(run), run.record.rules["programs"]
        places = map(kernel.address_of, ("kernel_report_fault", "return_to_enclave"))
        guide = Guide([each["name"] for each in programs], system.cores, *places)
        with ExitStack() as stack:
            # Whoever reaches the stub has QEMU's monitor, so only this user may enter the folder.
            private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bulkhead-gdb-")))
            script = gdb_script(private / "socket", kernel, _enclaves(run))
            (private / "script").write_bytes(os.fsencode(script))
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(str(private / "socket"))
            listener.listen()
            ours, theirs = (stack.enter_context(end) for end in socket.socketpair())
            stub = Stub(Packets(ours))
            serving = Thread(target=_serve, args=(listener, stub, guide), daemon=True)
            serving.start()
            stack.callback(serving.join)
            with theirs:  # With QEMU's end of it goes the thread.
                options = ["-S", "-chardev", f"socket,id=gdb,fd={theirs.fileno()}"]
                options += ["-gdb", "chardev:gdb", *METRONOME_OPTIONS]
                machine = _Machine(
                    *(images_for(system, clock), system.cores, clock, WIRES, stack),
                    bulk_ram=system.bulk_ram,
                    more_options=lambda ram: options,
                    descriptors=[theirs.fileno()],
                )
            machine.stub = stub
            command = shlex.join([GDB, "-q", "-x", str(private / "script")])
            self.say(f"the guest waits for gdb. In another terminal:\n  {command}")
            yield machine
