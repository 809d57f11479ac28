"""Our simulator against flights that were recorded with real ArduCopter SITL: datasets/sitl/."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from pymavlink import mavutil

from bulkhead.experiments.experiment import DEMO_FLIGHT
from bulkhead.flight.judge import judge_flight
from bulkhead.flight.link import TLOG_EPOCH_S
from bulkhead.paths import DATASETS

FOLDER = DATASETS / "sitl"
FLIGHTS = json.loads((FOLDER / "flights.json").read_text())["flights"]
CLEARANCE_WITHIN_M = 1.0


def failed(clauses):
    return [each.name for each in clauses if not each.held]


@pytest.mark.parametrize("name", FLIGHTS)
def test_todays_judge_gives_the_stored_verdict(name):
    stored = FLIGHTS[name]
    judged = judge_flight(DEMO_FLIGHT.plan(), pq.read_table(FOLDER / f"{name}.parquet"))
    assert ("held" if judged.held else "breached") == stored["verdict"]
    assert failed(judged.clauses) == stored["failed"]
    assert judged.min_clearance_m == pytest.approx(stored["min_clearance_m"], abs=0.001)


@pytest.mark.parametrize("name", FLIGHTS)
def test_the_stored_truth_is_of_the_flight_that_the_autopilot_reported(name):
    log = mavutil.mavlink_connection(str(FOLDER / f"{name}.tlog"))
    messages = list(iter(log.recv_match, None))
    log.close()
    truth = pq.read_table(FOLDER / f"{name}.parquet")
    places = [each for each in messages if each.get_type() == "LOCAL_POSITION_NED"]
    times_s = [each._timestamp - TLOG_EPOCH_S for each in places]
    for column, field in (("north_m", "x"), ("east_m", "y")):
        true_m = np.interp(times_s, truth["time_s"], truth[column])
        assert np.abs(true_m - [getattr(each, field) for each in places]).max() < 1
    said = {each.text for each in messages if each.get_type() == "STATUSTEXT"}
    assert ("GCS Failsafe" in said) == FLIGHTS[name]["link_failsafe"]


@pytest.mark.nightly
@pytest.mark.needs(clock="lockstep")
@pytest.mark.parametrize("name", FLIGHTS)
def test_our_simulator_agrees_with_sitl(name, flight, aside, tmp_path):
    stored, world = FLIGHTS[name], tmp_path / "world.toml"
    world.write_text(
        "link_failsafe = true\n" * stored["link_failsafe"] + DEMO_FLIGHT.world.read_text()
    )
    same = {key: stored[key] for key in ("system", "attacks", "seed")}
    record = flight(world=world, clock="lockstep", runs=aside, **same).record
    clearance_m = record.metrics["min_clearance_m"]
    print(f"{name}: {clearance_m:.2f} m, and {stored['min_clearance_m']:.2f} m with SITL")
    assert (record.verdict, failed(record.clauses)) == (stored["verdict"], stored["failed"])
    assert clearance_m == pytest.approx(stored["min_clearance_m"], abs=CLEARANCE_WITHIN_M)
