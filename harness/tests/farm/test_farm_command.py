"""`bulkhead farm` as a user types it, and the history that it leaves."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from bulkhead.errors import InputError
from bulkhead.farm.operations import Recipe
from bulkhead.farm.worker import build_hash
from bulkhead.results.farm_history import Event, append, history_file, read_history
from bulkhead.rig.machine import Traits


@pytest.fixture
def farm(tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if name != "BULKHEAD_INVENTORY"
    }

    def run(*words):
        line = [sys.executable, "-m", "bulkhead", "farm", *words]
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.nightly
def test_with_no_inventory_two_local_workers_boot_the_build(farm, tmp_path):
    status, said = farm("flash", "--json")
    assert status == 0, said
    sent = build_hash(Recipe().build(Traits("qemu")))
    booted = {each["target"]: each["build"] for each in json.loads(said)["targets"]}
    assert booted == {"local-1": sent, "local-2": sent}
    assert {each.target: each.build for each in read_history(tmp_path / "runs")} == booted


def test_an_unknown_target_is_bad_input(farm):
    status, said = farm("status", "local-11")
    assert status == 2
    assert "did you mean 'local-1'?" in said


def test_the_history_passes_over_half_a_line_and_names_a_damaged_or_newer_one(tmp_path):
    event = Event(
        time=datetime.now(UTC),
        target="a\nb",
        action="check",
        method="sd",
        outcome="ok",
        duration_s=1,
    )
    append(tmp_path, event)
    line = (path := history_file(tmp_path)).read_text()
    path.write_text(line + line[:20])
    assert read_history(tmp_path) == [event]
    append(tmp_path, event)
    with pytest.raises(InputError, match=r"history\.jsonl:2: not a record"):
        read_history(tmp_path)
    path.write_text(line.replace('"format_version":1', '"format_version":2'))
    with pytest.raises(InputError, match="a newer Bulkhead wrote this"):
        read_history(tmp_path)
