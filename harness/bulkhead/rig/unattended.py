"""A guest without our firmware, and so without turns or wires.

Its /init does the work, reports on the console and powers off. The CPU and the counting of
instructions are those of lockstep. It repeats exactly only if it never sleeps: see NEVER_SLEEP.
"""

import re
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from bulkhead.build.tools import not_installed
from bulkhead.errors import RigError
from bulkhead.rig.machine import patience_s
from bulkhead.rig.qemu import QEMU, running

# For Linux's command line: it polls when idle. QEMU's jump over idle time is not exact.
NEVER_SLEEP = "nohlt"

_POLL_S = 0.05
_SILENT_PATIENCES = 15  # With no turns, only its console shows that it is alive.
_LINES_SHOWN = 15
_PANIC = "Kernel panic"
_SECURE_PANIC = re.compile(r"^E/TC:.* Panic\b", re.MULTILINE)  # as OP-TEE reports its own
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Consoles:
    linux: str
    secure: str  # the second UART, which only a machine with secure=on has


def run_unattended(
    machine: str, options: Sequence[str], files: Mapping[str, bytes], stop: Event | None = None
) -> Consoles:
    """Runs until the guest powers off or resets.

    `machine` adds to `-M virt`, as "secure=on" does. `options` give the memory and what to boot,
    and may name `files`, which are put in QEMU's working folder.
    """
    if not shutil.which(QEMU):
        raise not_installed(QEMU)
    command = [
        *(QEMU, "-M", f"virt,gic-version=2,highmem=off,dtb-randomness=off,{machine}"),
        *("-cpu", "cortex-a72", "-smp", "1", "-nodefaults", "-display", "none", "-no-reboot"),
        *("-icount", "shift=4,sleep=off", "-rtc", "clock=vm,base=2020-01-01"),
        *("-serial", "file:linux.console", "-serial", "file:secure.console", *options),
    ]
    silence_s = patience_s() * _SILENT_PATIENCES
    with tempfile.TemporaryDirectory(prefix="bulkhead-qemu-") as name:
        folder = Path(name)
        for file, content in {"linux.console": b"", "secure.console": b"", **files}.items():
            (folder / file).write_bytes(content)
        heard, heard_s = Consoles("", ""), time.monotonic()
        with running(command, folder) as qemu:
            while True:
                time.sleep(_POLL_S)
                death = qemu.death()
                now = Consoles(_text(folder / "linux.console"), _text(folder / "secure.console"))
                if now != heard:
                    heard, heard_s = now, time.monotonic()
                if _PANIC in heard.linux:
                    raise _failure("Linux panicked", heard)
                if _SECURE_PANIC.search(heard.secure):
                    raise _failure("the secure OS panicked", heard)
                if death and qemu.process.returncode == 0:
                    return heard
                if death:
                    raise _failure(death, heard)
                if stop and stop.is_set():
                    raise _failure("the run was interrupted", heard)
                if time.monotonic() > heard_s + silence_s:
                    raise _failure(f"the guest said nothing for {silence_s:g} s", heard)


def _text(console: Path) -> str:
    return _UNPRINTABLE.sub("", console.read_bytes().decode(errors="replace"))


def _failure(cause: str, heard: Consoles) -> RigError:
    lines = heard.linux.splitlines()[-_LINES_SHOWN:] + heard.secure.splitlines()[-_LINES_SHOWN:]
    return RigError("\n  ".join([f"{cause}. The last console lines:", *(lines or ["(nothing)"])]))
