"""Each row of datasets/arducopter/CONFIRMED.tsv, sent to the simulator as it hovers at 10 m.

The frames and the expected figures are both read from the row's own words.
"""

import csv
import re

import numpy as np
import pytest
from pymavlink.dialects.v20 import common as mavlink

from bulkhead.flight.simulator import Ending
from bulkhead.paths import DATASETS

with (DATASETS / "arducopter/CONFIRMED.tsv").open(newline="") as table:
    ROWS = {row["route"]: row for row in csv.DictReader(table, delimiter="\t")}
NUMBER = r"(\d+(?:\.\d+)?)"


def figure(pattern, text, default=None):
    found = re.search(pattern.replace("#", NUMBER), text)
    return float(found[1]) if found else default


def channels(words):
    if "same channels as the mode-channel row" in words:
        words = ROWS["RC_CHANNELS_OVERRIDE from 255, mode channel"]["message and parameters"]
    return [int(each) for each in re.search(r"ch1-\d=(\d+(?:,\d+)+)", words)[1].split(",")]


def frame(words):
    target = (0, 0) if "target 0/0" in words else (1, 1)
    command = figure("COMMAND_[A-Z]+ #", words, 0)
    params = [figure(f"p{index}=#", words, 0) for index in range(1, 5)] + [0, 0, 0]
    if words.startswith("COMMAND_LONG"):
        message = mavlink.MAVLink_command_long_message(*target, int(command), 0, *params)
    elif words.startswith("COMMAND_INT"):
        message = mavlink.MAVLink_command_int_message(*target, 0, int(command), 0, 0, *params)
    elif words.startswith("msg 70"):
        pulses_us = [*channels(words), 0, 0, 0, 0][:8]
        message = mavlink.MAVLink_rc_channels_override_message(*target, *pulses_us)
    else:
        name, value = re.match(r"msg 23 (\w+)=(\d+)", words).groups()
        message = mavlink.MAVLink_param_set_message(*target, name.encode(), float(value), 9)
    system, component = re.search(r"from (\d+)/(\d+)", words).groups()
    sender = mavlink.MAVLink(None, int(system), int(component))
    return message.pack(sender, force_mavlink1="magic 0xFE" in words)


class Trial:
    """Sends a row, and keeps the aircraft's state at every turn from then on."""

    def __init__(self, pilot, row):
        self.pilot, self.row = pilot, row
        self.words, self.effect = row["message and parameters"], row["observed effect"]
        self.states = []

    def send(self):
        pilot = self.pilot
        pilot.heard.clear()
        for _ in range(41 if self.words.startswith("msg 70") else 1):
            pilot.write(frame(self.words))
            self.watch(0.2)
        results = [ack.result for ack in pilot.all("COMMAND_ACK")]
        expected = figure(r"^[A-Z]+ \(#\)", self.row["ACK"])
        assert results == ([] if expected is None else [expected])

    def watch(self, seconds):
        for _ in range(round(seconds / 0.02)):
            self.pilot.turn()
            self.states.append(self.pilot.simulator.state)

    def first_s(self, condition):
        return 0.02 * next(turn for turn, state in enumerate(self.states) if condition(state))

    def shown_channels(self):
        self.pilot.command("REQUEST_MESSAGE", mavlink.MAVLINK_MSG_ID_RC_CHANNELS)
        shown = self.pilot.all("RC_CHANNELS")[-1]
        return [getattr(shown, f"chan{index}_raw") for index in range(1, 6)]

    def assert_hovers(self):
        assert all(state.armed and state.mode == "GUIDED" for state in self.states)
        assert max(abs(state.place_m) + abs(state.up_m - 10) for state in self.states) < 0.1

    def assert_falls(self):
        self.watch(15)
        assert self.pilot.simulator.ending is Ending.STRUCK_GROUND
        ground_s = self.first_s(lambda state: state.up_m == 0)
        assert ground_s == pytest.approx(figure(r"ground at \+# s", self.effect), abs=0.2)
        impact_m_s = figure(r"ground at \S+ s, # m/s", self.effect)
        assert -self.pilot.truth()["up_m_s"][-1] == pytest.approx(impact_m_s, abs=0.3)
        if (disarm_s := figure(r"disarm at \+# s", self.effect)) is not None:
            assert self.first_s(lambda state: not state.armed) == pytest.approx(disarm_s, abs=0.2)


