"""A 1 ms loop under attacks that keep changing, in one unbroken boot."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.soak import ATTACK_NAMES, CRASH, SOAK_FILE, STORM, run_soak
from bulkhead.experiments.soak_judge import Act, judge_soak
from bulkhead.paths import ATTACKS
from bulkhead.results.run import Run

MOST_HOST_MIB = 768
# A process of its own, so that its peak memory is the soak's.
SCRIPT = """
import pathlib, sys
from bulkhead.experiments.soak import run_soak
print(run_soak(pathlib.Path(sys.argv[1]), periods=int(sys.argv[2]), seed=1).folder)
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


def acts_of(run):
    return [Act(**each) for each in json.loads((run.folder / SOAK_FILE).read_text())["acts"]]


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def soaked(runs, periods):
    words = [sys.executable, "-c", SCRIPT, runs, str(periods)]
    folder, peak_kib = subprocess.check_output(words, text=True).splitlines()
    run = Run.open(Path(folder))
    metrics = run.record.metrics
    print(folder, metrics, f"{int(peak_kib) >> 10} MiB", sep="\n")

    assert run.record.verdict == "held", run.record.sentence
    assert {"deadlines", "lateness", "budgets"} <= {clause.name for clause in run.record.clauses}
    assert metrics["critical_jobs"] > metrics["periods_under_attack"] >= periods
    assert int(peak_kib) >> 10 < MOST_HOST_MIB
    return run


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return soaked(tmp_path_factory.mktemp("soak"), 4000)


@pytest.mark.nightly
def test_a_short_soak_holds_and_each_part_of_its_verdict_can_fail(short):
    def again(run, acts):
        return judge_soak(run, list(map(find_attack, ATTACK_NAMES)), acts, period_us=1000)

    first, *rest = acts = acts_of(short)
    assert failed(again(short, [replace(first, attack=CRASH), *rest])) == {"acts"}

    lossy = short.saved(dropped_records={"linux": 1})
    assert failed(again(lossy, acts)) == {"trace"}

    # As if the guest had fallen silent for the last 16 seconds.
    silent = again(short.saved(end_s=short.record.end_s + 16), acts)
    assert failed(silent) == {"deadlines", "budgets", "rogue_refusals", "rogue_ends", "noise_turns"}


@pytest.mark.parametrize(
    "periods",
    [
        pytest.param(50_000, marks=pytest.mark.nightly),
        pytest.param(1_000_000, marks=pytest.mark.campaign),
    ],
)
def test_a_long_soak_holds_through_every_attack_and_a_restart(tmp_path, periods):
    played = {act.attack for act in acts_of(soaked(tmp_path, periods))}
    assert played == set(ATTACK_NAMES) - {STORM}


@pytest.mark.nightly
def test_it_finds_a_long_stay_in_the_kernel(tmp_path):
    run = run_soak(tmp_path, 6000, seed=1, patches=(ATTACKS / "teardown-stall/control.patch",))
    assert run.record.verdict == "breached"
    assert "lateness" in failed(run)
