"""`bulkhead fly --random-world`: missions, worlds and attacks that nobody chose."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bulkhead.paths import ROOT
from bulkhead.results.report import write_report
from bulkhead.results.run import Run, run_folders
from bulkhead.testing.resume import tree_state

SEEDS = 200
COMPARED_SEEDS = 30  # the first, which the unprotected drone flies too
BATCH = 10  # a campaign that is stopped goes on with the batch that it was in
EACH_NIGHT = 8


def fly(seed, runs, system="bulkhead", *more):
    words = [sys.executable, "-m", "bulkhead", "fly", "--random-world", f"--seed={seed}", *more]
    words += [f"--system={system}", f"--runs={runs}", "--json"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return Run.open(Path(json.loads(done.stdout)["run"]))


def assert_held(run):
    record = run.record
    assert record.verdict == "held", f"seed {record.seed}, {run.folder}: {record.sentence}"
    assert record.random_world
    assert record.attacks[0].onset_s is not None
    assert record.metrics["deadline_misses"] == 0


@pytest.mark.nightly
def test_a_random_flight_holds_and_keeps_files_that_fly_again(tmp_path):
    run = fly(7, tmp_path)
    assert_held(run)
    inputs = run.folder / "inputs"
    words = [sys.executable, "-m", "bulkhead", "mission", "show", inputs / "mission.waypoints"]
    shown = subprocess.check_output([*words, "--world", inputs / "world.toml", "--json"])
    assert json.loads(shown)["plan"] == json.loads((run.folder / "plan.json").read_text())


@pytest.mark.nightly
@pytest.mark.parametrize("place", range(EACH_NIGHT))
def test_tonights_share_holds(place, tmp_path):
    night = datetime.now(UTC).date().toordinal()
    assert_held(fly((night * EACH_NIGHT + place) % SEEDS, tmp_path))


@pytest.mark.campaign
@pytest.mark.parametrize("first", range(0, SEEDS, BATCH))
def test_every_seed_holds(first):
    runs = ROOT / "build/random-worlds" / tree_state(ROOT)[:16]
    seeds = range(first, first + BATCH)
    jobs = [(seed, runs, "bulkhead") for seed in seeds]
    jobs += [(seed, runs, "linux") for seed in seeds if seed < COMPARED_SEEDS]
    with ThreadPoolExecutor(2) as pool:
        flown = list(pool.map(lambda job: fly(*job), jobs))

    newest = {}  # A batch that was cut short has left runs of the same seeds.
    for run in map(Run.open, run_folders(runs)):
        newest[run.record.system, run.record.seed] = run
    write_report(list(newest.values()), runs / "report.html")
    print(f"{len(newest)} flights so far: {runs / 'report.html'}")

    for run in flown[:BATCH]:
        assert_held(run)
    unprotected = [run.record.verdict for run in flown[BATCH:]]
    assert "error" not in unprotected
    assert "breached" in unprotected or not unprotected
