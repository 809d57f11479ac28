"""Wind, GPS drift, the battery and outages, as a world sets them."""

import random

import numpy as np
import pytest

from bulkhead.flight.disturbances import Air, GpsDrift
from bulkhead.flight.simulator import Ending
from bulkhead.flight.world import Outage, Wind

SCAN = bytes.fromhex("a58205000000000022")


def places_m(truth):
    return truth["north_m"] + 1j * truth["east_m"]


def test_wind_pushes_the_aircraft_until_it_leans_into_it(new_pilot):
    pilot = new_pilot(wind=Wind(speed_m_s=8, from_deg=270))
    pilot.take_off(10, wait_s=25)
    truth = pilot.truth()
    assert 0.3 < truth["east_m"].max() < 1.5
    assert abs(places_m(truth)[-1]) < 0.05
    pilot.command("REQUEST_MESSAGE", 30)
    attitude = pilot.all("ATTITUDE")[-1]
    assert 15 < np.degrees(np.hypot(attitude.roll, attitude.pitch)) < 21


def test_a_gale_carries_it_away(new_pilot):
    pilot = new_pilot(wind=Wind(speed_m_s=20))
    pilot.take_off(10, wait_s=25)
    assert pilot.simulator.state.velocity_m_s == pytest.approx(-(20 - 14.2), abs=0.2)


def test_a_headwind_that_it_cannot_beat_does_not_make_it_overshoot(new_pilot):
    pilot = new_pilot(wind=Wind(speed_m_s=9))
    pilot.take_off(10)
    pilot.fly_to(150, 0, 10)
    pilot.wait(45)
    truth = pilot.truth()
    assert truth["north_m_s"].max() < 5.5
    assert 150 < truth["north_m"].max() < 151.5


def test_gusts_shake_a_hover_and_the_seed_decides_how(new_pilot):
    def hover(seed):
        pilot = new_pilot(seed, wind=Wind(gust_m_s=5))
        pilot.take_off(10, wait_s=30)
        return places_m(pilot.truth())

    assert 0.1 < abs(hover(1)).max() < 1.0
    assert (hover(1) == hover(1)).all()
    assert (hover(1) != hover(2)).any()


def test_gusts_and_drift_have_their_stated_size():
    air = Air(Wind(speed_m_s=3, from_deg=90, gust_m_s=4), random.Random(1))
    gusts_m_s = np.array([air.step(10) for _ in range(50_000)]) + 3j
    assert abs(gusts_m_s.mean()) < 0.4
    assert abs(gusts_m_s).max() == pytest.approx(4)
    drift = GpsDrift(0.5, random.Random(1))
    errors_m = np.array([drift.step() for _ in range(300_000)])
    assert np.sqrt(np.mean(abs(errors_m) ** 2)) == pytest.approx(0.5, rel=0.2)
    assert abs(np.diff(errors_m)).max() / 0.02 < 0.25


def test_the_autopilot_steers_by_its_drifting_estimate(new_pilot):
    pilot = new_pilot(gps_noise_m=2.0)
    pilot.take_off(10)
    pilot.fly_to(20, 0, 10)
    pilot.wait(25)
    pilot.command("REQUEST_MESSAGE", 32)
    reported = pilot.all("LOCAL_POSITION_NED")[-1]
    assert abs(complex(reported.x, reported.y) - 20) < 0.3
    assert abs(pilot.simulator.state.place_m - 20) > 0.6


def test_the_drain_follows_the_work(new_pilot):
    def percent_a_minute(place_m=(0, 0, 10), **world):
        pilot = new_pilot(**world)
        pilot.take_off(10)
        pilot.fly_to(*place_m)
        pilot.wait(12)
        return np.ptp(pilot.truth(pilot.now_s - 2)["battery_percent"]) * 30

    assert percent_a_minute() == pytest.approx(5, rel=0.02)
    assert percent_a_minute(battery_minutes=10) == pytest.approx(10, rel=0.02)
    assert percent_a_minute((0, 0, 100)) == pytest.approx(5 * 1.16, rel=0.02)
    assert percent_a_minute((500, 0, 10)) == pytest.approx(5 * 1.38, rel=0.02)
    assert percent_a_minute(wind=Wind(speed_m_s=10)) == pytest.approx(5 * 1.38, rel=0.02)


