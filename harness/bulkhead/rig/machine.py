"""What the rig needs of anything that can run a system: local QEMU, a worker or a board."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bulkhead.build.system import System
from bulkhead.errors import InputError
from bulkhead.rig.output import Output as Output
from bulkhead.rules import QEMU, Platform, Wiring

# The serial devices, which come first on every platform.
WIRES = tuple(each for each in QEMU.devices if each not in QEMU.buses)
READY = "bulkhead: ready"  # what Linux's shell says once it has booted
STATUS = "bulkhead: status "  # and after each command, before its exit status


def patience_s() -> float:
    text = os.environ.get("BULKHEAD_PATIENCE_S", "20")
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        raise InputError(f"BULKHEAD_PATIENCE_S is not a number of seconds: {text!r}")
    return float(text)


class Window(Protocol):
    """What the secure kernel says of itself."""

    @property
    def ticks_per_second(self) -> int:
        """Zero until the kernel has started."""

    @property
    def crash(self) -> str:
        """Why it stopped, or empty."""

    def dropped(self) -> list[int]:
        """Records of the trace, by partition."""


class Machine(Protocol):
    """A system that has been started. Any call may raise RigError."""

    @property
    def window(self) -> Window: ...

    def write(self, wire: int, data: bytes) -> int:
        """Returns how many of the bytes the wire took."""

    def next_turn(self, patience_s: float) -> float | None:
        """Lets the guest run to the next exchange. Its guest time, or None if it has not come."""

    def collect(self, ending: bool) -> Output:
        """`ending` asks for all that is still on its way, and raises nothing."""

    def death(self) -> str | None:
        """How it ended, or None while it runs."""

    def metrics(self) -> Mapping[str, float]:
        """About the rig itself, for the run's record."""


@dataclass(frozen=True)
class Traits:
    """All that an experiment must know of a target before it builds for it."""

    name: str
    platform: Platform = QEMU
    wiring: Wiring | None = None  # a board's
    slots: int = 1  # how many systems it can run at once
    emulated: bool = True
    # How long its host may hold up a board: 0 for silicon. None: no real-time deadline is judged.
    jitter_ms: int | None = None
    is_debugged: bool = False  # so a guest that stands still has not hung

    @property
    def clocks(self) -> tuple[str, ...]:
        """The default comes first."""
        return ("realtime",) if self.wiring else ("lockstep", "realtime")


class Target(Protocol):
    @property
    def traits(self) -> Traits: ...

    def versions(self) -> Mapping[str, str]:
        """Of its own tools. An emulated target has `qemu`."""

    def start(self, system: System, clock: str, folder: Path) -> AbstractContextManager[Machine]:
        """Leaving the block ends the system. `folder` is the run's, for a post-mortem."""
