"""The three published attacks on the user's OP-TEE, as the command makes and records them."""

import json
from pathlib import Path

import pytest

from bulkhead.cli.main import main
from bulkhead.results.optee_attacks import of_run, recorded
from bulkhead.results.run import Run

pytestmark = pytest.mark.optee


@pytest.mark.parametrize(
    ("name", "settings", "outcome", "status"),
    [
        ("heap-drain", [], "breached", 1),
        ("ipc-block", [], "breached", 1),
        ("malicious-elf", [], "breached", 1),
        ("malicious-elf", ["--set", "largest_mib=1"], "not-reproduced", 0),
    ],
)
def test_an_attack(tmp_path, capsys, name, settings, outcome, status):
    places = ["--runs", str(tmp_path / "runs"), "--record", str(tmp_path / "kept")]
    found = main(["attack", "run", name, "--system", "optee", "--json", *settings, *places])
    summary = json.loads(capsys.readouterr().out)
    assert (found, summary["outcome"], summary["recorded"]) == (status, outcome, False)
    assert Run.open(Path(summary["baseline"])).record.verdict == "held"
    attacked = Run.open(Path(summary["run"]))
    result = of_run(attacked)
    assert result.outcome == attacked.record.standing == outcome
    assert recorded(name, tmp_path / "kept") == result
