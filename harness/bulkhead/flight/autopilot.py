"""ArduCopter's modes and arming, as datasets/arducopter shows them. It knows nothing of MAVLink."""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum

from bulkhead.flight.airframe import STEP_S, Airframe, Limits

READY_S = 10.0
ENDURANCE_S = 1200.0

_GUIDED = Limits(speed_m_s=10.0, acceleration_m_s2=2.5, braking_m_s2=1.25, jerk_m_s3=5.0)
_RETURN = Limits(speed_m_s=10.0, acceleration_m_s2=2.0, braking_m_s2=1.6, jerk_m_s3=3.0)
_CLIMB = Limits(speed_m_s=2.5, acceleration_m_s2=1.0, braking_m_s2=0.5, jerk_m_s3=5.0)
_DESCENT = replace(_CLIMB, speed_m_s=1.5)
_LANDING_M_S = 0.5
_LANDS_SLOWLY_BELOW_M = 10.0
_RETURN_HEIGHT_M = 15.0
_RETURN_CONE_SLOPE = 3.0
_RETURN_PAUSE_S = 5.0
_SPOOL_UP_S = 3.3
_VELOCITY_TIMEOUT_S = 3.0
_LANDING_DETECTED_S = 1.7
_DISARM_AFTER_LANDING_S = 2.0
_DISARM_WHEN_IDLE_S = 10.0

# What the autopilot is doing: each turn of one moves the aircraft by a step.
_Manoeuvre = Iterator[None]


class Mode(IntEnum):
    STABILIZE = 0
    GUIDED = 4
    RTL = 6
    LAND = 9


class Phase(IntEnum):
    """The values are MAV_LANDED_STATE's."""

    ON_GROUND = 1
    IN_AIR = 2
    TAKING_OFF = 3
    LANDING = 4


class Refusal(Exception):
    """The autopilot will not do that now. The text, if any, is what the real one says."""


def _steps(seconds: float) -> range:
    return range(round(seconds / STEP_S))


