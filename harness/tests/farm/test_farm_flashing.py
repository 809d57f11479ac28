"""The flash playbook, with this machine as the lab host and a thread for the board.

scenarios/lab does the same over ssh, with real firmware on an emulated Pi.
"""

import hashlib
import os
import threading
import tty
import zlib
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from bulkhead.abi import abi
from bulkhead.farm.flash import Flasher, StageError
from bulkhead.farm.hello import identify
from bulkhead.farm.image import Image
from bulkhead.farm.inventory import load_inventory
from bulkhead.farm.lease import lease
from bulkhead.farm.model import NvidiaBoot, Power
from bulkhead.farm.prepare import prepare_boards
from bulkhead.rig.console import DeadLineError
from bulkhead.rig.link import Frame

FLASH_SH = """#!/bin/sh
echo "flash.sh $*" >>../commands
[ "$1 $2 $3 $4" = "-r -k secure-os --image" ] && cp "$5" ../secure-os
"""


def build_of(content):
    return hashlib.sha256(content.split()[0]).hexdigest()


def image(content, name="bulkhead.bin"):
    return Image.of(build_of(content), zlib.crc32(content), {name: content, "config.txt": b"x"})


class Puppet:
    """Boots `source` whenever the power comes on, and then says hello."""

    def __init__(self, board, commands):
        self.source = Path(board.lab_host.tftp_root, board.key, "bulkhead.bin")
        self.serial_number, self.damage = board.serial_number, lambda content: content
        self._started = False
        self._commands, self.stop = commands, threading.Event()
        self.ours, self.theirs = os.openpty()
        tty.setraw(self.theirs)
        os.set_blocking(self.ours, False)
        Path(board.link.url).symlink_to(os.ttyname(self.theirs))

    def go(self):
        self._started = True

    def run(self):
        seen, booted = [], None
        while not self.stop.wait(0.02):
            if (now := self._commands()) != seen:
                seen, booted, self._started = now, None, False
                if now[-1] == "on" and self.source.exists():
                    booted = self.damage(self.source.read_bytes())
            if booted:
                hello = {
                    "version": abi()["BH_LINK_VERSION"],
                    "build": list(bytes.fromhex(build_of(booted))),
                    "checksum": zlib.crc32(booted),
                    "started_ticks": int(self._started),
                    "serial_number": self.serial_number.encode(),
                }
                with suppress(BlockingIOError):
                    os.write(self.ours, Frame("HELLO", 0, abi().pack("bh_hello", hello)).packed())


@pytest.fixture
def puppet(board, commands):
    puppet = Puppet(board, commands)
    thread = threading.Thread(target=puppet.run)
    thread.start()
    yield puppet
    puppet.stop.set()
    thread.join()
    os.close(puppet.ours)
    os.close(puppet.theirs)


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    """Ansible needs only the names. The rest reaches it in the job."""
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path / "ansible"))
    monkeypatch.setenv("ANSIBLE_REMOTE_TMP", str(tmp_path / "remote"))
    (path := tmp_path / "hosts").write_text(
        "[lab_hosts]\nbench ansible_connection=local\n[boards]\npi\n"
    )
    return path


@pytest.fixture
def flash(hosts, puppet):
    def as_a_new_user(board, sent):
        with lease(board) as held:
            return Flasher(hosts, held).install(sent, puppet.go, may_keep=True)

    return as_a_new_user


def failure(flash, *arguments):
    with pytest.raises(StageError) as raised:
        flash(*arguments)
    return raised.value


def test_a_second_flash_changes_nothing_and_a_corrupt_image_falls_back(
    board, puppet, flash, commands
):
    assert flash(board, image(b"first"))
    assert not flash(board, image(b"first"))
    assert commands() == ["off", "on"]

    with lease(board) as held:  # as an experiment does, whose image is not one to fall back to
        held.keep(image(b"a control").manifest, proven=False)
    puppet.damage = lambda content: content.replace(b"whole", b"wh0le")
    error = failure(flash, board, image(b"second whole"))
    assert (error.stage, error.fell_back_to) == ("verify", build_of(b"first"))
    assert "the image is corrupt" in error.cause
    assert puppet.source.read_bytes() == b"first"


@pytest.mark.nightly
def test_a_playbook_that_is_killed_has_not_flashed(board, flash):
    """The power command kills its ancestor that is this process's child."""
    parent = "$(awk '/^PPid/ {print $2}' /proc/$p/status)"
    climb = f'p=$$; while q={parent}; [ "$q" != {os.getpid()} ]; do p=${{q:?}}; done; kill -9 $p'
    power = Power(turn_on=["true"], turn_off=["sh", "-c", climb], off_s=0)
    error = failure(flash, board.model_copy(update={"power": power}), image(b"first"))
    assert (error.stage, "was killed" in error.cause) == ("ansible", True)


