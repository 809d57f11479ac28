"""A fault planted in a copy of the checkout turns its part of `make nightly` red, and is named."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bulkhead.paths import ROOT

pytestmark = pytest.mark.nightly

CHARGE = "    *schedule_of(port) = max(*schedule_of(port), now) + port->interval_ticks;\n"
NO_CHARGE = "    *schedule_of(port) = now;\n"
DAWDLE = "    for (volatile int i = 0; i < 50; i++)\n        ;\n"


@pytest.fixture
def nightly(tmp_path):
    """Replaces the line that charges a message to its sender's rate. Gives the summary, and the
    names of what failed in the JUnit file."""
    for name in ("attacks", "datasets", "firmware", "harness", "scenarios"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)

    def make(replacement, *settings):
        source = tmp_path / "firmware/kernel/core/topic.c"
        assert CHARGE in source.read_text()
        source.write_text(source.read_text().replace(CHARGE, replacement))
        words = ["make", "-o", "setup", "nightly", f"BIN={Path(sys.executable).parent}", "INFLUX="]
        # With new keys, as on a machine other than the one that made the baselines.
        own = {"PYTHONPATH": str(tmp_path / "harness"), "BULKHEAD_KEYS": str(tmp_path / "keys")}
        done = subprocess.run([*words, *settings], cwd=tmp_path, env=os.environ | own)
        assert done.returncode
        [summary] = tmp_path.glob("build/nightly/*/summary.txt")
        failed = ElementTree.parse(tmp_path / "build/junit.xml").iterfind(".//testcase[failure]")
        return summary.read_text(), [case.get("name") for case in failed]

    return make


def test_a_slowdown_in_the_message_path(nightly, tmp_path):
    summary, failed = nightly(CHARGE + DAWDLE, "PARTS=benchmarks report", "BENCH=kernel")
    assert "Failed: benchmarks, in" in summary
    [papers] = tmp_path.glob("build/nightly/*/papers.html")
    assert "enclave-start" in papers.read_text()
    assert "FAILED message-64, bulkhead, lockstep, qemu [median_instructions]: " in summary
    slower = {name.partition(",")[0] for name in failed}
    assert slower - {"linux-message-64"} == {"message-64", "message-4k"}


def test_a_defence_removed(nightly):
    summary, failed = nightly(NO_CHARGE, "PARTS=attacks", "ONLY=topic-flood")
    assert "Failed: attacks" in summary
    assert "was held, and is breached. The defended system was breached." in summary
    assert "test_on_the_bench[topic-flood]" in failed
    assert any(name.startswith("topic-flood") and name.endswith("[outcome]") for name in failed)
