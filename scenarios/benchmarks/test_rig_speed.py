"""The group that times the rig. No time is asserted, only what each figure is made from."""

from pathlib import Path

import pytest

from bulkhead.benchmarks.rig import GROUP, with_command_times, with_turn_times
from bulkhead.results.run import Run

NAME = "under/irq-storm"


@pytest.fixture(scope="module")
def measured(bulkhead):
    found = bulkhead("bench", NAME)
    return found, Run.open(Path(found["run"]))


@pytest.fixture
def run(measured, tmp_path):
    """As it was before it was timed."""
    return Run(tmp_path, measured[1].record).saved(results=())


def test_an_attack_is_timed_from_its_onset(measured):
    found, run = measured
    [result], [attack] = found["results"], run.record.attacks
    assert (result["name"], result["unit"], found["verdict"]) == (NAME, "ns", "held")
    assert 0 < result["median"] <= result["p99"] <= result["max"]
    assert result["samples"] == pytest.approx((run.record.end_s - attack.onset_s) * 10, abs=1.1)


@pytest.mark.parametrize(("host_s", "words"), [(0.25, "4.00 x"), (2, "0.50 x")])
def test_only_the_time_under_attack_counts(run, host_s, words):
    onset_s, end_s = run.record.attacks[0].onset_s, run.record.end_s
    turns = [(0, 0), (onset_s, 100), (end_s, 100 + (end_s - onset_s) * host_s)]
    timed = with_turn_times(NAME, run, turns)
    assert timed.record.results[0].max == pytest.approx(host_s * 1e9)
    row = list(GROUP.table([timed]))[1]
    assert words in row
    assert row.endswith("met" if host_s < 0.5 else "FALLS SHORT")


def test_an_attack_without_its_evidence_has_no_result(run):
    record = with_turn_times(NAME, run.saved(verdict="error"), [(0, 0), (99, 1)]).record
    assert (record.verdict, record.results) == ("error", ())
    assert "not shown to have run" in record.sentence


def test_commands_count_only_if_all_flew_alike(run):
    run = run.saved(metrics={"begin_s": 2.5, "from_snapshot": 1})
    timed = [(run, run.record.end_s / speed) for speed in (4, 8, 10)]
    _, begin, fly, *_ = GROUP.table([with_command_times(("begin", "fly"), run, timed)])
    assert ("2.50 s" in begin, begin.endswith("FALLS SHORT")) == (True, True)
    assert ("8.00 x" in fly, fly.endswith("met")) == (True, True)
    record = with_command_times(("fly",), run.saved(digest="other"), timed).record
    assert (record.verdict, record.results) == ("error", ())


@pytest.mark.nightly
def test_the_whole_command_is_timed_from_a_snapshot(bulkhead):
    found = bulkhead("bench", "begin", "fly")
    assert [(each["name"], each["samples"]) for each in found["results"]] == [
        ("begin", 3),
        ("fly", 3),
    ]
    assert found["metrics"]["from_snapshot"] == 1
