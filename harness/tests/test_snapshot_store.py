"""Snapshots are a cache: bounded, checked, and never the cause of a failure."""

import os
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from bulkhead.build.system import System
from bulkhead.errors import InputError
from bulkhead.rig import snapshot
from bulkhead.rig.output import Output
from bulkhead.rig.qemu import Ram
from bulkhead.rig.snapshot_store import SETTING, VERSION, DamagedError, Store, Turn

TURN = Turn((9, 8), (b"in", b""), 0.02, Output((b"", b"\xffout"), b"said", b"trace"), 5, (0, 3))
MARKS = {0: b"first", 5 << 20: Random(0).randbytes(512 << 10), (512 << 20) - 4: b"last"}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def empty_ram(stack):
    ram = Ram()
    stack.callback(ram.close)
    return ram


@pytest.fixture
def keep(stack):
    ram = empty_ram(stack)
    for offset, content in MARKS.items():
        os.pwrite(ram.descriptor, content, offset)
    return lambda store, key, turn=TURN: store.keep(key, [turn], b"state", ram)


@pytest.fixture
def store(tmp_path):
    """With room for three."""
    return Store(tmp_path / "snapshots", 1800 << 10)


def is_whole(found, stack):
    ram = empty_ram(stack)
    try:
        found.fill(ram)
    except DamagedError:
        return False
    assert {at: os.pread(ram.descriptor, len(mark), at) for at, mark in MARKS.items()} == MARKS
    assert (found.turns, found.state) == ([TURN], b"state")
    return True


def keys(store):
    return sorted(path.name.partition("-")[0] for path in store.folder.iterdir())


def test_what_is_kept_is_found_by_its_key_and_is_private(store, keep, stack):
    keep(store, "a")
    [found], [path] = store.find("a", stack), store.folder.iterdir()
    assert is_whole(found, stack)
    assert path.stat().st_mode & 0o077 == 0
    path.rename(path.with_name("b" + path.name[1:]))
    assert store.find("b", stack) == []


def test_each_input_has_its_own(store, keep, stack):
    for given in (b"x", b"y", b"x"):
        keep(store, "a", replace(TURN, taken=(given, b"")))
    assert sorted(each.turns[0].taken[0] for each in store.find("a", stack)) == [b"x", b"y"]


def test_the_one_used_longest_ago_is_evicted(store, keep, stack):
    for age, key in enumerate("abc"):
        keep(store, key)
        os.utime(next(store.folder.glob(f"{key}-*")), (age, age))
    [open_meanwhile] = store.find("b", stack)
    assert is_whole(store.find("a", stack)[0], stack)
    keep(store, "d")
    assert keys(store) == ["a", "c", "d"]
    assert is_whole(open_meanwhile, stack)


def test_one_that_is_too_large_is_not_kept(store, keep):
    keep(replace(store, most_bytes=1000), "a")
    assert keys(store) == []


def test_no_damage_goes_unnoticed(store, keep, stack):
    keep(store, "a")
    [path] = store.folder.iterdir()
    whole = path.read_bytes()
    places = [*range(30), *range(30, 400, 37), len(whole) // 2, len(whole) - 1]
    damaged = [whole[:at] for at in places]
    damaged += [whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :] for at in places]
    damaged += [bytes(len(whole)), whole[:4] + struct.pack("<I", VERSION + 1) + whole[8:]]
    for content in damaged:
        path.write_bytes(content)
        with ExitStack() as own:
            assert not any(is_whole(each, own) for each in store.find("a", own))


def test_many_at_once_leave_only_whole_ones(store, keep):
    def use(key):
        with ExitStack() as own:
            keep(store, key)
            return [is_whole(each, own) for each in store.find(key, own)]

    with ThreadPoolExecutor(4) as pool:
        found = [whole for some in pool.map(use, "aabbaacdeaab" * 3) for whole in some]
    assert set(found) == {True}
    assert not list(store.folder.glob("*.partial"))


def test_a_disk_that_fills_leaves_nothing(store, keep, monkeypatch):
    def open_full(descriptor, mode):
        os.close(descriptor)
        return Path("/dev/full").open(mode)

    monkeypatch.setattr(os, "fdopen", open_full)
    keep(store, "a")
    assert keys(store) == []


def test_the_last_of_a_disk_is_left_to_the_runs(store, keep, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=500 << 20))
    keep(store, "a")
    assert keys(store) == []


def test_a_folder_that_cannot_be_made_is_no_failure(store, keep, stack):
    store.folder.write_text("a file")
    keep(store, "a")
    assert store.find("a", stack) == []


def test_what_a_killed_rig_was_writing_is_cleared_in_time(store, keep):
    store.folder.mkdir()
    for name in ("old.partial", "new.partial"):
        (store.folder / name).write_bytes(b"BHSN")
    os.utime(store.folder / "old.partial", (0, 0))
    keep(store, "a")
    assert keys(store) == ["a", "new.partial"]


def test_the_setting(monkeypatch):
    monkeypatch.setenv(SETTING, "3")
    assert Store.configured().most_bytes == 3 << 20
    monkeypatch.setenv(SETTING, "0")
    assert Store.configured() is None
    for text in ("off", "-1", "1.5", "", "2GiB"):
        monkeypatch.setenv(SETTING, text)
        with pytest.raises(InputError, match=f"{SETTING} is not a whole number"):
            Store.configured()


def test_the_key_covers_all_that_is_booted(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_text(name)
    system = System(b"firmware", b"initramfs", b"tree", tmp_path / "a")
    changes = [{name: b"other"} for name in ("firmware", "initramfs", "tree")]
    changes += [{"linux": tmp_path / "b"}, {"bulk_ram": True}, {}]
    found = {snapshot.key_of(replace(system, **change)) for change in changes}
    assert snapshot.key_of(system) in found
    monkeypatch.setattr(snapshot, "qemu_version", lambda: "another")
    assert len(found | {snapshot.key_of(system)}) == len(changes) + 1
