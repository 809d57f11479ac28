"""What cannot fly with sensors, and the judge of the cross-check on made-up traces."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.experiments.altimeter_judge import judge_altimeter, note_tag
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.experiment import DEMO_FLIGHT, DRONE_RULES, Experiment, build
from bulkhead.experiments.sensing import flight_feed
from bulkhead.flight.real.port import Address
from bulkhead.flight.real.preflight import Autopilot
from bulkhead.flight.senses import Feed
from bulkhead.flight.truth import TRUTH_SCHEMA
from bulkhead.flight.world import AltitudeDrift, Outage
from bulkhead.station.model import StationOptions

OWN_BUS = """
[partition.bus]
cpu = { budget = "0.5ms", period = "10ms", priority = 0 }
memory = "1MiB"
devices = ["chips"]
[enclave.own]
partition = "bus"
bus = { chips = { mpl3115 = 0x60 }, feed = "chips" }
[device.chips]
line = "aux"
"""


def own_rules(folder, text):
    path = folder / "rules.toml"
    path.write_text(DRONE_RULES.read_text() + text)
    return path


def test_what_cannot_have_sensors_says_why(tmp_path):
    unopened = Autopilot(Address.parse("tcp:127.0.0.1:5760"), False)
    refusals = {
        "the ground station and the sensors' feed both need the aux": {"station": StationOptions()},
        "irq-storm and the sensors' feed both need": {"attacks": (find_attack("irq-storm"),)},
        "device-theft and the sensors' feed": {"attacks": (find_attack("device-theft"),)},
        "needs the aux wire, but 'bus' has it": {"rules": own_rules(tmp_path, OWN_BUS)},
        "cannot fly with --autopilot": {"autopilot": unopened, "clock": "realtime"},
        "need a flight": {"flight": None},
    }
    for cause, changes in refusals.items():
        with pytest.raises(InputError, match=cause):
            build(replace(Experiment(tmp_path, DEMO_FLIGHT, sensors=True), **changes))


@pytest.mark.parametrize("words", [["all"], ["cpu-hog", "--system", "optee"]])
def test_sensors_are_not_ignored_where_nothing_flies(words, tmp_path):
    assert main(["attack", "run", *words, "--sensors", "--runs", str(tmp_path)]) == 2


def test_the_simulator_feeds_a_bus_unless_the_rules_do(tmp_path):
    def feed(text, clock="lockstep"):
        return flight_feed(Experiment(tmp_path, rules=own_rules(tmp_path, text)).load(), clock)

    assert feed("") is None
    assert feed(OWN_BUS) == Feed("chips", 1)
    assert feed(OWN_BUS, "realtime") == Feed("chips", 5)
    assert feed(f'{OWN_BUS}plays = "rules.toml"\n') is None


def failed(checks_s, error_m=0.2, recall_s=None, **world):
    """The aircraft is armed at 10 s, and 8 m up from 12 s to 60 s."""
    rows = [
        dict.fromkeys(TRUTH_SCHEMA.names, 0.0)
        | {"time_s": at_s, "up_m": 8.0 * (12 <= at_s < 60), "armed": at_s >= 10, "mode": "GUIDED"}
        for at_s in np.arange(0, 62, 0.25).tolist()
    ]
    notes = [(at_s, "HEIGHT", 8 + error_m) for at_s in checks_s]
    notes += [(recall_s, "RECALL", 0)] if recall_s else []
    events = pa.table(
        {
            "event": pa.array(["note"] * len(notes), pa.string()),
            "program": pa.array(["altimeter"] * len(notes), pa.string()),
            "time_s": pa.array([it[0] for it in notes], pa.float64()),
            "a": pa.array([note_tag(it[1]) for it in notes], pa.int64()),
            "b": pa.array([round(it[2] * 1000) for it in notes], pa.int64()),
        }
    )
    plan = DEMO_FLIGHT.plan().model_copy(update=world)
    found = judge_altimeter((), plan, events, pa.Table.from_pylist(rows, TRUTH_SCHEMA))
    return {each.name for each in found.clauses if not each.held}


def test_checks_have_to_be_steady_and_true():
    steady = np.arange(13, 60, 0.5)
    broken = steady[(steady < 30) | (steady > 40)]
    assert not failed(steady)
    for checks_s in ([], broken, steady[:40], steady[20:]):
        assert failed(checks_s) == {"altitude_checks"}
    assert failed(steady, error_m=-2) == {"altitude_checks"}
    assert not failed(broken, outages=(Outage(wire="autopilot", from_s=20, for_s=9),))
    assert failed(broken, outages=(Outage(wire="lidar", from_s=20, for_s=9),))


def test_a_recall_has_to_follow_a_drift_and_soon():
    steady = np.arange(13, 60, 0.5)
    drift = AltitudeDrift(from_s=10, for_s=6, by_m=-6)  # 2 m out at 22 s, and 4 m at 24 s
    assert failed(steady, recall_s=30) == {"altitude_recall"}
    assert not failed(steady, recall_s=26, altitude_drift=drift)
    for recall_s in (None, 21, 30):
        assert failed(steady, recall_s=recall_s, altitude_drift=drift) == {"altitude_recall"}
