"""Where the aircraft is: by SITL's physics if there is any, or else by the autopilot's estimate."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from pymavlink.dialects.v20 import ardupilotmega as mavlink

# ArduPilot's Earth is 0.1% larger than ours, and SITL's flat world is laid out by it.
_METRES_PER_DEGREE = 111_318.845
_ON_GROUND_M = 0.015  # SITL gives whole centimetres


@dataclass(frozen=True)
class Fix:
    """From where the aircraft stood at the start. North is real, and east imaginary."""

    place_m: complex
    up_m: float
    velocity_m_s: complex
    climb_m_s: float
    heading_rad: float

    @property
    def speed_m_s(self) -> float:
        return math.hypot(abs(self.velocity_m_s), self.climb_m_s)


class Source(Protocol):
    intervals_s: Mapping[int, float]  # the streams that it needs, by message id
    impact_fixes: int  # the fastest of this many before a touchdown gives its speed

    def fix(self, kind: str, latest: Mapping[str, Any]) -> Fix | None:
        """What a message of this type, now the latest, adds."""


class Physics:
    """SIM_STATE, whose integer fields resolve a centimetre. Its floats resolve only a metre."""

    intervals_s: Mapping[int, float] = {mavlink.MAVLINK_MSG_ID_SIM_STATE: 0.02}
    impact_fixes = 1

    def __init__(self, start: mavlink.MAVLink_sim_state_message) -> None:
        self._start = start

    def fix(self, kind: str, latest: Mapping[str, Any]) -> Fix | None:
        if kind != "SIM_STATE":
            return None
        state, start = latest[kind], self._start
        north_deg = (state.lat_int - start.lat_int) / 1e7
        east_deg = math.remainder((state.lon_int - start.lon_int) / 1e7, 360)
        narrowing = math.cos(math.radians(start.lat_int / 1e7 + north_deg / 2))
        up_m = state.alt - start.alt
        return Fix(
            complex(north_deg, east_deg * narrowing) * _METRES_PER_DEGREE,
            up_m if up_m > _ON_GROUND_M else 0.0,
            complex(state.vn, state.ve),
            -state.vd,
            state.yaw,
        )


class Estimate:
    """The height drifts, so the autopilot's land detector says when the aircraft is down."""

    intervals_s: Mapping[int, float] = {
        mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 0.1,
        mavlink.MAVLINK_MSG_ID_ATTITUDE: 0.04,
        mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 0.2,
    }
    impact_fixes = 40  # the detector takes up to 3 s

    def fix(self, kind: str, latest: Mapping[str, Any]) -> Fix | None:
        if kind != "LOCAL_POSITION_NED" or not {"ATTITUDE", "EXTENDED_SYS_STATE"} <= latest.keys():
            return None
        local = latest[kind]
        landed = latest["EXTENDED_SYS_STATE"].landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND
        return Fix(
            complex(local.x, local.y),
            0.0 if landed else max(-local.z, _ON_GROUND_M),
            complex(local.vx, local.vy),
            -local.vz,
            latest["ATTITUDE"].yaw,
        )


class Track:
    """Turns fixes, which come when they will, into one for each of the truth's rows."""

    def __init__(self, first: Fix, impact_fixes: int) -> None:
        self._now = first
        self._waiting: deque[Fix] = deque()
        self._airborne: deque[Fix] = deque(maxlen=impact_fixes)

    def add(self, fix: Fix) -> None:
        if math.isfinite(abs(fix.place_m) + fix.up_m + fix.speed_m_s + fix.heading_rad):
            self._waiting.append(fix)

    def take(self, rows_due: int) -> Fix:
        """For the first of the rows that are due. Fixes that came together are spread over them."""
        was_airborne = self._now.up_m > 0
        for _ in range(math.ceil(len(self._waiting) / rows_due)):
            self._now = self._waiting.popleft()
            if self._now.up_m > 0:
                self._airborne.append(self._now)
            elif was_airborne:
                # The ground has already stopped it, and the judge wants the speed of the impact.
                last = max(self._airborne, key=lambda each: each.speed_m_s)
                return replace(self._now, velocity_m_s=last.velocity_m_s, climb_m_s=last.climb_m_s)
        return self._now
