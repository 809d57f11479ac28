"""How the multirotor moves under its position controller, and how it falls without it.

A level vector is a complex number, north + east * 1j, so its phase is a compass bearing.
A jerk-limited reference moves towards the goal, and the aircraft's estimate chases that reference
against the air's drag. Limits are ArduCopter's defaults; gains are fitted to datasets/arducopter.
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
_CORNERING_SHARE = 1 / math.sqrt(2)
_HOVER_POWER_M_S = 16.0  # a hover takes the power that would lift the aircraft's weight this fast


@dataclass(frozen=True)
class Limits:
    acceleration_m_s2: float
    braking_m_s2: float
    jerk_m_s3: float


def capped(vector: complex, limit: float) -> complex:
    length = abs(vector)
    return vector * (limit / length) if length > limit else vector


def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


def _closing_rate(error: complex, gain: float, braking: float) -> complex:
    """The fastest rate at which to close an error, and still stop on it at this braking."""
    distance = abs(error)
    linear = braking / gain**2
    if distance <= linear:
        return error * gain
    return error * (math.sqrt(2 * braking * (distance - linear / 2)) / distance)


def _cornering(wanted: complex, course: complex, limit: float) -> complex:
    """Caps an acceleration. Unless it is mostly sideways, turning on to the course comes first."""
    if abs(wanted) <= limit:
        return wanted
    heading = cmath.rect(1, cmath.phase(course))
    seen = wanted / heading
    if not course or abs(seen.real) <= abs(seen.imag):
        return capped(wanted, limit)
    across = capped(seen.imag, _CORNERING_SHARE * limit).real
    along = capped(seen.real, math.sqrt(limit**2 - across**2)).real
    return complex(along, across) * heading


@dataclass
class Reference:
    """Where the controller wants the aircraft. The vertical one uses the real axis alone."""

    place_m: complex = 0j
    velocity_m_s: complex = 0j
    acceleration_m_s2: complex = 0j

    def seek_place(self, place_m: complex, limits: Limits, most_m_s: float) -> None:
        gain = limits.jerk_m_s3 / limits.acceleration_m_s2 / 2
        closing_m_s = _closing_rate(place_m - self.place_m, gain, limits.braking_m_s2)
        self.seek_velocity(capped(closing_m_s, most_m_s), limits)

    def seek_velocity(self, velocity_m_s: complex, limits: Limits) -> None:
        gain = limits.jerk_m_s3 / limits.acceleration_m_s2
        wanted = _closing_rate(velocity_m_s - self.velocity_m_s, gain, limits.jerk_m_s3)
        self.accelerate(_cornering(wanted, velocity_m_s, limits.acceleration_m_s2), limits)

    def accelerate(self, acceleration_m_s2: complex, limits: Limits) -> None:
        change = acceleration_m_s2 - self.acceleration_m_s2
        self.acceleration_m_s2 += capped(change, limits.jerk_m_s3 * STEP_S)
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
        self.wind_m_s = 0j
        self.estimate_error_m = 0j
        self.height_error_m = self.height_error_m_s = 0.0
        self.level = Reference()
        self.vertical = Reference()
        self._lift = 0.0
        self._thrust_m_s2 = 0j
        self._integral_m_s2 = 0j

    @property
    def airborne(self) -> bool:
        return self.up_m > 0

    @property
    def estimate_m(self) -> complex:
        """Where the autopilot believes that it is."""
        return self.place_m + self.estimate_error_m

    @property
    def estimate_up_m(self) -> float:
        return self.up_m + self.height_error_m

    @property
    def estimate_climb_m_s(self) -> float:
        return self.climb_m_s + self.height_error_m_s

    @property
    def airspeed_m_s(self) -> complex:
        return self.velocity_m_s - self.wind_m_s

    @property
    def effort(self) -> float:
        """The rotors' power over a hover's: to make their thrust, and for the work it does."""
        lift_m_s2 = self._lift * GRAVITY_M_S2
        load = math.hypot(lift_m_s2, abs(self._thrust_m_s2)) / GRAVITY_M_S2
        work = _dot(self._thrust_m_s2, self.airspeed_m_s) + lift_m_s2 * self.climb_m_s
        return max(0.0, math.pow(load, 1.5) + work / (GRAVITY_M_S2 * _HOVER_POWER_M_S))

    @property
    def roll_pitch_rad(self) -> tuple[float, float]:
        lean = self._thrust_m_s2 * cmath.rect(1 / GRAVITY_M_S2, -self.heading_rad)
        return math.atan(lean.imag), -math.atan(lean.real)

    def follow(self) -> None:
        """One step after the references, which the autopilot has just moved."""
        level = self.level
        error_m = level.place_m - self.estimate_m
        error_m_s = level.velocity_m_s - self.velocity_m_s + _POSITION_GAIN * error_m
        wanted = level.acceleration_m_s2 + _VELOCITY_GAIN * error_m_s + self._integral_m_s2
        # At full tilt the integral does not wind up, and the reference waits for the aircraft.
        saturated = abs(wanted) > _MAX_ACCELERATION_M_S2
        if not saturated or _dot(error_m_s, wanted) < 0:
            self._integral_m_s2 += _INTEGRAL_GAIN * error_m_s * STEP_S
        if saturated and _dot(level.velocity_m_s, wanted) > 0 and _dot(error_m, wanted) > 0:
            level.place_m -= level.velocity_m_s * STEP_S
        change = capped(wanted, _MAX_ACCELERATION_M_S2) - self._thrust_m_s2
        self._thrust_m_s2 += change * (STEP_S / _TILT_LAG_S)
        self._lift = 1.0
        self.velocity_m_s += (self._thrust_m_s2 - _DRAG_PER_S * self.airspeed_m_s) * STEP_S
        self.climb_m_s = self.vertical.velocity_m_s.real - self.height_error_m_s
        self._move()

    def coast(self, lift: float = 0.0, lean_m_s2: complex = 0j) -> None:
        """One step with no controller: at rest, or in the air on a share of a hover's lift."""
        if self.airborne:
            self._lift, self._thrust_m_s2 = lift, lift * lean_m_s2
            through_air_m_s = math.hypot(abs(self.airspeed_m_s), self.climb_m_s)
            drag_per_s = GRAVITY_M_S2 * through_air_m_s / _TERMINAL_SPEED_M_S**2
            self.velocity_m_s += (self._thrust_m_s2 - drag_per_s * self.airspeed_m_s) * STEP_S
            self.climb_m_s += ((lift - 1) * GRAVITY_M_S2 - drag_per_s * self.climb_m_s) * STEP_S
            self._move()
        else:
            self._lift, self._thrust_m_s2 = 0.0, 0j
            self.velocity_m_s, self.climb_m_s = 0j, 0.0
        if not self._lift:
            self.yaw_rate_rad_s = 0.0
        self._integral_m_s2 = 0j
        self.restart_level_reference()
        self.vertical = Reference(self.estimate_up_m, self.estimate_climb_m_s)

    def restart_level_reference(self) -> None:
        self.level = Reference(self.estimate_m, self.velocity_m_s)

    def turn(self, rate_rad_s: float) -> None:
        self.heading_rad = math.remainder(self.heading_rad + rate_rad_s * STEP_S, math.tau)
        self.yaw_rate_rad_s = rate_rad_s

    def turn_to(self, bearing_rad: float) -> None:
        wanted_rad_s = math.remainder(bearing_rad - self.heading_rad, math.tau) / STEP_S
        self.turn(max(-_YAW_RATE_RAD_S, min(_YAW_RATE_RAD_S, wanted_rad_s)))

    def _move(self) -> None:
        self.place_m += self.velocity_m_s * STEP_S
        self.up_m = max(0.0, self.up_m + self.climb_m_s * STEP_S)
