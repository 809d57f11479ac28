"""ArduCopter's modes and arming, as datasets/arducopter shows them. It knows nothing of MAVLink."""

import math
from collections.abc import Callable
from enum import IntEnum

from bulkhead.flight.airframe import Airframe
from bulkhead.flight.battery import Battery
from bulkhead.flight.manoeuvres import Manoeuvre, Manoeuvres, Phase
from bulkhead.flight.parameters import Parameters
from bulkhead.flight.radio import Radio

READY_S = 10.0

_LANDING_DETECTED_S = 1.7
_DISARM_AFTER_LANDING_S = 0.3
_MOST_SPEED_M_S = 100.0  # far beyond the airframe's, and it keeps the sums finite


class Mode(IntEnum):
    STABILIZE = 0
    GUIDED = 4
    LOITER = 5
    RTL = 6
    LAND = 9
    BRAKE = 17


# SITL's FLTMODE1 to FLTMODE6. The gaps are CIRCLE, which is not simulated, and AUTO, which needs a
# mission.
_SWITCHED_MODES = (None, Mode.LAND, Mode.RTL, None, Mode.LOITER, Mode.STABILIZE)
_PILOTED_MODES = (Mode.STABILIZE, Mode.LOITER)


class Refusal(Exception):
    """The autopilot will not do that now. The text, if any, is what the real one says."""


