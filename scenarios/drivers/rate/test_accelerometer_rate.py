"""The accelerometer at 800 Hz while Linux's kernel spins with interrupts masked."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest

from bulkhead.abi import abi
from bulkhead.results.tables import only

pytestmark = pytest.mark.nightly

HERE = Path(__file__).parent
RECEIVED, BREAK = 1, 2  # the counter's notes
HOGGED_S = 10


def noted(run, program, tag):
    """The times and the values."""
    tag = abi()[f"BH_NOTE_BUS_{tag}"] if isinstance(tag, str) else tag
    notes = only(run.table("events"), "note")
    rows = notes.filter((pc.field("program") == program) & (pc.field("a") == tag))
    return rows["time_s"].to_numpy(), rows["b"].to_numpy().astype(np.int64)


def per_second(times_s, counts, from_s, until_s=np.inf):
    inside = (times_s >= from_s) & (times_s <= until_s)
    return np.ptp(counts[inside]) / np.ptp(times_s[inside])


@pytest.fixture
def hogged(rig, aside, tmp_path):
    """As a user's rules, so that the attack's evidence allows for turns that samples cut short."""

    def run_under_hog(rules):
        folder = shutil.copytree(HERE, tmp_path / "rate")
        run = rig.run(rules=folder / rules, attacks="cpu-hog", bench_s=HOGGED_S + 0.5, runs=aside)
        assert run.record.verdict == "held", run.record.sentence
        assert not any(run.record.dropped_records.values())
        onset_s, turns = run.record.attacks[0].onset_s, run.table("turns")
        spun = turns.filter((pc.field("partition") == "linux") & (pc.field("start_s") > onset_s))
        assert pc.sum(pc.subtract(spun["end_s"], spun["start_s"])).as_py() > 0.75 * HOGGED_S
        return run, onset_s

    return run_under_hog


def test_in_an_enclave_it_loses_no_sample(hogged):
    run, onset_s = hogged("enclave.toml")
    times_s, made = noted(run, "sensors", "MADE")
    read, overwritten = (noted(run, "sensors", each)[1] for each in ("READ", "OVERWRITTEN"))
    assert times_s[0] < onset_s
    assert times_s[-1] > run.record.end_s - 0.3
    assert per_second(times_s, made, onset_s) == pytest.approx(800, abs=0.2)
    assert not overwritten.any()
    assert not noted(run, "sensors", "LOSS")[0].size
    assert (made - read).max() <= 1

    heard_s, received = noted(run, "counter", RECEIVED)
    assert not noted(run, "counter", BREAK)[0].size
    # Numbers with no break would not show a sample that the driver read and dropped.
    assert np.interp(times_s[-2], heard_s, received) == pytest.approx(read[-2], abs=2)
    assert per_second(heard_s, received, onset_s) == pytest.approx(800, abs=0.2)


def test_in_linux_it_keeps_up_until_the_hog_and_then_loses_every_sample(hogged):
    run, onset_s = hogged("native.toml")
    heard_s, received = noted(run, "counter", RECEIVED)
    assert per_second(heard_s, received, onset_s - 0.8, onset_s - 0.4) > 780
    assert per_second(heard_s, received, onset_s + 0.1) == 0
    lost_per_s = per_second(*noted(run, "sensors", "OVERWRITTEN"), onset_s)
    assert lost_per_s == pytest.approx(800, abs=1)
    assert noted(run, "sensors", "LOSS")[1].sum() > 800 * (HOGGED_S - 0.5)
