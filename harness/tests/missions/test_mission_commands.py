"""What each command of a mission does to the flight, or why it is refused."""

import json
import math
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.errors import InputError
from bulkhead.flight.plan import plan_flight
from bulkhead.flight.settings import drone_header, drone_settings
from bulkhead.paths import DATASETS

UP = "TAKEOFF @ - - 10"
A, B, C = (f"WAYPOINT @ {north_m} 0 10" for north_m in (10, 20, 30))
FAR = "WAYPOINT @ 400 0 10"
RETURN = "RETURN_TO_LAUNCH"


def places(plan):
    return [tuple(round(metres) for metres in each.place_m) for each in plan.waypoints]


def said(plan, words):
    return any(words in note for note in plan.notes)


def box(command, south_m, west_m, north_m, east_m):
    corners = (south_m, west_m), (south_m, east_m), (north_m, east_m), (north_m, west_m)
    return [f"POLYGON_VERTEX_{command} 4 @ {north} {east} 0" for north, east in corners]


@pytest.mark.parametrize(
    ("frame", "altitude_m"), [(0, 125), (2, 125), (5, 125), (3, 25), (6, 25), (10, 25), (11, 25)]
)
def test_every_altitude_frame_and_zero_for_as_now(wpl, frame, altitude_m):
    rows = f"WAYPOINT @ 10 0 {altitude_m} {frame}", f"WAYPOINT @ 20 0 0 {frame}", "WAYPOINT @ - - 7"
    plan = plan_flight(wpl(UP, *rows))
    assert places(plan) == [(10, 0, 25), (20, 0, 25), (20, 0, 7)]
    assert said(plan, "above terrain") == (frame >= 10)


@pytest.mark.parametrize(
    ("change", "speed_m_s", "words"),
    [
        ("1 7", 7, None),
        ("0 7", 7, None),
        ("1 -2", 0, None),
        ("1 -1 50", 3, "(line 6): it names no speed"),
        ("1 9", 9, "slower than asked (line 6)"),
        ("1 25", 10, "slower than asked (line 6)"),
        ("1 0.1", 0.5, "Raised a speed (line 6)"),
        ("2 1", 3, "Left out a climb speed (line 6)"),
        ("3 1", 3, "Left out a descent speed (line 6)"),
    ],
)
def test_a_speed_lasts_until_the_next_or_the_return(wpl, change, speed_m_s, words):
    plan = plan_flight(wpl(UP, "CHANGE_SPEED 1 3", A, f"CHANGE_SPEED {change}", B, C, RETURN))
    assert [each.speed_m_s for each in plan.objectives] == [0, 3, speed_m_s, speed_m_s, 0]
    assert said(plan, words) if words else not said(plan, "line 6")


def test_the_time_limit_allows_for_a_low_speed_and_counts_on_no_high_one(wpl):
    slow, cruise, fast = (
        plan_flight(wpl(UP, f"CHANGE_SPEED 1 {speed_m_s}", "LAND @ 400 0 0")).time_limit_s
        for speed_m_s in (1, 5, 10)
    )
    assert (slow - cruise, fast) == (2 * (400 - 80), cruise)


