"""How each of ArduCopter's modes steers. Each turn of a manoeuvre moves the aircraft by a step."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum

from bulkhead.flight.airframe import GRAVITY_M_S2, STEP_S, Airframe, Limits, capped
from bulkhead.flight.parameters import Parameters
from bulkhead.flight.radio import THROTTLE, YAW, Radio

_GUIDED = Limits(acceleration_m_s2=2.5, braking_m_s2=1.25, jerk_m_s3=5.0)
_RETURN = Limits(acceleration_m_s2=2.0, braking_m_s2=1.6, jerk_m_s3=3.0)
_VERTICAL = Limits(acceleration_m_s2=1.0, braking_m_s2=0.5, jerk_m_s3=5.0)
_PILOTED_VERTICAL = replace(_VERTICAL, acceleration_m_s2=2.5)
_BRAKE = replace(_GUIDED, acceleration_m_s2=7.5)
_PILOTED_CLIMB_M_S = 2.5
_LANDS_SLOWLY_BELOW_M = 10.0
_RETURN_CONE_SLOPE = 3.0
_OVER_HOME_WITHIN_M = 1.0
_RETURN_SETTLES_S = 2.2
_SPOOL_UP_S = 3.3
_LOOKS_AHEAD_ABOVE = 0.05  # of the speed limit
_PILOTED_YAW_RAD_S = math.radians(202.5)
_STABILIZE_LEAN_RAD = math.radians(30)
_LOITER_LEAN_RAD = math.radians(20)
_LOITER_SPEED_M_S = 12.5
_LOITER_BRAKES_AFTER_S = 1.0

Manoeuvre = Iterator[None]


class Phase(IntEnum):
    """The values are MAV_LANDED_STATE's."""

    ON_GROUND = 1
    IN_AIR = 2
    TAKING_OFF = 3
    LANDING = 4


def _steps(seconds: float) -> range:
    return range(round(seconds / STEP_S))


