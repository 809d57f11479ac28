"""ROS and its bridge, as files to add to Linux's root. Nothing is fetched until it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bulkhead.abi import abi
from bulkhead.build import apt, debian, guest_packages
from bulkhead.build.cache import Input, cached
from bulkhead.build.compiler import GCC, compiler_version
from bulkhead.build.guest_packages import LIBRARIES, MODULES, PYTHON
from bulkhead.build.ros_nodes import compile_node, read_node
from bulkhead.build.tools import run
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE
from bulkhead.rules import LINUX, Rules

SOURCES = FIRMWARE / "linux/ros"
C_FLAGS = (
    *("-std=gnu17", "-O2", "-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wno-unused-parameter"),
    *("-D_GNU_SOURCE", f"-I{FIRMWARE}", f"-I{FIRMWARE}/lib/include"),
)

_DDS_LIBRARY = "libddsc.so.0debian"
_CONSTANTS = ("BH_OK", "BH_E_DENIED", "BH_E_RATE", "BH_E_SIZE", "BH_MAX_MESSAGE_BYTES")
_RUNTIME = (FIRMWARE / "lib/api", FIRMWARE / "lib/ring", FIRMWARE / "linux/runtime")


@dataclass(frozen=True)
class _Edition:
    packages: str  # by name: their declared dependencies would add Boost and a C++ toolchain
    files: tuple[str, ...]  # beside Python's modules
    libraries: tuple[str, ...]  # that nothing among those files links to
    environment: str


_PYTHON_PACKAGES = (
    f"{PYTHON}-minimal lib{PYTHON}-minimal lib{PYTHON}-stdlib"
    " libc6 libgcc-s1 libexpat1 libffi8 libbz2-1.0 zlib1g"
)
_EDITIONS = {
    1: _Edition(
        "python3-rosmaster python3-rostopic python3-rospy python3-rosgraph python3-roslib"
        " python3-rospkg python3-catkin python3-catkin-pkg python3-genpy python3-genmsg"
        " python3-std-msgs python3-geometry-msgs python3-nav-msgs python3-actionlib-msgs"
        " python3-rosgraph-msgs python3-roscpp-msg python3-yaml python3-defusedxml"
        " python3-rosbag python3-roslz4 libroslz4-1d liblz4-1 libxxhash0 libpython3.11"
        " python3-gnupg python3-pycryptodome python3-pyparsing",
        ("usr/bin/rosmaster", "usr/bin/rostopic", "etc/ros/python_logging.conf"),
        (),
        "ROS_IP=127.0.0.1 ROS_MASTER_URI=http://127.0.0.1:11311",
    ),
    2: _Edition(
        "libddsc0debian cyclonedds-dev libiceoryx-binding-c2 libiceoryx-hoofs2 libiceoryx-posh2"
        " libiceoryx-platform2 libacl1 libatomic1 libssl3 libstdc++6",
        (),
        (_DDS_LIBRARY,),
        "CYCLONEDDS_URI=file:///etc/cyclonedds.xml",
    ),
}


@dataclass(frozen=True)
class Ros:
    version: int
    nodes: tuple[Path, ...] = ()  # started once the bridge is up

    @classmethod
    def chosen(cls, version: int | None, nodes: Sequence[Path]) -> Self | None:
        if version is None and not nodes:
            return None
        if version not in _EDITIONS:
            raise InputError("choose ROS 1 or 2" + ", to run a ROS node" * bool(nodes))
        return cls(version, tuple(nodes))

    def versions(self) -> dict[str, str]:
        return {package.name: package.version for package in self.packages()}

    def packages(self) -> tuple[apt.Package, ...]:
        names = f"{_PYTHON_PACKAGES} {_EDITIONS[self.version].packages}".split()
        return apt.fetch_named("ros", names)

    def files(self, rules: Rules) -> dict[str, bytes]:
        """By their paths from the root."""
        nodes = {
            f"lib/ros/nodes/{index}-{path.resolve().name}": _node(self, path)
            for index, path in enumerate(self.nodes, start=1)
        }
        offered = " ".join(
            topic.name
            for topic in rules.topics
            if not topic.is_pattern and any(each.partition == LINUX for each in topic.publishers)
        )
        settings = (
            f"export PATH=/bin:/usr/bin ROS_VERSION={self.version} ROS_HOME=/run/ros"
            f" {_EDITIONS[self.version].environment} PYTHONUNBUFFERED=1"
            f" BULKHEAD_ROS_OFFERED='{offered}'\n"
        )
        return {
            **guest_packages.read_tree(_debian_root(self)),
            **guest_packages.read_tree(_bridge_root(self)),
            **nodes,
            "bin/bulkhead-ros": (SOURCES / "bulkhead-ros").read_bytes(),
            "etc/bulkhead/ros": settings.encode(),
            "etc/cyclonedds.xml": (SOURCES / "cyclonedds.xml").read_bytes(),
            "etc/hosts": b"127.0.0.1 localhost\n",
            "usr/bin/env": b'#!/bin/sh\nexec /bin/env "$@"\n',
        }


def dds_flags() -> tuple[str, ...]:
    """For compiling arm64 C against the guest's Cyclone DDS."""
    [include] = _in_packages(Ros(2), "usr/include/ddsc")
    return f"-isystem{include.parent}", f"-isystem{include.parent}/aarch64-linux-gnu"


