"""A companion computer that drives the simulator over its wires, and the files that tests read."""

import pytest
from pymavlink.dialects.v20 import common as mavlink

from bulkhead.flight.plan import plan_flight
from bulkhead.flight.simulator import Simulator
from bulkhead.paths import DATASETS

TURN_S = 0.02
PLACE_ONLY, VELOCITY_ONLY = 0xDF8, 0xDC7


class Pilot:
    def __init__(self, plan, seed=1):
        self.plan = plan
        self.simulator = Simulator(plan, seed)
        self.mav = mavlink.MAVLink(self, 1, 191)
        self.now_s = 0.0
        self.heard = []
        self.scans = bytearray()
        self._pending = bytearray()

    def write(self, frame):
        self._pending += frame

    def turn(self, lidar=b""):
        self.now_s += TURN_S
        wires = self.simulator.step(self.now_s, {"autopilot": bytes(self._pending), "lidar": lidar})
        self._pending.clear()
        self.scans += wires["lidar"]
        messages = self.mav.parse_buffer(wires["autopilot"]) or []
        self.heard += messages
        return messages

    def wait(self, seconds):
        for _ in range(round(seconds / TURN_S)):
            self.turn()

    def finish(self):
        while not self.simulator.finished:
            self.turn()
        return self.simulator.ending

    def command(self, name, *params, system=1):
        """The name of the result, or None if there was no answer."""
        number = getattr(mavlink, f"MAV_CMD_{name}") if isinstance(name, str) else name
        self.mav.command_long_send(system, 1, number, 0, *params, *[0] * (7 - len(params)))
        for message in self.turn():
            if message.get_type() == "COMMAND_ACK":
                return mavlink.enums["MAV_RESULT"][message.result].name.removeprefix("MAV_RESULT_")
        return None

    def arm(self):
        self.wait(max(0, 10 - self.now_s))
        assert self.command("DO_SET_MODE", 1, 4) == "ACCEPTED"
        assert self.command("COMPONENT_ARM_DISARM", 1) == "ACCEPTED"

    def take_off(self, up_m=10, wait_s=12.4):
        self.arm()
        assert self.command("NAV_TAKEOFF", 0, 0, 0, 0, 0, 0, up_m) == "ACCEPTED"
        self.wait(wait_s)

    def fly_to(self, north_m, east_m, up_m):
        self._setpoint(PLACE_ONLY, north_m, east_m, -up_m, 0, 0, 0)

    def fly_at(self, north_m_s):
        self._setpoint(VELOCITY_ONLY, 0, 0, 0, north_m_s, 0, 0)

    def _setpoint(self, mask, *values):
        self.mav.set_position_target_local_ned_send(0, 1, 1, 1, mask, *values, 0, 0, 0, 0, 0)
        self.turn()

    def all(self, kind):
        return [message for message in self.heard if message.get_type() == kind]

    def truth(self, since_s=0.0):
        """Its columns from a time on, with that time as zero."""
        table = self.simulator.truth()
        keep = table["time_s"].to_numpy() >= since_s
        columns = {name: table[name].to_numpy()[keep] for name in table.column_names}
        return columns | {"time_s": columns["time_s"] - since_s}


@pytest.fixture(scope="session")
def hop():
    """80 m north at a height of 5 m, past an obstacle of radius 2 m at 58 m."""
    return plan_flight(DATASETS / "missions/hop.waypoints", DATASETS / "worlds/hop.toml", None)


@pytest.fixture
def new_pilot(hop):
    """Makes a pilot for the hop, in an empty world and with no hurry unless told otherwise."""

    def make(seed=1, **changes):
        return Pilot(hop.model_copy(update={"obstacles": (), "time_limit_s": 900} | changes), seed)

    return make


@pytest.fixture
def pilot(new_pilot):
    return new_pilot()
