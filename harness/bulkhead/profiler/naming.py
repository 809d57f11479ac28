"""Names the program and function of an instruction, by the content of the page that it ran in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkhead.abi import board
from bulkhead.profiler.binaries import KERNEL, Binary
from bulkhead.profiler.counting import PAGE_BYTES, Counted
from bulkhead.profiler.kallsyms import linux_symbols
from bulkhead.profiler.modules import Modules, Placed
from bulkhead.symbols.elf import Functions

UNNAMED = "(no symbols)"

_LINUX_MODULES = range(0xFFFF_8000_0000_0000, 0xFFFF_8000_8000_0000)
_SECURE_RAM = range(board()["BOARD_KERNEL"], board()["BOARD_POOL"])
_BEFORE_THE_MMU = range(board()["BOARD_LINUX_ENTRY"], board()["BOARD_LINUX_TREE"])
_LINUX_KERNEL = range(_LINUX_MODULES.stop, _LINUX_MODULES.stop + len(_BEFORE_THE_MMU))  # nokaslr
_FENCE = range(board()["BOARD_FENCE"], board()["BOARD_LINK"])
_KERNEL_OFFSET = 0xFFFF_FF80_0000_0000


class Place(NamedTuple):
    program: str
    function: str = UNNAMED
    address: int = 0  # as the program was linked
    debug_file: Path | None = None


@dataclass(frozen=True)
class _Match:
    binary: Binary
    address: int  # of the page, as it was linked


class _Pages:
    """All pages of the binaries' code. A first or last page is known by its code alone."""

    def __init__(self, binaries: Sequence[Binary]) -> None:
        self._by_part: dict[tuple[int, int], dict[bytes, list[_Match]]] = defaultdict(dict)
        for binary in binaries:
            pages: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
            for each in binary.elf.code_sections.values():
                end = each.address + len(binary.elf.bytes_of(each))
                for page in range(each.address - each.address % PAGE_BYTES, end, PAGE_BYTES):
                    part = max(each.address - page, 0), min(end - page, PAGE_BYTES)
                    pages[page].append((*part, each.offset + page - each.address))
            for page, parts in pages.items():
                start, end, offset = min(parts)[0], max(parts)[1], parts[0][2]
                code = binary.elf.content[offset + start : offset + end]
                self._by_part[start, end].setdefault(code, []).append(_Match(binary, page))

    def matches(self, page: bytes) -> Iterator[_Match]:
        for (start, end), by_code in self._by_part.items():
            yield from by_code.get(page[start:end], ())


class Names:
    def __init__(
        self, counted: Counted, binaries: Sequence[Binary], linux: Path, on_core: pa.Table
    ) -> None:
        """`on_core` has each `program` that the kernel ran, with its `first` and `last` turn."""
        self._counted, self._linux_image, self._on_core = counted, linux, on_core
        self._pages = _Pages([each for each in binaries if not each.elf.is_module])
        self._modules = Modules(each for each in binaries if each.elf.is_module)
        self._kernel = next((each for each in binaries if each.name == KERNEL), None)
        self._owners: dict[tuple[int, int], tuple[str, _Match] | None] = {}
        self._placed: dict[int, list[Placed]] = {}

    @cached_property
    def _linux(self) -> Functions:
        return Functions(linux_symbols(self._linux_image.read_bytes()))

    def place(self, page: int, address: int) -> Place:
        offset = address % PAGE_BYTES
        for image in (_LINUX_KERNEL, _BEFORE_THE_MMU):
            if address in image:
                at = address - image.start
                return Place("linux", self._linux.at(at) or UNNAMED, at)
        if address in _LINUX_MODULES:
            return self._in_module(page, offset)
        key = page, address - offset
        if key not in self._owners:
            self._owners[key] = self._owner(*key)
        if owner := self._owners[key]:
            name, match = owner
            address = match.address + offset
            function = match.binary.functions.at(address) or UNNAMED
            return Place(name, function, address, match.binary.path)
        return Place(self._stranger(page, address), UNNAMED, address)

    def _in_module(self, page: int, offset: int) -> Place:
        if page not in self._placed:
            self._placed[page] = self._modules.in_page(self._counted.pages[page])
        for each in self._placed[page]:
            if offset in each.offsets:
                at = offset - each.offsets.start
                return Place(each.module, each.functions.at(at) or UNNAMED, at)
        return Place("linux/(module)")

    def _owner(self, page: int, address: int) -> tuple[str, _Match] | None:
        found = list(self._pages.matches(self._counted.pages[page]))
        for match in found:
            # The monitor is linked with the kernel, and runs it at its physical address.
            if match.binary is self._kernel:
                return KERNEL if match.address == address else "monitor", match
        found = [m for m in found if m.address == address or not m.binary.elf.has_fixed_addresses]
        if len(found) > 1:
            found = [each for each in found if self._ran(each.binary, page)] or found
        names = sorted({each.binary.name for each in found})
        return (" or ".join(names), found[0]) if found else None

    def _ran(self, binary: Binary, page: int) -> bool:
        """Whether the trace has it on the core in each turn in which a part of the page was new."""
        stretches = self._counted.stretches
        turns = np.unique(stretches["turn"][stretches["page"] == page]).astype(np.int64)
        name = binary.name if binary.is_enclave else binary.name.partition("/")[0]
        own = self._on_core["program"].to_numpy() == name
        first, last = (self._on_core[each].to_numpy()[own] for each in ("first", "last"))
        return all(np.any((first <= turn) & (turn <= last)) for turn in turns)

    def _stranger(self, page: int, address: int) -> str:
        content = self._counted.pages[page]
        if address - _KERNEL_OFFSET in _SECURE_RAM:
            return KERNEL
        if address in _SECURE_RAM or address < PAGE_BYTES:
            return "monitor"
        if address in _FENCE:
            return "fence"
        return "linux/(vdso)" if b"linux-vdso.so" in content else "(unknown)"
