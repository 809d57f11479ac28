"""Asks addr2line which inlined functions and which line an instruction came from."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bulkhead.build.tools import CROSS_PREFIX, run

_CHECKOUT = re.compile(r".*/(?=(firmware|scenarios|attacks)/)")
_LINE = re.compile(r"([^?].*:[1-9][0-9]*)( \(discriminator [0-9]+\))?")


class Source(NamedTuple):
    inlined: tuple[str, ...] = ()  # the outermost first
    line: str = ""  # FILE:NUMBER, in the innermost


def sources_of(elf: Path, addresses: Sequence[int]) -> list[Source]:
    asked = "".join(f"{each:#x}\n" for each in addresses).encode()
    command = [
        f"{CROSS_PREFIX}addr2line",
        "--addresses",
        "--functions",
        "--inlines",
        "-e",
        str(elf),
    ]
    answers = re.split(r"(?m)^0x[0-9a-f]+\n", run(command, input=asked).decode(errors="replace"))
    return [_source(each.splitlines()) for each in answers[1:]]


def _source(lines: list[str]) -> Source:
    """A function and a line for each frame, the innermost first."""
    known = _LINE.fullmatch(lines[1])
    return Source(tuple(reversed(lines[:-2:2])), _CHECKOUT.sub("", known[1]) if known else "")