class Autopilot:
    def __init__(self, airframe: Airframe, battery_percent: float) -> None:
        self.airframe = airframe
        self.battery_percent = battery_percent
        self.now_s = 0.0
        self.armed = False
        self.mode = Mode.STABILIZE
        self.phase = Phase.ON_GROUND
        self._guided = _GUIDED
        self._grounded_s = 0.0
        self._manoeuvre = self._idle()

    @property
    def ready(self) -> bool:
        return self.now_s >= READY_S

    def step(self, now_s: float) -> None:
        self.now_s = now_s
        if self._flying:
            self._grounded_s = now_s
            self.battery_percent = max(0.0, self.battery_percent - 100 * STEP_S / ENDURANCE_S)
            if self.battery_percent == 0:
                self.disarm(force=True)
        elif self.armed:
            self._wait_on_ground()
        next(self._manoeuvre)

    def arm(self) -> None:
        if self.armed:
            return
        if not self.ready:
            raise Refusal("Arm: AHRS: waiting for home")
        if self.mode in (Mode.RTL, Mode.LAND):
            raise Refusal(f"Arm: {self.mode.name} mode not armable")
        self.armed = True
        self._grounded_s = self.now_s

    def disarm(self, *, force: bool) -> None:
        if self.phase is not Phase.ON_GROUND and not force:
            raise Refusal
        self.armed = False
        self.phase = Phase.ON_GROUND
        self._manoeuvre = self._idle()

    def set_mode(self, mode: Mode) -> None:
        if mode is self.mode:
            return
        self.mode = mode
        self._guided = _GUIDED
        if not self._flying:
            self._manoeuvre = self._idle()
            return
        self.phase = Phase.IN_AIR
        manoeuvres = {
            Mode.STABILIZE: self._idle,  # nobody holds the throttle
            Mode.GUIDED: self._hover,
            Mode.RTL: self._return,
            Mode.LAND: self._land,
        }
        self._manoeuvre = manoeuvres[mode]()

    def take_off(self, up_m: float) -> None:
        if (
            not self.armed
            or self.mode is not Mode.GUIDED
            or self._flying
            or not 0 < up_m < math.inf
        ):
            raise Refusal
        self._grounded_s = self.now_s
        self._manoeuvre = self._take_off(up_m)

    def set_speed(self, speed_m_s: float) -> None:
        if self.mode is not Mode.GUIDED or not speed_m_s > 0:
            raise Refusal
        self._guided = replace(_GUIDED, speed_m_s=min(speed_m_s, _GUIDED.speed_m_s))

    def fly_to(self, place_m: complex, up_m: float) -> None:
        self._obey_setpoint(self._fly_to(place_m, up_m))

    def fly_at(self, velocity_m_s: complex, climb_m_s: float) -> None:
        self._obey_setpoint(self._fly_at(velocity_m_s, climb_m_s))

    @property
    def _flying(self) -> bool:
        return self.armed and self.airframe.airborne

    def _wait_on_ground(self) -> None:
        if self.phase is not Phase.ON_GROUND and self.airframe.climb_m_s < 0:
            self._manoeuvre = self._idle()  # it has just touched down
        waited_s = self.now_s - self._grounded_s
        if waited_s >= _LANDING_DETECTED_S:
            self.phase = Phase.ON_GROUND
        landed = self.mode in (Mode.RTL, Mode.LAND)
        if waited_s >= (_DISARM_AFTER_LANDING_S if landed else _DISARM_WHEN_IDLE_S):
            self.disarm(force=True)

    def _obey_setpoint(self, manoeuvre: _Manoeuvre) -> None:
        if self.mode is not Mode.GUIDED:
            return
        if self._flying:
            self.phase = Phase.IN_AIR
            self._manoeuvre = manoeuvre
        else:
            self._manoeuvre = self._idle()  # which silently cancels a take-off that has not lifted

    def _move_towards(self, place_m: complex, up_m: float, limits: Limits) -> None:
        airframe = self.airframe
        airframe.level.seek_place(place_m, limits)
        airframe.vertical.seek_place(up_m, _CLIMB if up_m > airframe.up_m else _DESCENT)
        airframe.follow()

    def _move_at(self, velocity_m_s: complex, climb_m_s: float) -> None:
        self.airframe.level.seek_velocity(velocity_m_s, self._guided)
        self.airframe.vertical.seek_velocity(climb_m_s, _CLIMB if climb_m_s > 0 else _DESCENT)
        self.airframe.follow()

    def _idle(self) -> _Manoeuvre:
        while True:
            self.airframe.idle()
            yield

    def _hover(self) -> _Manoeuvre:
        while True:
            self._move_at(0j, 0.0)
            yield

    def _take_off(self, up_m: float) -> _Manoeuvre:
        for _ in _steps(_SPOOL_UP_S):
            self.airframe.idle()
            yield
        place_m = self.airframe.place_m
        while True:
            self._move_towards(place_m, up_m, self._guided)
            self.phase = Phase.IN_AIR if self.airframe.vertical.rests_at(up_m) else Phase.TAKING_OFF
            yield

    def _fly_to(self, place_m: complex, up_m: float) -> _Manoeuvre:
        while True:
            self._move_towards(place_m, up_m, self._guided)
            yield

    def _fly_at(self, velocity_m_s: complex, climb_m_s: float) -> _Manoeuvre:
        for _ in _steps(_VELOCITY_TIMEOUT_S):
            self._move_at(velocity_m_s, climb_m_s)
            yield
        yield from self._hover()

    def _return(self) -> _Manoeuvre:
        airframe = self.airframe
        cone_m = _RETURN_CONE_SLOPE * abs(airframe.place_m)
        up_m = max(airframe.up_m, min(_RETURN_HEIGHT_M, cone_m))
        while abs(up_m - airframe.up_m) > 0.5:
            airframe.level.seek_velocity(0j, _GUIDED)
            airframe.vertical.seek_place(up_m, _CLIMB)
            airframe.follow()
            yield
        while abs(airframe.place_m) > 0.5 or abs(airframe.velocity_m_s) > 1.0:
            self._move_towards(0j, up_m, _RETURN)
            yield
        for _ in _steps(_RETURN_PAUSE_S):
            self._move_towards(0j, up_m, _RETURN)
            yield
        yield from self._land()

    def _land(self) -> _Manoeuvre:
        self.phase = Phase.LANDING
        slowing_m = _DESCENT.speed_m_s**2 / (2 * _DESCENT.acceleration_m_s2)
        while True:
            high = self.airframe.up_m > _LANDS_SLOWLY_BELOW_M + slowing_m
            self._move_at(0j, -_DESCENT.speed_m_s if high else -_LANDING_M_S)
            yield
