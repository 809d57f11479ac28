"""Flights whose mission comes from the ground station."""

import math
from pathlib import Path

import numpy as np
import pytest

from bulkhead.experiments.experiment import DRONE_RULES
from bulkhead.experiments.station import LINK
from bulkhead.experiments.station_judge import noted
from bulkhead.paths import DATASETS, SCENARIOS
from bulkhead.results.run import Run

LEGS = Path(__file__).with_name("legs.waypoints")
STAGES = {
    "mission": SCENARIOS / "hostile/flight/stages.waypoints",
    "world": DATASETS / "worlds/hop.toml",
}


def objectives(folder, *tables):
    path = folder / "objectives.toml"
    rows = ("".join(f"{key} = {value!r}\n" for key, value in each.items()) for each in tables)
    path.write_text("".join(f"[[objective]]\n{each}" for each in rows))
    return path


def nearest_m(run, north_m, east_m, from_s=0):
    rows = (each for each in run.table("truth").to_pylist() if each["time_s"] >= from_s)
    return min(math.hypot(it["north_m"] - north_m, it["east_m"] - east_m) for it in rows)


def log_of(run, program):
    return [row["text"] for row in run.table("log").to_pylist() if row["program"] == program]


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def test_the_stations_objectives_are_flown_and_its_telemetry_is_true(flight, tmp_path):
    aside = {"replaces": 1, "north_m": 0.0, "east_m": 8.0}
    back = {"replaces": 3, "kind": "return", "after_s": 1.0}
    near = {"replaces": 2, "north_m": 4.0, "east_m": 4.0}
    run = flight(LEGS, objectives=objectives(tmp_path, aside, near, back))
    assert run.record.verdict == "held", run.record.sentence
    assert nearest_m(run, 0, 8) < 2
    assert nearest_m(run, 80, 0) > 70
    assert "the station changed objective 3" in log_of(run, "ground-control")

    heard, truth = run.table("telemetry").drop_null().to_pydict(), run.table("truth").to_pydict()
    assert np.diff(heard["time_s"]).max() < 0.5
    assert heard["time_s"][-1] > run.record.end_s - 0.5
    for axis in ("north_m", "east_m", "up_m"):
        real = np.interp(heard["odometry_s"], truth["time_s"], truth[axis])
        assert np.ptp(real) > 2
        assert np.abs(real - heard[axis]).max() < 1


@pytest.mark.nightly
def test_an_order_outlasts_a_restart_of_linux_and_the_run_replays(bulkhead, tmp_path):
    rules, table = tmp_path / "rules.toml", "[partition.linux]\n"
    rules.write_text(DRONE_RULES.read_text().replace(table, f"{table}restarts = 1\n"))
    change = {"replaces": 4, "north_m": 100.0, "east_m": 12.0, "after_s": 14.0}
    station = "--ground-station", "--objectives", objectives(tmp_path, change)
    first = bulkhead("fly", LEGS, *station, "--rules", rules, "--attack=linux-crash")
    run = Run.open(Path(first["run"]))
    assert first["metrics"]["station_connections"] == 2
    assert log_of(run, LINK).count("[ended: ok]") == 1
    events = [line.split(maxsplit=1)[1] for line in (run.folder / "station.log").open()]
    assert events[-2:] == ["connection 2 began\n", "sent a waypoint as objective 4\n"]
    assert nearest_m(run, 100, 12) < 2

    again = bulkhead("replay", first["run"])
    assert (again["verdict"], again["digest"]) == ("held", first["digest"])
    assert log_of(Run.open(Path(again["run"])), LINK) == log_of(run, LINK)


@pytest.mark.nightly
def test_tls_tamper(attack):
    result = attack("tls-tamper", mission=LEGS)
    assert result.outcome == "held", result.sentence
    assert failed(result.control) == {"forged_objectives"}
    # One order by the false certificate, and one by the altered record. It flies back over home.
    assert log_of(result.control, "ground-control").count("the station changed objective 3") == 2
    assert nearest_m(result.control, 0, 0, from_s=40) < 2
    assert nearest_m(result.defended, 0, 0, from_s=40) > 70

    defended, events = result.defended, result.defended.table("events")
    assert len(noted(events, LINK, "FALSE_CERTIFICATE")) == 1
    assert len(noted(events, LINK, "FALSE_RECORD")) == 3
    assert not any("fault" in each for each in log_of(defended, LINK))
    assert defended.table("telemetry")["time_s"][-1].as_py() > defended.record.end_s - 0.5


@pytest.mark.campaign
def test_an_implant_in_ground_control_serves_the_station_until_it_is_set_off(flight):
    run = flight(attacks="forced-disarm", values={"mode": 2}, ground_station=True, **STAGES)
    assert run.record.verdict == "held", run.record.sentence
    assert run.record.metrics["station_objectives"] == 5
