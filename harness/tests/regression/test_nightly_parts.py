"""`make nightly` itself, on a checkout with tiny suites."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bulkhead.paths import ROOT
from bulkhead.testing.rota import DAYS, EVERY_DAY, ROTA

BIN = Path(sys.executable).parent
FAILS = "def test_that_fails():\n    raise AssertionError('<the \\x1b cause>')\n"
SEES_NO_SETTINGS = """
import os
def test_that_passes():
    assert not {"INFLUX_TOKEN", "PARTS", "MAKEFLAGS"} & set(os.environ)
"""


@pytest.fixture
def nightly(tmp_path):
    """Gives whether make succeeded, and what it printed."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "harness/bulkhead", tmp_path / "harness/bulkhead")
    for name in ("firmware", "datasets"):
        (tmp_path / name).symlink_to(ROOT / name)
    for folder, text in (("scenarios", FAILS), ("harness/tests", SEES_NO_SETTINGS)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "test_tiny.py").write_text(text)

    def make(*settings):
        words = ["make", "-o", "setup", "nightly", f"BIN={BIN}", *settings]
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path / "harness")}
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.returncode == 0, done.stdout + done.stderr

    return make


def test_it_goes_on_after_a_failure_and_names_it(nightly, tmp_path):
    succeeded, said = nightly("PARTS=host scenarios", "INFLUX_TOKEN=secret")
    [summary] = [path.read_text() for path in tmp_path.glob("build/nightly/*/summary.txt")]
    assert not succeeded
    assert summary in said
    assert "FAILED test_that_fails: AssertionError: <the" in summary
    assert "ok     host" in summary
    assert "Failed: scenarios, in" in summary
    suites = ElementTree.parse(tmp_path / "build/junit.xml").getroot()
    found = [(each.get("name"), each.get("tests"), each.get("failures")) for each in suites]
    assert found == [("scenarios", "1", "1"), ("host", "1", "0")]


@pytest.mark.parametrize(
    ("settings", "long_tests"),
    [
        (["DAY=mon"], {"test_each_night"}),
        (["DAY=sun"], {"test_each_night", "test_unlisted"}),
        (["DAY=all"], {"test_each_night", "test_unlisted"}),
        (["ONLY=unlisted or fails"], {"test_unlisted"}),
    ],
)
def test_a_night_runs_the_quick_tests_and_its_own_share(nightly, tmp_path, settings, long_tests):
    long = "import pytest\n@pytest.mark.nightly\ndef test_{}():\n    pass\n"
    (tmp_path / "scenarios/test_random_worlds.py").write_text(long.format("each_night"))
    (tmp_path / "scenarios/test_new.py").write_text(long.format("unlisted"))
    (tmp_path / "pytest.ini").touch()
    nightly("PARTS=scenarios", *settings)
    cases = ElementTree.parse(tmp_path / "build/junit.xml").iterfind(".//testcase")
    assert {each.get("name") for each in cases} == {"test_that_fails", *long_tests}


def test_the_rota_names_each_path_once_and_none_that_is_gone():
    paths = [path for each in ROTA.values() for path in each]
    assert ROTA.keys() == {*DAYS, EVERY_DAY}
    assert len(paths) == len(set(paths))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["PARTS=host", "ONLY=no_such_test"], "no test was selected"),
        (["PARTS=hots"], "no part is called 'hots'"),
        (["DAY=monday"], "no day is called 'monday'"),
        (["PARTS=benchmarks", "BENCH=kernal"], "no benchmark is called 'kernal'"),
        (["INFLUX=nonsense"], "InfluxDB's URL is not of the form"),
    ],
)
def test_a_night_that_checks_nothing_is_no_success(nightly, settings, cause):
    succeeded, said = nightly(*settings)
    assert not succeeded
    assert cause in said
