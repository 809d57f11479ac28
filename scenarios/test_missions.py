"""Missions with more than waypoints, flown as they were written."""

import numpy as np
import pytest
import shapely

from bulkhead.flight.plan import plan_flight

pytestmark = pytest.mark.nightly


def test_the_way_home_goes_round_an_exclusion_zone(flight, public, aside):
    mission = public / "px4_geofence_avoid.plan"
    plan = plan_flight(mission)
    straight_home = shapely.LineString([plan.waypoints[-1].place_m[:2], (0, 0)])
    assert not plan.airspace().covers(straight_home)
    assert flight(mission, runs=aside).record.verdict == "held"


def test_zero_means_as_now_and_a_jump_is_flown(flight, public, aside):
    mission = public / "copter_mission.txt"
    run = flight(mission, runs=aside)
    assert run.record.verdict == "held"

    # The last place is flown to twice, and its last item has no altitude.
    truth, last = run.table("truth"), plan_flight(mission).waypoints[-1]
    north_m, east_m, up_m = (truth[name].to_numpy() for name in ("north_m", "east_m", "up_m"))
    is_there = np.hypot(north_m - last.north_m, east_m - last.east_m) < 5
    assert np.count_nonzero(np.diff(is_there)) == 4
    assert up_m[is_there] == pytest.approx(20, abs=2)


def test_a_slow_leg_a_delay_a_circle_and_a_rally_point(flight, aside, tmp_path):
    mission = tmp_path / "tour.waypoints"
    mission.write_text(
        """QGC WPL 110
        0 1 0 16   0 0  0  0 10      20      100 1
        1 0 3 22   0 0  0  0 0       0       5   1
        2 0 3 178  1 2  0  0 0       0       0   1  # 2 m/s
        3 0 3 16   0 0  0  0 10.0003 20      0   1  # for 33 m
        4 0 3 93   3 0  0  0 0       0       0   1
        5 0 3 178  1 -2 0  0 0       0       0   1
        6 0 3 18   1 0  -8 0 10.0005 20      0   1  # once round, anticlockwise
        7 0 3 20   0 0  0  0 0       0       0   1
        8 0 3 5100 0 0  0  0 10.0004 20.0002 0   1
        """
    )
    run = flight(mission, runs=aside)
    assert run.record.verdict == "held"

    truth = run.table("truth")
    place_m = truth["north_m"].to_numpy() + 1j * truth["east_m"].to_numpy()
    speed_m_s = np.hypot(truth["north_m_s"].to_numpy(), truth["east_m_s"].to_numpy())
    assert speed_m_s[place_m.real < 30].max() == pytest.approx(2, abs=0.4)
    bearing_deg = np.degrees(np.unwrap(np.angle(place_m - 55.6)))
    assert bearing_deg.min() - bearing_deg[0] < -330
    assert place_m[-1] == pytest.approx(44.5 + 21.9j, abs=2)
