"""The code and the names of functions in an AArch64 ELF file."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<16xHH20xQ12xH2x")
_SECTION = struct.Struct("<4xIQQQQI20x")
_SYMBOL = struct.Struct("<IBxHQQ")
_ET_REL, _ET_EXEC, _EM_AARCH64 = 1, 2, 183
_SHT_PROGBITS, _SHT_SYMTAB, _SHT_DYNSYM, _SHF_EXECINSTR = 1, 2, 11, 4
_STT_NOTYPE, _STT_FUNC = 0, 2


class Symbol(NamedTuple):
    address: int
    name: str
    size_bytes: int = 0  # zero: up to the next


class Functions:
    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        # Of several names for one address, the last stands: the one with a size, then the shortest.
        self._symbols = sorted(symbols, key=lambda s: (s.address, s.size_bytes, -len(s.name)))
        self._addresses = [each.address for each in self._symbols]

    def at(self, address: int) -> str | None:
        if not (after := bisect_right(self._addresses, address)):
            return None
        start, name, size_bytes = self._symbols[after - 1]
        return None if size_bytes and address >= start + size_bytes else name


class Section(NamedTuple):
    kind: int
    flags: int
    address: int
    offset: int
    size_bytes: int
    link: int


@dataclass(frozen=True)
class Elf:
    content: bytes
    kind: int
    sections: tuple[Section, ...]

    @classmethod
    def parse(cls, content: bytes) -> "Elf | None":
        """None for any other file, and for one that is damaged."""
        if not content.startswith(_MAGIC) or len(content) < _HEADER.size:
            return None
        kind, machine, start, count = _HEADER.unpack_from(content)
        table = content[start : start + count * _SECTION.size]
        if machine != _EM_AARCH64 or len(table) != count * _SECTION.size:
            return None
        return cls(content, kind, tuple(map(Section._make, _SECTION.iter_unpack(table))))

    @property
    def is_module(self) -> bool:
        return self.kind == _ET_REL

    @property
    def has_fixed_addresses(self) -> bool:
        return self.kind == _ET_EXEC

    def bytes_of(self, section: Section) -> bytes:
        return self.content[section.offset : section.offset + section.size_bytes]

    @cached_property
    def code_sections(self) -> dict[int, Section]:
        return {
            index: each
            for index, each in enumerate(self.sections)
            if each.kind == _SHT_PROGBITS and each.flags & _SHF_EXECINSTR and each.size_bytes
        }

    def word_at(self, address: int) -> int | None:
        """The instruction there, if that is in the code."""
        for each in self.code_sections.values():
            if 0 <= (at := address - each.address) <= each.size_bytes - 4 and not at % 4:
                return int.from_bytes(self.bytes_of(each)[at : at + 4], "little")
        return None

    def symbols(self, sections: Iterable[int] | None = None) -> Iterator[Symbol]:
        """Functions and assembly's labels, in those sections or else in all code."""
        wanted = set(self.code_sections if sections is None else sections)
        for table in self.sections:
            if table.kind not in (_SHT_SYMTAB, _SHT_DYNSYM) or table.link >= len(self.sections):
                continue
            names, entries = self.bytes_of(self.sections[table.link]), self.bytes_of(table)
            entries = entries[: len(entries) - len(entries) % _SYMBOL.size]
            for name_at, info, section, address, size_bytes in _SYMBOL.iter_unpack(entries):
                if section in wanted and info & 0xF in (_STT_NOTYPE, _STT_FUNC):
                    name = names[name_at : names.find(0, name_at)].decode(errors="replace")
                    if name and not name.startswith("$"):
                        yield Symbol(address, name, size_bytes)
