"""One guest for the library's trials, which `bulkhead-proxy run` starts by name."""

from pathlib import Path

import pytest

from bulkhead.build.system import build_system
from bulkhead.rig.guest import boot
from bulkhead.rules import load_rules


@pytest.fixture(scope="module")
def rules():
    return load_rules(Path(__file__).with_name("rules.toml"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("io")


@pytest.fixture(scope="module")
def guest(rules, folder):
    with boot(build_system(rules), folder) as booted:
        assert booted.shell("ifconfig lo up") == (0, "")
        yield booted
