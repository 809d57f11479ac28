"""Bulkhead as a stranger has it: installed, with no privilege, and a space in every path.

pip takes the dependencies unpinned, and the cache starts empty, so these need the network.
"""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from bulkhead.build.tools import run
from bulkhead.paths import ROOT

pytestmark = pytest.mark.nightly

NOBODY = 65534
PACKED = ("attacks", "dashboards", "datasets", "examples", "firmware", "inventory", "scenarios")
# The rest is kept, as it may say how this host reaches PyPI.
DROPPED = ("BULKHEAD_CACHE", "BULKHEAD_KEYS", "GIT_DIR", "PIP_CACHE", "PYTEST", "PYTHON", "XDG_")
OFFLINE = ("unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh")


class User:
    def __init__(self, top):
        self.top, self.home, self.source = top, top / "my home", top / "a clone"
        self._account = {}
        if os.geteuid() == 0:
            self._account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(top, NOBODY, NOBODY)
        kept = {name: value for name, value in os.environ.items() if not name.startswith(DROPPED)}
        self._environment = kept | {
            "HOME": str(self.home),
            "TMPDIR": str(top / "my temporaries"),
            "PATH": "/usr/local/bin:/usr/bin:/bin",
        }
        self.run("mkdir", self.home, self.source, self._environment["TMPDIR"])

    def run(self, *words, cwd=None, input=b""):
        options = {"cwd": cwd or self.top, "env": self._environment, **self._account}
        done = subprocess.run(words, input=input, capture_output=True, **options)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-4000:]
        return done.stdout.decode()

    def install(self, name, requirement):
        venv = self.top / name
        self.run("/usr/bin/python3", "-m", "venv", venv)
        self.run(venv / "bin/pip", "install", requirement)
        return venv

    def bulkhead(self, venv, *words, within=()):
        """Its JSON, from a new and empty folder."""
        folder = self.run("mktemp", "-d", self.top / "an empty folder XXXX").strip()
        return json.loads(self.run(*within, venv / "bin/bulkhead", *words, "--json", cwd=folder))


@pytest.fixture(scope="module")
def user():
    """With a repository of this tree as it stands. pytest's own folders are closed to others."""
    with tempfile.TemporaryDirectory(prefix="bulkhead installed ") as name:
        user = User(Path(name))
        files = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], ROOT)
        archive = run(["tar", "-c", "--null", "--ignore-failed-read", "-T", "-"], ROOT, files)
        user.run("tar", "-x", cwd=user.source, input=archive)
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
            user.run("git", *words, cwd=user.source)
        yield user


@pytest.fixture(scope="module")
def from_wheel(user):
    builder = user.install("a builder", "build")
    user.run(builder / "bin/python", "-m", "build", "--outdir", "the wheels", user.source)
    [wheel] = (user.top / "the wheels").glob("*.whl")
    return user.install("a venv", wheel)


def package_in(venv):
    [package] = venv.glob("lib/*/site-packages/bulkhead")
    return package


def contents(folder):
    return {
        str(file.relative_to(folder)): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in folder.rglob("*")
        if file.is_file() and file.parent.name != "__pycache__"
    }


def assert_has_the_sources_and_no_more(venv, source):
    wanted = contents(source / "harness/bulkhead")
    for top in PACKED:
        wanted |= {f"_sources/{top}/{name}": sha for name, sha in contents(source / top).items()}
    assert contents(package_in(venv)) == wanted


def modified(venv):
    return {path: path.lstat().st_mtime_ns for path in package_in(venv).rglob("*")}


def verdicts(pair):
    return pair["control"]["verdict"], pair["defended"]["verdict"]


def test_the_wheel_runs_the_demo_and_then_needs_no_network(user, from_wheel):
    assert_has_the_sources_and_no_more(from_wheel, user.source)
    before = modified(from_wheel)
    assert user.bulkhead(from_wheel, "doctor")["ok"]

    demo = user.bulkhead(from_wheel, "demo")
    assert list(map(verdicts, demo["results"])) == [("breached", "held")] * 5
    assert "heap-drain" in Path(demo["report"]).read_text()

    # Only the downloads stay, so that everything is unpacked, compiled and booted again.
    for folder in (user.home / ".cache/bulkhead").glob("*/"):
        if folder.name not in ("deb", "resolved-1"):
            shutil.rmtree(folder)
    flight = user.bulkhead(from_wheel, "fly", "--attack", "linux-crash", within=OFFLINE)
    assert flight["verdict"] == "held"
    assert modified(from_wheel) == before


def test_a_git_url_installs_the_same_and_runs_the_demo_and_the_tutorial(user):
    url = user.source.as_uri().replace("//", "//localhost", 1)
    venv = user.install("another venv", f"bulkhead[suites] @ git+{url}")
    assert_has_the_sources_and_no_more(venv, user.source)
    demo = user.bulkhead(venv, "demo")
    assert list(map(verdicts, demo["results"])) == [("breached", "held")] * 5
    tutorial = user.source / "scenarios/test_tutorial.py"
    options = ("--noconftest", "-p", "no:cacheprovider", "-k", "each_command")
    assert "1 passed" in user.run(venv / "bin/pytest", *options, tutorial)
