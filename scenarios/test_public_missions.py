"""Other projects' missions, flown as they were written."""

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
