"""`--gdb`, with Debian's gdb in batch mode."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from bulkhead.cli.main import main

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@contextmanager
def waiting(folder, *arguments, **environment):
    """The command's process, and the words that it says will connect gdb."""
    words = [sys.executable, "-m", "bulkhead", *map(str, arguments), "--gdb", "--json"]
    with subprocess.Popen(words, cwd=folder, env=os.environ | environment, **PIPES) as rig:
        try:
            said = next((line for line in rig.stderr if "gdb-multiarch" in line), None)
            assert said, rig.stdout.read()
            yield rig, shlex.split(said)
        finally:
            rig.kill()


def batch(connect, *commands):
    marked = (each for it in commands for each in ("-ex", r"echo \n(gdb)\n", "-ex", it))
    return [*connect, "-nx", "-batch", *marked]


def answers(connect, *commands):
    """What gdb printed for each."""
    options = PIPES | {"stderr": subprocess.STDOUT, "timeout": 900}
    printed = subprocess.run(batch(connect, *commands), **options).stdout
    return [each.strip() for each in printed.split("\n(gdb)\n")[1:]]


def result(rig):
    return json.loads(rig.communicate(timeout=900)[0])


@pytest.mark.nightly
@pytest.mark.parametrize("cores", [1, 2])
def test_gdb_stops_in_the_chosen_enclave_alone(copy_project, line_of, cores):
    project = copy_project("counter.c")
    tally, fault, call, wait = (
        line_of("counter.c", it) for it in ("tally", "fault", "call", "wait")
    )
    steps = [
        ("enclave slow", "now for the enclave slow"),
        ("tbreak main", "counter.c"),
        ("continue", r"breakpoint 1, main \(\)"),
        (f"break counter.c:{tally}", "Breakpoint 2"),
        # Its twin is here first and more often, and the spinner passes this address all the time.
        ("continue", rf"tally \(step=(step@entry=)?1\) at .*counter.c:{tally}\n.*count \+= step"),
        ("info source", f"Located in {re.escape(str(project))}/counter.c"),
        ("print period_ms * 100 + count", "= 3000$"),
        ("continue", "Breakpoint 2"),
        ("print period_ms * 100 + count", "= 3001$"),
        ("backtrace", rf"#1 .* main \(\) at .*counter.c:{call}\n#2 +enclave_start"),
        ("delete", ""),
        ("finish", rf"\n{wait}\t"),
        ("next", rf"^{call}\t"),  # over a sleep in the kernel
        ("watch count", "watchpoint"),
        ("continue", "Old value = 2\nNew value = 3"),
        ("delete", ""),
        ("continue", r"(?s)This is fast.*SIGSEGV"),
        ("enclave fast", "fast"),
        ("backtrace", rf"#0 .*tally .*counter.c:{fault}\n#1 .* main "),
        ("print period_ms * 100 + count", "= 2040$"),
        ("break load_retire", "load.c"),
        ("continue", r"load_retire .*firmware/kernel/core/load.c"),
        ("print rules->programs[0].name", '"fast'),
    ]
    with waiting(project, "run", "--rules", "twins.toml", "--cores", cores) as (rig, connect):
        printed = answers(connect, *(command for command, _ in steps))
        for (command, expected), answer in zip(steps, printed, strict=True):
            assert re.search(expected, answer), (command, printed)
        ran = result(rig)
    assert ran["metrics"]["gdb_stops"] > 0
    assert [each["program"] for each in ran["faults"]] == ["fast", "slow"]
    # Undisturbed, it starts within 0.1 s and faults 41 periods of 30 ms later.
    assert ran["faults"][1]["time_s"] < 1.45


@pytest.mark.nightly
def test_a_replay_that_is_never_stopped_has_the_same_digest(bulkhead, tmp_path):
    original = bulkhead("run")
    with waiting(tmp_path, "replay", original["run"]) as (rig, connect):
        assert "exited normally" in answers(connect, "continue")[0]
        again = result(rig)
    assert again["same_digest"]
    assert (again["metrics"]["gdb_stops"], again["metrics"]["from_snapshot"]) == (0, 0)


@pytest.mark.nightly
def test_a_flight_waits_for_gdb_and_goes_on_when_gdb_is_killed(hop, tmp_path):
    commands = "enclave planner", "break main", "continue", "backtrace", "shell kill -9 $PPID"
    with waiting(tmp_path, "fly", *hop) as (rig, connect):
        assert "firmware/drone/planner/main.c" in answers(connect, *commands)[3]
        assert result(rig)["metrics"]["min_clearance_m"] > 2


@pytest.mark.nightly
def test_a_guest_that_waits_has_not_hung_and_can_be_interrupted(tmp_path):
    with waiting(tmp_path, "run", BULKHEAD_PATIENCE_S="0.1") as (rig, connect):
        private = Path(connect[-1]).parent
        assert private.stat().st_mode & 0o077 == 0
        with pytest.raises(subprocess.TimeoutExpired):
            rig.wait(2)
        rig.send_signal(signal.SIGINT)
        assert "the run was interrupted" in result(rig)["error"]
    assert not private.exists()


@pytest.mark.nightly
def test_gdb_can_interrupt_the_guest_and_end_it(tmp_path):
    later = "shell (sleep 2; kill -INT $PPID) &"
    with waiting(tmp_path, "run", "--for", 1000) as (rig, connect):
        assert "SIGINT" in answers(connect, later, "continue", "kill")[1]
        assert "QEMU exited" in result(rig)["error"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run --target qemu-rpi4", "needs this host's QEMU"),
        ("run --clock realtime", "needs the lockstep clock"),
        ("attack run heap-drain", "`bulkhead attack run` may boot several"),
        ("bench", "`bulkhead bench` may boot several"),
    ],
)
def test_gdb_is_refused_where_it_cannot_work(tmp_path, capsys, words, cause):
    assert main([*words.split(), "--gdb", "--runs", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
