"""What a run's record keeps of the ground station."""

from typing import Annotated, Literal

from pydantic import Field

from bulkhead.flight.world import MAX_RANGE_M, Value

_Offset = Annotated[float, Field(strict=True, ge=-MAX_RANGE_M, le=MAX_RANGE_M)]


class Change(Value):
    """An objective that the station sends in the place of one of the mission's."""

    replaces: Annotated[int, Field(strict=True)]
    kind: Literal["waypoint", "return"] = "waypoint"
    north_m: _Offset | None = None
    east_m: _Offset | None = None
    # Since arming. None: with the mission, before the take-off.
    after_s: Annotated[float, Field(strict=True, ge=0)] | None = None


class StationRecord(Value):
    changes: tuple[Change, ...] = ()  # in the order of their sending
    own_keys: bool = False  # then boot/firmware.bin holds a private key of the user's
    connections: int = 0  # in which the drone proved who it is
    reports: int = 0
    last_failure: str = ""
