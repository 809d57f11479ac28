"""What the rig needs of an aircraft, whether our simulator or a real autopilot flies it."""

from collections.abc import Mapping
from typing import Protocol

import pyarrow as pa


class Aircraft(Protocol):
    @property
    def finished(self) -> bool: ...

    @property
    def armed_s(self) -> float | None:
        """The guest time of the first arming."""

    @property
    def travelled_m(self) -> float:
        """The distance flown over the ground."""

    def step(self, now_s: float, from_guest: Mapping[str, bytes]) -> dict[str, bytes]:
        """Advances to this guest time and takes the guest's bytes. Returns those for it."""

    def truth(self, first_row: int = 0) -> pa.Table:
        """What the judge reads: a row every 20 ms."""

    def tlog(self) -> bytes:
        """Every sound MAVLink frame, in both directions."""
