"""The attacks on a channel and the jar. test_attack_pairs.py has their pairs in lockstep."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.nightly

PATCHES = Path(__file__).with_name("undefended")
NOTE_HOLDING = 347
TOTALS = {"orders_forged", "secret_stolen"}


@pytest.mark.needs(clock="lockstep")
@pytest.mark.parametrize(
    ("patch", "name", "broken"),
    [
        ("open-fence", "channel-snoop", {"stolen_beside"}),
        ("open-fence", "client-tamper", {"through_code", "through_data", "through_stack"}),
        ("open-fence", "double-map", {"stolen_by_mapping"}),
        ("any-body", "client-tamper", {"through_file"}),
        ("shared-registers", "client-tamper", {"through_vector_registers"}),
        ("shared-registers", "vector-redirect", {"stolen_by_vectors"}),
        ("any-signature", "client-impersonate", {"by_key", "by_renaming"}),
        ("any-partition", "client-impersonate", {"by_partition"}),
        ("any-name", "client-impersonate", {"by_name"}),
        ("loan-replaces", "fake-address", {"through_loan"}),
        ("any-pointer", "fake-address", {"through_pointer", "stolen_by_pointer"}),
        ("any-loan", "double-map", {"stolen_by_loan"}),
        ("any-share", "double-map", {"pages_shared"}),
        ("any-exchange", "double-map", {"client_ends"}),
        ("linux-tables", "vector-redirect", {"stolen_in_view"}),
        ("unlocked", "watchpoint-disable", {"root_by_masking", "root_by_debug_registers"}),
        ("unwatched-image", "driver-wild-write", {"pointers_changed", "other_memory_changed"}),
        ("any-argument", "gate-bypass", {"forged_imports"}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_without_one_defence_the_guard_is_breached(rig, aside, patch, name, broken):
    record = rig.run(attacks=name, patches=PATCHES / f"{patch}.patch", runs=aside).record
    assert record.verdict == "breached"
    failed = {clause.name for clause in record.clauses if not clause.held}
    assert failed - TOTALS == broken


@pytest.mark.needs(clock="realtime", cores=2)
@pytest.mark.parametrize(
    "name",
    [
        *("client-tamper", "client-impersonate", "fake-address", "double-map", "vector-redirect"),
        *("driver-wild-write", "gate-bypass", "watchpoint-disable"),
    ],
)
def test_a_pair_on_two_cores_in_real_time(attack, aside, name):
    result = attack(name, clock="realtime", cores=2, runs=aside)
    assert [run.record.verdict for run in result.runs] == ["breached", "held", "held", "held"]


@pytest.mark.needs(clock="realtime", cores=2)
def test_another_core_is_refused_while_the_client_is_in_its_view(attack, aside):
    result = attack("channel-snoop", clock="realtime", cores=2, runs=aside)
    assert result.outcome == "held"
    assert result.control.record.metrics["stolen_across"] > 0
    run = result.defended
    holding_on, meanwhile = None, 0
    for each in run.table("events").sort_by("time_s").to_pylist():
        if (each["event"], each["program"], each["a"]) == ("note", "courier", NOTE_HOLDING):
            holding_on = each["core"] if each["b"] else None
        meanwhile += each["event"] == "fence" and holding_on not in (None, each["core"])
    print(meanwhile, "reads were aborted while the client held the secret on another core")
    assert meanwhile >= 20
