"""How the multirotor moves under its position controller, and how it falls without it.

A level vector is a complex number, north + east * 1j, so its phase is a compass bearing.
A jerk-limited reference moves towards the goal, and the aircraft chases that reference against
drag. Limits are ArduCopter's defaults; gains are fitted to datasets/arducopter.
"""

import cmath
import math
from dataclasses import dataclass

STEP_S = 0.02
GRAVITY_M_S2 = 9.80665

_TERMINAL_SPEED_M_S = 16.5
_DRAG_PER_S = 0.4
_TILT_LAG_S = 0.06
_POSITION_GAIN = 1.0
_VELOCITY_GAIN = 2.0
_INTEGRAL_GAIN = 0.8
_MAX_ACCELERATION_M_S2 = GRAVITY_M_S2 * math.tan(math.radians(30))
_YAW_RATE_RAD_S = math.radians(60)
_TURNS_NOSE_ABOVE_M_S = 0.5


@dataclass(frozen=True)
class Limits:
    speed_m_s: float
    acceleration_m_s2: float
    braking_m_s2: float
    jerk_m_s3: float


def _capped(vector: complex, limit: float) -> complex:
    length = abs(vector)
    return vector * (limit / length) if length > limit else vector


def _closing_rate(error: complex, gain: float, braking: float) -> complex:
    """The fastest rate at which to close an error, and still stop on it at this braking."""
    distance = abs(error)
    linear = braking / gain**2
    if distance <= linear:
        return error * gain
    return error * (math.sqrt(2 * braking * (distance - linear / 2)) / distance)


@dataclass
class Reference:
    """Where the controller wants the aircraft. The vertical one uses the real axis alone."""

    place_m: complex = 0j
    velocity_m_s: complex = 0j
    acceleration_m_s2: complex = 0j

    def seek_place(self, place_m: complex, limits: Limits) -> None:
        gain = limits.jerk_m_s3 / limits.acceleration_m_s2 / 2
        self.seek_velocity(_closing_rate(place_m - self.place_m, gain, limits.braking_m_s2), limits)

    def seek_velocity(self, velocity_m_s: complex, limits: Limits) -> None:
        error = _capped(velocity_m_s, limits.speed_m_s) - self.velocity_m_s
        wanted = _closing_rate(error, limits.jerk_m_s3 / limits.acceleration_m_s2, limits.jerk_m_s3)
        change = _capped(wanted, limits.acceleration_m_s2) - self.acceleration_m_s2
        self.acceleration_m_s2 += _capped(change, limits.jerk_m_s3 * STEP_S)
        self.velocity_m_s += self.acceleration_m_s2 * STEP_S
        self.place_m += self.velocity_m_s * STEP_S

    def rests_at(self, place_m: complex) -> bool:
        return abs(place_m - self.place_m) < 0.1 and abs(self.velocity_m_s) < 0.2


class Airframe:
    """The aircraft's true state. The step on which it meets the ground keeps its impact speed."""

    def __init__(self, heading_rad: float) -> None:
        self.place_m = 0j
        self.velocity_m_s = 0j
        self.up_m = 0.0
        self.climb_m_s = 0.0
        self.heading_rad = heading_rad
        self.yaw_rate_rad_s = 0.0
        self.level = Reference()
        self.vertical = Reference()
        self._thrust_m_s2 = 0j
        self._integral_m_s2 = 0j

    @property
    def airborne(self) -> bool:
        return self.up_m > 0

    @property
    def speed_m_s(self) -> float:
        return math.hypot(abs(self.velocity_m_s), self.climb_m_s)

    @property
    def roll_pitch_rad(self) -> tuple[float, float]:
        lean = self._thrust_m_s2 * cmath.rect(1 / GRAVITY_M_S2, -self.heading_rad)
        return math.atan(lean.imag), -math.atan(lean.real)

    def follow(self) -> None:
        """One step after the references, which the autopilot has just moved."""
        level = self.level
        error_m_s = level.velocity_m_s - self.velocity_m_s
        error_m_s += _POSITION_GAIN * (level.place_m - self.place_m)
        self._integral_m_s2 += _INTEGRAL_GAIN * error_m_s * STEP_S
        wanted = level.acceleration_m_s2 + _VELOCITY_GAIN * error_m_s + self._integral_m_s2
        change = _capped(wanted, _MAX_ACCELERATION_M_S2) - self._thrust_m_s2
        self._thrust_m_s2 += change * (STEP_S / _TILT_LAG_S)
        self.velocity_m_s += (self._thrust_m_s2 - _DRAG_PER_S * self.velocity_m_s) * STEP_S
        self.climb_m_s = self.vertical.velocity_m_s.real
        under_way = abs(level.velocity_m_s) > _TURNS_NOSE_ABOVE_M_S
        self._turn_to(cmath.phase(level.velocity_m_s) if under_way else self.heading_rad)
        self._move()

    def idle(self) -> None:
        """One step with no thrust: at rest on the ground, or falling."""
        if self.airborne:
            drag = GRAVITY_M_S2 * self.speed_m_s / _TERMINAL_SPEED_M_S**2 * STEP_S
            self.velocity_m_s -= drag * self.velocity_m_s
            self.climb_m_s -= drag * self.climb_m_s + GRAVITY_M_S2 * STEP_S
            self._move()
        else:
            self.velocity_m_s, self.climb_m_s = 0j, 0.0
        self._thrust_m_s2 = self._integral_m_s2 = 0j
        self.yaw_rate_rad_s = 0.0
        self.level = Reference(self.place_m, self.velocity_m_s)
        self.vertical = Reference(self.up_m, self.climb_m_s)

    def _move(self) -> None:
        self.place_m += self.velocity_m_s * STEP_S
        self.up_m = max(0.0, self.up_m + self.climb_m_s * STEP_S)

    def _turn_to(self, bearing_rad: float) -> None:
        most = _YAW_RATE_RAD_S * STEP_S
        turn = max(-most, min(most, math.remainder(bearing_rad - self.heading_rad, math.tau)))
        self.heading_rad = math.remainder(self.heading_rad + turn, math.tau)
        self.yaw_rate_rad_s = turn / STEP_S
