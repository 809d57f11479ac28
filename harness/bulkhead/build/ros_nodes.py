"""A user's ROS nodes: scripts, arm64 programs, and folders of C and IDL for Cyclone DDS."""

import codecs
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from bulkhead.build.cache import cached
from bulkhead.build.compiler import GCC, compiler_version
from bulkhead.build.tools import not_installed, run
from bulkhead.errors import InputError, RigError, reading

_MAX_BYTES = 32 << 20
_FOR_THE_GUEST = re.compile(rb"#!\s*(/usr/bin/env\s+(python3|sh)|/usr/bin/python3|/bin/sh)(\s|$)")
_MACHINE_OFFSET, _AARCH64 = 18, b"\xb7\0"  # in an ELF header


def read_node(path: Path) -> bytes:
    with reading(path), path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"a ROS node may have {_MAX_BYTES >> 20} MiB at most", path)
    if _FOR_THE_GUEST.match(script := content.removeprefix(codecs.BOM_UTF8)):
        return script.replace(b"\r\n", b"\n")
    if content.startswith(b"\x7fELF") and content.startswith(_AARCH64, _MACHINE_OFFSET):
        return content
    cause = "a ROS node is an arm64 program, or starts with #!/usr/bin/python3 or #!/bin/sh"
    raise InputError(cause, path, 1)


def node_sources(node: Path) -> list[Path]:
    if not node.is_dir():
        return [node]
    return sorted(each for each in node.absolute().iterdir() if each.suffix in (".c", ".h", ".idl"))


def generated_types(folder: Path) -> Path:
    """A folder with NAME.c and NAME.h for each NAME.idl."""
    definitions = [each for each in node_sources(folder) if each.suffix == ".idl"]

    def make(output: Path) -> None:
        for definition in definitions:
            _blaming(folder, ["idlc", "-x", "final", definition], output)

    return cached("idl", [part for each in definitions for part in (each.name, each)], make)


def compile_node(folder: Path, flags: Sequence[str]) -> bytes:
    sources = node_sources(folder)
    if not any(each.suffix == ".c" for each in sources):
        raise InputError("a folder that is a ROS node needs a .c file", folder)
    types = generated_types(folder)
    c_files = [each for each in (*sources, *sorted(types.iterdir())) if each.suffix == ".c"]

    def make(output: Path) -> None:
        _blaming(folder, [GCC, "-O2", "-s", f"-I{types}", *c_files, *flags, "-lm"], output)

    inputs = [compiler_version(), *flags, *(each.name for each in sources)]
    return (cached("ros-node", [*inputs, *sources], make) / "a.out").read_bytes()


def _blaming(folder: Path, command: Sequence[str | Path], output: Path) -> None:
    if not shutil.which(command[0]):
        raise not_installed(str(command[0]))
    try:
        run(command, cwd=output)
    except RigError as error:
        raise InputError(f"the ROS node does not build: {error}", folder) from None
