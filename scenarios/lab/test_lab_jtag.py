"""Real builds over JTAG, with OpenOCD on a lab host at the other end of ssh."""

import json
import sys
from pathlib import Path

import pytest

from bulkhead.results.farm_history import read_history
from bulkhead.results.run import Run, run_folders
from bulkhead.results.trace import decode

from .test_lab_flashing import build_that_runs

pytestmark = pytest.mark.nightly

RUN_WITH_A_PATCH = """
import sys
from pathlib import Path
from bulkhead.experiments.conduct import run_experiments
from bulkhead.experiments.experiment import Experiment
from bulkhead.farm.targets import open_target

runs, patch = map(Path, sys.argv[1:])
with open_target("pi-net") as board:
    run_experiments([Experiment(runs, patches=(patch,), clock="realtime", target=board)])
"""


def test_a_build_is_loaded_by_jtag_and_boots_and_can_be_examined_as_it_runs(make_lab):
    lab = make_lab("pi-probe")
    card = lab.cables("pi-probe") / "card"
    lab.bulkhead("farm", "card", "pi-probe", card)
    assert not (card / "bulkhead.bin").exists()

    flashed = lab.farm("flash", "pi-probe")["pi-probe"]
    assert flashed["outcome"] == "ok"
    assert [(it.method, it.build) for it in read_history(lab.runs)] == [("jtag", flashed["build"])]

    # Now by the lab's own OpenOCD, which listens on its host's loopback alone.
    scripts = lab.boards["pi-probe"].variables()["board_jtag"]["scripts"]
    lab.describe("pi-probe", board_jtag={"tcl_port": 6666})
    error = lab.bulkhead("farm", "postmortem", "pi-probe", status=3)["error"]
    assert error.startswith("no OpenOCD is at that port of bench-1")
    ports = "bindto 127.0.0.1; tcl_port 6666; gdb_port disabled; telnet_port disabled"
    words = ["openocd", "-c", ports, *(f"--file={each}" for each in scripts)]
    lab.hosts["bench-1"].serve("openocd", words, [6666])
    summary = lab.bulkhead("farm", "postmortem", "pi-probe")["summary"]
    assert "core 3 at 0xffffff80" in summary
    assert build_that_runs(lab, "pi-probe") == flashed["build"]


def test_a_run_whose_board_falls_silent_keeps_the_crash_record_and_the_unsent_trace(make_lab):
    lab = make_lab("pi-net")
    patch = Path(__file__).with_name("link-crash.patch")
    words = ["env", "BULKHEAD_PATIENCE_S=15", sys.executable, "-c", RUN_WITH_A_PATCH]
    said = lab.desk.run([*words, lab.runs, patch], status=1).stderr
    assert "By JTAG: the kernel crashed (ESR_EL1 " in said

    (folder,) = run_folders(lab.runs)
    found = json.loads((folder / "postmortem.json").read_text())
    assert "FAR_EL1 0000000000000008: exception in the kernel, LR " in found["crash"]
    assert [(core["level"], core["is_secure"]) for core in found["cores"]] == [(1, True)] * 4

    run = Run.open(folder)
    assert run.record.verdict == "error"
    unsent = (folder / "postmortem-trace.bin").read_bytes()
    trace = decode(unsent, run.record.rules, found["ticks_per_second"]).to_pydict()
    assert len(trace["event"]) == sum(ring["unsent"] for ring in found["rings"])
    assert {("run", "linux"), ("release", "pulse")} <= set(
        zip(trace["event"], trace["program"], strict=True)
    )
    assert 0.5 < max(trace["time_s"]) - min(trace["time_s"]) < 1.1
