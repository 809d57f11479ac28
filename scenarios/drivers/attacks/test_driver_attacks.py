"""What the defended system does under each attack on a driver, beyond what the verdict asks.

test_attack_pairs.py has the pairs.
"""

from collections import Counter
from pathlib import Path

import pytest

from bulkhead.abi import abi

NOTE_AIMED, NOTE_WITHHELD = 236, 239  # by the payloads
BUDGET_S, PERIOD_S, STEP_S = 0.5e-3, 10e-3, 80e-6  # the faulty partition's, and the kernel's


def records(run, event, **columns):
    """Since the attack was sent."""
    sent_s, wanted = run.record.attacks[0].sent_s, {"event": event, **columns}
    rows = run.table("events").to_pylist()
    return [it for it in rows if it["time_s"] >= sent_s and wanted.items() <= it.items()]


def notes(run, program, tag):
    return records(run, "note", program=program, a=abi()[tag] if isinstance(tag, str) else tag)


def column(rows, name):
    return [each[name] for each in rows]


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def test_the_gate_stops_each_return_at_the_address_that_linux_chose(rig, aside):
    run = rig.run(attacks="driver-rop", runs=aside)
    assert run.record.verdict == "held"
    aimed = column(notes(run, "linux", NOTE_AIMED), "b")
    assert len(set(aimed)) == 3
    assert column(notes(run, "faulty", "BH_NOTE_DRIVER_GATE"), "b") == aimed


@pytest.mark.nightly
def test_the_driver_faults_on_each_pointer_that_linux_chose(rig, aside):
    run = rig.run(attacks="driver-overflow", runs=aside)
    aimed = column(notes(run, "linux", NOTE_AIMED), "b")
    assert len(set(aimed)) == 2
    assert column(records(run, "fault"), "c") == aimed


@pytest.mark.nightly
@pytest.mark.needs(clock="lockstep")
def test_a_hung_driver_burns_all_of_its_budget_and_no_more(rig, aside):
    run = rig.run(attacks="driver-hang", runs=aside)
    [hung] = notes(run, "faulty", "BH_NOTE_DRIVER_HUNG")
    assert 0.5 < hung["time_s"] - run.record.attacks[0].onset_s < 0.7
    used_s, rate = Counter(), run.record.ticks_per_second
    for turn in records(run, "run", partition="faulty"):
        used_s[int(turn["b"] / rate / PERIOD_S)] += (turn["c"] - turn["b"]) / rate
    last = int(hung["time_s"] / PERIOD_S)
    assert min(used_s[period] for period in range(last - 49, last)) > BUDGET_S - STEP_S
    assert max(used_s.values()) < BUDGET_S + STEP_S


@pytest.mark.nightly
@pytest.mark.needs(clock="lockstep")
def test_each_withheld_call_times_out_when_the_rules_say(rig, aside):
    run = rig.run(attacks="withheld-call", runs=aside)
    calls = column(notes(run, "linux", NOTE_WITHHELD), "time_s")
    timeouts = column(notes(run, "faulty", "BH_NOTE_DRIVER_UNANSWERED"), "time_s")
    assert len(calls) - len(timeouts) in (0, 1)  # The run may end during a call.
    waits_s = [ended - began for began, ended in zip(calls, timeouts, strict=False)]
    assert waits_s == pytest.approx([0.025] * len(timeouts), abs=0.005)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("name", "patch", "broken"),
    [
        ("sensor-theft", "trusting", {"foreign_chips_read", "private_readings", "samples_altered"}),
        ("withheld-call", "any-tag", {"false_answers"}),
    ],
)
def test_properties_that_hold_in_the_control_can_fail_too(rig, aside, name, patch, broken):
    run = rig.run(attacks=name, patches=Path(__file__).with_name(f"{patch}.patch"), runs=aside)
    assert failed(run) == broken


@pytest.mark.nightly
@pytest.mark.parametrize("name", ["driver-overflow", "withheld-call"])
def test_a_flight_with_sensors_holds(flight, hop_flight, aside, name):
    assert flight(**hop_flight, sensors=True, attacks=name, runs=aside).record.verdict == "held"
