"""The checksum that is due from each workload in scenarios/benchmarks/workloads. Where a result can
be had by another method than the workload's, it is."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bulkhead.abi import Headers
from bulkhead.paths import SCENARIOS

FOLDER = SCENARIOS / "benchmarks/workloads"

_Pixels = NDArray[np.int64]
_SQUARES = np.add.outer(np.arange(-3, 4) ** 2, np.arange(-3, 4) ** 2)  # from a window's centre


@cache
def sizes() -> Headers:
    return Headers(FOLDER / "sizes.h")


def draws(seed: int) -> Iterator[int]:
    while True:
        seed = (seed * 1664525 + 1013904223) % 2**32
        yield seed >> 8


def folded(seed: int, values: Iterable[int]) -> int:
    for value in values:
        seed = ((seed ^ int(value)) * 0x100000001B3 + 1) % 2**64
    return seed


def _hanoi(seed: int) -> Iterator[int]:
    """A move follows from the bits of its number. An even tower would end on the other peg."""
    discs = sizes()["HANOI_DISCS"]
    turn = 1 if discs % 2 else -1
    for move in range(1, 2**discs):
        source, target = move & move - 1, (move | move - 1) + 1
        disc = (move & -move).bit_length()
        yield disc << 4 | (seed + turn * source) % 3 << 2 | (seed + turn * target) % 3


def _dhrystone(seed: int) -> Iterator[int]:
    totals, label, grade, amount = [0] * sizes()["DHRYSTONE_SIDE"], [ord("m")] * 30, 0, 0
    for number, operand in enumerate(islice(draws(seed), sizes()["DHRYSTONE_PASSES"])):
        place, letter = operand % len(label), ord("a") + (operand >> 8) % 26
        grade = (grade + (1 if letter < label[place] else 2 if letter > label[place] else 3)) % 4
        label[place] = letter
        choices = amount + operand, amount * 5 - operand, amount // (operand % 7 + 1)
        amount = (*choices, amount ^ operand)[grade] % 2**32
        totals[number % len(totals)] += amount
        yield totals[number % len(totals)] % 2**32


def _whetstone(seed: int) -> Iterator[int]:
    """The mixing is linear, and so is one matrix."""
    mix, source = np.eye(4), draws(seed)
    for row in range(4):
        mix[row] = (mix[row] + mix[(row + 1) % 4] - mix[(row + 2) % 4] / 3) * 0.55
    mixes = np.linalg.matrix_power(mix, 6)
    for _ in range(sizes()["WHETSTONE_PASSES"]):
        a, b, c, d = mixes @ [1 + each / 2**24 for each in islice(source, 4)]
        angle, growth = math.atan(math.sin(a) * math.cos(b)), math.cbrt(1 + c * c)
        yield round(((angle * growth + 1) / (angle**2 + growth**2 + 1) + d) * 1000)


def _basicmath(seed: int) -> Iterator[int]:
    source = draws(seed)
    for _ in range(sizes()["BASICMATH_PASSES"]):
        yield 1000 * (root := next(source) % 100 - 50)
        for step in islice(source, 2):
            yield 1000 * (root := root + 1 + step % 20)
        yield math.isqrt(next(source) * 255)
        yield round(math.radians(next(source) % 360) * 1000)


def _windows(seed: int) -> tuple[_Pixels, _Pixels]:
    """The 7 by 7 around each inner pixel, and how far each is from the centre's brightness."""
    side = sizes()["SUSAN_SIDE"]
    places = zip(product(range(side), repeat=2), draws(seed), strict=False)
    pixels = [60 + (y // 9 + x // 7) % 2 * 100 + noise % 24 for (y, x), noise in places]
    windows = sliding_window_view(np.reshape(pixels, (side, side)), (7, 7))
    return windows, np.abs(windows - windows[:, :, 3:4, 3:4])


def _response(seed: int, area: int) -> _Pixels:
    alike = (_windows(seed)[1] < sizes()["SUSAN_THRESHOLD"]) & (_SQUARES <= 10)
    return np.asarray(np.maximum(area - alike.sum(axis=(2, 3)), 0))


def _edges(seed: int) -> Iterator[int]:
    yield from _response(seed, 28).ravel().tolist()


def _corners(seed: int) -> Iterator[int]:
    response = _response(seed, 19)
    highest = sliding_window_view(np.pad(response, 1), (3, 3)).max(axis=(2, 3))
    for y, x in np.argwhere((response > 0) & (response == highest)) + 3:
        yield y * sizes()["SUSAN_SIDE"] + x


def _smoothing(seed: int) -> Iterator[int]:
    windows, differences = _windows(seed)
    weights = np.maximum(sizes()["SUSAN_THRESHOLD"] - differences, 0) * np.maximum(9 - _SQUARES, 0)
    yield from ((weights * windows).sum(axis=(2, 3)) // weights.sum(axis=(2, 3))).flat


def _qsort(seed: int) -> Iterator[int]:
    source, count = draws(seed), sizes()["QSORT_POINTS"]
    yield from sorted(sum((each % 10000) ** 2 for each in islice(source, 3)) for _ in range(count))


def _bitcount(seed: int) -> Iterator[int]:
    for each in islice(draws(seed), sizes()["BITCOUNT_WORDS"]):
        yield from [(each * 255).bit_count()] * 3


def _allocate(seed: int) -> Iterator[int]:
    for mark in islice(draws(seed), sizes()["ALLOCATE_BLOCKS"]):
        words = (1 + mark % sizes()["ALLOCATE_MOST_PAGES"]) * sizes()["ALLOCATE_PAGE_BYTES"] // 8
        yield sum(range(mark, mark + words, sizes()["ALLOCATE_STRIDE"]))


WORKLOADS: dict[str, Callable[[int], Iterator[int]]] = {
    "hanoi": _hanoi,
    "dhrystone": _dhrystone,
    "whetstone": _whetstone,
    "basicmath": _basicmath,
    "susan-corners": _corners,
    "susan-edges": _edges,
    "susan-smoothing": _smoothing,
    "qsort": _qsort,
    "bitcount": _bitcount,
    "allocate": _allocate,
}


@cache
def checksum(name: str, seed: int) -> int:
    """Unsigned, of 64 bits. The seed has 32."""
    return folded(seed, WORKLOADS[name](seed))
