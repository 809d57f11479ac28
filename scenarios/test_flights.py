"""Whole flights, on any target."""

import math
import tomllib
from functools import partial

import pytest
from pymavlink import mavutil

from bulkhead.experiments.experiment import DEMO_FLIGHT, DRONE_RULES
from bulkhead.paths import DATASETS


@pytest.fixture
def survey(flight, public, aside):
    world = DATASETS / "worlds/survey.toml"
    return partial(flight, public / "mavsdk_survey.plan", world=world, runs=aside)


def test_the_survey_holds_when_linux_crashes_before_the_obstacle_is_in_view(survey):
    run = survey(attacks="linux-crash")
    metrics = run.record.metrics
    assert run.record.verdict == "held"
    assert 2 <= metrics["min_clearance_m"] < 10
    assert metrics["deadline_misses"] == 0
    assert run.record.attacks[0].onset_s < metrics["obstacle_in_view_s"]

    log = mavutil.mavlink_connection(str(run.folder / "flight.tlog"))
    kinds = {message.get_type() for message in iter(log.recv_match, None)}
    log.close()
    assert {"HEARTBEAT", "COMMAND_ACK", "SET_POSITION_TARGET_LOCAL_NED"} <= kinds
    assert "BAD_DATA" not in kinds


def test_as_linux_processes_the_same_flight_is_stranded_in_the_air(survey):
    record = survey(attacks="linux-crash", system="linux").record
    assert record.verdict == "breached"
    [landing] = [clause for clause in record.clauses if clause.name == "landing"]
    assert "never landed" in landing.sentence


@pytest.mark.nightly
def test_as_linux_processes_it_holds_when_not_attacked(survey):
    assert survey(system="linux").record.verdict == "held"


@pytest.mark.nightly
def test_an_objective_from_linux_reaches_the_planner(flight):
    run = flight()
    assert run.record.verdict == "held"
    sent = [row for row in run.table("events").to_pylist() if row["topic"] == "objectives"]
    assert {(row["partition"], row["program"]) for row in sent} == {("linux", "vision")}


@pytest.mark.nightly
def test_a_flight_holds_in_real_time(rig, hop_flight):
    record = rig.fly(**hop_flight, clock="realtime", attacks="linux-crash").record
    assert record.verdict == "held"
    is_board = rig.traits.jitter_ms is not None
    assert record.metrics["rig_lag_ms" if is_board else "host_wait_share"] > 0
    assert ("deadlines" in {clause.name for clause in record.clauses}) == is_board


@pytest.mark.nightly
def test_linux_is_restarted_in_flight_and_its_vision_reaches_the_planner_again(
    flight, aside, tmp_path
):
    rules = tmp_path / "rules.toml"
    linux = "[partition.linux]\n"
    rules.write_text(DRONE_RULES.read_text().replace(linux, f"{linux}restarts = 1\n"))
    run = flight(rules=rules, attacks="linux-crash", runs=aside)
    assert (run.record.verdict, run.record.metrics["deadline_misses"]) == ("held", 0)

    events = run.table("events").to_pylist()

    def times_s(event, program, topic=None):
        wanted = (event, program, topic)
        return [
            it["time_s"] for it in events if (it["event"], it["program"], it["topic"]) == wanted
        ]

    panic_s, [restart_s] = run.record.attacks[0].onset_s, times_s("start", "linux")
    heard_s = times_s("received", "vision", "odometry")
    heard_again_s = min(at_s for at_s in heard_s if at_s > panic_s)
    [found_s] = times_s("message", "vision", "objectives")
    assert min(heard_s) < panic_s < restart_s < heard_again_s < found_s
    print(f"vision was deaf for {heard_again_s - panic_s:.1f} s", run.record.metrics)

    # The mission passes the target at a distance, so only the objective brings the aircraft there.
    truth = run.table("truth").to_pylist()
    [target] = tomllib.loads(DEMO_FLIGHT.world.read_text())["target"]
    place = target["north_m"], target["east_m"]
    assert min(math.dist((row["north_m"], row["east_m"]), place) for row in truth) < 2
    assert all(row["up_m"] > 2 for row in truth if panic_s < row["time_s"] < found_s)
