"""`bulkhead farm flash`, through ssh, TFTP or a card, and ser2net."""

import hashlib
import shlex
import sys
from pathlib import Path

import pytest

from bulkhead.build import debian
from bulkhead.build.tools import run

from .servers import TFTP_ROOT


def served(lab):
    """The hash of each file that the first lab host serves."""
    root = lab.hosts["bench-1"].folder / "srv/tftp"
    return {
        str(file.relative_to(root)): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in root.rglob("*")
        if file.is_file()
    }


def build_that_runs(lab, name):
    """Asked of the board itself, and not of the farm's records."""
    script = """if True:
        import sys
        from bulkhead.rig.console import SerialLine
        from bulkhead.rig.link import await_hello
        with SerialLine("the link", sys.argv[1], 921600) as link:
            print(await_hello(link, 60).identity.build)
    """
    url = lab.boards[name].url("link")
    return lab.desk.run([sys.executable, "-c", script, url]).stdout.strip()


@pytest.mark.nightly
def test_a_new_lab_is_prepared_and_flashed_and_a_second_time_nothing_changes(make_lab):
    lab = make_lab("pi-net")
    first = lab.farm("flash", "pi-net")["pi-net"]
    assert (first["outcome"], first["build"]) == ("ok", build_that_runs(lab, "pi-net"))
    transfers = (lab.hosts["bench-1"].folder / "tftp.log").read_text()
    assert f"sent {TFTP_ROOT}/a1b2c3d4/bulkhead.bin" in transfers

    def state():
        files = (lab.hosts["bench-1"].folder / "srv/tftp").rglob("*")
        return lab.events("pi-net"), {file: file.stat().st_mtime_ns for file in files}

    before = state()
    second = lab.farm("flash", "pi-net")["pi-net"]
    assert (second["outcome"], second["build"]) == ("unchanged", first["build"])
    assert state() == before


@pytest.mark.campaign
def test_a_card_is_written_while_the_board_is_off_and_then_boots(make_lab):
    lab = make_lab("pi-card")
    flashed = lab.farm("flash", "pi-card")["pi-card"]
    assert (flashed["outcome"], flashed["build"]) == ("ok", build_that_runs(lab, "pi-card"))
    card = f"{lab.cables('pi-card') / 'card'}@@1M"
    assert run(["mtype", "-i", card, "::Image"]) == debian.linux().image.read_bytes()
    events = lab.events("pi-card")
    taken = events.index("card-to-host")
    assert events[taken - 1 : taken + 2] == ["off", "card-to-host", "card-to-board"]

    assert lab.farm("flash", "pi-card")["pi-card"]["outcome"] == "unchanged"
    assert lab.events("pi-card") == events


@pytest.mark.nightly
def test_an_unreachable_host_is_named_and_the_other_host_s_board_is_still_flashed(make_lab):
    lab = make_lab("pi-net", "pi-card")
    lab.plug("bench-1", is_in=False)
    summary = lab.desk.run(["bulkhead", "farm", "flash", "boards"], status=3).stdout
    lines = {line.partition(":")[0]: line for line in summary.splitlines()}
    assert "at the stage 'prepare'" in lines["pi-net"]
    assert "ssh" in lines["pi-net"].partition("bench-1 is unreachable: ")[2]
    assert f"ok, build {build_that_runs(lab, 'pi-card')}" in lines["pi-card"]
    assert lab.events("pi-net") == []
    assert lab.farm("status", "pi-net")["pi-net"]["state"] == "unreachable"


@pytest.mark.nightly
def test_a_corrupt_image_is_caught_and_the_previous_one_boots(make_lab):
    lab = make_lab("pi-net")
    good = lab.farm("flash", "pi-net")["pi-net"]["build"]
    good_files = served(lab)

    # Once, after the lab host has checked its files, so that only the board can tell.
    image = Path(TFTP_ROOT, "a1b2c3d4/bulkhead.bin")
    spoil = f"printf rot | dd of={image} bs=1 seek=$(($(wc -c <{image}) - 4096)) conv=notrunc"
    power = lab.boards["pi-net"].variables()["board_power"]
    turn_on = f"if mkdir ~/spoilt; then {spoil}; fi; {power['turn_on']}"
    lab.describe("pi-net", board_power=power | {"turn_on": shlex.join(["sh", "-c", turn_on])})

    failed = lab.farm("flash", "pi-net", "--seed", 1, status=3)["pi-net"]
    assert (failed["stage"], failed["fell_back"], failed["build"]) == ("verify", True, good)
    assert "corrupt" in failed["cause"]
    assert build_that_runs(lab, "pi-net") == good
    assert served(lab) == good_files


@pytest.mark.campaign
def test_another_board_than_the_inventory_names_is_left_alone(make_lab, hop):
    lab = make_lab("pi-net")
    lab.farm("flash", "pi-net")
    files, events = served(lab), lab.events("pi-net")

    lab.describe("pi-net", board_serial_number="10000000deadbeef")
    failed = lab.farm("flash", "pi-net", "--seed", 1, status=3)["pi-net"]
    assert failed["stage"] == "identify"
    assert lab.boards["pi-net"].serial_number in failed["cause"]
    flight = lab.bulkhead("fly", *hop, "--target=pi-net", status=3)
    assert "at the stage 'identify'" in flight["error"]
    assert (served(lab), lab.events("pi-net")) == (files, events)
