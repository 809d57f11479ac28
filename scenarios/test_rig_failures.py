"""When the rig fails, it says so, keeps what it has, and leaves nothing running."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bulkhead.errors import RigError
from bulkhead.experiments.conduct import run_experiments
from bulkhead.experiments.experiment import Experiment
from bulkhead.results.run import Run, run_folders


def eventually(find):
    for _ in range(3000):
        if found := find():
            return found
        time.sleep(0.1)
    pytest.fail("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def child_of(parent):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(") ")[2].split()[1]) == parent:
                return int(stat.parent.name)
        except OSError:
            continue
    pytest.fail("the rig has no child")


@pytest.fixture
def flying(command):
    """A flight whose Linux has booted: the rig's process, QEMU's id and the run's folder."""
    words = command("fly")
    environment = os.environ | {"BULKHEAD_PATIENCE_S": "5"}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as rig:
        try:
            [folder] = eventually(lambda: run_folders(words[-1]))
            console = folder / "console.log"
            eventually(lambda: console.exists() and "ready" in console.read_text())
            yield rig, child_of(rig.pid), folder
        finally:
            rig.kill()


@pytest.mark.parametrize(
    ("whom", "what", "cause"),
    [
        ("qemu", signal.SIGKILL, "QEMU was killed by SIGKILL"),
        ("qemu", signal.SIGSTOP, "the guest hung for 5 s"),
        ("rig", signal.SIGINT, "the run was interrupted"),
        ("rig", signal.SIGTERM, "the run was interrupted"),
    ],
)
def test_a_run_cut_short_is_kept_and_explained(flying, whom, what, cause):
    rig, qemu, folder = flying
    os.kill(qemu if whom == "qemu" else rig.pid, what)
    _, complaint = rig.communicate()
    assert rig.returncode == 3
    for part in (cause, "  bulkhead: ready", str(folder)):
        assert part in complaint
    assert "Traceback" not in complaint
    assert not is_running(qemu)

    run = Run.open(folder)
    assert (run.record.complete, run.record.verdict) == (False, "error")
    assert cause in run.record.sentence
    assert len(run.table("jobs")) > 100


def test_the_replay_of_a_run_cut_short_has_no_verdict_either(flying, bulkhead):
    rig, _, folder = flying
    rig.send_signal(signal.SIGINT)
    rig.communicate()
    again = bulkhead("replay", folder)
    assert (again["verdict"], again["same_digest"]) == ("error", True)
    assert not Run.open(Path(again["run"])).record.complete


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_readable_and_marked(bulkhead, folder, report):
    run = Run.open(folder)
    assert (run.record.complete, run.record.verdict) == (False, "error")
    assert run.table("truth")["time_s"][-1].as_py() >= run.record.end_s - 0.1 > 1
    bulkhead("report", folder, "--output", report)
    assert "cut short" in report.read_text()
    again = bulkhead("replay", folder)
    assert (again["verdict"], again["same_digest"]) == ("error", True)


def test_a_rig_that_is_killed_leaves_no_qemu_and_a_run_that_replays(flying, bulkhead, tmp_path):
    rig, qemu, folder = flying
    eventually(lambda: Run.open(folder).record.ready_s)
    rig.kill()
    eventually(lambda: not is_running(qemu))
    assert_readable_and_marked(bulkhead, folder, tmp_path / "report.html")


# The disk is a small tmpfs that only this script sees. It fills once Linux has booted.
ON_A_DISK_THAT_FILLS = """
mount -t tmpfs -o size=64m small disk && cp -a earlier disk/
"$0" -m bulkhead fly --runs disk 2>during &
until grep -qs '"ready_s": [0-9]' disk/2*/run.json || ! kill -0 $!; do sleep 0.1; done
cat /dev/zero >disk/filler 2>/dev/null
wait $!; echo $? >>during
"$0" -m bulkhead fly --runs disk 2>after; echo $? >>after
rm disk/filler; cp -a disk left
"""


@pytest.mark.nightly
def test_a_disk_that_fills_harms_no_earlier_run_and_marks_this_one(bulkhead, hop, tmp_path):
    earlier = shutil.copytree(bulkhead("fly", *hop)["run"], tmp_path / "earlier")
    (tmp_path / "disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    subprocess.run([*private, ON_A_DISK_THAT_FILLS, sys.executable], cwd=tmp_path, check=True)

    for name, what in (("during", "The partial run is in"), ("after", "cannot begin a run")):
        said = (tmp_path / name).read_text()
        assert "No space left on device" in said
        assert what in said
        assert said.endswith("\n3\n")
        assert "Traceback" not in said
    folder, kept = sorted((tmp_path / "left").iterdir())
    assert list(contents(kept).values()) == [
        (earlier / path.relative_to(kept)).read_bytes() for path in contents(kept)
    ]
    assert len(contents(kept)) == len(contents(earlier))
    assert_readable_and_marked(bulkhead, folder, tmp_path / "report.html")


@pytest.mark.parametrize("verb", ["replay", "report", "bundle"])
def test_a_run_from_a_newer_release_is_refused(bulkhead, tmp_path, verb):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 2}))
    error = bulkhead(verb, tmp_path, status=2)["error"]
    assert f"{tmp_path}/run.json" in error
    assert "a newer Bulkhead wrote this" in error


def test_a_crash_of_the_secure_kernel_gives_its_reason(tmp_path):
    patch = Path(__file__).with_name("kernel-crash.patch")
    with pytest.raises(
        RigError, match=r"the secure kernel stopped: .*FAR_EL1 0+8: exception"
    ) as raised:
        run_experiments([Experiment(tmp_path, patches=(patch,))])
    file, line = re.search(r"\n  #0 trap_from_boot at (.*):(\d+)\n", str(raised.value)).groups()
    assert "ldr x0, [x0]" in Path(file).read_text().splitlines()[int(line) - 1]


def test_a_linux_that_never_boots_is_the_rigs_failure(tmp_path):
    wait_for_ever = bytes.fromhex("7f2003d5 ffffff17")  # wfi; b .-4
    image = tmp_path / "Image"
    image.write_bytes(wait_for_ever.ljust(0x38, b"\0") + b"ARM\x64")
    with pytest.raises(RigError, match="Linux has not reached its shell"):
        run_experiments([Experiment(tmp_path, linux=image)])
