import json
import subprocess
import sys

import pytest

from bulkhead.paths import DATASETS, ROOT


def pytest_collection_modifyitems(config, items):
    """No package has OP-TEE's images or examples, so the tests of them have to be asked for."""
    for marker in ("optee", "peer_tas"):
        if marker not in config.option.markexpr:
            unasked = [item for item in items if item.get_closest_marker(marker)]
            config.hook.pytest_deselected(items=unasked)
            items[:] = [item for item in items if item not in unasked]


@pytest.fixture(scope="session")
def hop():
    """The arguments for the shortest flight that has an obstacle."""
    return [DATASETS / "missions/hop.waypoints", "--world", DATASETS / "worlds/hop.toml"]


@pytest.fixture(scope="session")
def hop_flight(hop):
    """The same, for the plugin's fixtures."""
    return {"mission": hop[0], "world": hop[2]}


@pytest.fixture(scope="session")
def aside():
    """Where among the runs one goes that the nightly's baselines leave out.

    They have only what is made from the checkout's files as they are.
    """
    return "aside"


@pytest.fixture(scope="session")
def public():
    folder = ROOT.parent / "shared/data/public"
    if not folder.is_dir():
        pytest.skip("../shared/data/public is absent")
    return folder


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """The words that run `bulkhead` with --json and a runs folder of its own."""

    def words(*arguments):
        runs = tmp_path_factory.mktemp("runs")
        return [sys.executable, "-m", "bulkhead", *map(str, arguments), "--json", "--runs", runs]

    return words


@pytest.fixture(scope="session")
def bulkhead(command):
    """Runs the command, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0):
        done = subprocess.run(command(*arguments), capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run
