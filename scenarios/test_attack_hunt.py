"""The hunt finds no late start on the defended bench but a planted one, and its worst replays."""

import json
from pathlib import Path

import pytest

from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.hunt import HUNT_FILE, hunt, survey
from bulkhead.paths import ATTACKS

pytestmark = pytest.mark.nightly


def test_the_worst_case_is_within_the_limit_and_replays(bulkhead):
    names = ("irq-storm", "page-hog", "teardown-stall", "topic-flood")
    result = bulkhead("attack", "hunt", "--trials", 8, *(f"--attack={name}" for name in names))
    late = [each["worst_lateness_instructions"] for each in result["trials"]]
    assert len(late) == 8
    assert 0 < min(late) < max(late) == result["worst"]["worst_lateness_instructions"] <= 5000

    run = Path(result["run"])
    assert list(run.parent.iterdir()) == [run]
    assert json.loads((run / HUNT_FILE).read_text())["worst"] == result["worst"]
    again = bulkhead("replay", run)
    assert again["digest"] == result["digest"]
    assert again["metrics"]["worst_lateness_instructions"] == max(late)


def test_lateness_over_the_limit_fails(bulkhead):
    result = bulkhead("attack", "hunt", "--trials=1", "--attack=irq-storm", "--limit=100", status=1)
    assert result["outcome"] == "breached"


def test_it_finds_a_long_stay_in_the_kernel(tmp_path):
    bench = Experiment(tmp_path, patches=(ATTACKS / "teardown-stall/control.patch",))
    result = hunt(survey(bench, [find_attack("irq-storm"), find_attack("teardown-stall")]), 2)
    assert [each.name for each in result.worst.case] == ["teardown-stall"]
    assert result.worst.deadline_misses
