"""Each command of the README works as it is printed, given the files that it names."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bulkhead.paths import DATASETS, ROOT
from bulkhead.results.run import run_folders

# Each with its remark, which may say that it is breached.
COMMANDS = dict(re.findall(r"^    (\S.*?)(?: +# (.*))?$", (ROOT / "README.md").read_text(), re.M))

# Those that need a peer or many minutes, and where the same is done.
ELSEWHERE = {
    "make test": ".ci/run",
    ". .venv/bin/activate": "Makefile",
    "bulkhead fly --autopilot serial:/dev/pts/7": "harness/tests/autopilot",
    "bulkhead fly --ros 1 --ros-node node.py": "scenarios/ros",
    "make dashboards": "scenarios/dashboards/test_dashboards_command.py",
    "robot scenarios/": "scenarios/suites/test_robot_suites.py",
    "bulkhead attack run all --rules rules.toml": "scenarios/own/test_own_systems.py",
    "make papers": "harness/tests/report/test_report_papers.py",
}
REFUSED = {"bulkhead build --rules rules.toml --release": 2}  # as the rules name no key yet


def test_the_commands_that_are_left_to_others_are_in_it():
    assert len(COMMANDS) > 25
    assert ELSEWHERE.keys() | REFUSED.keys() <= COMMANDS.keys()
    assert all((ROOT / each).exists() for each in ELSEWHERE.values())


def as_the_rig_has_it(command):
    """`make` would set up, and leave its runs in the checkout."""
    if target := re.fullmatch(r"make (\S+)", command):
        recipe = rf"^{target[1]}: .*\n\t\$\(BIN\)/(.*)"
        return re.search(recipe, (ROOT / "Makefile").read_text(), re.M)[1].replace("$$", "$")
    return command


@pytest.mark.campaign
def test_the_rest_work_in_their_order(tmp_path):
    folder, where = tmp_path / "my robot", tmp_path / "where"
    folder.mkdir()
    for name, source in {
        "survey.plan": "missions/demo.plan",
        "field.toml": "worlds/demo.toml",
        "field.tlog": "sitl/bulkhead.tlog",
        "data.bin": "missions/demo.plan",
    }.items():
        shutil.copy(DATASETS / source, folder / name)
    environment = {name: text for name, text in os.environ.items() if "PYTEST" not in name} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "BULKHEAD_KEYS": str(tmp_path / "keys"),
        "BULKHEAD_PASSPHRASE": "a passphrase",
    }
    runs = folder / "runs"
    for command in (each for each in COMMANDS if each not in ELSEWHERE):
        line = as_the_rig_has_it(command)
        if "runs/NAME" in line or "before/" in line:
            run = next(
                each for each in run_folders(runs) if "bench-heap-drain-defended" in each.name
            )
            line = re.sub("runs/NAME|before/|after/", f"runs/{run.name}", line)
        script = f'{line}\nstatus=$?; printf %s "$PWD" >"$0"; exit $status'
        done = subprocess.run(
            ["sh", "-c", script, where], cwd=folder, env=environment, capture_output=True, text=True
        )
        due = REFUSED.get(command, int(COMMANDS[command] == "breached"))
        assert done.returncode == due, f"$ {line}\n{done.stdout}{done.stderr}"
        folder = where.read_text()
