"""Experiments on a board that the rig reaches only through its lab host."""

import json
import mmap
import os
import re
from pathlib import Path

import pytest

from bulkhead.results.run import Run

BLANK_SCREEN = "/memfd:displaysurface (deleted)"  # QEMU's own, for a display that is not there


def shared_memory(pid):
    """What a process has mapped so that another could see its writes."""
    mappings = Path(f"/proc/{pid}/maps").read_text()
    return set(re.findall(r"^\S+ .w.s \S+ \S+ \S+ *(.*)$", mappings, re.MULTILINE))


def test_shared_memory_would_be_noticed(tmp_path):
    (tmp_path / "ram").write_bytes(bytes(4096))
    with (tmp_path / "ram").open("r+b") as file, mmap.mmap(file.fileno(), 0):
        assert file.name in shared_memory(os.getpid())


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("system", "verdict", "status"), [("bulkhead", "held", 0), ("linux", "breached", 1)]
)
def test_a_flight_in_which_linux_crashes(make_lab, hop, system, verdict, status):
    lab = make_lab("pi-net")
    flight = lab.begin("fly", *hop, "--attack=linux-crash", f"--system={system}", "--target=pi-net")
    lab.await_linux(flight)
    assert shared_memory(lab.emulator("pi-net")) <= {BLANK_SCREEN}

    done = flight.finish()
    assert done.returncode == status, done.stdout + done.stderr
    result = json.loads(done.stdout)
    run, clearance_m = Run.open(lab.folder / result["run"]), result["metrics"]["min_clearance_m"]
    assert (result["verdict"], run.record.target) == (verdict, "pi-net")
    assert "Kernel panic" in (run.folder / "console.log").read_text()
    assert run.record.attacks[0].onset_s < result["metrics"]["obstacle_in_view_s"]
    if verdict == "held":
        assert clearance_m >= 2
        assert "deadlines" in {clause["name"] for clause in result["clauses"]}
    else:
        assert any("never landed" in clause.sentence for clause in run.record.clauses)
    assert lab.emulator("pi-net") is None


@pytest.mark.campaign
def test_an_attack_breaches_its_control_alone(make_lab):
    lab = make_lab("pi-net")
    result = lab.bulkhead("attack", "run", "heap-drain", "--target=pi-net")
    assert result["outcome"] == "held"
    assert (result["control"]["verdict"], result["defended"]["verdict"]) == ("breached", "held")
    assert [each["verdict"] for each in result["baselines"]] == ["held", "held"]
    assert lab.events("pi-net").count("boot") == 4


@pytest.mark.campaign
def test_benchmarks_are_in_cycles(make_lab):
    lab = make_lab("pi-net")
    found = lab.bulkhead("bench", "syscall", "message-64", "--target=pi-net")["results"]
    call, message = found
    assert [(each["name"], each["unit"]) for each in found] == [
        ("syscall", "cycles"),
        ("message-64", "cycles"),
    ]
    assert 0 < call["median"] < message["median"]
