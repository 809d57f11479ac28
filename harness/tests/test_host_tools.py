import argparse
import json

import pytest

from bulkhead.build import tools
from bulkhead.build.tools import USES, host_tools, run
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


@pytest.fixture
def lacking(tmp_path, monkeypatch):
    """Leaves every known command on PATH but those that are named."""

    def lack(*names):
        for tool in host_tools():
            if not tool.name.startswith("/") and tool.name not in names:
                (tmp_path / tool.name).touch(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return lack


def test_every_use_is_explained():
    assert {tool.use for tool in host_tools()} == set(USES)


def test_doctor_passes_a_complete_host(capsys):
    assert run_doctor("--develop") == 0, capsys.readouterr().out


@pytest.mark.parametrize(("user", "sudo"), [(0, ""), (1000, "sudo ")])
def test_doctor_gives_each_missing_tool_its_command(lacking, user, sudo, monkeypatch, capsys):
    lacking("qemu-system-aarch64", "dtc", "gcc", "spin")
    monkeypatch.setattr(tools.os, "geteuid", lambda: user)
    assert run_doctor() == 3
    shown = capsys.readouterr().out
    missing = [line.split(maxsplit=2)[1:] for line in shown.splitlines() if "  missing " in line]
    assert missing == [
        ["qemu-system-aarch64", f"{sudo}apt-get install qemu-system-arm"],
        ["dtc", f"{sudo}apt-get install device-tree-compiler"],
        ["gcc", f"{sudo}apt-get install gcc"],
    ]
    needed = f"{sudo}apt-get install qemu-system-arm device-tree-compiler"
    assert shown.endswith(f": {needed}\n")

    assert run_doctor("--json") == 3
    report = json.loads(capsys.readouterr().out)
    assert (report["ok"], report["install"]) == (False, needed)
    commands = {tool["name"]: tool["install"] for tool in report["tools"]}
    assert (commands["gcc"], commands["make"]) == (f"{sudo}apt-get install gcc", None)


def test_a_host_is_fit_without_the_tools_that_few_commands_need(lacking, capsys):
    lacking("gdb-multiarch", "spin")
    assert run_doctor() == 0
    shown = capsys.readouterr().out
    assert "apt-get install gdb-multiarch" in shown
    assert shown.endswith("Bulkhead can run here. Tools are missing only for: --gdb.\n")
    assert "spin" not in shown
    assert run_doctor("--develop") == 3
    assert capsys.readouterr().out.endswith("apt-get install gdb-multiarch spin\n")


@pytest.mark.parametrize("version", ["13.1\n", "bookworm/sid\n", None])
def test_another_system_is_sent_to_the_container(version, lacking, tmp_path, monkeypatch, capsys):
    if version:
        (tmp_path / "debian_version").write_text(version)
    monkeypatch.setattr(tools, "_DEBIAN_VERSION", tmp_path / "debian_version")
    assert run_doctor() == 3
    assert "Containerfile" in capsys.readouterr().out

    lacking("dtc")
    assert run_doctor("--json") == 3
    shown = capsys.readouterr().out
    assert "apt-get install" not in shown
    assert json.loads(shown)["debian_12"] is False
    with pytest.raises(RigError, match="on Debian 12, which this is not"):
        run(["dtc"])
