import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bulkhead.build.tools import RUN, USES, host_tools, run
from bulkhead.paths import ROOT

SOURCES = ("attacks", "dashboards", "datasets", "examples", "firmware", "inventory", "scenarios")
LICENCES = ("LICENSE", "LICENSES/GPL-2.0-only.txt", "NOTICES.md")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SCHEMA = "harness/tests/dashboards/schema"


@pytest.fixture
def checkout(tmp_path):
    """The package and its set-up, with one file standing for each folder of sources."""
    folder = tmp_path / "a checkout"
    shutil.copytree(ROOT / "harness/bulkhead", folder / "harness/bulkhead")
    shutil.copytree(ROOT / ".ci", folder / ".ci")
    shutil.copytree(ROOT / "LICENSES", folder / "LICENSES")
    for name in ("pyproject.toml", "requirements.txt", ".gitignore", "README.md", *LICENCES):
        shutil.copy(ROOT / name, folder / name)
    shutil.copytree(ROOT / SCHEMA, folder / SCHEMA, ignore=shutil.ignore_patterns("node_modules"))
    for name in SOURCES:
        (folder / name / "build").mkdir(parents=True)
        (folder / name / "build/Kbuild").write_text(name)
    return folder


def install(checkout, hook, site):
    script = f"import hatchling.build as backend; print(backend.{hook}('dist'))"
    wheel = run([sys.executable, "-c", script], cwd=checkout).decode().strip()
    with zipfile.ZipFile(checkout / "dist" / wheel) as archive:
        archive.extractall(site)
    script = (
        "import site, sys; site.addsitedir(sys.argv[1]); "
        "import bulkhead.paths, bulkhead.build.tools as tools; tools.host_tools(); "
        "print(bulkhead.paths.ROOT)"
    )
    return run([sys.executable, "-I", "-S", "-c", script, site]).decode().strip()


def test_a_wheel_carries_the_sources(checkout, tmp_path):
    root = tmp_path / "site/bulkhead/_sources"
    assert install(checkout, "build_wheel", tmp_path / "site") == str(root)
    assert [(root / name / "build/Kbuild").read_text() for name in SOURCES] == list(SOURCES)


def test_a_wheel_has_its_licences_and_nothing_that_work_left_behind(checkout, tmp_path):
    for name in (
        *("examples/a/runs/stray", "examples/a/build/stray", "scenarios/.pytest_cache/stray"),
        *("dashboards/node_modules/stray", "firmware/__pycache__/stray.pyc", "attacks/stray.orig"),
    ):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).touch()
    install(checkout, "build_wheel", tmp_path / "site")
    assert not list((tmp_path / "site").rglob("stray*"))
    [about] = (tmp_path / "site").glob("*.dist-info")
    assert "License-Expression: MIT AND GPL-2.0-only" in (about / "METADATA").read_text()
    for name in LICENCES:
        assert (about / "licenses" / name).read_text() == (ROOT / name).read_text()


def test_the_notices_name_every_dependency():
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["suites"]
    named = set(re.findall(r"`(\S+)`", (ROOT / "NOTICES.md").read_text()))
    assert {Requirement(each).name for each in wanted} <= named


def test_the_sources_of_every_linux_module_say_that_they_are_under_the_gpl():
    folders = [file.parent for name in SOURCES for file in (ROOT / name).rglob("Kbuild")]
    sources = [file for folder in folders for file in folder.glob("*.c")]
    files = [each for each in sources if "#include <linux/" in each.read_text()]
    assert files
    assert [each for each in files if "Identifier: GPL-2.0" not in each.read_text()] == []


def test_the_container_installs_the_tools_of_its_uses():
    text = (ROOT / "Containerfile").read_text()
    [uses], [listing] = re.findall(r'ARG USES="(.*)"', text), re.findall(r"\$\((awk .*)\)", text)
    assert set(USES) - set(uses.split()) == {"dashboards", "develop"}
    script = listing.replace("/opt/bulkhead/", "")
    for chosen in (uses, RUN):
        environment = {**os.environ, "USES": chosen}
        listed = run(["sh", "-c", script], ROOT / "harness/bulkhead/build", env=environment)
        wanted = [tool.package for tool in host_tools() if tool.use in chosen.split()]
        assert listed.decode().split() == wanted


def test_an_editable_install_reads_the_checkout(checkout, tmp_path):
    assert install(checkout, "build_editable", tmp_path / "site") == str(checkout)
    assert not (tmp_path / "site/bulkhead").exists()


def test_every_dependency_is_pinned_without_an_address():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name, validate=True): version for name, version in pins.items()}
    for wanted in map(
        Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
    ):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


class Host:
    """A PATH on which the installers only write down how they were called."""

    def __init__(self, checkout):
        self.checkout, self.bin, self.log = checkout, checkout / "bin", checkout / "log"
        self.bin.mkdir()
        for name in ("cat", "cp", "dirname", "env", "mkdir", "sha256sum"):
            (self.bin / name).symlink_to(shutil.which(name))
        for tool in host_tools():
            if not tool.name.startswith("/"):
                self.add(tool.name)
        self.add("id", "echo 1000")
        self.add("npm", 'echo "npm $1" >>log; mkdir -p "$3/node_modules"')
        self.add("sudo", 'echo sudo >>log; "$@"')
        self.add("apt-get", 'echo "apt-get $*" >>log')
        self.add(
            "python",
            'echo "$2" >>log; [ "$2" != venv ] || { mkdir -p .venv/bin; cp "$0" .venv/bin; }',
        )

    def add(self, name, script=""):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def remove(self, *names):
        for name in names:
            (self.bin / name).unlink()

    def set_up(self):
        self.log.write_text("")
        environment = {**os.environ, "PATH": str(self.bin), "PYTHON": str(self.bin / "python")}
        done = subprocess.run(
            [self.checkout / ".ci/setup"], env=environment, capture_output=True, text=True
        )
        return done, self.log.read_text().splitlines()


@pytest.fixture
def host(checkout):
    return Host(checkout)


@pytest.mark.parametrize(("user", "sudos"), [(0, 0), (1000, 2)])
def test_set_up_installs_only_what_is_missing_and_says_so(host, user, sudos):
    host.add("id", f"echo {user}")
    host.remove("dtc", "patch")
    done, calls = host.set_up()
    assert done.returncode == 0
    assert "Installing Debian packages: device-tree-compiler patch\n" in done.stdout
    assert "apt-get -q install -y --no-install-recommends device-tree-compiler patch" in calls
    assert calls.count("sudo") == sudos


def test_set_up_without_sudo_gives_the_command(host):
    host.remove("dtc", "sudo")
    done, calls = host.set_up()
    assert (done.returncode, calls) == (3, [])
    assert done.stderr.endswith("apt-get install device-tree-compiler\n")


def test_set_up_is_redone_only_when_the_requirements_change(host):
    assert "venv" in host.set_up()[1]
    assert host.set_up()[1] == []
    (host.checkout / "requirements.txt").write_text("")
    assert "venv" in host.set_up()[1]


def test_the_schema_is_installed_again_only_when_its_pins_change(host):
    assert "npm ci" in host.set_up()[1]
    assert "npm ci" not in host.set_up()[1]
    (host.checkout / SCHEMA / "package-lock.json").write_text("{}")
    assert "npm ci" in host.set_up()[1]


def test_set_up_keeps_influxdb_from_starting_at_boot(host):
    host.remove("influxd")
    host.add("sudo", 'echo "$*" >>log')
    done, calls = host.set_up()
    assert done.returncode == 0
    assert "/usr/sbin/update-rc.d influxdb disable" in calls
