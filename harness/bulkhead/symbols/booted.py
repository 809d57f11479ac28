"""Finds the ELF files of what a run booted, and names the functions and lines of addresses.

A run holds stripped code, and the names of the cache's entries that have its symbols.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from os.path import normpath
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from bulkhead.build.compiler import Binary
from bulkhead.errors import InputError, RigError
from bulkhead.paths import FIRMWARE, cache_folder
from bulkhead.stored import read_stored
from bulkhead.symbols.elf import Elf, Functions
from bulkhead.symbols.sources import Line, lines_of

KERNEL, LOADER = "kernel", "loader"

_FILE, _VERSION = Path("boot/symbols.json"), 1


class _Entries(BaseModel):
    format_version: int = _VERSION
    entries: dict[str, Annotated[str, StringConstraints(pattern=r"^[0-9a-f]+$")]]


@dataclass(frozen=True)
class Symbols:
    elf: Path
    # The folders that the file names and where they are for this run, the innermost first.
    moves: tuple[tuple[Path, Path], ...] = ()

    @classmethod
    def of(cls, elf: Path, source: Path | None = None) -> "Symbols":
        """The cache has one build for the same sources in any folder. `source` is this run's."""
        tree, folder = Binary(elf).origin
        is_patched = tree.is_relative_to(cache_folder())  # and then only that copy has its lines
        moves = {} if is_patched else {tree: FIRMWARE}
        if source and not (folder.is_relative_to(tree) and source.is_relative_to(FIRMWARE)):
            moves[folder] = source.parent if source.suffix in (".c", ".S") else source
        return cls(elf, tuple(sorted(moves.items(), key=lambda move: -len(move[0].parts))))

    @cached_property
    def _parsed(self) -> Elf | None:
        return Elf.parse(self.elf.read_bytes())

    @cached_property
    def _functions(self) -> Functions:
        return Functions(self._parsed.symbols() if self._parsed else ())

    def function_at(self, address: int) -> str | None:
        is_code = self._parsed and self._parsed.word_at(address) is not None
        return self._functions.at(address) if is_code else None

    def address_of(self, function: str) -> int:
        for each in self._parsed.symbols() if self._parsed else ():
            if each.name == function:
                return each.address
        raise RigError(f"{self.elf} has no function {function}")

    def follows_a_call(self, address: int) -> bool:
        """Whether the instruction before the address is a BL or a BLR."""
        word = self._parsed.word_at(address - 4) if self._parsed else None
        return word is not None and (word >> 26 == 0b100101 or word & ~0x3E0 == 0xD63F0000)

    def lines(self, addresses: Iterable[int]) -> dict[int, list[Line]]:
        """Of those that are in a function, each with the innermost inlined function first."""
        known = [each for each in set(addresses) if self.function_at(each)]
        found = lines_of(self.elf, known) if known else []
        return {
            address: [each._replace(file=self._moved(each.file)) for each in lines]
            for address, lines in zip(known, found, strict=True)
        }

    def _moved(self, file: str) -> str:
        for old, new in self.moves:
            if Path(file).is_relative_to(old):
                return normpath(new / Path(file).relative_to(old))
        return file


def keep_symbols(files: Mapping[str, Path], folder: Path) -> None:
    """Notes `System.symbols` among the run's boot files, which a replay copies."""
    if files:
        entries = _Entries(entries={name: elf.parent.name for name, elf in files.items()})
        (folder / _FILE).parent.mkdir(exist_ok=True)
        (folder / _FILE).write_text(entries.model_dump_json(indent=1) + "\n", encoding="utf-8")


def symbols_of(folder: Path, rules: Mapping[str, Any] | None, name: str) -> Symbols | None:
    """Of a program of the rules, or with no rules of KERNEL. None if the cache has lost them."""
    sources = {each["name"]: Path(each["source"]) for each in rules["programs"]} if rules else {}
    with suppress(OSError, InputError):
        entries = read_stored(folder / _FILE, _Entries, _VERSION).entries
        if entry := entries.get(f"programs/{name}" if name in sources else name):
            return Symbols.of(cache_folder() / "program" / entry / "program.elf", sources.get(name))
    return None


def static_symbols(rules: Mapping[str, Any], name: str) -> Symbols | None:
    """Of the user's own file that a static enclave runs, if it has names and fixed addresses."""
    static = next((each["static"] for each in rules["programs"] if each["name"] == name), None)
    with suppress(OSError):
        elf = Elf.parse(Path(static["binary"]).read_bytes()) if static else None
        if static and elf and elf.has_fixed_addresses and any(elf.symbols()):
            return Symbols(Path(static["binary"]))
    return None