@pytest.mark.parametrize(
    ("rows", "flown", "words"),
    [
        ((A, B, "JUMP 2 2", C), "ABABABC", "taken up to 2 times"),
        ((A, B, "JUMP 2 0", C), "ABC", "(line 6): its repeat count is 0"),
        ((A, "JUMP 5 1", B, C), "AC", "NAV_WAYPOINT (line 6): a jump passes over it"),
        ((A, B, "JUMP 3 1", C, "JUMP 2 1"), "ABBCABC", "DO_JUMP (line 6) is spent"),
        ((A, "JUMP_TAG 7", B, "JUMP_TAG 7", C, "DO_JUMP_TAG 7 1"), "ABCBC", "taken once"),
        ((A, B, "JUMP 1 1"), "ABBAB", "A take-off in the air (line 3)"),
        ((A, RETURN, B, "JUMP 2 -1"), "A", "DO_JUMP (line 7): the flight ends before it"),
        ((A, "LAND", UP, B), "A", "NAV_WAYPOINT (line 7): the flight ends before it"),
    ],
)
def test_the_order_of_waypoints(wpl, rows, flown, words):
    plan = plan_flight(wpl(UP, *rows))
    assert "".join("-ABC"[north_m // 10] for north_m, _, _ in places(plan)) == flown
    assert said(plan, words)


def test_a_jump_in_a_plan_names_an_id_and_not_a_position(tmp_path):
    document = json.loads((DATASETS / "missions/demo.plan").read_text())
    items = document["mission"]["items"]
    for item, jump_id in zip(items, (2, 40, 1, 3), strict=True):
        item["doJumpId"] = jump_id
    items.insert(3, items[0] | {"command": 177, "doJumpId": 9, "params": [40, 1, 0, 0, 0, 0, 0]})
    (tmp_path / "jump.plan").write_text(json.dumps(document))
    assert places(plan_flight(tmp_path / "jump.plan")) == [(115, 0, 10), (115, 45, 10)] * 2


def test_loiters_and_delays(wpl):
    rows = "LOITER_TIME 5 @ 10 0 0", "DELAY 7", "LOITER_TO_ALT 1 @ - - 30", "LOITER_TURNS 2"
    plan = plan_flight(wpl("DELAY 9", UP, *rows))
    assert places(plan) == [(10, 0, 10), (10, 0, 10), (10, 0, 30), (10, 0, 30)]
    assert [each.hold_s for each in plan.waypoints] == [5, 7, 0, 36]
    assert said(plan, "Left out NAV_DELAY (line 3)")


@pytest.mark.parametrize(
    ("turns", "radius_m", "swept_deg"), [(1, 20, 360), (2.7, -300, -720), (0.25, 5, 90)]
)
def test_a_circle_is_a_ring_that_starts_at_its_nearest_point(wpl, turns, radius_m, swept_deg):
    ring = plan_flight(wpl(UP, f"LOITER_TURNS {turns} 0 {radius_m} @ 400 0 15")).waypoints
    spokes = [complex(each.north_m - 400, each.east_m) / abs(radius_m) for each in ring]
    assert spokes[0] == pytest.approx(-1)
    assert [abs(spoke) for spoke in spokes] == pytest.approx([1] * len(ring))
    assert min(abs(a + b) / 2 for a, b in pairwise(spokes)) >= 1 - 0.5 / abs(radius_m)
    steps = [math.atan2((b / a).imag, (b / a).real) for a, b in pairwise(spokes)]
    assert math.degrees(sum(steps)) == pytest.approx(swept_deg)


@pytest.mark.parametrize(
    ("last_m", "rally_m", "landing_m", "words"),
    [
        (400, (100, 350, 500), 350, "lands at the rally point 50 m away"),
        (100, (250,), 0, "Left out the rally points"),  # home is nearer
        (900, (550,), 0, "Left out the rally points"),  # beyond ArduCopter's RALLY_LIMIT_KM
        (950, (1010, 800), 800, "Left out 1 rally point outside the fence"),
    ],
)
def test_a_return_goes_to_a_nearer_rally_point(wpl, last_m, rally_m, landing_m, words):
    points = [f"RALLY_POINT @ {north_m} 0 30" for north_m in rally_m]
    fence = wpl("CIRCLE_INCLUSION 1000 @ 0 0 0", *points, name="fence.txt")
    plan = plan_flight(wpl(UP, f"WAYPOINT @ {last_m} 0 10", RETURN), fence=fence)
    end = plan.objectives[-1]
    assert (end.kind, round(end.north_m)) == ("land" if landing_m else "return", landing_m)
    assert said(plan, words)


def test_the_time_limit_allows_for_the_way_round_a_wall(wpl):
    """The supplied fence must take the wall in, too."""
    free = plan_flight(wpl(UP, FAR))
    walled = plan_flight(wpl(UP, FAR, *box("EXCLUSION", 190, -500, 210, 900)))
    shortest_m = 2 * math.hypot(190, 500) + 20
    added_m = (walled.time_limit_s - free.time_limit_s) / 2 * 5 / 2
    assert shortest_m < 400 + added_m < 1.5 * shortest_m
    assert said(walled, "The straight way to line 4 leaves the fence")
    assert not said(free, "leaves the fence")


@pytest.mark.parametrize(("gap_m", "is_flyable"), [(-1, False), (3, False), (6, True)])
def test_a_waypoint_that_the_fence_cuts_off_is_refused(wpl, bulkhead, gap_m, is_flyable):
    zones = *box("INCLUSION", -50, -50, 450, 50), *box("EXCLUSION", 190, -60, 210, 50 - gap_m)
    shown = bulkhead("mission", "show", wpl(UP, FAR, *zones)).out
    assert (":4: the fence cuts the waypoint off from home" not in shown) == is_flyable


def test_a_polygon_may_repeat_a_vertex(wpl):
    corners = [row.replace(" 4 @", " 6 @") for row in box("INCLUSION", -50, -50, 50, 50)]
    [zone] = plan_flight(wpl(UP, A, corners[0], *corners, corners[0])).zones
    assert len(zone.vertices_m) == 4


@pytest.mark.parametrize(
    "row", ["PARACHUTE 1", "FENCE_ENABLE 0", "CONDITION_DELAY 5", "SPRAYER 1", "SET_HOME 1"]
)
def test_a_command_that_keeps_the_path_is_listed(wpl, row):
    plan = plan_flight(wpl(row, UP, A))
    assert plan.objectives == plan_flight(wpl(UP, A)).objectives
    assert said(plan, f"{row.split()[0]} (line 3)")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (("JUMP 2 -1",), "cannot fly DO_JUMP: the jump is endless"),
        (("JUMP 9 1",), "the mission has no item 9"),
        (("JUMP 0 1",), "the mission has no item 0"),
        (("JUMP 2 1.5",), "a repeat count is a whole number"),
        (("DO_JUMP_TAG 4 1",), "the mission has no tag 4"),
        (("JUMP 3 1e30",), "the jumps make the mission over 65,535 items long"),
        (("LOITER_UNLIM",), "the loiter is endless"),
        (("LOITER_TURNS 255 0 2000",), "objectives, and with its jumps and circles unrolled"),
        (("LOITER_TURNS 1 0 1e9",), "a radius of up to 2000 m"),
        (("DELAY -1 12 30 0",), "it waits for a time of day"),
        (("PARACHUTE 2",), "a parachute release"),
        (("SPLINE_WAYPOINT @ 5 5 10",), "no curves"),
        (("SET_HOME 1",), "home is where it takes off"),
        (("SET_MODE 1 5",), "leaving it out may change the path"),
        (("WAYPOINT @ 5 5 10 1",), "frame 1 is not"),
        (("LOITER_TURNS 1 0 30", "CIRCLE_INCLUSION 35 @ 0 0 0"), "outside the inclusion zone"),
    ],
)
def test_what_cannot_be_flown_is_refused_with_its_line(wpl, rows, words):
    with pytest.raises(InputError, match=words) as caught:
        plan_flight(wpl(UP, A, *rows))
    assert caught.value.line == 5


