"""A run that begins from a snapshot is the run that a cold boot gives."""

import hashlib
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from bulkhead.experiments.experiment import Experiment, build
from bulkhead.rig.guest import boot
from bulkhead.rig.machine import WIRES
from bulkhead.rig.migration import MigratingMachine
from bulkhead.rig.recording import CONSOLE, INPUT, OUTPUT, TRACE
from bulkhead.rig.snapshot_store import SETTING, Store
from bulkhead.rig.virt import images_for

RECORDING = (TRACE, INPUT, OUTPUT, CONSOLE)
TABLES = ("flight.tlog", "programs.log")


def files(folder, names=RECORDING):
    return {name: hashlib.sha256((Path(folder) / name).read_bytes()).hexdigest() for name in names}


def memory(ram):
    return hashlib.sha256(ram.at("BOARD_RAM")).hexdigest()


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return build(Experiment(tmp_path_factory.mktemp("runs"))).system


@pytest.fixture
def store(tmp_path, monkeypatch):
    own = Store(tmp_path / "snapshots", 1 << 30)
    monkeypatch.setattr(Store, "configured", lambda: own)
    return own


@pytest.fixture
def work(system, tmp_path):
    """Says whether it began from a snapshot, and gives all that it left, the guest's RAM too."""

    def run(system=system, noise_at_s=None):
        with boot(system, tmp_path / "run") as guest:
            if noise_at_s:
                guest.run_for(noise_at_s)
                guest.send("aux", b"noise")
            said = guest.shell("dmesg; cat /proc/uptime; head -c 99 /dev/urandom | od; sleep 1")
            left = said, guest.recorder.digest, guest.window.dropped(), memory(guest.machine.ram)
        return bool(guest.machine.metrics().get("from_snapshot")), (left, files(tmp_path / "run"))

    return run


def test_the_second_run_begins_from_a_snapshot_and_is_the_same(store, work):
    (first_resumed, first), (second_resumed, second) = work(), work()
    assert (first_resumed, second_resumed) == (False, True)
    assert second == first


@pytest.mark.nightly
def test_other_input_during_the_boot_gets_a_snapshot_of_its_own(store, work, system):
    _, quiet = work()
    _, cold = work(replace(system, resumable=False), noise_at_s=3)
    assert cold != quiet
    assert work(noise_at_s=3) == (False, cold)
    assert work(noise_at_s=3) == (True, cold)
    assert work() == (True, quiet)


@pytest.mark.nightly
def test_damaged_memory_gives_a_cold_boot_and_a_new_snapshot(store, work):
    _, first = work()
    [path] = store.folder.iterdir()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert work() == (False, first)
    assert work() == (True, first)


@pytest.mark.nightly
def test_a_flight_under_attack_is_the_same_from_a_snapshot(bulkhead, hop, monkeypatch):
    flight = ("fly", *hop, "--attack", "ipc-block")
    bulkhead(*flight)
    resumed = bulkhead(*flight)
    monkeypatch.setenv(SETTING, "0")
    cold = bulkhead(*flight)
    runs = resumed, cold
    assert [each["metrics"]["from_snapshot"] for each in runs] == [1, 0]
    assert all(0 < each["metrics"]["boot_s"] < each["metrics"]["begin_s"] for each in runs)
    assert resumed["digest"] == cold["digest"]
    assert files(resumed["run"], RECORDING + TABLES) == files(cold["run"], RECORDING + TABLES)


def through_the_boot(system, saves=(), moves=()):
    """All that the first 400 turns give. At some it is saved, or moved to another QEMU."""
    images, given = images_for(system, "lockstep"), hashlib.sha256()
    with ExitStack() as stack:
        machine = MigratingMachine(images, False, 20, stack, resumes=False)
        for turn in range(400):
            given.update(repr((machine.next_turn(20), machine.collect(False))).encode())
            if turn in moves:
                state, old = machine.save(), machine.ram.at("BOARD_RAM")
                machine = MigratingMachine(images, False, 20, stack, resumes=True)
                machine.restore(state, lambda ram, old=old: os.pwrite(ram.descriptor, old, 0))
            elif turn in saves:
                machine.save()
            machine.write(WIRES.index("aux"), b"%d" % turn)
        return given.hexdigest(), memory(machine.ram)


@pytest.mark.nightly
def test_a_machine_can_be_saved_or_moved_at_any_turn(system):
    undisturbed = through_the_boot(system)
    assert through_the_boot(system, range(0, 400, 5), (3, 151, 377)) == undisturbed