def _dds_link_flags() -> tuple[str, ...]:
    [library] = _in_packages(Ros(2), f"usr/{LIBRARIES}/{_DDS_LIBRARY}")
    return str(library), "-Xlinker", f"-rpath-link={_debian_root(Ros(2)) / LIBRARIES}"


def copy_bridge(folder: Path) -> None:
    """The bridge's Python package, with the constants that it shares with C."""
    package = folder / "bulkhead_ros"
    for source in (SOURCES / package.name).glob("*.py"):
        guest_packages.install(source, package / source.name)
    lines = (f"{name} = {abi()[name]}\n" for name in _CONSTANTS)
    (package / "abi.py").write_text("".join(lines), encoding="utf-8")


def _trees(ros: Ros) -> list[Path]:
    return [debian.tree(package) for package in ros.packages()]


def _in_packages(ros: Ros, path: str) -> list[Path]:
    return [tree / path for tree in _trees(ros) if (tree / path).exists()]


def _debian_root(ros: Ros) -> Path:
    edition = _EDITIONS[ros.version]

    def make(root: Path) -> None:
        guest_packages.install_python(root, _trees(ros))
        [python] = _in_packages(ros, f"usr/bin/{PYTHON}")
        guest_packages.install(python, root / "usr/bin/python3")
        for name in edition.files:
            [file] = _in_packages(ros, name)
            guest_packages.install(file, root / name)
        # The C library loads libgcc_s when a thread exits.
        also = ("libgcc_s.so.1", *edition.libraries)
        guest_packages.install_libraries(root, guest_packages.find_libraries(_trees(ros)), also)

    inputs: list[Input] = [Path(guest_packages.__file__), *edition.files, *edition.libraries]
    return cached("ros", [*inputs, *(each.sha256 for each in ros.packages())], make)


def _bridge_root(ros: Ros) -> Path:
    def make(root: Path) -> None:
        copy_bridge(root / MODULES)
        guest_packages.compile_python(root)
        _link(root / LIBRARIES / "libbulkhead.so", [SOURCES / "native", *_RUNTIME], ["-lm"])
        if ros.version == 2:
            flags = [*dds_flags(), *_dds_link_flags()]
            _link(root / LIBRARIES / "libbulkhead-dds.so", [SOURCES / "dds"], flags)

    folders = ("abi", "lib", "linux", "drone/common", "drone/settings.h")
    inputs: list[Input] = [compiler_version(), Path(__file__), _debian_root(ros).name]
    return cached("ros-bridge", [*inputs, *(FIRMWARE / each for each in folders)], make)


def _link(library: Path, folders: Sequence[Path], flags: Sequence[str]) -> None:
    library.parent.mkdir(parents=True, exist_ok=True)
    sources = [file for folder in folders for file in sorted(folder.glob("*.c"))]
    anywhere = f"-fmacro-prefix-map={FIRMWARE}/="
    run([GCC, *C_FLAGS, anywhere, "-shared", "-fPIC", "-s", *sources, *flags, "-o", library])


def _node(ros: Ros, path: Path) -> bytes:
    if not path.is_dir():
        return read_node(path)
    if ros.version != 2:
        raise InputError("a folder is built against Cyclone DDS, so it needs ROS 2", path)
    return compile_node(path, [*dds_flags(), *_dds_link_flags()])
