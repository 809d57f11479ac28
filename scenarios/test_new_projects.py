"""The projects of `bulkhead new` work as they stand, from outside their folders."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bulkhead.build.compiler import patched_tree

pytestmark = pytest.mark.nightly

ROBOT_SUITE = """
*** Settings ***
Library    bulkhead.testing.keywords.Bulkhead

*** Test Cases ***
The Oven Keeps Its Temperature
    ${run} =    Run System    rules=${CURDIR}/oven/rules.toml    bench_s=4
    Verdict Should Be    ${run}    held
    Should Be True    $run.record.end_s >= $run.record.ready_s + 5
"""


@pytest.fixture
def user(tmp_path):
    """Runs a command in a folder with a space, checks its status, and returns what it printed."""
    (tmp_path / "my robots").mkdir()
    environment = {name: text for name, text in os.environ.items() if "PYTEST" not in name} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTEST_DEBUG_TEMPROOT": str(tmp_path),
    }

    def run(line, status=0):
        done = subprocess.run(
            ["sh", "-ec", line],
            cwd=tmp_path / "my robots",
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


def test_an_enclave_with_a_drone_programs_name_builds_and_passes(user):
    user("bulkhead new enclave gateway")
    assert "build/programs/gateway.elf" in user("bulkhead build --rules gateway/rules.toml")
    assert "2 passed" in user("pytest gateway")


def test_robot_framework_runs_an_enclave_for_as_long_as_it_is_told(user, tmp_path):
    user("bulkhead new enclave oven")
    (tmp_path / "my robots/oven.robot").write_text(ROBOT_SUITE)
    assert "1 test, 1 passed" in user("robot oven.robot")


def test_the_attack_passes_its_scenario(user):
    user("bulkhead new attack forged")
    assert "1 passed" in user("pytest forged")


def test_the_attack_holds_beside_a_new_enclave_and_its_runs_outlive_its_folder(user):
    user("bulkhead new enclave oven; bulkhead new attack forged")
    printed = user("bulkhead attack run ./forged --rules oven/rules.toml")
    breach = "breached: Forged orders that reached the victim: 20, where none is allowed.\n"
    assert "(bench): held." in printed
    assert f"control  {breach}" in printed

    user("rm -r forged oven")
    replayed = user("bulkhead replay runs/*-forged-control")
    assert replayed.startswith(breach)
    assert "The digest is the same." in replayed
    page = Path(user("bulkhead report").strip()).read_text()
    assert "Root forges orders on a topic" in page
    assert "The rules let Linux publish" in page


def test_the_readmes_recipe_makes_a_patch_that_the_build_applies(user, tmp_path):
    user("bulkhead new attack forged")
    folder = tmp_path / "my robots/forged"
    recipe = (folder / "README.md").read_text().partition("## Other controls")[2]
    *making, comparing = re.findall(r"^    (.*)", recipe, re.MULTILINE)
    user("\n".join(["cd forged; EDITOR='sed -i 1i//edited'", *making]))
    user(f"cd forged; {comparing}", status=1)
    tree = patched_tree([folder / "control.patch"])
    assert (tree / "kernel/core/topic.c").read_text().startswith("//edited\n")
