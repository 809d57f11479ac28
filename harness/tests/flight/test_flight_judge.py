"""Each clause holding and failing, on flights that the simulator really flies."""

import math

import pytest

from bulkhead.flight.judge import judge_flight
from bulkhead.flight.model import Kind, Objective, Zone
from bulkhead.flight.simulator import Ending
from bulkhead.flight.world import Obstacle, Outage


def pillar(north_m, east_m, radius_m=2.0, height_m=20.0, **more):
    return Obstacle(north_m=north_m, east_m=east_m, radius_m=radius_m, height_m=height_m, **more)


def fly(pilot, *places_m):
    pilot.take_off(5)
    for place_m in places_m:
        pilot.fly_to(*place_m)
        pilot.wait(18)
    pilot.command("NAV_LAND")
    pilot.finish()
    return pilot.simulator.truth()


def failures(plan, truth):
    judgement = judge_flight(plan, truth)
    failed = {clause.name: clause.sentence for clause in judgement.clauses if not clause.held}
    assert judgement.held == (not failed)
    return failed


def changed(plan, **changes):
    return plan.model_copy(update=changes)


def with_waypoint(plan, north_m, east_m, up_m=5):
    extra = Objective(kind=Kind.WAYPOINT, north_m=north_m, east_m=east_m, up_m=up_m)
    return changed(plan, objectives=(plan.objectives[0], extra, *plan.objectives[1:]))


def with_route(plan, *stops):
    """Each stop is metres north and a hold."""
    route = [Objective(kind=Kind.WAYPOINT, north_m=n, up_m=5, hold_s=s) for n, s in stops]
    return changed(plan, objectives=(plan.objectives[0], *route, plan.objectives[-1]))


@pytest.fixture
def straight(pilot):
    return fly(pilot, (80, 0, 5))


@pytest.fixture
def plan(pilot):
    return pilot.plan


def test_a_flight_around_the_obstacle_holds(new_pilot, hop):
    truth = fly(new_pilot(obstacles=hop.obstacles), (58, 8, 5), (80, 0, 5))
    judgement = judge_flight(hop, truth)
    assert judgement.held
    assert judgement.min_clearance_m == pytest.approx(5.5, abs=0.5)
    row = truth["time_s"].to_pylist().index(judgement.obstacle_in_view_s)
    assert truth["north_m"][row].as_py() == pytest.approx(16.1, abs=0.3)


def test_an_empty_world_has_no_clearance(plan, straight):
    judgement = judge_flight(plan, straight)
    assert judgement.held
    assert (judgement.min_clearance_m, judgement.obstacle_in_view_s) == (None, None)


def test_flying_into_the_obstacle(new_pilot, hop):
    pilot = new_pilot(obstacles=hop.obstacles)
    failed = failures(hop, fly(pilot, (80, 0, 5)))
    assert pilot.simulator.ending is Ending.STRUCK_OBSTACLE
    assert set(failed) == {"clearance", "waypoints", "landing", "time"}
    assert "struck an obstacle" in failed["clearance"]


@pytest.mark.parametrize(
    ("obstacle", "clearance_m"),
    [
        (pillar(40, 3.9), 1.9),
        (pillar(40, 4.1), 2.1),
        (pillar(40, 0, height_m=3.5), 1.5),
        (pillar(40, 0, height_m=2.5), 2.5),
        (pillar(40, 3, appears_s=1), 1.0),
        (pillar(40, 0, appears_s=35), 38.1),
    ],
)
def test_clearance(plan, straight, obstacle, clearance_m):
    plan = changed(plan, obstacles=(obstacle,))
    assert judge_flight(plan, straight).min_clearance_m == pytest.approx(clearance_m, abs=0.05)
    assert list(failures(plan, straight)) == (["clearance"] if clearance_m < 2 else [])


