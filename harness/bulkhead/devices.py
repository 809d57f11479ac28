"""What a model of a serial device is written against. docs/devices.md describes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Finding:
    """One property of the system, as the device on the far end saw it."""

    name: str
    held: bool
    sentence: str


class Device:
    """The far end of one serial line. Each run makes its own, with the rules' `options`.

    The rig sets these attributes after `__init__`, and before the first turn.
    """

    random: Random  # seeded by the run's seed and the device's name
    keeps_time: bool  # False where the host's jitter is in the guest's time
    ready_s: float | None = None  # when Linux had booted

    def turn(self, now_s: float, received: bytes) -> bytes:
        """Takes what the guest has sent since the last turn, and returns what to send it."""
        return b""

    def judge(self, end_s: float) -> Iterable[Finding]:
        """Called once, after the last turn. A finding that has not held breaches the run."""
        return ()
