"""`bulkhead exec` as its user meets it."""

import json
import os
import pty
import random
import re
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import pytest

from bulkhead.build.static import compile_static
from bulkhead.errors import InputError
from bulkhead.paths import ROOT
from bulkhead.regression.cases import runs_at
from bulkhead.results.run import run_folders

EXEC = (sys.executable, "-m", "bulkhead", "exec")
LIMIT_S = 600


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "a folder").mkdir()
    monkeypatch.chdir(tmp_path / "a folder")


@pytest.fixture(scope="module")
def mirror():
    return compile_static(Path(__file__).with_name("mirror.c"))


def run(*words, **streams):
    streams = {"input": b"", "stdout": PIPE, "stderr": PIPE} | streams
    return subprocess.run([*EXEC, *words], timeout=LIMIT_S, **streams)


@contextmanager
def running(*words, **streams):
    with subprocess.Popen([*EXEC, *words], **{"stdin": PIPE, "stdout": PIPE} | streams) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_arguments_files_streams_and_status_pass_through(mirror):
    given = random.Random(0).randbytes(2_500_001)  # over twice around the hatch's rings
    Path("tree/deep").mkdir(parents=True)
    Path("tree/deep/$(a) é").write_bytes(b"within\0")
    Path("../far").write_bytes(b"far")
    Path("unnamed").write_bytes(b"not for the guest")
    words = ["42", "tree/deep/$(a) é", "../far", "far", "unnamed", "", "--json", "a\nb", "\udcff"]
    done = run("--file=tree", "--file=../far", "--env=A=b c", mirror, *words, input=given)
    assert done.returncode == 42, done.stderr
    assert done.stdout == b"within\0farfar" + given
    shown = "".join(f"<{word}>" for word in ("mirror", *words)) + "[PATH=/bin][A=b c] enclave\n"
    assert os.fsencode(shown) in done.stderr
    assert done.stderr.count(b"bulkhead: unsupported: fork\n") == 1

    [folder] = run_folders(Path("runs"))
    assert runs_at(Path("runs")) == []
    with pytest.raises(InputError, match="an exec has no verdict"):
        runs_at(folder)


@pytest.mark.nightly
def test_as_a_process_with_the_output_kept(mirror):
    Path("caf\udce9").mkdir()  # not UTF-8
    Path("caf\udce9/mirror").symlink_to(mirror)
    done = run("--system=linux", "--json", "caf\udce9/mirror", "3", input=b"\xff\n")
    result = json.loads(done.stdout)
    assert (done.returncode, result["exit_status"]) == (3, 3)
    assert Path(result["stdout"]).read_bytes() == b"\xff\n"
    assert done.stderr.endswith(b"<mirror><3>[PATH=/bin] process\n")


@pytest.mark.nightly
def test_a_fault_is_a_signal_and_loses_no_output(mirror):
    done = run(mirror, "fault", input=b"last words", stderr=STDOUT)
    assert done.returncode == 128 + signal.SIGTRAP
    assert re.search(rb"enclave\n.*last words", done.stdout, re.DOTALL)
    assert b"bulkhead: signal 5 at pc 0x" in done.stdout


@pytest.mark.nightly
def test_a_program_that_never_ends_is_stopped_at_its_limit():
    done = run("--timeout=0.5", "busybox", "sh", "-c", "while :; do :; done")
    assert done.returncode == 124
    assert b"stopped at its limit of 0.5 s" in done.stderr


@pytest.mark.nightly
def test_a_reader_that_leaves_ends_the_writer():
    with running("busybox", "yes", stdin=DEVNULL) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert process.wait(LIMIT_S) == 128 + signal.SIGPIPE


@pytest.mark.nightly
def test_a_dialogue_and_then_an_interrupt_on_two_cores():
    script = 'trap "echo caught; exit 7" INT; while read -r line; do echo "$line$line"; done'
    with running("--clock=realtime", "--cores=2", "busybox", "sh", "-c", script) as process:
        for line in (b"a", b"bc"):
            os.write(process.stdin.fileno(), line + b"\n")
            assert process.stdout.readline() == 2 * line + b"\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == b"caught\n"
        assert process.wait(LIMIT_S) == 7


@pytest.mark.nightly
def test_a_terminal_stays_one():
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "wb", buffering=0) as keyboard, os.fdopen(theirs, "rb") as terminal:
        termios.tcsetwinsize(terminal, (17, 93))
        keyboard.write(b"typed\n")
        script = 'read -r line; test -t 0 && test ! -t 1 && echo "$line"'
        done = run("busybox", "sh", "-c", script, input=None, stdin=terminal)
        assert (done.returncode, done.stdout) == (0, b"typed\n"), done.stderr
        assert run("busybox", "stty", "size", input=None, stdin=terminal).stdout == b"17 93\n"


@pytest.mark.nightly
def test_the_manuals_rules_sign_the_arguments(mirror):
    manual = (ROOT / "docs/exec.md").read_text(encoding="utf-8")
    Path("rules.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    Path("logger").symlink_to(mirror)
    done = run("--rules=rules.toml", "./logger")
    assert done.returncode == 0, done.stderr
    assert b"<logger><--interval><5>[TZ=UTC] enclave\n" in done.stderr
    done = run("--rules=rules.toml", "--system=linux", "./logger")
    assert b"<logger><--interval><5>[TZ=UTC] process\n" in done.stderr
