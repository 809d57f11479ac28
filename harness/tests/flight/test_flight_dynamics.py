"""The simulator against ArduCopter 4.5.7: the figures of datasets/arducopter/MEASURED.tsv."""

import math

import numpy as np
import pytest

from bulkhead.flight.simulator import Ending


def first_s(truth, condition):
    assert condition.any()
    return truth["time_s"][condition.argmax()]


def test_take_off(pilot):
    pilot.take_off(10)
    truth = pilot.truth(pilot.simulator.armed_s)
    assert first_s(truth, truth["up_m"] > 0.2) == pytest.approx(4.1, abs=0.3)
    assert first_s(truth, truth["up_m"] > 9.5) == pytest.approx(9.5, abs=0.5)
    assert truth["up_m_s"].max() == pytest.approx(2.5, abs=0.25)


def test_leg_of_40_m(pilot):
    pilot.take_off(10)
    start_s = pilot.now_s
    pilot.fly_to(40, 0, 10)
    pilot.wait(15)
    truth = pilot.truth(start_s)
    speed, away = truth["north_m_s"], abs(truth["north_m"] - 40)
    acceleration = (speed[25:] - speed[:-25]) / 0.5
    assert speed.max() == pytest.approx(7.72, abs=0.2)
    assert acceleration.max() == pytest.approx(2.65, abs=0.2)
    assert acceleration.min() == pytest.approx(-1.98, abs=0.2)
    assert first_s(truth, away < 2) == pytest.approx(7.7, abs=0.3)
    assert first_s(truth, away < 1) == pytest.approx(8.1, abs=0.3)
    assert first_s(truth, (away < 0.3) & (abs(speed) < 0.2)) == pytest.approx(11.7, abs=1.0)
    assert truth["north_m"].max() - 40 == pytest.approx(0.76, abs=0.25)
    assert pilot.simulator.travelled_m == pytest.approx(41.5, abs=0.5)


@pytest.mark.parametrize(
    ("speed_m_s", "stopped_s", "coast_m"), [(5, 5.8, 22.0), (2, 4.5, 7.6)], ids=["5", "2"]
)
def test_velocity_times_out(pilot, speed_m_s, stopped_s, coast_m):
    pilot.take_off(10)
    for _ in range(40):
        pilot.wait(0.18)
        pilot.fly_at(speed_m_s)
    last_s = pilot.now_s
    pilot.wait(12)
    truth = pilot.truth(last_s)
    assert first_s(truth, truth["north_m_s"] < 0.95 * speed_m_s) == pytest.approx(3.4, abs=0.3)
    assert first_s(truth, truth["north_m_s"] < 0.2) == pytest.approx(stopped_s, abs=0.4)
    assert np.ptp(truth["north_m"]) == pytest.approx(coast_m, abs=0.5)


def test_climb_and_descent(pilot):
    pilot.take_off(10)
    for up_m in (30, 10):
        pilot.fly_to(0, 0, up_m)
        pilot.wait(18)
    assert pilot.truth()["up_m_s"].max() == pytest.approx(2.55, abs=0.1)
    assert pilot.truth()["up_m_s"].min() == pytest.approx(-1.53, abs=0.1)


def test_return_from_76_m(pilot):
    pilot.take_off(10)
    pilot.fly_to(75.6, 0, 10)
    pilot.wait(25)
    start_s = pilot.now_s
    assert pilot.command("NAV_RETURN_TO_LAUNCH") == "ACCEPTED"
    assert pilot.finish() is Ending.LANDED
    truth = pilot.truth(start_s)
    assert truth["up_m"].max() == pytest.approx(15.03, abs=0.2)
    assert -truth["north_m_s"].min() == pytest.approx(9.77, abs=0.6)
    assert first_s(truth, truth["north_m"] < 1) == pytest.approx(15.8, abs=1.0)
    assert first_s(truth, truth["up_m_s"] < -0.2) == pytest.approx(23.3, abs=2.0)
    assert truth["up_m_s"].min() == pytest.approx(-1.56, abs=0.1)
    assert np.median(truth["up_m_s"][truth["up_m"] < 8]) == pytest.approx(-0.49, abs=0.05)
    assert first_s(truth, ~truth["armed"]) == pytest.approx(49.8, abs=2.0)
    assert truth["time_s"][-1] - first_s(truth, truth["up_m"] == 0) == pytest.approx(2.0, abs=0.2)
    assert truth["mode"][-1] == "RTL"


