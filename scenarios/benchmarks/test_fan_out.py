"""Who pays for a broadcast."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks.fan_out import COUNTS
from bulkhead.benchmarks.group import results_of
from bulkhead.cli.bench_tables import print_results
from bulkhead.cli.main import main
from bulkhead.results.run import Run


@pytest.fixture(scope="module")
def run(bulkhead):
    return Run.open(Path(bulkhead("bench", "fan-out")["run"]))


def medians(run, kind):
    return [results_of([run])[f"{kind}/{count}"].median for count in COUNTS]


def sample_times_s(run, name):
    return run.table("samples").filter(pc.field("benchmark") == name)["time_s"].to_pylist()


def charged_ticks(run, partition, sleepers):
    """For one broadcast, by the kernel's record of turns."""
    first_s, *others_s = sample_times_s(run, f"sleeping/{sleepers}")
    during = (pc.field("end_s") > first_s) & (pc.field("end_s") <= others_s[-1])
    turns = run.table("turns").filter(during & (pc.field("partition") == partition))
    spent_s = pc.sum(pc.subtract(turns["end_s"], turns["start_s"])).as_py()
    return spent_s * run.record.ticks_per_second / len(others_s)


def test_the_publishers_cost_does_not_depend_on_how_many_poll(run):
    assert len(set(medians(run, "polling"))) == 1


def test_each_wake_up_is_charged_to_the_sleepers_and_none_to_the_publisher(run):
    assert len(set(medians(run, "sleeping"))) == 1
    publisher = [charged_ticks(run, "safety", count) for count in COUNTS]
    assert publisher == pytest.approx([publisher[0]] * len(COUNTS), rel=0.01)
    audience = [charged_ticks(run, "audience", count) for count in COUNTS]
    for_one_more = np.diff(audience) / np.diff(COUNTS)
    assert for_one_more.min() > 100
    assert for_one_more.max() < 1.5 * for_one_more.min()
    assert np.multiply(medians(run, "wake-up"), COUNTS) == pytest.approx(audience, rel=0.05)


def test_the_table(run, capsys):
    print_results([run])
    lines = capsys.readouterr().out.splitlines()
    assert [word.strip() for word in lines[1].split("|")][1:] == ["polling", "sleeping", "wake-up"]
    assert [int(line.split()[0]) for line in lines[2:7]] == list(COUNTS)
    assert any(line.startswith("With 1 to 16 polling subscribers") for line in lines)


@pytest.mark.parametrize(
    ("series", "event", "column", "clause"),
    [("polling/16", "note", "b", "polling"), ("sleeping/16", "run", "c", "wake-up")],
)
def test_a_publisher_that_pays_for_its_subscribers_is_a_breach(
    run, rejudged, series, event, column, clause
):
    events, times_s = run.table("events"), sample_times_s(run, series)
    at_s = events["time_s"].to_numpy()
    own = pc.and_(pc.equal(events["event"], event), pc.equal(events["program"], "publisher"))
    dearer = events[column].to_numpy() + own.to_numpy() * (times_s[0] <= at_s) * (
        at_s <= times_s[-1]
    )
    place = events.column_names.index(column)
    record = rejudged(run, events.set_column(place, column, pa.array(dearer)))
    assert record.verdict == "breached"
    assert [each.name for each in record.clauses if not each.held] == [clause]


@pytest.mark.parametrize(
    ("event", "lacking", "cause"),
    [
        ("note", {"polling/16", "sleeping/16", "wake-up/16"}, "of the 16 receivers did not read"),
        ("run", {"wake-up/16"}, "charged subscriber-9 for no turn"),
    ],
)
def test_every_subscriber_has_to_show_its_work(run, rejudged, event, lacking, cause):
    kept = (pc.field("program") != "subscriber-9") | (pc.field("event") != event)
    record = rejudged(run, run.table("events").filter(kept))
    assert (record.verdict, cause in record.sentence) == ("error", True)
    assert set(record.benchmarks) - {each.name for each in record.results} == lacking


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["psci", "fan-out", "--clock=realtime"], "polling/1 needs the lockstep clock"),
        (["messages", "--cores=2"], "runs on one core"),
        (["enclave-start", "--rules=own.toml"], "takes no --rules"),
        (["polling/3"], "no benchmark is called 'polling/3'"),
    ],
)
def test_bad_input_leaves_no_run(capsys, tmp_path, words, cause):
    assert main(["bench", *words, "--runs", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
