"""`bulkhead profile` on real runs. That a profile adds up to its median is among the benchmarks."""

from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bulkhead.benchmarks.judge import summarised
from bulkhead.benchmarks.measure import measure
from bulkhead.build.system import Extras
from bulkhead.experiments.experiment import Built, Experiment
from bulkhead.profiler.profile import Profiler
from bulkhead.profiler.views import summed
from bulkhead.results.run import Run
from bulkhead.results.tables import only

pytestmark = pytest.mark.nightly


@pytest.fixture(scope="module")
def measured(bulkhead):
    return bulkhead("bench", "linux-message-64")


def programs(profile):
    return {row["program"] for row in profile["rows"]}


def test_the_slowest_sample_by_line(bulkhead, measured):
    [profile] = bulkhead("profile", measured["run"], "--samples", "max", "--by", "line")["profiles"]
    assert profile["instructions"] == measured["results"][0]["max"]
    assert programs(profile) >= {"linux", "linux/bulkhead.ko", "linux/benchmark", "linux-echo"}
    assert any(row["function"] == "el0_svc" for row in profile["rows"])
    assert any(row["line"].startswith("firmware/kernel/core/") for row in profile["rows"])
    table = pq.read_table(profile["table"]).to_pylist()
    assert any(row["inlined"] for row in table)
    assert sum(row["instructions"] for row in table) == pytest.approx(profile["instructions"])
    stacks = Path(profile["folded"]).read_text().splitlines()
    total = sum(int(line.rpartition(" ")[2]) for line in stacks)
    assert total == profile["instructions"] * profile["counted"]


def test_a_busy_second_has_an_instruction_for_each_tick(bulkhead, measured, monkeypatch, tmp_path):
    monkeypatch.setenv("BULKHEAD_CACHE", str(tmp_path))  # and so no symbols of ours
    [profile] = bulkhead("profile", measured["run"], "--to", "1")["profiles"]
    assert 0 <= profile["instructions"] - profile["ticks"] < 5000  # the turn is an interrupt
    assert programs(profile) >= {"monitor", "kernel", "linux", "stopwatch"}
    assert {e["function"] for e in profile["rows"] if e["program"] == "kernel"} == {"(no symbols)"}


def test_page_faults_are_counted_as_the_clock_counts_them(tmp_path):
    experiment = Experiment(tmp_path)
    rules = experiment.written_rules()
    extras = Extras(linux_programs=[Path(__file__).with_name("faults.c")])
    built = Built(experiment, rules, rules, experiment.build_system(rules, extras), None)
    run = measure(built, ["faults"], 10, lambda run: run, None)
    notes = only(run.table("events"), "note").filter(pc.field("program") == "linux")
    values = notes["b"].to_numpy()
    result, samples = summarised("faults", "instructions", notes["time_s"].to_pylist(), values)
    run.save_table("samples", samples)
    [profile] = Profiler(run.saved(results=(result,))).of_benchmarks(which="all")
    assert (profile.facts["counted"], profile.total) == (20, pytest.approx(values.mean()))
    assert "do_page_fault" in {row["function"] for row in summed(profile, "function")}


def test_a_flight(bulkhead, hop):
    flown = bulkhead("fly", *hop)
    end_s = int(flown["metrics"]["guest_s"])
    [profile] = bulkhead("profile", flown["run"], "--from", end_s - 5, "--to", end_s)["profiles"]
    assert programs(profile) >= {"kernel", "linux", "gateway", "planner", "obstacles"}
    assert "(unknown)" not in programs(profile)
    assert 0 < profile["instructions"] < profile["ticks"]


def test_another_digest_gives_no_profile(bulkhead, measured):
    run = Run.open(Path(measured["run"]))
    run.saved(digest="0" * 64)
    try:
        assert "digest is not the run's" in bulkhead("profile", run.folder, status=3)["error"]
    finally:
        run.saved()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["psci"], "no benchmark called 'psci'; it has linux-message-64"),
        (["--from", "3", "--to", "2"], "is no part of the run"),
        (["--to", "9999"], "is no part of the run"),
        (["linux-message-64", "--from", "1"], "not both"),
        (["--top", "-1"], "not a number of rows"),
    ],
)
def test_bad_input(bulkhead, measured, words, cause):
    assert cause in bulkhead("profile", measured["run"], *words, status=2)["error"]