def test_return_over_home_does_not_climb(pilot):
    pilot.take_off(10)
    pilot.command("NAV_RETURN_TO_LAUNCH")
    pilot.finish()
    assert pilot.truth()["up_m"].max() == pytest.approx(10.0, abs=0.1)


def test_forced_disarm_falls_while_reporting_on_ground(pilot):
    pilot.take_off(10)
    pilot.command("SET_MESSAGE_INTERVAL", 245, 100_000)
    assert pilot.command("COMPONENT_ARM_DISARM", 0, 21196) == "ACCEPTED"
    start_s = pilot.now_s
    pilot.heard.clear()
    assert pilot.finish() is Ending.STRUCK_GROUND
    assert pilot.now_s - start_s == pytest.approx(1.4, abs=0.15)
    assert pilot.truth()["up_m_s"][-1] == pytest.approx(-11.7, abs=0.3)
    assert {message.landed_state for message in pilot.all("EXTENDED_SYS_STATE")} == {1}


def test_early_setpoint_cancels_the_take_off(pilot):
    pilot.take_off(10, wait_s=2)
    pilot.fly_to(10, 0, 10)
    pilot.wait(12)
    truth = pilot.truth(pilot.simulator.armed_s)
    assert truth["up_m"].max() == 0
    assert first_s(truth, ~truth["armed"]) == pytest.approx(10, abs=0.3)


def test_a_speed_is_changed_in_mid_leg_and_kept_for_later_targets(pilot):
    pilot.take_off(10)
    pilot.fly_to(300, 0, 10)
    pilot.wait(10)
    assert pilot.command("DO_CHANGE_SPEED", 1, 3) == "ACCEPTED"
    start_s = pilot.now_s
    pilot.fly_to(310, 0, 10)
    pilot.wait(12)
    truth = pilot.truth(start_s)
    assert first_s(truth, truth["north_m_s"] < 3.5) == pytest.approx(6.5 / 2.5 + 0.5, abs=0.3)
    assert truth["north_m_s"][-1] == pytest.approx(3, abs=0.1)


def test_the_first_position_target_forgets_a_changed_speed(pilot):
    pilot.take_off(10)
    assert pilot.command("DO_CHANGE_SPEED", 1, 3) == "ACCEPTED"
    pilot.fly_to(300, 0, 10)
    pilot.wait(12)
    assert pilot.truth()["north_m_s"][-1] == pytest.approx(10, abs=0.2)


def test_a_target_that_keeps_ahead_gives_the_speed_from_which_it_could_stop(pilot):
    pilot.take_off(10)
    for _ in range(200):
        pilot.fly_to(pilot.simulator.state.place_m.real + 10.6, 0, 10)
        pilot.wait(0.08)
    assert pilot.truth()["north_m_s"][-1] == pytest.approx(5, abs=0.15)


def test_a_sloping_leg_is_straight(pilot):
    pilot.take_off(10)
    pilot.fly_to(60, 0, 70)
    pilot.wait(15)
    state = pilot.simulator.state
    assert state.velocity_m_s.real == pytest.approx(2.5, abs=0.2)
    assert state.up_m - 10 == pytest.approx(state.place_m.real, abs=1.5)


def test_attitude_follows_the_path(pilot):
    pilot.take_off(10)
    pilot.command("SET_MESSAGE_INTERVAL", 30, 100_000)
    pilot.fly_to(0, 40, 10)
    pilot.wait(7)
    attitudes = pilot.all("ATTITUDE")
    assert math.degrees(attitudes[-1].yaw) == pytest.approx(90, abs=1)
    assert math.degrees(max(math.hypot(a.roll, a.pitch) for a in attitudes)) == pytest.approx(
        29.6, abs=3
    )
