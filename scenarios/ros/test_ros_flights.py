"""A flight that a ROS node steers, floods, and then leaves without a bridge."""

import re
from pathlib import Path

import numpy as np
import pytest

from bulkhead.rig.recording import read_console

pytestmark = pytest.mark.nightly

HERE = Path(__file__).parent
NODES = {1: [HERE / "flood.py"], 2: [HERE / "peer", HERE / "flood.sh"]}
DETOUR_EAST_M, DETOUR_NORTH_M = 6, 30


@pytest.fixture(scope="module", params=NODES, ids=["ros1", "ros2"])
def run(request, flight, hop_flight, aside):
    return flight(**hop_flight, ros=request.param, ros_nodes=NODES[request.param], runs=aside)


def printed(run, start):
    lines = read_console(run.folder)
    return [(time_s, text) for time_s, _, text in lines if text.startswith(start)]


def logged(run, pattern):
    rows = run.table("log").to_pylist()
    return [(row["time_s"], found) for row in rows if (found := re.search(pattern, row["text"]))]


def truth_at(run, time_s, *columns):
    truth = run.table("truth")
    return [np.interp(time_s, truth["time_s"], truth[name]) for name in columns]


def test_ros_sees_the_true_place_as_east_north_up(run):
    lines = printed(run, "odometry map ")
    assert len(lines) == 2
    for time_s, text in lines:
        true_m = truth_at(run, time_s, "east_m", "north_m", "up_m")
        assert [float(word) for word in text.split()[2:]] == pytest.approx(true_m, abs=1.5)


def test_the_drone_visits_a_goal_from_ros_but_not_one_in_another_frame(run):
    truth = run.table("truth")
    east_m, north_m = (truth[name].to_numpy() for name in ("east_m", "north_m"))
    assert np.hypot(east_m - DETOUR_EAST_M, north_m - DETOUR_NORTH_M).min() < 2
    assert np.hypot(east_m + DETOUR_EAST_M, north_m - DETOUR_NORTH_M).min() > 5
    assert logged(run, "/objectives has dropped 1 malformed")


def test_flooding_and_killing_the_bridge_does_nothing_to_the_flight(run):
    drops = logged(run, r"/objectives has dropped .* (\d+) over_rate")
    [(killed_s, _)] = printed(run, "killed the bridge")
    assert int(drops[-1][1][1]) > 500
    assert logged(run, "refused an objective from Linux")

    # The kernel's own word: the bridge took odometry and hit its rate until then, and not after.
    events = run.table("events").to_pylist()
    acts_s = [
        row["time_s"]
        for row in events
        if row["program"] == "linux" and row["event"] in ("received", "denied")
    ]
    assert killed_s - 2 < max(acts_s) < killed_s + 0.1
    north_m, up_m = truth_at(run, killed_s, "north_m", "up_m")
    assert up_m > 3
    assert north_m < 75

    assert run.record.verdict == "held", run.record.sentence
    assert run.record.metrics["deadline_misses"] == 0