def test_an_outage_cuts_the_autopilots_wire_both_ways(new_pilot):
    pilot = new_pilot(outages=(Outage(wire="autopilot", from_s=13, for_s=4),))
    pilot.take_off(10, wait_s=13.1)
    pilot.heard.clear()
    logged = pilot.simulator.tlog()
    assert pilot.command("NAV_LAND") is None
    pilot.wait(3.5)
    assert (pilot.heard, pilot.simulator.tlog()) == ([], logged)
    pilot.wait(1.5)
    assert [beat.custom_mode for beat in pilot.all("HEARTBEAT")] == [4]
    assert pilot.command("NAV_LAND") == "ACCEPTED"


def test_the_lidar_needs_a_new_start_after_an_outage(new_pilot):
    pilot = new_pilot(outages=(Outage(wire="lidar", from_s=1, for_s=2),))
    pilot.turn(SCAN)
    pilot.take_off(10, wait_s=1.1)
    assert pilot.scans
    pilot.scans.clear()
    pilot.turn(SCAN)
    pilot.wait(3)
    assert not pilot.scans
    pilot.turn(SCAN)
    pilot.turn()
    assert len(pilot.scans) > 84


def beat(pilot, seconds):
    for _ in range(seconds):
        pilot.mav.heartbeat_send(18, 8, 0, 0, 4)
        pilot.wait(1)


@pytest.mark.parametrize(
    ("failsafe", "beats", "ending"),
    [(True, 8, Ending.LANDED), (False, 8, Ending.HUNG), (True, 0, Ending.HUNG)],
    ids=["on", "off", "never-heard"],
)
def test_the_link_failsafe_returns_after_five_silent_seconds(new_pilot, failsafe, beats, ending):
    pilot = new_pilot(link_failsafe=failsafe)
    pilot.take_off(10)
    pilot.fly_to(20, 0, 10)
    beat(pilot, beats)
    last_s = pilot.now_s - 1
    for _ in range(8):
        pilot.fly_to(20, 0, 10)  # which is no sign of life
        pilot.wait(1)
    assert pilot.finish() is ending
    if ending is Ending.LANDED:
        truth = pilot.truth(last_s)
        assert truth["time_s"][(truth["mode"] == "RTL").argmax()] == pytest.approx(5, abs=0.1)
        assert abs(places_m(truth)[-1]) < 0.5


def test_the_return_goes_on_when_the_link_is_back(new_pilot):
    pilot = new_pilot(link_failsafe=True, outages=(Outage(wire="autopilot", from_s=14, for_s=7),))
    pilot.take_off(10)
    beat(pilot, 11)
    assert pilot.all("STATUSTEXT")[-1].text == "GCS Failsafe Cleared"
    assert pilot.simulator.state.mode == "RTL"
    assert pilot.command("DO_SET_MODE", 1, 4) == "ACCEPTED"
    beat(pilot, 7)
    assert pilot.simulator.state.mode == "GUIDED"


@pytest.mark.parametrize(("for_s", "hung_s"), [(20, 50), (None, 30)])
def test_waiting_for_a_wire_that_comes_back_is_not_hanging(new_pilot, for_s, hung_s):
    pilot = new_pilot(outages=(Outage(wire="lidar", from_s=12, for_s=for_s),))
    pilot.take_off(5, wait_s=7)
    start_s = pilot.now_s
    assert pilot.finish() is Ending.HUNG
    assert pilot.now_s - start_s == pytest.approx(hung_s, abs=2)
