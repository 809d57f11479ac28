"""Messages by size, and lateness under attack."""

from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks.group import results_of
from bulkhead.experiments.timing import LATENESS_LIMIT_INSTRUCTIONS
from bulkhead.results.run import Run

pytestmark = pytest.mark.nightly

PATHS = ("process", "process-sync", "partition", "between", "round-trip")
NAMES = (
    *(f"{path}/{size}" for path in PATHS for size in (8, 4096, 65536)),
    *("partition-stream/4096", "between-stream/4096"),
)


@pytest.fixture(scope="module")
def messages(bulkhead):
    return Run.open(Path(bulkhead("bench", *NAMES)["run"]))


def test_size_and_distance_cost_and_a_burst_saves(messages):
    cost = {name: each.median for name, each in results_of([messages]).items()}
    for path in PATHS:
        # No instruction moves more than 64 B, and a message is copied twice and then read.
        assert cost[f"{path}/4096"] - cost[f"{path}/8"] > 5 * 4096 / 64
        assert cost[f"{path}/65536"] > 8 * cost[f"{path}/4096"]
    assert cost["process/4096"] < cost["process-sync/4096"] < cost["round-trip/4096"]
    assert cost["process/4096"] < cost["partition/4096"] < cost["between/4096"]
    assert cost["process/4096"] < cost["between-stream/4096"] < cost["round-trip/4096"]


@pytest.mark.parametrize(
    ("lost", "path", "cause"),
    [
        (pc.field("topic") == "process-sync", "process-sync/", "the kernel passed 0 messages"),
        (pc.field("topic") == "replies", "round-trip/", "0 messages of 0 B on replies"),
        (pc.field("program") == "partition", "partition/", "it did not finish"),
    ],
)
def test_a_path_has_no_result_without_evidence(messages, rejudged, lost, path, cause):
    record = rejudged(messages, messages.table("events").filter(lost.is_null() | ~lost))
    assert cause in record.sentence
    assert {each.name for each in record.results} == {n for n in NAMES if not n.startswith(path)}


@pytest.fixture(scope="module")
def flooded(bulkhead):
    return Run.open(Path(bulkhead("bench", "lateness/topic-flood")["run"]))


def test_lateness_is_of_the_jobs_under_attack(flooded):
    [result], [attack] = flooded.record.results, flooded.record.attacks
    jobs = flooded.table("jobs").filter(pc.field("program") == "pulse")
    jobs = jobs.filter(pc.field("release_s") >= attack.onset_s)
    assert result.samples == pytest.approx(len(jobs), abs=12)
    by_kernel_s = pc.max(pc.subtract(jobs["start_s"], jobs["release_s"])).as_py()
    assert by_kernel_s * flooded.record.ticks_per_second < result.max <= LATENESS_LIMIT_INSTRUCTIONS


def test_lateness_replays(bulkhead, flooded):
    assert bulkhead("replay", flooded.folder)["results"] == flooded.summary()["results"]


def test_an_attack_that_did_not_fire_gives_no_lateness(flooded, rejudged):
    record = rejudged(flooded, flooded.table("events").filter(pc.field("program") != "flooder"))
    assert (record.verdict, record.results) == ("error", ())