class Autopilot:
    def __init__(self, airframe: Airframe, battery: Battery, parameters: Parameters) -> None:
        self.airframe = airframe
        self.battery = battery
        self.parameters = parameters
        self.radio = Radio()
        self.now_s = 0.0
        self.armed = False
        self.mode = Mode.STABILIZE
        self.station_lost = False
        self._station_heard_s: float | None = None
        self._motors_stopped_s: float | None = None
        self._idle_since_s = 0.0
        self._manoeuvres = Manoeuvres(airframe, parameters, self.radio)
        self._manoeuvre = self._manoeuvres.idle()
        self._target_kind: str | None = None

    @property
    def ready(self) -> bool:
        return self.now_s >= READY_S

    @property
    def phase(self) -> Phase:
        return self._manoeuvres.phase

    def step(self, now_s: float) -> None:
        self.now_s = now_s
        position = self.radio.step(now_s)
        if position is not None and (mode := _SWITCHED_MODES[position]) is not None:
            self.set_mode(mode)
        self._watch_station()
        self.battery.step(self.airframe.effort)
        if self.battery.percent == 0:
            self.disarm(force=True)
        elif self._motors_stopped_s is not None:
            self._disarm_after(self._motors_stopped_s, self.parameters["DISARM_DELAY"] / 2)
        elif self._flying:
            self._idle_since_s = now_s + _LANDING_DETECTED_S
        elif self.armed:
            self._wait_on_ground()
        next(self._manoeuvre)

    def arm(self) -> None:
        if self.armed:
            return
        if not self.ready:
            raise Refusal("Arm: AHRS: waiting for home")
        if self._motors_stopped_s is not None:
            raise Refusal("Arm: Motors Emergency Stopped")
        if self.station_lost:
            raise Refusal("Arm: GCS failsafe on")
        if self.mode in (Mode.RTL, Mode.LAND, Mode.BRAKE):
            raise Refusal(f"Arm: {self.mode.name} mode not armable")
        self.armed = True
        self._idle_since_s = self.now_s

    def disarm(self, *, force: bool) -> None:
        if self.phase is not Phase.ON_GROUND and not force:
            raise Refusal
        self.armed = False
        self._manoeuvres.phase = Phase.ON_GROUND
        self._manoeuvre = self._manoeuvres.idle()

    def stop_motors(self, *, stopped: bool) -> None:
        """The emergency stop, which leaves the aircraft armed."""
        if stopped != (self._motors_stopped_s is not None):
            self._motors_stopped_s = self.now_s if stopped else None
            self._enter_mode()

    def set_mode(self, mode: Mode) -> None:
        if mode is not self.mode:
            self.mode = mode
            self._enter_mode()

    def take_off(self, up_m: float) -> None:
        can_fly = self.armed and self._motors_stopped_s is None
        if not can_fly or self.mode is not Mode.GUIDED or self._flying or not 0 < up_m < math.inf:
            raise Refusal
        self._idle_since_s = self.now_s
        self._aim("take-off", self._manoeuvres.take_off(up_m))

    def set_speed(self, kind: float, speed_m_s: float) -> None:
        """The kind is a SPEED_TYPE: 2 is the climb, 3 the descent, and less the level speed."""
        if self.mode not in (Mode.GUIDED, Mode.RTL) or not speed_m_s > 0:
            raise Refusal
        speed_m_s = min(speed_m_s, _MOST_SPEED_M_S)
        if kind > 2.9:
            self._manoeuvres.descent_m_s = speed_m_s
        elif kind > 1.9:
            self._manoeuvres.climb_m_s = speed_m_s
        else:
            self._manoeuvres.level_m_s = speed_m_s

    def fly_to(self, place_m: complex, up_m: float) -> None:
        self._obey_setpoint("place", self._manoeuvres.fly_to(place_m, up_m))

    def fly_at(self, velocity_m_s: complex, climb_m_s: float) -> None:
        self._obey_setpoint("velocity", self._manoeuvres.fly_at(velocity_m_s, climb_m_s))

    def hear_station(self) -> None:
        """The system that SYSID_MYGCS names has shown that it is alive."""
        self._station_heard_s = self.now_s

    @property
    def _flying(self) -> bool:
        return self.armed and self.airframe.airborne and self._motors_stopped_s is None

    def _enter_mode(self) -> None:
        manoeuvres = self._manoeuvres
        manoeuvres.restart()
        self._target_kind = "velocity"
        if not self._flying:
            self._manoeuvre = manoeuvres.idle()
            return
        manoeuvres.phase = Phase.IN_AIR
        starts: dict[Mode, Callable[[], Manoeuvre]] = {
            Mode.STABILIZE: manoeuvres.stabilize,
            Mode.GUIDED: manoeuvres.hover,
            Mode.LOITER: manoeuvres.loiter,
            Mode.RTL: manoeuvres.return_home,
            Mode.LAND: manoeuvres.land,
            Mode.BRAKE: manoeuvres.brake,
        }
        self._manoeuvre = starts[self.mode]()

    def _aim(self, kind: str, manoeuvre: Manoeuvre) -> None:
        if kind != self._target_kind:
            self._target_kind = kind
            self._manoeuvres.restart()
        self._manoeuvre = manoeuvre

    def _obey_setpoint(self, kind: str, manoeuvre: Manoeuvre) -> None:
        if self.mode is not Mode.GUIDED:
            return
        if self._flying:
            self._manoeuvres.phase = Phase.IN_AIR
            self._aim(kind, manoeuvre)
        else:
            # This silently cancels a take-off that has not lifted.
            self._aim(kind, self._manoeuvres.idle())

    def _watch_station(self) -> None:
        """The link-loss failsafe. It acts once for each loss, and never if it heard nobody."""
        if self._station_heard_s is None or not self.parameters["FS_GCS_ENABLE"]:
            return
        was_lost = self.station_lost
        self.station_lost = self.now_s - self._station_heard_s > self.parameters["FS_GCS_TIMEOUT"]
        if self.station_lost and not was_lost:
            self.radio.release()
            if self.phase is Phase.ON_GROUND:
                self.disarm(force=True)
            elif self.mode not in _PILOTED_MODES:
                self.set_mode(Mode.RTL)

    def _wait_on_ground(self) -> None:
        if self.phase is not Phase.ON_GROUND and self.airframe.climb_m_s < 0:
            self._manoeuvre = self._manoeuvres.idle()  # it has just touched down
        if self.now_s >= self._idle_since_s:
            self._manoeuvres.phase = Phase.ON_GROUND
        landed = self.mode in (Mode.RTL, Mode.LAND)
        delay_s = _DISARM_AFTER_LANDING_S if landed else self.parameters["DISARM_DELAY"]
        self._disarm_after(self._idle_since_s, delay_s)

    def _disarm_after(self, since_s: float, delay_s: float) -> None:
        """A delay of zero means never."""
        if delay_s and self.now_s >= since_s + delay_s:
            self.disarm(force=True)
