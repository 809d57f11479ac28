"""Reduces long series to what a figure can show, and never at the cost of the worst case."""

import numpy as np

from bulkhead.results.report.subject import Column

BINS = 300  # about one for each point of a panel's width


def _bins(time_s: Column, bins: int) -> list[Column]:
    """The indices in each of the equal stretches of time that has any."""
    if not len(time_s):
        return []
    edges_s = np.linspace(time_s[0], time_s[-1], bins + 1)[1:-1]
    parts = np.split(np.arange(len(time_s)), np.searchsorted(time_s, edges_s))
    return [part for part in parts if len(part)]


def peaks(time_s: Column, values: Column, bins: int = BINS) -> Column:
    """The index of the highest value in each stretch of time. Times must ascend."""
    return np.array([part[values[part].argmax()] for part in _bins(time_s, bins)], dtype=int)


def outline(time_s: Column, *levels: Column, bins: int = BINS) -> Column:
    """The indices that draw step functions: each stretch's highest, lowest and last."""
    kept = {int(part[-1]) for part in _bins(time_s, bins)}
    for level in levels:
        kept.update(peaks(time_s, level, bins), peaks(time_s, -level, bins))
    return np.array(sorted(kept), dtype=int)


def level_at(at_s: Column, time_s: Column, values: Column) -> Column:
    """A step function that is zero before its first record."""
    return np.append(0, values)[np.searchsorted(time_s, at_s, side="right")]


def busy_share(start_s: Column, end_s: Column, edges_s: Column) -> Column:
    """The share of each window that the turns fill. A turn may span windows."""

    def passed_s(marks_s: Column) -> Column:
        marks_s = np.sort(marks_s)
        count = np.searchsorted(marks_s, edges_s)
        return np.asarray(count * edges_s - np.append(0, marks_s.cumsum())[count])

    return np.asarray(np.diff(passed_s(start_s) - passed_s(end_s)) / np.diff(edges_s))


def joined(starts: Column, ends: Column, gap: float) -> list[tuple[float, float]]:
    """(start, length) of each span, with spans closer than `gap` made one. None is dropped."""
    spans: list[list[float]] = []
    for start, end in sorted(zip(starts, ends, strict=True)):
        if spans and start - spans[-1][1] <= gap:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    return [(start, end - start) for start, end in spans]
