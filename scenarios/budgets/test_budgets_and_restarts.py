"""What a partition really gets, counted in instructions on the real kernel."""

from dataclasses import replace
from pathlib import Path

import pytest

from bulkhead.build.system import build_system
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules
from bulkhead.rules.model import POLICIES


@pytest.fixture(scope="module", params=POLICIES)
def events(request, tmp_path_factory):
    rules = replace(load_rules(Path(__file__).with_name("rules.toml")), policy=request.param)
    folder = tmp_path_factory.mktemp("budgets")
    with boot(build_system(rules), folder) as guest:
        guest.run_for(2.6)
    return decode(read_trace(folder), rules.to_json(), guest.window.ticks_per_second).to_pylist()


def of(events, event, program):
    return [row for row in events if (row["event"], row["program"]) == (event, program)]


def test_a_higher_partition_cannot_wear_a_budget_away_by_waking_often(events):
    undisturbed, disturbed = (note["b"] for note in of(events, "note", "counter"))
    assert len(of(events, "run", "fidget")) > 1000
    assert undisturbed <= disturbed < 1.1 * undisturbed


def test_an_enclave_that_fails_is_restarted_as_often_as_the_rules_say(events):
    assert len(of(events, "start", "phoenix")) == len(of(events, "fault", "phoenix")) == 3
