"""What `bulkhead exec` refuses before it boots, and what `--file` takes into the guest."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from bulkhead.build.compiler import GCC
from bulkhead.build.tools import run
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.experiments.guest_files import gather
from bulkhead.paths import SCENARIOS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return Path.cwd()


def refusal(capsys, *words):
    assert main(["exec", "--json", *words]) == 2
    output = capsys.readouterr()
    assert json.loads(output.out)["error"] in output.err
    assert not Path("runs").exists()
    return output.err


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-shared"]], ids=str)
def test_a_dynamic_binary_is_told_how_to_fit(capsys, flags):
    Path("a.c").write_text('#include <stdio.h>\nint main(void) { puts("a"); }\n')
    run([GCC, *flags, "a.c"])
    said = refusal(capsys, "a.out")
    assert "a.out: the program is dynamically linked" in said
    assert "aarch64-linux-gnu-gcc -static" in said


def test_so_is_one_of_the_hosts_own(capsys):
    """On an arm64 host it is dynamic, and on any other it is foreign."""
    assert "build a static arm64 one with: " in refusal(capsys, sys.executable, "--json")


def test_a_name_on_the_hosts_path_is_not_taken_for_a_file(capsys):
    assert shutil.which("ls")
    assert "ls: no such file; PROGRAM is a file's path, or `busybox`" in refusal(capsys, "ls")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "exec needs a PROGRAM"),
        (["--", ""], "exec needs a PROGRAM"),
        (["./absent"], "absent: cannot read the program: No such file"),
        (["."], "the program is not a regular file"),
        (["pipe"], "pipe: the program is not a regular file"),
        (["script"], "script: the program is a script"),
        (["--file", "absent", "busybox"], "absent: cannot read the file: No such file"),
        (["--file", "", "busybox"], "the path is empty"),
        (["--file", "pipe", "busybox"], "pipe: not a regular file, a folder or a link"),
        (["--file", "vast", "busybox"], "the files take 513 MiB, over the limit of 512MiB"),
        (["--file", "/", "busybox"], "/: this would cover the guest's own /proc"),
        (["--file", "/proc/version", "busybox"], "this would cover the guest's own /proc"),
        (["--env", "NAME", "busybox"], "'NAME' is not of the form KEY=VALUE"),
        (["--env", "=a", "busybox"], "'=a' has no name"),
        (["--timeout", "1m", "busybox"], "'1m' is not a number of seconds"),
        (["--cores", "5", "busybox"], "invalid choice"),
        (["--rules", "absent.toml", "busybox"], "absent.toml: cannot read the file"),
        (["--rules", str(SCENARIOS / "bench/rules.toml"), "busybox"], "these rules have none"),
        (["busybox", "x" * (600 << 10)], "the arguments and environment are over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_exits_2_and_leaves_no_run(capsys, words, message):
    os.mkfifo("pipe")
    Path("script").write_text("#!/bin/sh\n")
    with Path("vast").open("wb") as vast:
        vast.truncate(513 << 20)
    assert message in refusal(capsys, *words)


def gathered(folder, *names, left_out=None):
    entries = gather([Path(name) for name in names], folder, left_out)
    return {os.path.relpath(f"/{each.header.name}"): each.header for each in entries}


def test_a_named_link_is_followed_and_one_in_a_folder_is_kept(folder):
    Path("tree/runs").mkdir(parents=True)
    Path("tree/file").write_text("four")
    Path("tree/file").chmod(0o640)
    Path("tree/inner").symlink_to("/nowhere")
    Path("named").symlink_to("tree/file")
    found = gathered(folder, "tree", "named", "tree/file", left_out=Path("tree/runs"))
    assert list(found) == [".", "tree", "tree/file", "tree/inner", "named"]
    assert (found["named"].type, found["named"].size) == (tarfile.REGTYPE, 4)
    assert found["tree/file"].mode == 0o640
    assert found["tree/inner"].linkname == "/nowhere"


@pytest.mark.parametrize("names", [("tree", "tree/link"), ("tree/link", "tree")])
def test_a_named_link_within_a_named_folder_is_followed(folder, names):
    Path("tree").mkdir()
    Path("outside").write_text("four")
    Path("tree/link").symlink_to("../outside")
    assert gathered(folder, *names)["tree/link"].size == 4


def test_a_file_from_elsewhere_gets_a_link_that_covers_nothing(folder):
    for name in ("../one", "../two", "two"):
        Path(name).touch()
    found = gathered(folder, "../one", "../two", "two")
    assert found["one"].linkname == str(folder.parent / "one")
    assert [found[name].isreg() for name in ("../one", "../two", "two")] == [True] * 3


def test_the_working_folder_cannot_be_one_of_the_guests_own():
    with pytest.raises(InputError, match="the guest has a /sys of its own"):
        gather([], Path("/sys/kernel"))
