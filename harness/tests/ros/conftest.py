"""The bridge's Python, as the build ships it, and its conversions, compiled for the host."""

import ctypes
import importlib
from types import SimpleNamespace

import pytest

from bulkhead.build import ros
from bulkhead.build.tools import run

MODULES = ("abi", "bridge", "graph", "kinds", "ledger", "mirror", "names", "topics", "wire")


@pytest.fixture(scope="session")
def guest_side(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    ros.copy_bridge(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        modules = {name: importlib.import_module(f"bulkhead_ros.{name}") for name in MODULES}
    return SimpleNamespace(**modules)


@pytest.fixture(scope="session")
def kinds(guest_side, tmp_path_factory):
    """With power-on at ROS's 1,000 s, and 7 s ago."""
    library = tmp_path_factory.mktemp("native") / "drone.so"
    source = ros.SOURCES / "native/drone.c"
    run(["gcc", *ros.C_FLAGS, "-shared", "-fPIC", source, "-lm", "-o", library])
    return guest_side.kinds.Kinds(ctypes.CDLL(library), lambda: 7 * 10**9, lambda: 10**12)
