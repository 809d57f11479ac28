"""`bulkhead profile` on real runs. That a profile adds up to its median is among the benchmarks."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

from bulkhead.results.run import Run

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
