"""In lockstep the digest depends on the inputs, and on nothing else."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import INPUT, read_wires
from bulkhead.rig.snapshot_store import SETTING


@pytest.fixture(scope="module")
def flight(hop):
    return ["fly", *hop, "--attack", "linux-crash"]


@pytest.fixture(scope="module")
def first(bulkhead, flight):
    return bulkhead(*flight, "--seed", 7)


@contextmanager
def two_cores_loaded():
    with ExitStack() as stack:
        for _ in range(2):
            burner = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", "while True: ..."])
            )
            stack.callback(burner.kill)
        yield


@pytest.mark.parametrize(
    ("times", "boots_cold"), [(2, False), pytest.param(10, True, marks=pytest.mark.nightly)]
)
def test_one_seed_gives_one_digest_on_a_loaded_host(
    bulkhead, flight, first, times, boots_cold, monkeypatch
):
    if boots_cold:
        monkeypatch.setenv(SETTING, "0")
    with two_cores_loaded(), ThreadPoolExecutor(2) as pool:
        again = list(pool.map(lambda _: bulkhead(*flight, "--seed", 7), range(times)))
    assert [each["digest"] for each in again] == [first["digest"]] * times


@pytest.mark.nightly
def test_another_seed_gives_another(bulkhead, flight, first):
    assert bulkhead(*flight, "--seed", 8)["digest"] != first["digest"]


def test_a_replay_gives_the_same_digest_and_verdict(bulkhead, first):
    again = bulkhead("replay", first["run"])
    assert again["run"] != first["run"]
    assert not again["metrics"]["from_snapshot"]
    for key in ("digest", "verdict", "clauses"):
        assert again[key] == first[key]


def test_one_altered_input_byte_gives_another(bulkhead, first, tmp_path):
    copy = Path(shutil.copytree(first["run"], tmp_path / "altered"))
    scans = [chunk.data for chunk in read_wires(copy / INPUT) if WIRES[chunk.wire] == "lidar"]
    content = bytearray((copy / INPUT).read_bytes())
    content[content.rindex(scans[len(scans) // 2]) + 10] ^= 1
    (copy / INPUT).write_bytes(content)
    assert bulkhead("replay", copy, status=1)["digest"] != first["digest"]


def test_a_replay_refuses_firmware_that_the_run_did_not_boot(bulkhead, first, tmp_path):
    copy = Path(shutil.copytree(first["run"], tmp_path / "altered"))
    with (copy / "boot/firmware.bin").open("ab") as file:
        file.write(b"\0")
    assert "firmware.bin: not the file" in bulkhead("replay", copy, status=2)["error"]
