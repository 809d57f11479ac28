"""Builds the drone's logic for the host, under sanitizers, and runs firmware/drone/tests."""

import subprocess
import time

import pytest

from bulkhead.build.mavlink import generate_headers
from bulkhead.paths import FIRMWARE

DRONE = FIRMWARE / "drone"
FLAGS = [
    *("-std=gnu17", "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wvla"),
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
    *(f"-I{FIRMWARE}", f"-I{FIRMWARE / 'lib' / 'include'}"),
]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.h")}


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mavlink")
    generate_headers(folder)
    return folder


@pytest.fixture(scope="module")
def library(tmp_path_factory, headers):
    """Every module but the programs' main.c."""
    folder = tmp_path_factory.mktemp("drone")
    sources = [p for p in DRONE.glob("*/*.c") if not p.match("main.c") and not p.match("test_*")]
    run("gcc", *FLAGS, "-isystem", headers, "-c", *sources, cwd=folder)
    run("ar", "rcs", "drone.a", *folder.glob("*.o"), cwd=folder)
    return folder / "drone.a"


@pytest.mark.parametrize("source", sorted(DRONE.glob("tests/test_*.c")), ids=lambda path: path.stem)
def test_logic(source, headers, library, tmp_path):
    run("gcc", *FLAGS, "-isystem", headers, source, library, "-lm", "-o", "test", cwd=tmp_path)
    run("./test", cwd=tmp_path)


def test_headers_are_made_quietly_and_alike_on_another_day(headers, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(time, "strftime", lambda *_: "Sat Jan 01 2000")
    generate_headers(tmp_path)
    assert (tmp_path / "common" / "mavlink.h").is_file()
    assert contents(tmp_path) == contents(headers)
    assert capsys.readouterr() == ("", "")
