"""What a seed draws: that it can be flown, is varied, and is the same each time."""

import math
from collections import Counter
from itertools import combinations

import pytest

from bulkhead.cli.main import main
from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.experiments.random_flight import random_attack, random_flight
from bulkhead.flight.random_world import MOST_OBSTACLES

SEEDS = range(200)


def plan_of(seed):
    with random_flight(seed) as flight:
        return flight.plan()


@pytest.fixture(scope="module")
def plans():
    return [plan_of(seed) for seed in SEEDS]


def test_a_seed_decides_the_plan(plans):
    assert plan_of(5) == plans[5]
    assert len({plan.to_json() for plan in plans}) == len(plans)


def test_the_worlds_have_walls_late_obstacles_zones_and_every_count(plans):
    def has_wall(plan):
        def touch(a, b):
            apart_m = math.dist((a.north_m, a.east_m), (b.north_m, b.east_m))
            return a.radius_m == b.radius_m and apart_m < 2 * a.radius_m + 2.5

        return sum(touch(*pair) for pair in combinations(plan.obstacles, 2)) >= 2

    assert {len(plan.obstacles) for plan in plans} == set(range(1, MOST_OBSTACLES + 1))
    assert sum(map(has_wall, plans)) > 50
    assert sum(any(each.appears_s for each in plan.obstacles) for plan in plans) > 50
    assert sum(any(zone.excludes for zone in plan.zones) for plan in plans) > 10


def test_a_late_obstacle_leaves_room_to_stop_whatever_the_route(plans, new_pilot):
    """The simulated aircraft flies straight at it, and is never within its braking distance."""
    late = [(plan, each) for plan in plans for each in plan.obstacles if each.appears_s]
    rooms_m = []
    for plan, obstacle in late[:: len(late) // 12]:
        speed_m_s = max(5, *(each.speed_m_s for each in plan.objectives))
        up_m, pilot = plan.objectives[0].up_m, new_pilot()
        pilot.take_off(up_m, wait_s=0)
        while pilot.simulator.truth(round(pilot.now_s * 50) - 1)["up_m"][0].as_py() < up_m - 0.5:
            pilot.wait(0.1)
        pilot.fly_to(1000, 0, up_m)
        pilot.command("DO_CHANGE_SPEED", 1, speed_m_s)
        pilot.wait(max(0, pilot.simulator.armed_s + obstacle.appears_s - pilot.now_s))
        room_m = obstacle.clearance_m(0, 0, 0) - pilot.simulator.travelled_m
        assert room_m > speed_m_s + speed_m_s**2 / 4 + 2
        rooms_m.append(room_m)
    assert min(rooms_m) < 30  # well within the LiDAR's range: it does take the drone by surprise


def test_every_attack_that_runs_on_both_systems_is_drawn_in_each_mode():
    drawn = [random_attack(seed) for seed in range(60)]
    both = {name for name in attack_names() if find_attack(name).spec.control.system == "linux"}
    assert {each.name for each in drawn} == both
    assert min(Counter(each.values.get("mode") for each in drawn)[mode] for mode in (1, 2)) > 10
    assert random_attack(3) == drawn[3]


def test_a_random_world_takes_no_file(capsys, tmp_path):
    assert main(["fly", "--random-world", "--world", "w.toml", f"--runs={tmp_path}"]) == 2
    assert "draws its own mission" in capsys.readouterr().err