@pytest.mark.campaign
def test_another_board_on_the_link_is_left_alone(board, puppet, flash, commands):
    flash(board, image(b"first"))
    puppet.serial_number = "10000000deadbeef"
    error = failure(flash, board, image(b"second"))
    assert error.stage == "identify"
    assert "has the serial number '10000000deadbeef'" in error.cause
    assert (commands(), puppet.source.read_bytes()) == (["off", "on"], b"first")


@pytest.mark.campaign
def test_a_power_command_that_fails_is_named(board, puppet, flash):
    power = Power(turn_on="true", turn_off="sh -c 'echo no relay $HOME; exit 7'")
    error = failure(flash, board.model_copy(update={"power": power}), image(b"first"))
    assert (error.stage, error.fell_back_to) == ("power", None)
    assert "echo no relay $HOME; exit 7'` failed with status 7: no relay /" in error.cause


@pytest.mark.campaign
def test_a_power_command_that_does_nothing_is_found_out(board, puppet, flash):
    flash(board, image(b"first"))
    power = Power(turn_on="true", turn_off="true", off_s=0)
    error = failure(flash, board.model_copy(update={"power": power}), image(b"second"))
    assert (error.stage, error.fell_back_to) == ("verify", None)
    assert error.cause.startswith("the board is still running")


@pytest.mark.nightly
def test_a_playbook_with_anothers_lease_touches_nothing(board, puppet, hosts, commands):
    with lease(board) as held:
        held.token = "an earlier one"
        error = failure(Flasher(hosts, held).flash, image(b"first"))
    assert (error.cause, commands(), puppet.source.exists()) == ("the lease is lost", [], False)


@pytest.mark.nightly
def test_a_stand_in_for_nvidias_flasher_gets_tos_img(board, puppet, flash, commands, tmp_path):
    (tmp_path / "l4t").mkdir()
    (tmp_path / "l4t/flash.sh").write_text(FLASH_SH)
    boot = NvidiaBoot(
        method="nvidia",
        l4t=str(tmp_path / "l4t"),
        usb_path="3-2",
        recovery=[*board.power.turn_on[:-1], "recovery"],
        flasher="sh ./flash.sh",
    )
    puppet.source = tmp_path / "secure-os"
    puppet.source.write_bytes(b"earlier")
    assert flash(board.model_copy(update={"boot": boot}), image(b"first", "tos.img"))
    *before, flasher, off, on = commands()
    assert (before, off, on) == (["off", "on", "on", "recovery"], "off", "on")
    assert flasher.endswith("/tos.img --usb-instance 3-2 jetson-tx2 mmcblk0p1")


@pytest.mark.nightly
def test_a_lease_that_ends_waits_for_the_flasher_before_it_cuts_the_power(
    board, puppet, hosts, commands, tmp_path
):
    (tmp_path / "flash.sh").write_text("echo begun >>commands; sleep 2; echo written >>commands")
    boot = NvidiaBoot(
        method="nvidia", l4t=str(tmp_path), usb_path="3-2", recovery="true", flasher="sh flash.sh"
    )
    puppet.source = tmp_path / "flash.sh"  # anything that boots
    with ThreadPoolExecutor() as pool, lease(board.model_copy(update={"boot": boot})) as held:
        held.leave_on = False
        flashing = pool.submit(Flasher(hosts, held).flash, image(b"first", "tos.img"))
        while "begun" not in commands():
            assert not wait([flashing], 0.05).done
    assert commands()[-3:] == ["begun", "written", "off"]


def test_a_port_that_cannot_be_opened_is_not_taken_for_a_blank_board(board):
    board = board.model_copy(update={"boot_s": 0.2})
    with pytest.raises(DeadLineError, match="the link of pi is dead"):
        identify(board, booting=True)


@pytest.mark.nightly
def test_a_missing_program_stops_only_the_board_that_needs_it(hosts, tmp_path):
    def described(number, program):
        return {
            "board_serial_number": f"0000000{number}a",
            "board_console": f"/console{number}",
            "board_link": f"/link{number}",
            "board_power": {"turn_on": [program, number, "on"], "turn_off": [program, number]},
        }

    folders = {"lab_folder": str(tmp_path / "new/lab"), "lab_tftp_root": str(tmp_path / "tftp")}
    groups = {
        "lab_hosts": {"hosts": {"bench": {"ansible_connection": "local", **folders}}},
        "boards": {
            "vars": {"board_lab_host": "bench", "board_platform": "rpi4", "board_boot": "tftp"},
            "hosts": {"good": described("1", "true"), "bad": described("2", "no such relay")},
        },
    }
    (path := tmp_path / "lab.yml").write_text(yaml.safe_dump(groups))
    lab = load_inventory(path)
    failures = prepare_boards(lab, list(lab.boards.values()))
    assert {name: each.cause for name, each in failures.items()} == {
        "bad": "bench lacks no such relay"
    }
    assert all(Path(each).stat().st_mode & 0o7777 == 0o2775 for each in folders.values())
