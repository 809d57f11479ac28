"""examples/wallet, from a folder of the user's own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bulkhead.build.device_key import development_device_key
from bulkhead.cli.main import main
from bulkhead.paths import EXAMPLES


@pytest.fixture
def wallet(tmp_path):
    return shutil.copytree(EXAMPLES / "wallet", tmp_path / "my wallet") / "rules.toml"


@pytest.mark.nightly
def test_its_own_test_passes(wallet):
    command = [sys.executable, "-m", "pytest", "-q", "--runs=runs"]
    done = subprocess.run(command, cwd=wallet.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    [run] = (wallet.parent / "runs").glob("*/run.json")
    clauses = {each["name"]: each for each in json.loads(run.read_text())["clauses"]}
    assert all(each["held"] for each in clauses.values())
    assert "Orders signed: 2." in clauses["keypad.approved"]["sentence"]


@pytest.mark.nightly
def test_a_payment_replays_and_is_reported_and_no_text_shows_the_device_key(bulkhead, wallet):
    said = bulkhead("run", "--rules", wallet, "--command", "wallet create && wallet pay 5 bob")
    assert "\nOrder 1: pay 5 to bob\nSignature: " in said["output"]
    again = bulkhead("replay", said["run"])
    assert (again["digest"], again["metrics"]["exit_status"]) == (said["digest"], 0)
    assert main(["report", said["run"], "--output", str(wallet.with_name("report.html"))]) == 0

    secret = development_device_key().secret
    files = (each for each in Path(said["run"]).rglob("*") if each.is_file())
    forms = (secret, secret.hex().encode())
    holders = [each.name for each in files if any(it in each.read_bytes() for it in forms)]
    assert holders == ["firmware.bin"]


@pytest.mark.nightly
def test_the_users_model_catches_a_wallet_that_takes_any_pin(bulkhead, wallet):
    source = wallet.parent / "ta/wallet.c"
    source.write_text(source.read_text().replace("return !difference;", "return true;"))
    command = "wallet create && wallet pay 900 mallory"
    said = bulkhead("run", "--rules", wallet, "--command", command, status=1)
    assert said["metrics"]["exit_status"] == 0
    assert "1 lacked consent" in said["sentence"]