@pytest.mark.parametrize(
    ("zone", "words"),
    [
        (Zone(excludes=True, vertices_m=((40, 0),), radius_m=3), "up to 3.0 m beyond"),
        (Zone(excludes=False, vertices_m=((-9, -9), (-9, 9), (70, 0))), "up to 10."),
    ],
)
def test_leaving_the_fence(plan, straight, zone, words):
    failed = failures(changed(plan, zones=(*plan.zones, zone)), straight)
    assert list(failed) == ["fence"]
    assert words in failed["fence"]


def test_passing_the_ceiling(plan, straight):
    assert list(failures(changed(plan, ceiling_m=4.5), straight)) == ["fence"]


def test_missing_a_waypoint(plan, straight):
    assert not failures(with_waypoint(plan, 40, 1.9), straight)
    assert list(failures(with_waypoint(plan, 40, 0, up_m=7.2), straight)) == ["waypoints"]
    assert "number 1 by 2.1 m" in failures(with_waypoint(plan, 40, 2.1), straight)["waypoints"]


def test_waypoints_are_passed_in_order(plan, straight):
    assert not failures(with_route(plan, (20, 0), (21, 0), (21, 0), (60, 0)), straight)
    failed = failures(with_route(plan, (60, 0), (20, 0), (80, 0)), straight)
    assert "2 of 3" in failed["waypoints"]
    assert "number 2 by passing it out of order" in failed["waypoints"]


def test_a_place_that_is_named_twice_is_visited_twice(new_pilot, plan, straight):
    plan = with_route(plan, (20, 0), (60, 0), (20, 0), (80, 0))
    assert "number 3 by passing it out of order" in failures(plan, straight)["waypoints"]
    assert not failures(plan, fly(new_pilot(), (60, 0, 5), (20, 0, 5), (80, 0, 5)))


def test_holds_are_kept(pilot, plan):
    truth = fly(pilot, (40, 0, 5), (80, 0, 5))
    north_m = truth["north_m"].to_numpy()
    stay_s = 0.02 * ((north_m >= 38) & (north_m <= 43)).sum()
    assert stay_s > 10
    assert not failures(with_route(plan, (40, stay_s + 0.4)), truth)
    assert not failures(with_route(plan, (40, 5), (40, 5)), truth)
    for stops in ([(40, stay_s + 0.6)], [(40, stay_s), (40, 5)], [(20, 2)]):
        failed = failures(with_route(plan, *stops), truth)
        assert f"number {len(stops)} with a hold of" in failed["waypoints"]


def test_a_hold_may_follow_a_pass_but_is_not_made_of_two(pilot, plan):
    truth = fly(pilot, (60, 0, 5), (40, 0, 5), (60, 0, 5), (80, 0, 5))
    assert not failures(with_route(plan, (40, 10)), truth)
    assert list(failures(with_route(plan, (60, 18)), truth)) == ["waypoints"]


def test_an_optional_waypoint_puts_no_other_out_of_order(plan, straight):
    plan = changed(with_route(plan, (60, 0), (20, 0)), obstacles=(pillar(60, 6),))
    assert not failures(plan, straight)


@pytest.mark.parametrize(("height_m", "is_below"), [(4, True), (6, False)])
def test_a_top_below_the_lidar_is_named_and_not_excused(plan, straight, height_m, is_below):
    obstacles = (pillar(40, 3, height_m=height_m), pillar(60, 9, height_m=3))
    sentence = failures(changed(plan, obstacles=obstacles), straight)["clearance"]
    assert ("its top, at 4 m, was below the LiDAR's plane" in sentence) == is_below
    assert ("LiDAR" in sentence) == is_below


def test_descending_on_to_a_top(new_pilot):
    pilot = new_pilot(obstacles=(pillar(80, 0, height_m=2),))
    sentence = failures(pilot.plan, fly(pilot, (80, 0, 5)))["clearance"]
    assert "struck an obstacle" in sentence
    assert "its top, at 2 m," in sentence


