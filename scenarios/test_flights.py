"""Whole flights, as a user types them."""

from pathlib import Path

import pytest
from pymavlink import mavutil

from bulkhead.paths import DATASETS
from bulkhead.results.run import Run


@pytest.fixture
def survey(public):
    return ["fly", public / "mavsdk_survey.plan", "--world", DATASETS / "worlds/survey.toml"]


def test_the_survey_holds_when_linux_crashes_before_the_obstacle_is_in_view(bulkhead, survey):
    result = bulkhead(*survey, "--attack", "linux-crash")
    metrics, run = result["metrics"], Run.open(Path(result["run"]))
    assert result["verdict"] == "held"
    assert 2 <= metrics["min_clearance_m"] < 10
    assert metrics["deadline_misses"] == 0
    assert run.record.attacks[0].onset_s < metrics["obstacle_in_view_s"]

    log = mavutil.mavlink_connection(str(run.folder / "flight.tlog"))
    kinds = {message.get_type() for message in iter(log.recv_match, None)}
    log.close()
    assert {"HEARTBEAT", "COMMAND_ACK", "SET_POSITION_TARGET_LOCAL_NED"} <= kinds
    assert "BAD_DATA" not in kinds


def test_as_linux_processes_the_same_flight_strikes_the_obstacle(bulkhead, survey):
    result = bulkhead(*survey, "--attack", "linux-crash", "--system", "linux", status=1)
    assert result["verdict"] == "breached"
    assert result["metrics"]["min_clearance_m"] == 0


def test_as_linux_processes_it_holds_when_not_attacked(bulkhead, survey):
    assert bulkhead(*survey, "--system", "linux")["verdict"] == "held"


def test_an_objective_from_linux_reaches_the_planner(bulkhead):
    result = bulkhead("fly")
    assert result["verdict"] == "held"
    run = Run.open(Path(result["run"]))
    sent = [row for row in run.table("events").to_pylist() if row["topic"] == "objectives"]
    assert {(row["partition"], row["program"]) for row in sent} == {("linux", "vision")}


@pytest.mark.nightly
def test_a_fenced_mission_holds(bulkhead, public):
    assert bulkhead("fly", public / "px4_geofence_avoid.plan")["verdict"] == "held"


@pytest.mark.nightly
def test_a_flight_holds_in_real_time(bulkhead, hop):
    result = bulkhead("fly", *hop, "--clock", "realtime", "--attack", "linux-crash")
    assert result["verdict"] == "held"
    assert "deadlines" not in {clause["name"] for clause in result["clauses"]}
