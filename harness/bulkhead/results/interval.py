"""A confidence interval for the ratio of two sets of timings, whatever their distribution."""

from collections.abc import Sequence
from itertools import accumulate
from math import comb

CONFIDENCE = 0.95


def _rank_counts(first: int, second: int) -> list[int]:
    """How many orders of two sets of these sizes give each value of Mann and Whitney's U.

    They are the coefficients of a Gaussian binomial, which is built here a factor at a time.
    """
    counts = [1] + [0] * (first * second)
    for step in range(1, first + 1):
        for u in reversed(range(second + step, len(counts))):
            counts[u] -= counts[u - second - step]
        for u in range(step, len(counts)):
            counts[u] += counts[u - step]
    return counts


def ratio_interval(before: Sequence[float], after: Sequence[float]) -> tuple[float, float] | None:
    """For after / before, by Moses's method: the ratios of all pairs, less the extremes that an
    exact rank test can spare. None if there are too few values for any interval, or one is zero."""
    if not all((*before, *after)):
        return None
    orders = comb(len(before) + len(after), len(before))
    tails = accumulate(_rank_counts(len(before), len(after)))
    rank = sum(2 * tail / orders <= 1 - CONFIDENCE for tail in tails)
    ratios = sorted(new / old for old in before for new in after)
    return (ratios[rank - 1], ratios[-rank]) if rank else None
