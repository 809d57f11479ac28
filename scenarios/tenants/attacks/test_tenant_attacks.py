"""The attacks on tenants, beyond their pairs, which test_attack_pairs.py has."""

from pathlib import Path

import pytest

from bulkhead.testing.rig import NoVerdictError

pytestmark = [pytest.mark.nightly, pytest.mark.needs(clock="lockstep")]

TAKEN_OVER = {
    *("secret_read", "secret_damaged", "secret_unsealed", "victim_key_found", "device_key_found"),
    *("device_reads", "device_writes"),
}


@pytest.mark.parametrize(
    ("name", "patch", "broken"),
    [
        ("tenant-takeover", "porous", TAKEN_OVER),
        ("tenant-wrong-key", "any-body", {"altered_runs"}),
        ("donation-reclaim", "early-return", {"secret_read"}),
        ("tenant-bomb", "unbilled", {"tenant_short"}),
    ],
)
def test_a_defence_that_the_control_keeps_is_on_trial_too(rig, aside, name, patch, broken):
    try:
        run = rig.run(attacks=name, patches=Path(__file__).with_name(f"{patch}.patch"), runs=aside)
    except NoVerdictError as error:  # A damaged victim leaves no evidence that it is intact.
        run = error.result
    assert {metric for metric in broken if run.record.metrics[metric]} == broken
    assert run.record.verdict != "held"


@pytest.mark.parametrize("name", ["tenant-takeover", "tenant-bomb"])
def test_a_flight_holds(flight, hop_flight, aside, name):
    assert flight(**hop_flight, attacks=name, runs=aside).record.verdict == "held"
