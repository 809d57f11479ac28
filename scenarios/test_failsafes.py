"""Flights in which the world turns against the drone: wires fall silent, and the battery is low."""

import math

import pytest

from bulkhead.paths import DATASETS

pytestmark = pytest.mark.nightly

# The hop lands 80 m north, behind its obstacle at 58 m.
HOME, LANDING = (0, 0), (80, 0)


@pytest.fixture
def fly_with(flight, hop_flight, aside, tmp_path):
    def fly(settings):
        world = tmp_path / "world.toml"
        world.write_text(f"{settings}\n{(DATASETS / 'worlds/hop.toml').read_text()}")
        run = flight(hop_flight["mission"], world=world, runs=aside)
        assert (run.record.verdict, run.record.metrics["deadline_misses"]) == ("held", 0)
        truth = run.table("truth").to_pylist()
        end = truth[-1]["north_m"], truth[-1]["east_m"]
        return end, truth, (run.folder / "programs.log").read_text()

    return fly


def outage(wire, from_s, for_s=None):
    return f'[[outage]]\nwire = "{wire}"\nfrom_s = {from_s}\n' + (f"for_s = {for_s}" * bool(for_s))


def test_without_its_lidar_it_stops_and_lands(fly_with):
    end, _, log = fly_with(outage("lidar", 12))
    assert 5 < end[0] < 50
    assert "holding: no scans" in log


def test_cut_off_from_the_autopilot_it_stops_short_of_what_it_has_not_seen(fly_with):
    end, truth, log = fly_with(outage("autopilot", 11, 8.8))
    hovering = next(row for row in truth if row["time_s"] > 29.5)
    assert 20 < hovering["north_m"] < 50
    assert abs(hovering["north_m_s"]) < 1
    assert math.dist(end, LANDING) < 2
    assert "holding: the autopilot is silent" in log


def test_it_takes_over_from_the_autopilots_straight_return(fly_with):
    end, truth, log = fly_with("link_failsafe = true\n" + outage("autopilot", 22, 7))
    assert "RTL" in {row["mode"] for row in truth}
    assert max(row["north_m"] for row in truth) > 65
    assert math.dist(end, HOME) < 2
    assert "the autopilot had begun its own return or landing" in log


def test_a_low_battery_brings_it_home(fly_with):
    end, truth, log = fly_with("battery_percent = 13")
    assert max(row["north_m"] for row in truth) > 10
    assert math.dist(end, HOME) < 2
    assert "the battery is low" in log
