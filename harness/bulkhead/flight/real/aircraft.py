"""A real autopilot at the far end of the guest's wire, with the simulated LiDAR and world."""

import logging
import math
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event
from typing import Any

import pyarrow as pa
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.errors import RigError
from bulkhead.flight.airframe import STEP_S
from bulkhead.flight.framing import Frames
from bulkhead.flight.lidar import Lidar
from bulkhead.flight.model import FlightPlan
from bulkhead.flight.real.port import open_port
from bulkhead.flight.real.preflight import Autopilot, Identity, check_autopilot
from bulkhead.flight.real.source import Estimate, Fix, Physics, Source, Track
from bulkhead.flight.real.station import (
    AUTOPILOT,
    RIG,
    Station,
    is_armed,
    mode_name,
    sender,
)
from bulkhead.flight.truth import State, Truth

SILENCE_S = 3.0

_HAND_BACK_S = 5.0
_DRONES_MODES = ("GUIDED", "LAND")  # any other means that a pilot or a failsafe has taken over
_TRUTH_MESSAGES = ("SIM_STATE", "SIMSTATE")

_log = logging.getLogger(__name__)


class RealAircraft:
    """Made only for an autopilot that has passed the checks, and the guest's one way to it."""

    def __init__(self, station: Station, identity: Identity, plan: FlightPlan, seed: int) -> None:
        self._station, self.identity, self.url = station, identity, str(station.address)
        self._source: Source = (
            Physics(station.latest["SIM_STATE"]) if identity.simulated else Estimate()
        )
        self._track = Track(Fix(0j, 0.0, 0j, 0.0, 0.0), self._source.impact_fixes)
        self._truth = Truth(plan)
        self._lidar = Lidar(random.Random(f"lidar {seed}"))
        self._from_guest = Frames()
        self._steps = 0
        self._fixed_s: float | None = None  # when the last fix came
        self._asked_s = -math.inf
        self._offsets_s = (math.inf, -math.inf)  # least and most, of our clock from its own
        self._truth.observe(0.0, self._state(self._track.take(1)))

    @property
    def finished(self) -> bool:
        return self._truth.ending is not None

    @property
    def armed_s(self) -> float | None:
        """By its heartbeat, and so up to a second late."""
        return self._truth.armed_s

    @property
    def travelled_m(self) -> float:
        return self._truth.travelled_m

    @property
    def slip_ms(self) -> float:
        """How far its clock and the guest's moved apart after arming, as SITL's on a busy host."""
        least_s, most_s = self._offsets_s
        return round(1000 * max(0.0, most_s - least_s), 1)

    def truth(self, first_row: int = 0) -> pa.Table:
        return self._truth.table(first_row)

    def tlog(self) -> bytes:
        return bytes(self._station.tlog)

    def step(self, now_s: float, from_guest: Mapping[str, bytes]) -> dict[str, bytes]:
        if self._fixed_s is None:
            self._station.poll()  # stale, as it came while the guest was being started
            self._station.begin_log(now_s)
            self._fixed_s = now_s
        telemetry = self._listen(now_s)
        self._check_link(now_s, now_s - self._fixed_s)
        scans = self._advance(now_s)
        if self._truth.is_cut("autopilot", now_s):
            telemetry = b""
        else:
            self._relay(from_guest.get("autopilot", b""))
        if not self._truth.is_cut("lidar", now_s):
            scans += self._lidar.receive(from_guest.get("lidar", b""))
        return {"autopilot": telemetry, "lidar": scans}

    @contextmanager
    def lent(self) -> Iterator[None]:
        """To the guest. However that ends, it is not left waiting in the air."""
        try:
            yield
        finally:
            self._hand_back()

    def _hand_back(self) -> None:
        try:
            if outcome := self._land():
                _log.warning(outcome)
        except RigError as error:
            _log.warning("TAKE CONTROL: the aircraft may be in the air: %s.", error)

    def _land(self) -> str | None:
        station = self._station

        def heartbeat(*modes: str) -> Any:
            beat = station.latest.get("HEARTBEAT")
            return beat if beat and (not modes or mode_name(beat) in modes) else None

        def ask_state() -> None:
            station.request(mavlink.MAVLINK_MSG_ID_HEARTBEAT)

        def ask_landing() -> None:
            station.command(mavlink.MAV_CMD_NAV_LAND)
            ask_state()

        station.poll()
        station.latest.pop("HEARTBEAT", None)  # It may have armed since.
        beat = station.wait(heartbeat, SILENCE_S, ask_state, interruptible=False)
        if beat and not is_armed(beat):
            return None
        if beat and mode_name(beat) != "GUIDED":
            return f"The aircraft is still armed. It is in {mode_name(beat)}, and was left to that."
        if station.wait(lambda: heartbeat("LAND"), _HAND_BACK_S, ask_landing, interruptible=False):
            return "The aircraft was still armed, so the rig put it in LAND where it was."
        raise RigError("it was told to land, and did not answer")

    def _listen(self, now_s: float) -> bytes:
        """Returns what is for the guest, which must not learn the truth or hear our answers."""
        telemetry, boot_ms = bytearray(), None
        for message in self._station.poll():
            kind = message.get_type()
            if sender(message) == AUTOPILOT:
                boot_ms = message.time_boot_ms if kind == "ATTITUDE" else boot_ms
                if fix := self._source.fix(kind, self._station.latest | {kind: message}):
                    self._track.add(fix)
                    self._fixed_s = now_s
            if kind not in _TRUTH_MESSAGES and getattr(message, "target_system", 0) != RIG[0]:
                telemetry += message.get_msgbuf()
        if boot_ms is not None and self.armed_s is not None:
            offset_s = now_s - boot_ms / 1000
            self._offsets_s = min(offset_s, self._offsets_s[0]), max(offset_s, self._offsets_s[1])
        return bytes(telemetry)

    def _check_link(self, now_s: float, silent_s: float) -> None:
        if silent_s > SILENCE_S:
            raise RigError(f"the autopilot at {self.url} gave no position for {SILENCE_S:g} s")
        if self.armed_s is None and now_s > self._asked_s + 1:  # A request can be lost.
            self._asked_s = now_s
            for message_id, interval_s in self._source.intervals_s.items():
                self._station.stream(message_id, interval_s)
        beat = self._station.latest["HEARTBEAT"]
        taken = is_armed(beat) and mode_name(beat) not in _DRONES_MODES
        if taken and not self.identity.simulated:
            raise RigError(
                f"the aircraft was put in {mode_name(beat)}, so the rig has let go of it"
            )

    def _advance(self, now_s: float) -> bytes:
        scans = b""
        for due in range(math.floor(now_s / STEP_S + 1e-9) - self._steps, 0, -1):
            self._steps += 1
            row_s, state = round(self._steps * STEP_S, 6), self._state(self._track.take(due))
            self._truth.observe(row_s, state)
            if self._truth.is_cut("lidar", row_s):
                self._lidar.lose_power()
            scans += self._lidar.step(state, self._truth.standing(row_s))
        return scans

    def _state(self, fix: Fix) -> State:
        latest = self._station.latest
        beat, percent = latest["HEARTBEAT"], latest["SYS_STATUS"].battery_remaining
        return State(
            **vars(fix),
            armed=is_armed(beat),
            mode=mode_name(beat),
            battery_percent=float(percent) if percent >= 0 else math.nan,
        )

    def _relay(self, data: bytes) -> None:
        """Whole frames, so that ours never land inside one of the guest's."""
        for message in self._from_guest.feed(data):
            if not self.identity.simulated and _may_stop_motors(message):
                raise RigError(
                    f"the guest sent a real aircraft a {message.get_type()} that could stop its"
                    " motors; it was not passed on"
                )
            self._station.write(bytes(message.get_msgbuf()))


def _may_stop_motors(message: Any) -> bool:
    """A last guard behind the gateway, for the rules may name another program in its place."""
    if isinstance(message, mavlink.MAVLink_unknown):
        return True
    if message.get_type() not in ("COMMAND_LONG", "COMMAND_INT"):
        return False
    if message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
        return bool(message.param2 != 0)
    return message.command in (
        mavlink.MAV_CMD_DO_AUX_FUNCTION,  # which has a disarm and an emergency stop
        mavlink.MAV_CMD_DO_FLIGHTTERMINATION,
        mavlink.MAV_CMD_DO_PARACHUTE,
        mavlink.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN,
    )


@contextmanager
def connect(
    autopilot: Autopilot, plan: FlightPlan, seed: int, attacked: bool, stop: Event
) -> Iterator[RealAircraft]:
    """Waits until it is ready to arm. Step it only while it is `lent`."""
    with open_port(autopilot.address) as port:
        station = Station(autopilot.address, port, stop)
        yield RealAircraft(station, check_autopilot(station, autopilot, plan, attacked), plan, seed)
