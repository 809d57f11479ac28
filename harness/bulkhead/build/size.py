"""How much code there is: what is compiled, and the headers that it includes."""

import re
from collections.abc import Iterable
from pathlib import Path

from bulkhead.build import compiler
from bulkhead.paths import FIRMWARE
from bulkhead.rules import QEMU, Platform

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_ONLY_AT_EL3 = ("monitor.S", "boot.c", "fence.c", "tables.c")


def code_lines(text: str) -> int:
    """Lines of C or assembly that are neither blank nor only a comment."""
    bare = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return sum(1 for line in bare.splitlines() if line.strip())


def _files(unit: compiler.Unit) -> set[Path]:
    return {path.resolve() for path in compiler.included_by(unit.sources, unit.flags)}


def _lines(files: Iterable[Path]) -> int:
    return sum(code_lines(path.read_text(encoding="utf-8")) for path in files)


def privileged_lines(tree: Path = FIRMWARE, platform: Platform = QEMU) -> int:
    return _lines(_files(compiler.kernel_unit(tree, platform)))


def lines_by_level(tree: Path = FIRMWARE, platform: Platform = QEMU) -> dict[str, int]:
    """Each file counts once. S-EL0 has the loader and what every enclave links, but not Debian's
    libraries."""
    privileged = _files(compiler.kernel_unit(tree, platform))
    arch = (tree / "kernel/arch/aarch64").resolve()
    monitor = privileged & {arch / name for name in _ONLY_AT_EL3}
    runtime = compiler.program_unit(tree, tree / "lib/enclave", as_process=False)
    trusted = _files(compiler.loader_unit(tree)) | _files(runtime)
    return {
        "EL3": _lines(monitor),
        "S-EL1": _lines(privileged - monitor),
        "S-EL0": _lines(trusted - privileged),
    }
