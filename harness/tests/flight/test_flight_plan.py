"""Missions, fences and worlds: what is flown, what is refused, and what reaches the drone."""

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.errors import InputError
from bulkhead.flight.lidar import RANGE_M
from bulkhead.flight.plan import FlightPlan, plan_flight
from bulkhead.flight.settings import drone_header, drone_settings
from bulkhead.paths import DATASETS

DEMO = DATASETS / "missions/demo.plan"
HOP = DATASETS / "missions/hop.waypoints"
HOME = "0 16 0 10 20 100"
WAYPOINT = "3 16 0 10.001 20 10"
ZONES, VERTICES = (drone_header()[f"DRONE_MAX_{noun}"] for noun in ("ZONES", "VERTICES"))


@pytest.fixture
def write(tmp_path):
    def write(text, name="mission.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def wpl(*rows):
    """Each row is a frame, command, param1, latitude, longitude and altitude."""
    lines = ["QGC WPL 110"]
    for index, row in enumerate(rows):
        cells = row.split()
        lines.append("\t".join([str(index), "0", *cells[:3], "0", "0", "0", *cells[3:], "1"]))
    return "\n".join(lines) + "\n"


def refusal(*paths):
    with pytest.raises(InputError) as caught:
        plan_flight(*paths)
    return f"{caught.value.path.name}:{caught.value.line}: {caught.value.cause}"


def world_notes(write, *obstacles):
    """For 111 m north at 20 m, down to 10 m there, 111 m on, and back."""
    mission = write(wpl(HOME, "3 22 0 0 0 20", WAYPOINT, "3 16 0 10.002 20 10"))
    table = "[[obstacle]]\nnorth_m = {}\neast_m = {}\nradius_m = {}\nheight_m = {}\n"
    world = write("".join(table.format(*each) for each in obstacles), "world.toml")
    return [note for note in plan_flight(mission, world).notes if "LiDAR" in note]


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        ((50, 0, 0.049, 30), "slips between"),
        ((50, 0, 0.05, 30), None),
        ((50, 0, 3, 19), "below the LiDAR's plane"),
        ((50, 7.9, 3, 20), "below the LiDAR's plane"),
        ((50, 0, 3, 9), "below the LiDAR's plane"),  # on the way back
        ((111, 0, 3, 15), "below the LiDAR's plane"),  # under the descent
        ((50, 8.1, 3, 19), None),
        ((50, 0, 3, 17.9), None),
        ((50, 0, 3, 20.1), None),
        ((170, 0, 3, 19), None),
    ],
)
def test_an_obstacle_that_the_lidar_may_miss_is_noted(write, obstacle, words):
    notes = world_notes(write, (50, 50, 3, 30), obstacle)
    assert [words in note and "obstacle 2" in note for note in notes] == [True] * bool(words)


def test_many_thin_obstacles_share_a_note(write):
    (note,) = world_notes(write, *[(50, east_m, 0.01, 30) for east_m in range(8)])
    assert "obstacles 1, 2, 3, 4, 5 and 3 more" in note


