"""Flights in which the barometer's driver feeds the drone's cross-check of its height."""

import math
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from bulkhead.experiments.altimeter_judge import noted
from bulkhead.experiments.experiment import DRONE_RULES
from bulkhead.results.run import Run

pytestmark = pytest.mark.nightly

HERE = Path(__file__).parent
RECORDER = f"""
[enclave.recorder]
partition = "safety"
program = "{HERE.parent / "readings/recorder.c"}"
period = "200ms"
"""


def log_of(run, program):
    return [row["text"] for row in run.table("log").to_pylist() if row["program"] == program]


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def airborne_s(run):
    truth = run.table("truth").to_pydict()
    return np.array(truth["time_s"])[np.array(truth["up_m"]) > 0][[0, -1]]


@pytest.mark.parametrize("system", ["bulkhead", "linux"])
def test_an_undisturbed_flight_is_checked_throughout_and_replays(bulkhead, hop, system):
    first = bulkhead("fly", *hop, "--sensors", "--system", system)
    metrics, (up_s, down_s) = first["metrics"], airborne_s(Run.open(Path(first["run"])))
    assert metrics["altitude_checks"] > 1.7 * (down_s - up_s)
    assert 0 < metrics["barometer_error_m"] < 1
    assert 0 < metrics["altitude_difference_m"] < 1
    assert (metrics["barometer_stale"], metrics["altitude_recall_s"]) == (0, None)
    again = bulkhead("replay", first["run"])
    assert (again["verdict"], again["digest"]) == ("held", first["digest"])
    assert again["metrics"]["altitude_checks"] == metrics["altitude_checks"]


def test_the_checks_go_on_after_linux_has_crashed(flight, hop_flight):
    run = flight(**hop_flight, sensors=True, attacks="linux-crash")
    assert run.record.verdict == "held", run.record.sentence
    left_s = airborne_s(run)[1] - run.record.attacks[0].onset_s
    assert left_s > 20
    assert run.record.metrics["altitude_checks_after_attack"] > 1.7 * left_s


def test_a_drift_after_linux_has_crashed_brings_the_aircraft_home(
    flight, hop_flight, aside, tmp_path
):
    world = tmp_path / "world.toml"
    drift = "altitude_drift = { from_s = 15.0, for_s = 4.0, by_m = -5.0 }\n"
    world.write_text(drift + hop_flight["world"].read_text())
    run = flight(
        hop_flight["mission"], world=world, sensors=True, attacks="linux-crash", runs=aside
    )
    assert run.record.verdict == "held", run.record.sentence
    assert run.record.metrics["altitude_recall_s"] > run.record.attacks[0].onset_s
    assert noted(run.table("events"), "DIFFERENCE")[1][-10:].mean() == pytest.approx(-5, abs=0.5)
    assert "turning back: the height is in doubt" in log_of(run, "planner")
    truth = run.table("truth").to_pydict()
    assert max(truth["north_m"]) > 15
    assert math.hypot(truth["north_m"][-1], truth["east_m"][-1]) < 2


def test_a_barometer_that_sticks_is_noticed_and_fails_the_flight(flight, hop_flight, aside):
    """The bus stops reading its feed in level flight, where the last pressure is still right."""
    run = flight(**hop_flight, sensors=True, patches=HERE / "frozen-feed.patch", runs=aside)
    assert failed(run) == {"altitude_checks"}
    [stale_s] = noted(run.table("events"), "STALE")[0]
    assert 25 < stale_s < 29.5
    assert noted(run.table("events"), "HEIGHT")[0][-1] < 26
    assert "the barometer is stale: the height is unchecked" in log_of(run, "altimeter")


def test_all_four_drivers_sense_the_flight(flight, hop_flight, aside, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(DRONE_RULES.read_text() + (HERE / "drivers.toml").read_text() + RECORDER)
    run = flight(**hop_flight, rules=rules, sensors=True, runs=aside)
    assert run.record.verdict == "held", run.record.sentence
    rows = defaultdict(list)
    for sensor, time_ms, *channels in map(str.split, log_of(run, "recorder")[1:]):
        values = (struct.unpack(">f", bytes.fromhex(each[-8:]))[0] for each in channels)
        rows[sensor].append([int(time_ms) / 1000, *values])
    accel, compass, light = (np.array(rows[each]) for each in ("accel", "compass", "light"))
    up_s, down_s = airborne_s(run)
    assert all(each[0, 0] < up_s and each[-1, 0] > down_s for each in (accel, compass, light))

    truth = {name: np.array(column) for name, column in run.table("truth").to_pydict().items()}
    change = [np.gradient(truth[f"{it}_m_s"], truth["time_s"]) for it in ("north", "east", "up")]
    force_m_s2 = np.linalg.norm([*change[:2], change[2] + 9.80665], axis=0)
    aloft = accel[(accel[:, 0] > up_s) & (accel[:, 0] < down_s - 1)]
    true_m_s2 = np.interp(aloft[:, 0] - 0.05, truth["time_s"], force_m_s2)
    assert np.ptp(true_m_s2) > 1.5
    assert np.linalg.norm(aloft[:, 1:4], axis=1) == pytest.approx(true_m_s2, abs=0.25)

    assert np.linalg.norm(compass[:, 1:4], axis=1) == pytest.approx(
        math.hypot(0.2, 0.44), abs=0.015
    )
    assert np.ptp(compass[:, 1]) > 0.05  # as it turns and leans
    assert light[:, 1] == pytest.approx(800, abs=12)