class Manoeuvres:
    def __init__(self, airframe: Airframe, parameters: Parameters, radio: Radio) -> None:
        self._airframe = airframe
        self._parameters = parameters
        self._radio = radio
        self.phase = Phase.ON_GROUND
        self.restart()

    def restart(self) -> None:
        """A new mode, or a new kind of target in GUIDED, forgets any change of speed."""
        self.level_m_s = self._parameters["WPNAV_SPEED"] / 100
        self.climb_m_s = self._parameters["WPNAV_SPEED_UP"] / 100
        self.descent_m_s = self._parameters["WPNAV_SPEED_DN"] / 100
        self._airframe.restart_level_reference()

    def idle(self) -> Manoeuvre:
        while True:
            self._airframe.coast()
            yield

    def hover(self) -> Manoeuvre:
        while True:
            self._move_at(0j, 0.0)
            yield

    def take_off(self, up_m: float) -> Manoeuvre:
        for _ in _steps(_SPOOL_UP_S):
            self._airframe.coast()
            yield
        place_m = self._airframe.estimate_m
        while True:
            self._move_towards(place_m, up_m, _GUIDED)
            there = self._airframe.vertical.rests_at(up_m)
            self.phase = Phase.IN_AIR if there else Phase.TAKING_OFF
            yield

    def fly_to(self, place_m: complex, up_m: float) -> Manoeuvre:
        while True:
            self._move_towards(place_m, up_m, _GUIDED)
            yield

    def fly_at(self, velocity_m_s: complex, climb_m_s: float) -> Manoeuvre:
        for _ in _steps(self._parameters["GUID_TIMEOUT"]):
            self._move_at(velocity_m_s, climb_m_s)
            yield
        yield from self.hover()

    def return_home(self) -> Manoeuvre:
        airframe = self._airframe
        cone_m = _RETURN_CONE_SLOPE * abs(airframe.estimate_m)
        up_m = max(airframe.estimate_up_m, min(self._parameters["RTL_ALT"] / 100, cone_m))
        while abs(up_m - airframe.estimate_up_m) > 0.5:
            airframe.level.seek_velocity(0j, _GUIDED)
            airframe.vertical.seek_place(up_m, _VERTICAL, self.climb_m_s)
            self._follow()
            yield
        while abs(airframe.estimate_m) > _OVER_HOME_WITHIN_M:
            self._move_towards(0j, up_m, _RETURN)
            yield
        for _ in _steps(_RETURN_SETTLES_S + self._parameters["RTL_LOIT_TIME"] / 1000):
            self._move_towards(0j, up_m, _RETURN)
            yield
        yield from self.land()

    def land(self) -> Manoeuvre:
        self.phase = Phase.LANDING
        slowing_m = self.descent_m_s**2 / (2 * _VERTICAL.acceleration_m_s2)
        slow_m_s = self._parameters["LAND_SPEED"] / 100
        while True:
            high = self._airframe.estimate_up_m > _LANDS_SLOWLY_BELOW_M + slowing_m
            self._move_at(0j, -self.descent_m_s if high else -slow_m_s)
            yield

    def brake(self) -> Manoeuvre:
        while True:
            self._airframe.level.seek_velocity(0j, _BRAKE)
            self._airframe.vertical.seek_velocity(0j, _PILOTED_VERTICAL)
            self._airframe.follow()
            yield

    def loiter(self) -> Manoeuvre:
        """The stick sets an acceleration, against a drag that gives the top speed at full stick."""
        airframe = self._airframe
        drag_per_s = GRAVITY_M_S2 * math.tan(_LOITER_LEAN_RAD) / _LOITER_SPEED_M_S
        released_s = math.inf
        while True:
            lean_m_s2 = self._steer(_LOITER_LEAN_RAD)
            released_s = 0.0 if lean_m_s2 else released_s + STEP_S
            if released_s > _LOITER_BRAKES_AFTER_S:
                airframe.level.seek_velocity(0j, _GUIDED)
            else:
                drag_m_s2 = drag_per_s * airframe.level.velocity_m_s
                airframe.level.accelerate(lean_m_s2 - drag_m_s2, _GUIDED)
            climb_m_s = _PILOTED_CLIMB_M_S * self._radio.deflection(THROTTLE)
            airframe.vertical.seek_velocity(climb_m_s, _PILOTED_VERTICAL)
            airframe.follow()
            yield

    def stabilize(self) -> Manoeuvre:
        """The throttle sets the thrust: none at the bottom, where it rests, and a hover midway."""
        while True:
            lift = 1 + self._radio.deflection(THROTTLE)
            self._airframe.coast(lift, self._steer(_STABILIZE_LEAN_RAD))
            yield

    def _steer(self, most_lean_rad: float) -> complex:
        """Turns by the yaw stick, and returns the acceleration that the other stick asks for."""
        self._airframe.turn(_PILOTED_YAW_RAD_S * self._radio.deflection(YAW))
        stick = capped(self._radio.stick, 1.0)
        lean_m_s2 = GRAVITY_M_S2 * math.tan(most_lean_rad * abs(stick))
        return cmath.rect(lean_m_s2, self._airframe.heading_rad + cmath.phase(stick))

    def _move_towards(self, place_m: complex, up_m: float, limits: Limits) -> None:
        """The speeds are shared out so that the path is a straight line in three dimensions."""
        level, vertical = self._airframe.level, self._airframe.vertical
        across_m, rise_m = abs(place_m - level.place_m), up_m - vertical.place_m.real
        vertical_m_s = self.climb_m_s if rise_m > 0 else self.descent_m_s
        time_s = max(across_m / self.level_m_s, abs(rise_m) / vertical_m_s, STEP_S)
        level.seek_place(place_m, limits, across_m / time_s)
        vertical.seek_place(up_m, _VERTICAL, abs(rise_m) / time_s)
        self._follow()

    def _move_at(self, velocity_m_s: complex, climb_m_s: float) -> None:
        self._airframe.level.seek_velocity(capped(velocity_m_s, self.level_m_s), _GUIDED)
        climb_m_s = max(-self.descent_m_s, min(self.climb_m_s, climb_m_s))
        self._airframe.vertical.seek_velocity(climb_m_s, _VERTICAL)
        self._follow()

    def _follow(self) -> None:
        airframe = self._airframe
        course_m_s = airframe.level.velocity_m_s
        under_way = abs(course_m_s) > _LOOKS_AHEAD_ABOVE * self.level_m_s
        airframe.turn_to(cmath.phase(course_m_s) if under_way else airframe.heading_rad)
        airframe.follow()
