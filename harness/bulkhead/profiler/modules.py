"""Finds the code of Linux's modules in a page. Linux relocates it, so most words match, not all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bulkhead.profiler.binaries import Binary
from bulkhead.symbols.elf import Functions

_WORD_BYTES = 4
_PHRASE_BYTES = 3 * _WORD_BYTES
_LEAST_SHARE = 0.5  # of a section's words that must match


@dataclass(frozen=True, eq=False)
class _Code:
    module: str
    words: NDArray[np.uint32]
    functions: Functions


@dataclass(frozen=True)
class Placed:
    module: str
    functions: Functions
    offsets: range  # in the page, of the whole section


class Modules:
    def __init__(self, modules: Iterable[Binary]) -> None:
        self._phrases: dict[bytes, list[tuple[_Code, int]]] = defaultdict(list)
        for module in modules:
            for index, section in module.elf.code_sections.items():
                content = module.elf.bytes_of(section)
                words = np.frombuffer(content, np.uint32, len(content) // _WORD_BYTES)
                code = _Code(module.name, words, Functions(module.elf.symbols([index])))
                for at in range(0, len(content) - _PHRASE_BYTES + 1, _WORD_BYTES):
                    self._phrases[content[at : at + _PHRASE_BYTES]].append((code, at))

    def in_page(self, page: bytes) -> list[Placed]:
        """The likeliest first."""
        votes = Counter(
            (code, at - code_at)
            for at in range(0, len(page), _WORD_BYTES)
            for code, code_at in self._phrases.get(page[at : at + _PHRASE_BYTES], ())
        )
        words, found = np.frombuffer(page, np.uint32), []
        for (code, start), _ in votes.most_common():
            shift = start // _WORD_BYTES
            here = words[max(shift, 0) : shift + len(code.words)]
            if np.mean(here == code.words[max(-shift, 0) :][: len(here)]) >= _LEAST_SHARE:
                offsets = range(start, start + code.words.nbytes)
                found.append(Placed(code.module, code.functions, offsets))
        return found
