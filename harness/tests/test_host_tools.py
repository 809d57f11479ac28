import argparse
import json

import pytest

from bulkhead.build.tools import run
from bulkhead.cli import doctor
from bulkhead.errors import RigError


def test_run_passes_input_and_folder(tmp_path):
    (tmp_path / "file").write_text("b")
    assert run(["cat", "-", "file"], cwd=tmp_path, input=b"a") == b"ab"


def test_a_failure_shows_the_last_output():
    with pytest.raises(RigError) as caught:
        run(["sh", "-c", "seq 100; echo broken >&2; exit 4"])
    lines = str(caught.value).splitlines()
    assert lines[0] == "sh failed with status 4:"
    assert lines[-2:] == ["  100", "  broken"]
    assert "  1" not in lines


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("qemu-system-aarch64", "apt-get install qemu-system-arm"),
        ("aarch64-linux-gnu-ld", "apt-get install gcc-aarch64-linux-gnu"),
        ("fdtput", "apt-get install device-tree-compiler"),
        ("unheard-of", "unheard-of is not installed"),
    ],
)
def test_a_missing_tool_says_how_to_get_it(command, ending, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RigError, match=f"{ending}$"):
        run([command])


def test_a_missing_folder_is_not_taken_for_a_missing_tool(tmp_path):
    with pytest.raises(RigError, match=r"cannot run true: .*absent"):
        run(["true"], cwd=tmp_path / "absent")


def run_doctor(*words):
    parser = argparse.ArgumentParser()
    doctor.add_parser(parser.add_subparsers())
    args = parser.parse_args(["doctor", *words])
    return args.run(args)


def test_doctor_passes_a_complete_host(capsys):
    assert run_doctor() == 0, capsys.readouterr().out


def test_doctor_names_what_is_missing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert run_doctor("--json") == 3
    report = json.loads(capsys.readouterr().out)
    assert not report["ok"]
    assert "apt-get install qemu-system-arm gcc-aarch64-linux-gnu" in report["install"]
    assert "libc6-dev" not in report["install"]
    assert run_doctor() == 3
    assert report["install"] in capsys.readouterr().out
