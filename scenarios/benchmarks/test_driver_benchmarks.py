"""The group `drivers`: what its samples hold, and that none counts without its evidence."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks.drivers_judge import RATE, TRANSACTIONS
from bulkhead.benchmarks.drivers_rows import agreed
from bulkhead.benchmarks.drivers_table import drivers_table
from bulkhead.benchmarks.group import results_of
from bulkhead.benchmarks.judge import constants
from bulkhead.results.run import Run

pytestmark = pytest.mark.nightly

SAMPLE, CALL, READ = NAMES = ("sample-mma8452", "redirected-call", "twin-read-bus")


@pytest.fixture(scope="module")
def runs(bulkhead):
    found = [Run.open(Path(each)) for each in bulkhead("bench", *NAMES)["runs"]]
    return {run.record.benchmarks[0]: run for run in found}


@pytest.mark.parametrize(("name", "payer"), [(SAMPLE, "driver"), (f"{SAMPLE}/native", "linux")])
def test_the_samples_add_up_to_what_the_partitions_ran(runs, name, payer):
    run = runs[name]
    assert run.record.metrics[RATE] == pytest.approx(800, abs=0.5)
    assert run.record.metrics[TRANSACTIONS] == 3
    for result, partition in ((name, payer), (f"{name}/bus", "bus")):
        samples = run.table("samples").filter(pc.field("benchmark") == result)
        from_s, to_s = samples["time_s"][0], samples["time_s"][-1]
        own = (pc.field("partition") == partition) & (pc.field("start_s") > from_s)
        turns = run.table("turns").filter(own & (pc.field("start_s") <= to_s))
        ran_s = pc.sum(pc.subtract(turns["end_s"], turns["start_s"])).as_py()
        counted = pc.sum(samples["value"][1:]).as_py()
        assert counted == pytest.approx(ran_s * run.record.ticks_per_second, rel=0.002)


def test_crossing_worlds_costs_more_than_not(runs):
    results = results_of(runs.values())
    for name in (CALL, READ):
        assert results[name].median > results[f"{name}/native"].median + 1000


def test_the_table_has_the_papers_figures_apart(runs):
    text = "\n".join(drivers_table(list(runs.values())))
    for printed in ("800.03", "610.19", "11.14 us", "117.78 us", "cannot be compared"):
        assert printed in text
    assert SAMPLE in "\n".join(drivers_table([runs[SAMPLE]]))


def test_it_replays(bulkhead, runs):
    assert bulkhead("replay", runs[CALL].folder)["results"] == runs[CALL].summary()["results"]


def without(column, value):
    return lambda events: events.filter(pc.field(column).is_null() | (pc.field(column) != value))


def noting(tag, value):
    def change(events):
        is_it = pc.and_(pc.equal(events["event"], "note"), pc.equal(events["a"], tag))
        values = pc.if_else(is_it, pa.scalar(value, events["b"].type), events["b"])
        return events.set_column(events.column_names.index("b"), "b", values)

    return change


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (SAMPLE, without("topic", "driver"), "it published 0 of 1,001 samples"),
        (SAMPLE, without("topic", "driver-to-bus"), "0 messages on driver-to-bus"),
        (SAMPLE, without("program", "witness"), "the witness did not get"),
        (SAMPLE, without("event", "run"), "lacks turns"),
        (SAMPLE, noting(agreed()["NOTE_TAKEN"], 7), "a sample was lost"),
        (f"{SAMPLE}/native", noting(agreed()["NOTE_VALUE"] + 2, 0), "not what the chip senses"),
        (CALL, without("topic", "driver-from-linux"), "0 messages on driver-from-linux"),
        (READ, without("topic", "driver-to-linux"), "0 messages on driver-to-linux"),
        (READ, noting(constants()["NOTE_WRONG"] + 1, 1), "did not give the result"),
        (f"{READ}/native", without("topic", "driver-to-bus"), "0 messages on driver-to-bus"),
    ],
)
def test_there_is_no_result_without_evidence(runs, rejudged, name, change, cause):
    record = rejudged(runs[name], change(runs[name].table("events")))
    assert record.results == ()
    assert cause in record.sentence
