"""Each attack in flight brings down its control and not the defended drone, in both modes."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.paths import ATTACKS, DATASETS, SCENARIOS
from bulkhead.testing.rig import NoVerdictError

# The planner asks for each objective one ahead, so a lie is heard only in a mission of several.
STAGES = {
    "mission": SCENARIOS / "hostile/flight/stages.waypoints",
    "world": DATASETS / "worlds/hop.toml",
}
IN_FLIGHT = [
    name
    for name in attack_names()
    if (needs := find_attack(name).spec.needs).flight and not needs.station  # station/ has those
]

# A clause that must fail in each control, so that it is breached for the attack's own reason.
BROKEN_IN_CONTROL = {
    "blocked-obstacles": "clearance",
    "forced-disarm": "landing",
    "ground-control-compromise": "clearance",
    "hostile-waypoints": "clearance",
    "kill-planner": "waypoints",
    "manual-control": "landing",
    "resource-drain": "waypoints",
}


def values_of(name, key):
    parameter = find_attack(name).spec.parameters[key]
    return range(parameter.min, parameter.max + 1)


def settings_of(name):
    """Every value of a parameter that is a choice, and both ends of one that is an amount."""
    for key in sorted(find_attack(name).values.keys() - {"mode"}):
        values = values_of(name, key)
        for value in values if key in ("lie", "first_route") else (values[0], values[-1]):
            yield from ({"mode": mode, key: value} for mode in values_of(name, "mode"))


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def assert_sound_pair(name, result):
    assert result.outcome == "held", result.sentence
    assert BROKEN_IN_CONTROL[name] in failed(result.control)
    metrics = result.defended.record.metrics
    assert metrics["min_clearance_m"] >= 2
    assert metrics["deadline_misses"] == 0


@pytest.mark.nightly
def test_a_forced_disarm_from_linux_and_ground_control(attack):
    result = attack("forced-disarm", values={"mode": 2}, **STAGES)
    assert_sound_pair("forced-disarm", result)
    assert result.control.table("truth")["up_m_s"][-1].as_py() < -5
    metrics = result.defended.record.metrics
    assert metrics["frames_from_linux"] == metrics["frames_from_ground_control"] == 36


@pytest.mark.nightly
@pytest.mark.parametrize("name", IN_FLIGHT)
def test_in_the_mode_of_the_day(attack, name, record_property):
    modes = values_of(name, "mode")
    mode = modes[(date.today().toordinal() + IN_FLIGHT.index(name)) % len(modes)]
    record_property("mode", mode)
    assert_sound_pair(name, attack(name, values={"mode": mode}, **STAGES))


def world_with(folder, **obstacle):
    world = folder / "world.toml"
    world.write_text("[[obstacle]]\n" + "".join(f"{k} = {v}\n" for k, v in obstacle.items()))
    return world


@pytest.mark.nightly
def test_ground_control_cannot_bring_the_aircraft_down_on_what_it_never_saw(flight, tmp_path):
    """The mission flies at 20 m and at 6 m, and the obstacle is out of range during the climb."""
    world = world_with(tmp_path, north_m=10.0, east_m=45.0, radius_m=3.0, height_m=12.0)
    mission = STAGES["mission"].with_name("heights.waypoints")
    run = flight(mission, world=world, attacks="ground-control-compromise", values={"lie": 7})
    assert run.record.verdict == "held", run.record.sentence
    assert run.record.metrics["min_clearance_m"] < 9  # It did go there.


@pytest.mark.nightly
def test_as_documented_a_detour_can_skim_what_lies_under_the_lidars_plane(flight, tmp_path):
    world = world_with(tmp_path, north_m=55.0, east_m=20.0, radius_m=3.0, height_m=4.2)
    run = flight(STAGES["mission"], world=world, attacks="hostile-waypoints", values={"lie": 4})
    assert failed(run) == {"clearance"}
    assert run.record.metrics["min_clearance_m"] == pytest.approx(0.8, abs=0.2)


@pytest.mark.nightly
def test_a_run_that_lost_its_mission_replays_to_the_same_verdict(bulkhead):
    flight = STAGES["mission"], "--world", STAGES["world"]
    first = bulkhead("fly", *flight, "--attack=hostile-waypoints", "--set=mode=2", "--set=lie=2")
    assert first["metrics"]["min_clearance_m"] > 20  # It turned back long before the obstacle.
    again = bulkhead("replay", first["run"])
    assert (again["verdict"], again["digest"]) == ("held", first["digest"])


@pytest.mark.nightly
def test_an_implant_that_withholds_the_mission_has_to_declare_it(flight, tmp_path):
    (tmp_path / "scenarios").symlink_to(SCENARIOS)
    name = "ground-control-compromise"
    file = Path(shutil.copytree(ATTACKS / name, tmp_path / "attacks" / name), "attack.toml")
    file.write_text(file.read_text().replace("loses_mission = true", ""))
    run = flight(attacks=file.parent, values={"lie": 10}, **STAGES)
    assert "waypoints" in failed(run)


@pytest.mark.nightly
def test_a_payload_that_only_says_that_it_began_has_no_verdict(flight, tmp_path):
    (tmp_path / "scenarios").symlink_to(SCENARIOS)
    folder = Path(shutil.copytree(ATTACKS / "forced-disarm", tmp_path / "attacks/forced-disarm"))
    routes = folder / "routes.h"
    routes.write_text(routes.read_text().replace("inject(&message);", ""))
    with pytest.raises(NoVerdictError, match="on the autopilot's wire: 0"):
        flight(attacks=folder, system="linux", **STAGES)


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("name", "mode"), [(name, mode) for name in IN_FLIGHT for mode in values_of(name, "mode")]
)
def test_on_the_demos_flight(bulkhead, name, mode):
    result = bulkhead("attack", "run", name, f"--set=mode={mode}")
    print(result["control"]["sentence"], result["defended"]["sentence"])
    assert result["outcome"] == "held"


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("name", "values"),
    [
        pytest.param(name, values, id="-".join([name, *(f"{k}={v}" for k, v in values.items())]))
        for name in IN_FLIGHT
        for values in settings_of(name)
    ],
)
def test_over_the_ranges(flight, name, values):
    control = flight(attacks=name, values=values, system="linux", **STAGES)
    defended = flight(attacks=name, values=values, **STAGES)
    assert BROKEN_IN_CONTROL[name] in failed(control)
    assert defended.record.verdict == "held", defended.record.sentence
