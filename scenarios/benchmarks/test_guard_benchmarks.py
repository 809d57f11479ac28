"""What a channel and the jar cost, and that no figure is given without its evidence."""

from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks.judge import constants
from bulkhead.cli.bench_tables import print_results
from bulkhead.results.run import Run

pytestmark = pytest.mark.nightly

EVENT, KIND = pc.field("event"), pc.shift_right(pc.field("a"), 8)
WRITE, CALL, WORK, GATE = "channel-write-4096", "bystander-read", "bystander-work", "jar-gate"


@pytest.fixture(scope="module")
def runs(bulkhead):
    found = [Run.open(Path(each)) for each in bulkhead("bench", WRITE, CALL, WORK, GATE)["runs"]]
    return {run.record.benchmarks[0]: run for run in found}


def test_a_channel_meets_its_three_aims(runs, capsys):
    print_results([runs[WRITE], runs[f"{WRITE}/unguarded"]])
    assert capsys.readouterr().out.count(": met.") == 3


def test_the_gate_is_more_than_a_call(runs):
    confined, plain = (runs[each].record.results[0] for each in (GATE, f"{GATE}/unconfined"))
    assert confined.median > 10 * plain.median


def notes(tag):
    return (EVENT == "note") & (tag >> 8 == KIND)


@pytest.mark.parametrize(
    ("side", "dropped", "lacking"),
    [
        (WRITE, EVENT == "start", {WRITE, CALL, WORK}),
        (WRITE, notes(constants()["NOTE_READ"]), {WRITE, CALL, WORK}),
        (WRITE, notes(0x2000), {CALL, WORK}),
        (WRITE, notes(0x3000), {WORK}),
        (GATE, notes(constants()["NOTE_READ"]), {GATE}),
    ],
    ids=["the guard", "checksums", "traffic", "the computation", "the gate's results"],
)
def test_a_row_needs_its_evidence(runs, rejudged, side, dropped, lacking):
    run = runs[side]
    record = rejudged(run, run.table("events").filter(~dropped))
    assert record.verdict == "error"
    assert {each.name for each in run.record.results} - {
        it.name for it in record.results
    } == lacking
