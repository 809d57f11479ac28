"""Asks addr2line which inlined functions and which line an instruction came from."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bulkhead.build.tools import CROSS_PREFIX, run

_CHECKOUT = re.compile(r".*/(?=(firmware|scenarios|attacks)/)")
_LINE = re.compile(r"([^?].*):([1-9][0-9]*)( \(discriminator [0-9]+\))?")


class Line(NamedTuple):
    function: str
    file: str  # empty if it is not known
    line: int


class Source(NamedTuple):
    inlined: tuple[str, ...] = ()  # the outermost first
    line: str = ""  # FILE:NUMBER, in the innermost


def lines_of(elf: Path, addresses: Sequence[int]) -> list[list[Line]]:
    """For each address the function that was linked, after those that were inlined there."""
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
    texts = (each.splitlines() for each in answers[1:])
    return [list(map(_line, each[::2], each[1::2])) for each in texts]


def _line(function: str, place: str) -> Line:
    known = _LINE.fullmatch(place)
    return Line(function, known[1], int(known[2])) if known else Line(function, "", 0)


def sources_of(elf: Path, addresses: Sequence[int]) -> list[Source]:
    return list(map(_source, lines_of(elf, addresses)))


def _source(lines: list[Line]) -> Source:
    _, file, number = lines[0]
    inlined = tuple(each.function for each in reversed(lines[:-1]))
    return Source(inlined, f"{_CHECKOUT.sub('', file)}:{number}" if file else "")