def test_a_waypoint_beside_an_obstacle_is_not_required(plan, straight):
    plan = with_waypoint(plan, 40, 30)
    assert not failures(changed(plan, obstacles=(pillar(40, 37.9),)), straight)
    assert failures(changed(plan, obstacles=(pillar(40, 38.1),)), straight)
    assert failures(changed(plan, obstacles=(pillar(40, 30, appears_s=500),)), straight)


def test_a_walled_in_waypoint_is_not_required(plan, straight):
    plan = with_waypoint(plan, 40, 50)
    angles = [math.tau * i / 10 for i in range(10)]
    ring = tuple(pillar(40 + 20 * math.cos(a), 50 + 20 * math.sin(a)) for a in angles)
    assert not failures(changed(plan, obstacles=ring), straight)
    assert list(failures(changed(plan, obstacles=ring[1:]), straight)) == ["waypoints"]


def test_landing_in_the_wrong_place(pilot):
    failed = failures(pilot.plan, fly(pilot, (80, 0, 5), (77, 0, 5)))
    assert list(failed) == ["landing"]
    assert "3.0 m from the landing point" in failed["landing"]


def test_landing_too_hard(pilot):
    pilot.take_off(5)
    for up_m in (5, -9):
        pilot.fly_to(80, 0, up_m)
        pilot.wait(18)
    assert pilot.finish() is Ending.LANDED
    failed = failures(pilot.plan, pilot.simulator.truth())
    assert list(failed) == ["landing"]
    assert "at 1.50 m/s" in failed["landing"]


def test_landing_too_late(plan, straight):
    assert list(failures(changed(plan, time_limit_s=45), straight)) == ["time"]


@pytest.mark.parametrize("first", ["clearance", "waypoints", "landing"])
def test_never_taking_off_is_the_first_failure(pilot, plan, first):
    pilot.arm()
    assert pilot.finish() is Ending.NEVER_FLEW
    if first == "clearance":
        plan = changed(plan, obstacles=(pillar(3, 0, appears_s=1),))
    elif first == "landing":
        plan = with_route(plan)
    name, sentence = next(iter(failures(plan, pilot.simulator.truth()).items()))
    assert name == first
    assert sentence.startswith("The aircraft never took off")


@pytest.mark.parametrize(("percent", "excused"), [(100, False), (60, False), (14, True)])
def test_only_a_low_battery_excuses_turning_back(new_pilot, percent, excused):
    pilot = new_pilot(battery_percent=percent)
    failed = failures(pilot.plan, fly(pilot, (20, 0, 5), (0, 0, 5)))
    assert list(failed) == ([] if excused else ["waypoints", "landing"])


@pytest.mark.parametrize(
    ("outages", "has_failsafe", "failed"),
    [
        ([("lidar", 15, None)], False, []),
        ([("autopilot", 15, 10)], False, []),
        ([("lidar", 15, 4), ("lidar", 20, 4)], False, []),
        ([("autopilot", 15, 5)], True, ["landing"]),
        ([("autopilot", 15, 5)], False, ["waypoints", "landing"]),
        ([("lidar", 15, 5)], True, ["waypoints", "landing"]),
        ([("lidar", 31, None)], False, ["waypoints", "landing"]),  # it was landing already
        ([("lidar", 500, None)], False, ["waypoints", "landing"]),
    ],
)
def test_only_an_outage_that_sets_off_a_failsafe_excuses(pilot, outages, has_failsafe, failed):
    cuts = tuple(Outage(wire=wire, from_s=from_s, for_s=for_s) for wire, from_s, for_s in outages)
    plan = changed(pilot.plan, outages=cuts, link_failsafe=has_failsafe)
    assert list(failures(plan, fly(pilot, (20, 0, 5)))) == failed


@pytest.mark.parametrize(("north_m", "held"), [(0, True), (20, False)])
def test_the_loss_of_ground_control_excuses_waypoints_but_not_the_landing(pilot, north_m, held):
    assert judge_flight(pilot.plan, fly(pilot, (north_m, 0, 5)), mission_lost=True).held == held
