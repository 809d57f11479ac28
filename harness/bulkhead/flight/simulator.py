"""The aircraft and its world, at the far end of the guest's serial wires."""

import math
import random
from collections.abc import Mapping

import pyarrow as pa

from bulkhead.flight.airframe import STEP_S, Airframe
from bulkhead.flight.autopilot import Autopilot
from bulkhead.flight.battery import Battery
from bulkhead.flight.disturbances import Air, GpsDrift
from bulkhead.flight.lidar import Lidar
from bulkhead.flight.link import Link
from bulkhead.flight.model import FlightPlan
from bulkhead.flight.parameters import Parameters
from bulkhead.flight.senses import Feed, Senses
from bulkhead.flight.telemetry import Telemetry
from bulkhead.flight.truth import Ending, State, Truth
from bulkhead.sensors import frame

__all__ = ["Ending", "Simulator"]

_COMPANION_SYSTEM = 1


class Simulator:
    """The same plan, seed and input give the same bytes.

    Once the flight has ended the wires still run, but the truth and its figures stand still.
    """

    def __init__(self, plan: FlightPlan, seed: int, feed: Feed | None = None) -> None:
        noise = random.Random(f"autopilot {seed}")
        parameters = Parameters()
        if plan.link_failsafe:
            parameters.store("FS_GCS_ENABLE", 1)
            parameters.store("SYSID_MYGCS", _COMPANION_SYSTEM)
        battery = Battery(plan.battery_percent, plan.battery_minutes)
        self._airframe = Airframe(heading_rad=noise.uniform(-math.pi, math.pi))
        self._autopilot = Autopilot(self._airframe, battery, parameters)
        self._link = Link(self._autopilot, Telemetry(self._autopilot, plan.home, noise))
        self._lidar = Lidar(random.Random(f"lidar {seed}"))
        self._air = Air(plan.wind, random.Random(f"wind {seed}"))
        self._gps = GpsDrift(plan.gps_noise_m, random.Random(f"gps {seed}"))
        self._drift, self._feed = plan.altitude_drift, feed
        self._senses = Senses(self._airframe, plan.home.altitude_m, random.Random(f"chips {seed}"))
        self._steps = 0
        self._lidar_is_cut = False
        self._truth = Truth(plan)
        self._truth.observe(0.0, self.state)

    @property
    def finished(self) -> bool:
        return self._truth.ending is not None

    @property
    def ending(self) -> Ending | None:
        return self._truth.ending

    @property
    def armed_s(self) -> float | None:
        """The guest time of the first arming."""
        return self._truth.armed_s

    @property
    def travelled_m(self) -> float:
        """The distance flown over the ground."""
        return self._truth.travelled_m

    @property
    def state(self) -> State:
        airframe, autopilot = self._airframe, self._autopilot
        return State(
            airframe.place_m,
            airframe.up_m,
            airframe.velocity_m_s,
            airframe.climb_m_s,
            airframe.heading_rad,
            autopilot.armed,
            autopilot.mode.name,
            autopilot.battery.percent,
        )

    def step(self, now_s: float, from_guest: Mapping[str, bytes]) -> dict[str, bytes]:
        """Advances to this guest time, then takes the guest's bytes. Returns those for it."""
        scans, frames = bytearray(), bytearray()
        while (self._steps + 1) * STEP_S <= now_s + 1e-9:
            self._steps += 1
            scans += self._advance(round(self._steps * STEP_S, 6))
            if self._feed:
                scene = self._senses.step()
                if self._steps % self._feed.steps_per_frame == 0:
                    frames += frame(self._steps * STEP_S, scene)
        self._link.receive(from_guest.get("autopilot", b""))
        if not self._lidar_is_cut:
            scans += self._lidar.receive(from_guest.get("lidar", b""))
        wires = {"autopilot": self._link.take_output(), "lidar": bytes(scans)}
        return wires | {self._feed.wire: bytes(frames)} if self._feed else wires

    def truth(self, first_row: int = 0) -> pa.Table:
        """A row every 20 ms. The row that meets the ground has the speed of the impact."""
        return self._truth.table(first_row)

    def tlog(self) -> bytes:
        """Every sound MAVLink frame that crossed the wire, in both directions."""
        return bytes(self._link.tlog)

    def _advance(self, now_s: float) -> bytes:
        airframe, truth = self._airframe, self._truth
        airframe.wind_m_s = self._air.step(airframe.up_m)
        airframe.estimate_error_m = self._gps.step()
        if self._drift:
            error_m = self._drift.error_m(now_s, truth.armed_s)
            airframe.height_error_m_s = (error_m - airframe.height_error_m) / STEP_S
            airframe.height_error_m = error_m
        self._autopilot.step(now_s)
        state = self.state
        truth.observe(now_s, state)

        self._link.is_cut = truth.is_cut("autopilot", now_s)
        self._link.step()
        if truth.ending is Ending.STRUCK_OBSTACLE:
            self._autopilot.disarm(force=True)
        self._lidar_is_cut = truth.is_cut("lidar", now_s)
        if self._lidar_is_cut:
            self._lidar.lose_power()
        return self._lidar.step(state, truth.standing(now_s))
