"""The frames of a backtrace, with names and lines."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bulkhead.errors import RigError
from bulkhead.symbols.booted import KERNEL, Symbols, static_symbols, symbols_of
from bulkhead.symbols.sources import Line
from bulkhead.textfile import printable

_FATAL_SIGNAL = re.compile(r"signal [0-9]+ at pc (0x[0-9a-f]+), address \w+")


class Frame(BaseModel, frozen=True):
    address: int
    function: str = ""
    file: str = ""
    line: int = 0
    inlined: bool = False  # into the next

    def __str__(self) -> str:
        where = f"at {self.file}:{self.line}" if self.file else f"at {self.address:#x}"
        text = f"{self.function or '?'} {where}{' (inlined)' * self.inlined}"
        return printable(text)


def numbered(frames: Iterable[Frame]) -> Iterator[str]:
    number = 0
    for frame, same in groupby(frames):
        count = len(list(same))
        yield f"#{number} {frame}" + f", {count} times" * (count > 1)
        number += count


def frames_at(addresses: Iterable[int], lines: Mapping[int, Sequence[Line]]) -> tuple[Frame, ...]:
    return tuple(
        Frame(address=address, **line._asdict(), inlined=depth < len(known))
        for address in addresses
        for known in [lines.get(address) or [Line("", "", 0)]]
        for depth, line in enumerate(known, start=1)
    )


def names_a_caller(link: int, counter: int, symbols: Symbols) -> bool:
    """Once a function has saved the link register, that holds its own last call, or anything."""
    in_another = symbols.function_at(link - 4) != symbols.function_at(counter)
    return in_another and symbols.follows_a_call(link)


def signal_place(rules: Mapping[str, Any], program: str, logged: str) -> list[str]:
    """Where a static program was, if that line is its runtime's word of a fatal signal."""
    if (found := _FATAL_SIGNAL.fullmatch(logged)) and (symbols := static_symbols(rules, program)):
        counter = int(found[1], 16)
        return list(numbered(frames_at([counter], symbols.lines([counter]))))
    return []


def crash_backtrace(crash: str, folder: Path) -> list[str]:
    """From the registers that the kernel's last words give. It keeps no frame pointers."""
    found = re.findall(r"\b(ELR_EL1|LR) ([0-9a-f]{16})", crash)
    registers = {name: int(digits, 16) for name, digits in found}
    if "LR" not in registers or not (symbols := symbols_of(folder, None, KERNEL)):
        return []
    link, calls = registers["LR"], [registers["ELR_EL1"]] if "ELR_EL1" in registers else []
    if not calls or names_a_caller(link, calls[0], symbols):
        calls.append(link - 4)
    with suppress(RigError):  # The crash matters more than a missing tool.
        return list(numbered(frames_at(calls, symbols.lines(calls))))
    return []
