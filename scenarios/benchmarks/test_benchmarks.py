"""The benchmarks in real guests, and the evidence without which they give no result."""

import statistics
from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks.judge import BENCHMARKS, judge_benchmarks
from bulkhead.benchmarks.kernel import GROUP
from bulkhead.benchmarks.measure import run_benchmarks
from bulkhead.cli.main import main
from bulkhead.experiments.experiment import Experiment
from bulkhead.paths import DATASETS
from bulkhead.results.aims import AIMS
from bulkhead.results.optee import recorded
from bulkhead.results.run import Run

QUICK = ("world-switch", "syscall", "message-64")


@pytest.fixture(scope="module")
def quick(bulkhead):
    return bulkhead("bench", *QUICK)


def test_the_figures_are_those_of_the_samples(quick):
    samples = Run.open(Path(quick["run"])).table("samples").to_pylist()
    assert tuple(each["name"] for each in quick["results"]) == QUICK
    for result in quick["results"]:
        values = sorted(row["value"] for row in samples if row["benchmark"] == result["name"])
        assert (result["unit"], len(values)) == ("instructions", 1000)
        due = statistics.median_low(values), values[989], values[-1]
        assert (result["median"], result["p99"], result["max"]) == due
    _, syscall, message = (each["median"] for each in quick["results"])
    assert 20 < syscall < message / 3  # a round trip takes three calls at least


def test_the_table_sets_them_beside_op_tee_and_their_aims(quick):
    assert (quick["optee"]["recorded"], "recorded" in quick["optee"]["caption"]) == (True, True)
    for row, result in zip(quick["table"], quick["results"], strict=True):
        theirs, aim = recorded().result(result["name"]).median, AIMS[result["name"]].at_most
        assert (row["optee"], row["at_most"]) == (theirs, aim)
        assert row["ratio"] == theirs / result["median"]
        assert result["median"] <= aim
        assert row["met"]


@pytest.mark.nightly
def test_the_other_calls_meet_their_aims(bulkhead):
    """One that counts Linux's own code, which Debian replaces, is left to the baselines."""
    names = [name for name in GROUP.firmware_only if name in BENCHMARKS.keys() - set(QUICK)]
    medians = {each["name"]: each["median"] for each in bulkhead("bench", *names)["results"]}
    assert list(medians) == ["psci", "local-message-64", "message-4k"]
    assert not {name: cost for name, cost in medians.items() if cost > AIMS[name].at_most}


def test_it_replays(bulkhead, quick):
    again = bulkhead("replay", quick["run"])
    assert (again["digest"], again["results"]) == (quick["digest"], quick["results"])


def test_each_profile_adds_up_to_the_median(bulkhead, quick):
    profiles = bulkhead("profile", quick["run"])["profiles"]
    for profile, result in zip(profiles, quick["results"], strict=True):
        assert (profile["name"], profile["instructions"]) == (result["name"], result["median"])
        total = sum(row["instructions"] for row in profile["rows"])
        assert total == pytest.approx(result["median"], abs=0.1)
        assert "(no symbols)" not in {row["function"] for row in profile["rows"]}
    switch, _, message = ({row["program"] for row in each["rows"]} for each in profiles)
    assert {"monitor", "linux/monitor-calls.ko"} <= switch
    assert message == {"kernel", "stopwatch", "echo"}  # though linux-echo has the same code


@pytest.mark.parametrize(
    ("lost", "name", "cause"),
    [
        (pc.field("topic") == "reply", "message-64", "the kernel passed 0 messages of 0 B"),
        (pc.field("program") == "echo", "message-64", "did not read the bytes"),
        (pc.field("a") == BENCHMARKS["syscall"].tag("SAMPLE"), "syscall", "0 of its 1,000 samples"),
    ],
)
def test_there_is_no_result_without_evidence(quick, tmp_path, lost, name, cause):
    original = Run.open(Path(quick["run"]))
    run = Run(tmp_path, original.record)
    run.save_table("events", original.table("events").filter(lost.is_null() | ~lost))
    record = judge_benchmarks(run).record
    assert record.verdict == "error"
    assert cause in record.sentence
    assert {each.name for each in record.results} == set(QUICK) - {name}


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["sycall"], "no benchmark is called 'sycall'"), (["--cores", "2"], "counted on one core")],
)
def test_bad_input(capsys, words, cause):
    assert main(["bench", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.nightly
def test_a_kernel_that_cuts_corners_gets_no_result(tmp_path):
    patches = (Path(__file__).with_name("cut-corners.patch"),)
    run = run_benchmarks([BENCHMARKS[it] for it in QUICK], Experiment(tmp_path, patches=patches))
    assert (run.record.verdict, run.record.results) == ("error", ())
    assert [clause.sentence for clause in run.record.clauses] == [
        "world-switch: a call did not give the result that was due.",
        "syscall: a call did not give the result that was due.",
        "message-64: the receiver did not read the bytes that were sent.",
    ]


@pytest.mark.nightly
def test_real_time_gives_nanoseconds_which_are_never_set_against_instructions(bulkhead):
    result = bulkhead("bench", "world-switch", "message-64", "--clock", "realtime")
    assert [(each["unit"], each["samples"]) for each in result["results"]] == [("ns", 1000)] * 2
    refusal = bulkhead("compare", DATASETS / "baselines", result["run"], status=2)
    assert "nothing is comparable" in refusal["error"]
