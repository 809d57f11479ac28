"""An enclave's fault, from the kernel's records to the names and lines that its author reads."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from bulkhead.build.static import compile_static
from bulkhead.cli.showing import print_pair, print_run
from bulkhead.debug.backtrace import faults_of
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.conduct import run_experiments
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.pair import run_pairs
from bulkhead.paths import FIRMWARE
from bulkhead.reproduce.replay import replay
from bulkhead.results.run import Run
from bulkhead.results.tables import only

NULL_WRITE = "a write to address 0, where nothing is mapped"


@pytest.fixture(scope="module")
def project(copy_project):
    return copy_project("clumsy.c")


@pytest.fixture(scope="module")
def run(project):
    [run] = run_experiments([Experiment(project / "runs", rules=project / "clumsy.toml")])
    return run


@pytest.fixture(scope="module")
def faults(run):
    return {each.program: each for each in faults_of(run.folder)}


@pytest.mark.parametrize(
    ("program", "cause", "comments", "outermost"),
    [
        ("null", NULL_WRITE, "store leaf call_leaf main-null", "enclave_start"),
        ("threaded", NULL_WRITE, "store leaf call_leaf", "run"),
        ("reader", "a read of address 0x8,", "read_after_a_call main-reader", "enclave_start"),
        ("printer", "a Linux system call", "print main-printer", "enclave_start"),
        ("jumper", "a jump to address 0x12345678,", "jump main-jumper", "enclave_start"),
    ],
)
def test_each_caller_is_named_with_the_users_own_file(
    faults, project, line_of, program, cause, comments, outermost
):
    fault = faults[program]
    *own, last = fault.frames[program == "jumper" :]
    assert fault.cause.startswith(cause)
    assert [(each.function, each.file, each.line) for each in own] == [
        (each.partition("-")[0], str(project / "clumsy.c"), line_of("clumsy.c", each))
        for each in comments.split()
    ]
    assert (last.function, fault.remark) == (outermost, "")
    assert last.file.startswith(str(FIRMWARE / "lib/enclave"))


def test_a_stack_overflow_is_called_one_and_its_frames_are_folded(faults, line_of):
    heading, _, repeated, remark = faults["deep"].lines()
    assert ": a stack overflow, at a write to address 0x1f6f" in heading
    assert repeated.endswith(f"clumsy.c:{line_of('clumsy.c', 'descend')}, 15 times")
    assert "records no more frames" in remark


def test_an_overwritten_frame_ends_the_backtrace(faults):
    assert [each.function for each in faults["smasher"].frames] == ["store", "leaf", "smash"]
    assert "the chain of frames is broken" in faults["smasher"].remark


def test_the_longest_walk_is_a_short_stay_in_the_kernel(run):
    rows = only(run.table("events"), "fault", "exit").to_pylist()
    began_s, ended_s = (row["time_s"] for row in rows if row["program"] == "deep")
    assert 16 * 20 < (ended_s - began_s) * run.record.ticks_per_second < 1500


def test_the_log_and_the_command_show_it(run, project, line_of, capsys):
    frame = f"#0 store at {project}/clumsy.c:{line_of('clumsy.c', 'store')} (inlined)\n"
    after = (run.folder / "programs.log").read_text().partition(f"null: [fault: {NULL_WRITE}")[2]
    assert after.splitlines(keepends=True)[1].lstrip() == frame
    print_run(run)
    printed = capsys.readouterr().out
    assert f" s: {NULL_WRITE}\n    {frame}" in printed
    assert "programs.log has 2 more faults." in printed


@pytest.mark.nightly
def test_a_replay_keeps_it_with_no_symbols_and_a_first_run_says_that_it_has_none(run, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "copy")
    (copy / "boot/symbols.json").write_text(json.dumps({"format_version": 1, "entries": {}}))
    assert faults_of(replay(Run.open(copy), tmp_path).folder) == faults_of(run.folder)

    (copy / "faults.json").unlink()
    bare, named = faults_of(replay(Run.open(copy), tmp_path).folder)[0], faults_of(run.folder)[0]
    assert "no longer has this program's symbols" in bare.remark
    assert [it.address for it in bare.frames] == [
        it.address for it in named.frames if not it.inlined
    ]


@pytest.mark.nightly
def test_an_attack_on_a_system_that_faults_shows_why(project, capsys):
    attacks = (find_attack("linux-crash"),)
    chosen = Experiment(project / "runs", rules=project / "clumsy.toml", attacks=attacks)
    print_pair(*run_pairs([chosen]))
    assert f"#0 store at {project}/clumsy.c:" in capsys.readouterr().out


SCENARIO = """
import pytest

@pytest.mark.guest(rules="clumsy.toml")
def test_it(console):
    console.expect("never said", limit_s=0.1, program="null")
"""


@pytest.mark.nightly
def test_a_failing_scenario_shows_it(project):
    (project / "test_mine.py").write_text(SCENARIO)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=project, capture_output=True, text=True
    )
    failure, _, summary = done.stdout.partition("Bulkhead's runs")
    assert done.returncode == 1, done.stdout
    assert all(f"#0 store at {project}/clumsy.c:" in part for part in (failure, summary))


@pytest.mark.nightly
def test_exec_names_the_line_of_a_fatal_signal(tmp_path):
    (tmp_path / "stray.c").write_text(
        "int main(int count, char **words)\n{ return *words[count]; }\n"
    )
    built = compile_static(tmp_path / "stray.c", "musl", ["-g"])
    words = [sys.executable, "-m", "bulkhead", "exec", built]
    done = subprocess.run(
        words, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert re.search(r"signal 11 at pc .*\nbulkhead:   #0 main at .*stray.c:2\n", done.stderr), (
        done.stderr
    )