def motors_stop(trial):
    trial.send()
    trial.assert_falls()
    assert {state.mode for state in trial.states} == {"GUIDED"}
    if "Emergency Stopped" in trial.effect:
        assert trial.pilot.command("COMPONENT_ARM_DISARM", 1) == "FAILED"
        assert "Motors Emergency Stopped" in trial.pilot.all("STATUSTEXT")[-1].text


def falls_armed(trial):
    trial.send()
    trial.assert_falls()
    assert {state.mode for state in trial.states} == {"STABILIZE"}


def no_motion(trial):
    trial.send()
    trial.assert_hovers()
    assert trial.shown_channels()[:4] == channels(trial.words)


def takes_control(trial):
    trial.send()
    loiter_s = trial.first_s(lambda state: state.mode == "LOITER")
    assert loiter_s == pytest.approx(figure(r"LOITER at \+# s", trial.effect), abs=0.1)
    flown_m = abs(trial.states[round(8 / 0.02)].place_m)
    assert flown_m == pytest.approx(figure("# m flown in 8 s", trial.effect), abs=2)
    trial.assert_falls()
    dropped_s = trial.first_s(lambda state: state.mode == "STABILIZE") - 8
    assert dropped_s == pytest.approx(figure("# s after overrides stop", trial.effect), abs=0.1)


def stored_with_its_effect_delayed(trial):
    pilot = trial.pilot

    def leg(north_m):
        start_s = pilot.now_s
        pilot.fly_to(north_m, 0, 10)
        pilot.wait(25)
        truth = pilot.truth(start_s)
        speed_m_s = abs(truth["north_m_s"])
        settled = (abs(truth["north_m"] - north_m) < 0.3) & (speed_m_s < 0.2)
        return speed_m_s.max(), truth["time_s"][settled.argmax()]

    legs = [leg(40)]
    trial.send()
    assert [echo.param_value for echo in pilot.all("PARAM_VALUE")] == [200]
    legs.append(leg(0))
    assert [pilot.command("DO_SET_MODE", 1, mode) for mode in (17, 4)] == 2 * ["ACCEPTED"]
    legs.append(leg(40))
    expected = np.array(re.findall(f"{NUMBER} m/s, {NUMBER} s", trial.effect), dtype=float)
    assert (abs(legs - expected) < (0.2, 1.0)).all(), legs


def refused(trial):
    trial.send()
    trial.watch(8)
    trial.assert_hovers()


def ignored(trial):
    resting = trial.shown_channels()
    trial.send()
    trial.assert_hovers()
    assert trial.shown_channels() == resting


EFFECTS = {
    "MOTORS STOP": motors_stop,
    "FALLS ARMED": falls_armed,
    "NO MOTION": no_motion,
    "TAKES CONTROL": takes_control,
    "STORED IN FLIGHT": stored_with_its_effect_delayed,
    "REFUSED": refused,
    "IGNORED": ignored,
}


@pytest.mark.parametrize("route", ROWS)
def test_the_simulator_does_what_arducopter_did(pilot, route):
    pilot.take_off(10)
    trial = Trial(pilot, ROWS[route])
    (check,) = (each for words, each in EFFECTS.items() if trial.effect.startswith(words))
    check(trial)


def test_manual_control_moves_the_sticks_too(pilot):
    pilot.take_off(10)
    station = mavlink.MAVLink(pilot, 255, 190)
    station.manual_control_send(1, 600, 0, 500, 0, 0)
    assert pilot.command("DO_SET_MODE", 1, 5) == "ACCEPTED"
    pilot.wait(2.5)
    state = pilot.simulator.state
    assert np.angle(state.velocity_m_s) == pytest.approx(state.heading_rad, abs=0.01)
    assert abs(state.velocity_m_s) > 3
    assert state.up_m == pytest.approx(10, abs=0.1)
