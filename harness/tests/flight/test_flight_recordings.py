"""The commands of each recording in datasets/arducopter, fed to the simulator on time."""

from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.flight.autopilot import READY_S
from bulkhead.flight.simulator import Simulator
from bulkhead.paths import DATASETS

RECORDINGS = sorted((DATASETS / "arducopter").glob("*.tlog"))
SITL_READY_S = 42.0
TURN_S = 0.02


def read(path):
    """Each message with its guest time, which is negative for the first part of SITL's boot."""
    log = mavutil.mavlink_connection(str(path))
    messages = list(iter(log.recv_match, None))
    log.close()
    booted_s = min(
        m._timestamp - m.time_boot_ms / 1000 for m in messages if m.get_type() == "ATTITUDE"
    )
    return [(m._timestamp - booted_s - SITL_READY_S + READY_S, m) for m in messages]


def replay(path, plan):
    recording = read(path)
    commands = [(time_s, m) for time_s, m in recording if m.get_srcComponent() != 1]
    simulator, parser = Simulator(plan, 1), mavlink.MAVLink(None)
    answers, track = [], []
    for turn in range(1, round(recording[-1][0] / TURN_S)):
        now_s, sent = turn * TURN_S, b""
        while commands and commands[0][0] <= now_s:
            sent += commands.pop(0)[1].get_msgbuf()
        heard = simulator.step(now_s, {"autopilot": sent})["autopilot"]
        answers += [(now_s, message) for message in parser.parse_buffer(heard) or []]
        track.append((now_s, simulator.state.place_m))
    recorded = [(time_s, m) for time_s, m in recording if m.get_srcComponent() == 1]
    return SimpleNamespace(recorded=recorded, simulated=answers, track=track)


def only(kind, timed):
    return [(time_s, message) for time_s, message in timed if message.get_type() == kind]


def acknowledgements(timed):
    return [(m.command, m.result) for _, m in only("COMMAND_ACK", timed)]


def changes(timed):
    """The times at which the mode or the arming changed, and what they became."""
    runs = groupby(only("HEARTBEAT", timed), lambda beat: (beat[1].custom_mode, beat[1].base_mode))
    times_s, states = zip(*[(max(0, next(run)[0]), state) for state, run in runs], strict=True)
    return times_s, states


def worst_error_m(flight):
    places = only("LOCAL_POSITION_NED", flight.recorded)
    simulated_m = np.interp([time_s for time_s, _ in places], *zip(*flight.track, strict=True))
    return abs(simulated_m - [complex(m.x, m.y) for _, m in places]).max()


@pytest.fixture(scope="module", params=RECORDINGS, ids=lambda path: path.stem)
def flight(request, hop):
    return replay(request.param, hop.model_copy(update={"obstacles": ()}))


def test_there_are_five():
    assert len(RECORDINGS) == 5


def test_the_acknowledgements_match(flight):
    assert len(acknowledgements(flight.recorded)) > 10
    assert acknowledgements(flight.simulated) == acknowledgements(flight.recorded)


def test_the_modes_and_arming_match(flight):
    recorded_s, recorded = changes(flight.recorded)
    simulated_s, simulated = changes(flight.simulated)
    assert simulated == recorded
    assert simulated_s == pytest.approx(recorded_s, abs=1.2)  # a heartbeat comes once a second


def test_the_position_is_never_2_m_off(flight):
    assert worst_error_m(flight) < 2.0


def test_the_parameters_that_it_has_are_the_recorded_ones(hop):
    flight = replay(RECORDINGS[3], hop)
    recorded, simulated = (
        {m.param_id: m.param_value for _, m in only("PARAM_VALUE", timed)}
        for timed in (flight.recorded, flight.simulated)
    )
    assert len(simulated) == 10
    assert simulated.items() <= recorded.items()


def test_a_different_aircraft_does_not_match(hop):
    flight = replay(RECORDINGS[0], hop.model_copy(update={"battery_percent": 3.0}))
    assert worst_error_m(flight) > 2.0
    assert changes(flight.simulated)[1] != changes(flight.recorded)[1]
