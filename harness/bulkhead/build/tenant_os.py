"""Compiles the OS that the zygote is, and that each tenant runs."""

from dataclasses import replace
from pathlib import Path

from bulkhead.build import compiler

FOLDER = "services/tenant"


def os_unit(tree: Path) -> compiler.Unit:
    folder, loader = tree / FOLDER, tree / "services/loader"
    more = (*sorted((folder / "library").glob("*.c")), loader / "program.c")
    unit = compiler.program_unit(tree, folder, False, (*more, loader / "sodium_port.c"))
    return replace(unit, flags=(*unit.flags, "-Wno-unused-parameter"))
