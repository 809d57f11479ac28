"""Finds a benchmark's samples among the counter's readings.

The guest marks nothing. A sample lies between two readings that are exactly its value apart, and
all samples of a benchmark begin at one place in the code and end at another.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_VALUES_THAT_VOTE = 64


@dataclass(frozen=True)
class Readings:
    """In the order in which the guest took them."""

    instructions: NDArray[np.int64]  # that had run by then
    places: NDArray[np.int64]  # a number for each instruction that reads the counter
    turns: NDArray[np.int64]


@dataclass(frozen=True)
class Sample:
    value: int
    turn: int  # in which it was reported


def _pairs(readings: Readings, value: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and the second of all readings that are so far apart."""
    due = readings.instructions - value
    firsts = np.searchsorted(readings.instructions, due).clip(max=len(due) - 1)
    [seconds] = np.nonzero(readings.instructions[firsts] == due)
    return firsts[seconds], seconds


def _usual_places(readings: Readings, samples: Sequence[Sample]) -> tuple[int, int] | None:
    """The two that account for most samples."""
    votes: Counter[tuple[int, int]] = Counter()
    voters = dict(Counter(each.value for each in samples).most_common(_VALUES_THAT_VOTE))
    for value, wanted in voters.items():
        began, ended = (readings.places[each].tolist() for each in _pairs(readings, value))
        for places, found in Counter(zip(began, ended, strict=True)).items():
            votes[places] += min(found, wanted)
    # A few samples may be chance in a long run, but not half of them.
    return next(
        (places for places, n in votes.most_common(1) if 2 * n >= sum(voters.values())), None
    )


def find_samples(readings: Readings, samples: Sequence[Sample]) -> list[tuple[int, int] | None]:
    """Each one's two readings. None if it has none, as when the core was idle in between."""
    found: list[tuple[int, int] | None] = [None] * len(samples)
    places = _usual_places(readings, samples) if len(readings.places) else None
    if places is None:
        return found
    firsts = {
        int(readings.instructions[each]): int(each)
        for each in np.flatnonzero(readings.places == places[0])
    }
    seconds = np.flatnonzero(readings.places == places[1]).tolist()
    instructions, turns = readings.instructions.tolist(), readings.turns.tolist()
    # From the last, since any warming up comes first.
    for index, sample in reversed(list(enumerate(samples))):
        while seconds and turns[seconds[-1]] > sample.turn:
            seconds.pop()
        for at in reversed(range(len(seconds))):
            first = firsts.get(instructions[seconds[at]] - sample.value)
            if first is not None and first < seconds[at]:
                found[index] = first, seconds[at]
                del seconds[at:]
                break
    return found