def test_the_drone_may_be_filled_with_objectives_and_no_more(wpl):
    most = drone_header()["DRONE_MAX_OBJECTIVES"]
    assert len(plan_flight(wpl(UP, A, f"JUMP 2 {most - 3}")).objectives) == most
    with pytest.raises(InputError, match=f"the drone holds {most:,} objectives"):
        plan_flight(wpl(UP, A, f"JUMP 2 {most - 2}"))


def test_no_item_is_dropped_in_silence(wpl):
    """Any mix of commands is refused with a line, or each waypoint is flown or named."""
    number = st.sampled_from([-2, -1, 0, 0.5, 1, 2, 3, 5, 40])
    names = [
        "JUMP",
        "DO_JUMP_TAG",
        "JUMP_TAG",
        "CHANGE_SPEED",
        "DELAY",
        "LOITER_TURNS",
        "LAND",
        "TAKEOFF",
    ]
    command = st.builds("{} {} {} {}".format, st.sampled_from(names), number, number, number)

    @settings(derandomize=True, database=None, max_examples=200, deadline=None)
    @given(st.lists(st.none() | command, max_size=8))
    def check(rows):
        waypoints = {line for line, row in enumerate(rows, start=4) if row is None}
        written = [row or f"WAYPOINT @ 9 9 {line}" for line, row in enumerate(rows, start=4)]
        try:
            plan = plan_flight(wpl("TAKEOFF @ - - 2", *written))
        except InputError as error:
            plan = error
        if isinstance(plan, InputError):
            assert plan.line >= 4
            return
        assert drone_settings(plan)
        left_out = " ".join(note for note in plan.notes if "Left out NAV_WAYPOINT" in note)
        named = {int(word) for word in re.findall(r"\d+", left_out)}
        assert waypoints - named == {each.up_m for each in plan.waypoints} - {2}

    check()
