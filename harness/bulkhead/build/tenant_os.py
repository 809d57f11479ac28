"""Compiles the OS that the zygote is, and that each tenant runs."""

from dataclasses import replace
from pathlib import Path

from bulkhead.build import compiler

FOLDER = "services/tenant"


def os_unit(tree: Path) -> compiler.Unit:
    folder, loader = tree / FOLDER, tree / "services/loader"
    more = (*sorted((folder / "library").glob("*.c")), loader / "program.c")
    unit = compiler.program_unit(tree, folder, False, (*more, loader / "sodium_port.c"))
    # The library has its own heap, in the donation.
    sources = [each for each in unit.sources if each.parent != tree / "lib/mbedtls/enclave"]
    sources.append(tree / "lib/tee/heap.c")
    return replace(unit, sources=tuple(sources), flags=(*unit.flags, "-Wno-unused-parameter"))
