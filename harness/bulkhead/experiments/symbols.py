"""Addresses in the firmware, for an adversary who has studied the very build that it attacks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from bulkhead.build import compiler
from bulkhead.build.driver_runtime import runtime_unit
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.rules import Platform


def symbol_files(
    attacks: Iterable[Attack], platform: Platform, patches: Sequence[Path]
) -> dict[str, bytes]:
    """By their paths in Linux. A control's patch moves symbols, so each system has its own."""
    files = {}
    for attack in attacks:
        for part, names in attack.spec.payload.symbols.items():
            tree = compiler.patched_tree(patches)
            unit = compiler.kernel_unit(tree, platform) if part == "kernel" else runtime_unit(tree)
            elf = compiler.compile_unit(tree, unit).elf
            for name in names:
                found = _addresses(elf, name)
                if len(found) != 1:
                    cause = f"the {part} has {len(found)} symbols called {name!r}, not one"
                    raise InputError(cause, attack.folder / "attack.toml")
                files[f"etc/bulkhead/symbols/{part}/{name}"] = f"{found.pop():#x}\n".encode()
    return files


def _addresses(elf: Path, name: str) -> set[int]:
    with elf.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        return {each["st_value"] for each in table.get_symbol_by_name(name) or ()}