def test_a_take_off_return_and_fence_are_supplied(write):
    plan = plan_flight(write(wpl(HOME, "0 16 3 10.001 20 112", "3 19 5 0 0 0")))
    assert [(o.kind, round(o.north_m), o.up_m, o.hold_s) for o in plan.objectives] == [
        ("takeoff", 0, 12, 0),
        ("waypoint", 111, 12, 3),
        ("waypoint", 111, 12, 5),
        ("return", 0, 0, 0),
    ]
    assert plan.airspace().bounds == pytest.approx((-100, -100, 211.2, 100), abs=0.1)
    assert [note.split()[:3] for note in plan.notes] == [
        ["Supplied", "a", thing] for thing in ("take-off", "return", "fence")
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "1: the file is empty"),
        ("hello", "1: expected the header"),
        (wpl(HOME), "1: there is no mission to fly"),
        (wpl(HOME, "3 16 0 10 20"), "3: expected 12 numbers"),
        (wpl(HOME, "3 16 0 10 20 ten"), "3: altitude should be a number"),
        (wpl(HOME, "3 16.5 0 10 20 9"), "3: command should be a whole number"),
        (wpl(HOME, "3 16 0 95 20 10"), "3: latitude 95.0, longitude 20.0 is not on Earth"),
        (wpl(HOME, "3 16 0 10 20 -3"), "3: NAV_WAYPOINT is 3 m below ground"),
        (wpl(HOME, "3 16 0 11 20 10"), "3: NAV_WAYPOINT is 111.2 km from home"),
        (wpl(HOME, "3 16 -1 10 20 10"), "3: a hold is from 0"),
        (wpl(HOME, WAYPOINT, "2 61234 1 0 0 0"), "4: cannot fly command 61234"),
        (wpl(HOME, "2 20 0 0 0 0"), "3: cannot fly NAV_RETURN_TO_LAUNCH: no take-off"),
        ('{\n"fileType": "Plan",\n}', "3: not valid JSON"),
        ('{"a":' * 5000, "1: a value is too long or too deeply nested"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_missions(write, text, words):
    assert f"mission.txt:{words}" in refusal(write(text))


def test_a_plan_error_has_the_line_of_its_item(write):
    text = DEMO.read_text()
    line = text[: text.rindex("{", 0, text.index('"command": 21'))].count("\n") + 1
    for new, cause in (("17", "cannot fly NAV_LOITER_UNLIM"), ("2.5", "command: Input should")):
        assert f":{line}: {cause}" in refusal(write(text.replace('d": 21', f'd": {new}')))


def polygon(*corners, command=5001):
    return [f"0 {command} {len(corners)} {10 + n / 1e3} {20 + e / 1e3} 0" for n, e in corners]


@pytest.mark.parametrize(
    ("fence", "words"),
    [
        (wpl("0 5003 50 10 20 0"), "mission.txt:3: the waypoint is outside the inclusion zone of"),
        (wpl("0 5004 50 10 20 0"), "home is inside the exclusion zone of the fence at fence.txt:2"),
        (wpl("0 5003 0 10 20 0"), "fence.txt:2: a circle's radius"),
        (wpl("0 5004 9 50 20 0"), "fence.txt:2: the zone reaches 4,448 km"),
        (wpl(*["0 5004 9 10.01 20 0"] * ZONES), f"{ZONES + 1}: this makes {ZONES + 1} fence zones"),
        (wpl(*polygon(*[(i, i * i / 1e3) for i in range(VERTICES + 1)])), "fence vertices"),
        (wpl(*polygon((-1, -1), (2, 1), (2, -1), (-1, 1))), "fence.txt:2: the zone crosses itself"),
        (wpl(*polygon((-1, -1), (2, 1), (2, -1))[:2]), "fence.txt:2: the polygon has 2 of its 3"),
        ("10 20\n9 19\n11 19\n11 21\n9 21\n", "fence.txt:5: a legacy fence"),
        (wpl(HOME, WAYPOINT), "fence.txt:1: there is no fence"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_fences(write, fence, words):
    assert words in refusal(write(wpl(HOME, WAYPOINT)), None, write(fence, "fence.txt"))


def test_a_legacy_fence_replaces_the_default(write):
    fence = write("10 20\n9.99 19.99\n10.01 19.99\n10 20.01\n9.99 19.99\n", "fence.txt")
    [zone] = plan_flight(write(wpl(HOME, WAYPOINT)), None, fence).zones
    assert zone.shape().bounds == pytest.approx((-1112, -1095, 1112, 1095), abs=1)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("radius_m = 2.0", "radius_m = 0", "7: obstacle[0].radius_m"),
        ("radius_m = 2.0", "radius = 2", "7: unknown key 'radius'"),
        ("east_m = 0.0", "east_m = nan", "6: obstacle[0].east_m"),
        ("north_m = 58.0", "north_m = 3", "4: the obstacle is 1.0 m from home"),
        ("north_m = 58.0", "north_m = 80", "4: the obstacle is 0.0 m from the landing"),
        ("# For", "battery_percent = 101 #", "1: battery_percent"),
    ],
)
def test_bad_worlds(write, old, new, words):
    world = (DATASETS / "worlds/hop.toml").read_text().replace(old, new)
    assert f"world.toml:{words}" in refusal(HOP, write(world, "world.toml"))


@pytest.mark.parametrize("sample", [HOP, DEMO], ids=["wpl", "plan"])
def test_a_damaged_mission_is_flyable_or_refused_with_a_line(write, sample):
    text = sample.read_text()
    junk = st.sampled_from(["1e999", "1e30", "-", "null", "NaN", "[]", "{}", "\n", "0", "9" * 400])

    @settings(derandomize=True, database=None, max_examples=250, deadline=None)
    @given(st.integers(0, len(text)), st.integers(0, 12), junk | st.text(max_size=3))
    def check(start, length, inserted):
        try:
            outcome = plan_flight(write(text[:start] + inserted + text[start + length :]))
        except InputError as error:
            outcome = error
        assert outcome.line if isinstance(outcome, InputError) else drone_settings(outcome)

    check()


def test_a_plan_survives_json_and_checks_its_version():
    plan = plan_flight(DEMO, DATASETS / "worlds/demo.toml")
    assert FlightPlan.from_json(plan.to_json()) == plan
    with pytest.raises(InputError, match="version"):
        FlightPlan.from_json(plan.to_json().replace('"version": 1', '"version": 2'))


def test_settings_hold_the_plan(write):
    fence = write(wpl("0 5004 7 -35.363 149.1655 0"))
    packed = drone_settings(plan_flight(DEMO, DATASETS / "worlds/demo.toml", fence))
    header = drone_header()
    mission = header.view("objective_settings", packed["ground-control"])
    assert (mission.version, mission.count) == (header["DRONE_SETTINGS_VERSION"], 4)
    assert [(o.kind, round(o.north_m), round(o.east_m)) for o in mission.objectives[0:4]] == [
        (header["OBJECTIVE_TAKEOFF"], 0, 0),
        (header["OBJECTIVE_WAYPOINT"], 115, 0),
        (header["OBJECTIVE_WAYPOINT"], 115, 45),
        (header["OBJECTIVE_LAND"], 75, 45),
    ]
    vision = header.view("objective_settings", packed["vision"])
    assert (vision.count, vision.objectives[0].east_m) == (1, 52)
    fence = header.view("fence_settings", packed["gateway"])
    circle = fence.zones[1]
    assert (fence.ceiling_m, fence.zone_count) == (40, 2)
    assert (circle.excludes, circle.first_vertex, circle.radius_m) == (1, 4, 7)
    assert fence.vertices[4].north_m == pytest.approx(29.1, abs=0.1)


def check_ambush(mission, world, unseen_m):
    """The first obstacle is on the first leg, and none can be seen before this distance."""
    plan = plan_flight(mission, DATASETS / "worlds" / world)
    leg = shapely.LineString([(0, 0), plan.waypoints[0].place_m[:2]])
    assert leg.distance(shapely.Point(plan.obstacles[0].north_m, plan.obstacles[0].east_m)) < 0.1
    for obstacle in plan.obstacles:
        assert obstacle.clearance_m(*leg.interpolate(unseen_m).coords[0], 0) > RANGE_M
        assert min(obstacle.clearance_m(*w.place_m) for w in plan.waypoints) > 15


def test_our_worlds_hide_an_obstacle_on_the_first_leg():
    check_ambush(DEMO, "demo.toml", 25)
    check_ambush(HOP, "hop.toml", 15)


def test_the_survey_world_hides_an_obstacle_on_the_first_leg(public):
    check_ambush(public / "mavsdk_survey.plan", "survey.toml", 20)
