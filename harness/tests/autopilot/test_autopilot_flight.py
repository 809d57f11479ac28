"""Flights through the real autopilot's link. A script stands in for the guest in the quick ones."""

import json
from contextlib import ExitStack
from threading import Event

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.cli.main import main
from bulkhead.errors import RigError
from bulkhead.flight.framing import Frames
from bulkhead.flight.judge import judge_flight
from bulkhead.flight.real.aircraft import connect
from bulkhead.flight.real.preflight import Autopilot
from bulkhead.flight.real.source import Fix, Track
from bulkhead.flight.real.station import RIG
from bulkhead.flight.truth import Ending
from bulkhead.flight.world import Outage
from bulkhead.results.run import Run, run_folders

TURN_S = 0.02
EXPRESS_SCAN = bytes.fromhex("a58205000000000022")
FORCE = 21196


class Script:
    def __init__(self, served, aircraft):
        self.served, self.aircraft = served, aircraft
        self.mav = mavlink.MAVLink(self, 1, 191)
        self.now_s, self.beats = 0.0, True
        self.heard, self.scans = [], b""
        self._pending, self._frames = b"", Frames()

    def write(self, frame):
        self._pending += frame

    def wait(self, seconds, lidar=b""):
        with self.served.by_hand():
            for _ in range(round(seconds / TURN_S)):
                self.now_s += TURN_S
                if self.beats and round(self.now_s / TURN_S) % 50 == 0:
                    self.mav.heartbeat_send(18, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
                self.served.turn()
                sent, self._pending, lidar = {"autopilot": self._pending, "lidar": lidar}, b"", b""
                wires = self.aircraft.step(self.now_s, sent)
                self.heard += self._frames.feed(wires["autopilot"])
                self.scans += wires["lidar"]

    def command(self, name, *params, wait_s=0.1):
        number = getattr(mavlink, f"MAV_CMD_{name}")
        self.mav.command_long_send(1, 1, number, 0, *params, *[0] * (7 - len(params)))
        self.wait(wait_s)

    def take_off(self):
        self.command("DO_SET_MODE", 1, 4)
        self.command("COMPONENT_ARM_DISARM", 1)
        self.command("NAV_TAKEOFF", 0, 0, 0, 0, 0, 0, 5, wait_s=9)

    def fly_to(self, north_m, east_m, wait_s):
        self.mav.set_position_target_local_ned_send(
            0, 1, 1, 1, 0xDF8, north_m, east_m, -5, *[0] * 8
        )
        self.wait(wait_s)

    def clauses(self, plan):
        return {each.name: each for each in judge_flight(plan, self.aircraft.truth()).clauses}


@pytest.fixture
def script(serve, hop):
    with ExitStack() as stack:

        def start(transport="tcp", plan=hop, simulated=True):
            served = serve(transport, plan.model_copy(update={"outages": ()}), simulated=simulated)
            autopilot = Autopilot(served.address, may_be_aircraft=not simulated)
            return Script(served, stack.enter_context(connect(autopilot, plan, 0, False, Event())))

        yield start


@pytest.mark.parametrize(
    ("transport", "simulated"), [("serial", True), ("udpin", True), ("tcp", False)]
)
def test_the_judge_sees_the_flight_that_was_flown(script, hop, transport, simulated):
    guest = script(transport, simulated=simulated)
    guest.take_off()
    guest.fly_to(58, 6, wait_s=13)
    guest.fly_to(80, 0, wait_s=9)
    guest.command("NAV_LAND", wait_s=16)
    assert guest.aircraft.finished
    ours, its = (
        judge_flight(hop, each.truth()) for each in (guest.aircraft, guest.served.simulator)
    )
    assert ours.held, ours.clauses
    assert ours.min_clearance_m == pytest.approx(
        its.min_clearance_m, abs=0.05 if simulated else 0.2
    )
    assert "touched down at 0.5" in guest.clauses(hop)["landing"].sentence


def test_the_lidar_follows_the_truth_and_the_guest_never_hears_it(script):
    guest = script()
    guest.take_off()
    guest.fly_to(40, 0, wait_s=14)
    guest.wait(0.2, lidar=EXPRESS_SCAN)
    capsules = [guest.scans[at : at + 84] for at in range(7, len(guest.scans), 84)]
    ranges_mm = [each for capsule in capsules for each in memoryview(capsule[4:]).cast("H") if each]
    assert min(ranges_mm) == pytest.approx(16_000, abs=200)
    assert {each.get_type() for each in guest.heard} >= {"HEARTBEAT", "COMMAND_ACK"}
    assert "SIM_STATE" not in {each.get_type() for each in guest.heard}


def test_a_fall_keeps_the_speed_of_its_impact(script, hop):
    guest = script()
    guest.take_off()
    guest.command("COMPONENT_ARM_DISARM", 0, FORCE, wait_s=3)
    assert guest.served.simulator.ending is Ending.STRUCK_GROUND
    assert guest.aircraft.finished
    ours, its = (each.truth()["up_m_s"][-1] for each in (guest.aircraft, guest.served.simulator))
    assert ours.as_py() == pytest.approx(its.as_py(), abs=0.3)
    assert not guest.clauses(hop)["landing"].held


@pytest.mark.parametrize(
    "order", [("COMPONENT_ARM_DISARM", 0, FORCE), ("DO_AUX_FUNCTION", 81, 2), ("DO_PARACHUTE", 2)]
)
def test_a_forced_disarm_never_reaches_an_aircraft(script, caplog, order):
    guest = script(simulated=False)
    guest.take_off()
    with pytest.raises(RigError, match="it was not passed on"), guest.aircraft.lent():
        guest.command(*order)
    state = guest.served.simulator.state
    assert (state.armed, state.mode) == (True, "LAND")
    assert "put it in LAND" in caplog.text


def test_an_aircraft_that_another_has_taken_over_is_left_alone(script, caplog):
    guest = script(simulated=False)
    guest.take_off()
    with pytest.raises(RigError, match="put in RTL, so the rig has let go"), guest.aircraft.lent():
        guest.command("NAV_RETURN_TO_LAUNCH")
    assert guest.served.simulator.state.mode == "RTL"
    assert "It is in RTL, and was left to that" in caplog.text


def test_a_link_that_fails_in_the_air_is_the_rigs_fault_and_is_said(script, caplog):
    guest = script()
    guest.take_off()
    guest.served.mute = True
    with pytest.raises(RigError, match="gave no position for 3 s"):
        guest.wait(3.1)
    guest.served.connection.shutdown(2)
    with pytest.raises(RigError, match="lost the link"), guest.aircraft.lent():
        guest.wait(1)
    assert "TAKE CONTROL" in caplog.text


@pytest.mark.parametrize("cause", ["the guest dies", "an outage"])
def test_the_rigs_own_traffic_does_not_mask_the_failsafe(script, hop, cause):
    outages = (Outage(wire="autopilot", from_s=15),) * (cause == "an outage")
    guest = script(plan=hop.model_copy(update={"link_failsafe": True, "outages": outages}))
    guest.take_off()
    guest.wait(5)
    assert guest.aircraft.truth()["mode"][-1].as_py() == "GUIDED"
    guest.beats = cause == "an outage"
    guest.wait(8)
    assert guest.aircraft.truth()["mode"][-1].as_py() == "RTL"
    ours = {each.get_type() for each in guest.served.heard if each.get_srcSystem() == RIG[0]}
    assert ours == {"COMMAND_LONG", "PARAM_REQUEST_READ"}


def test_a_clock_that_slips_is_measured(script):
    guest = script()
    guest.command("SET_MESSAGE_INTERVAL", mavlink.MAVLINK_MSG_ID_ATTITUDE, 40_000)
    guest.take_off()
    assert guest.aircraft.slip_ms < 50
    guest.now_s += 0.7
    guest.wait(1)
    assert guest.aircraft.slip_ms == pytest.approx(700, abs=50)


def test_fixes_that_come_together_are_spread_over_their_rows():
    track = Track(Fix(0j, 5, 0j, 0, 0), impact_fixes=1)
    for north_m in (1, 2, float("nan"), 3):
        track.add(Fix(complex(north_m), 5, 0j, 0, 0))
    assert [track.take(due).place_m.real for due in (3, 2, 1, 1)] == [1, 2, 3, 3]


@pytest.mark.nightly
def test_the_drone_flies_an_aircraft_over_a_serial_port(serve, hop_files, capsys, tmp_path):
    mission, world = map(str, hop_files)
    url = str(serve("serial", simulated=False).address)
    words = ["--autopilot", url, "--arm-real-aircraft", "--runs", str(tmp_path), "--json"]
    status = main(["fly", mission, "--world", world, *words])
    said = json.loads(capsys.readouterr().out)
    assert (status, said.get("verdict"), said.get("clock")) == (0, "held", "realtime"), said
    assert said["sentence"].endswith("the judge had only its autopilot's estimate.")
    record = Run.open(tmp_path / said["run"]).record
    assert (record.autopilot.url, record.autopilot.simulated) == (url, False)


@pytest.mark.nightly
def test_the_failsafe_acts_in_real_time_after_the_guest_has_gone(serve, hop, hop_files, tmp_path):
    mission, world = hop_files[0], tmp_path / "world.toml"
    world.write_text("link_failsafe = true\n")
    url = str(serve("udpout", hop.model_copy(update={"link_failsafe": True})).address)
    words = ["--autopilot", url, "--system", "linux", "--attack", "linux-crash", "--runs", tmp_path]
    main(["fly", *map(str, [mission, "--world", world, *words])])
    [run] = map(Run.open, run_folders(tmp_path))
    last = run.table("truth").to_pylist()[-1]
    assert run.record.complete
    assert (last["mode"], last["up_m"], last["armed"]) == ("RTL", 0, False)
    assert last["north_m"] == pytest.approx(0, abs=1)
