"""Which registers the monitor moves, read from its machine code."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bulkhead.build import compiler
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

_OBJDUMP = compiler.GCC.removesuffix("gcc") + "objdump"
_INSTRUCTION = re.compile(r"^\s*[0-9a-f]+:\s+(\w+)\s+([^\[\n]*)", re.MULTILINE)


@dataclass(frozen=True)
class Moved:
    """A system register is saved by `mrs` and loaded by `msr`, and any other by way of memory."""

    saved: frozenset[str]
    loaded: frozenset[str]


def moved_in(disassembly: str) -> Moved:
    saved, loaded = set(), set()
    for operation, text in _INSTRUCTION.findall(disassembly):
        operands = re.findall(r"\w+", text)
        if operation == "mrs":
            saved.add(operands[1])
        elif operation == "msr":
            loaded.add(operands[0])
        elif operation in ("str", "stp"):
            saved.update(operands)
        elif operation in ("ldr", "ldp"):
            loaded.update(operands[: 1 + (operation == "ldp")])
    return Moved(frozenset(saved), frozenset(loaded))


def moved_by_the_monitor(tree: Path = FIRMWARE) -> Moved:
    """Reset is in a section of its own, and is left out."""
    flags, source = compiler.kernel_unit(tree).flags, tree / "kernel/arch/aarch64/monitor.S"
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder) / "monitor.o"
        run([compiler.GCC, *flags, "-c", source, "-o", built])
        return moved_in(run([_OBJDUMP, "-dj.text", "--no-show-raw-insn", built]).decode())
