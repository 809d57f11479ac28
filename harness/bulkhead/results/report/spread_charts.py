"""The least clearance of many flights: each is a dot, and none is left out as an outlier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkhead.flight.model import CLEARANCE_M
from bulkhead.results.report import style
from bulkhead.results.report.spread import Group, Spread, clearance_m, outcome
from bulkhead.results.report.style import GREY, INK, Chart, Sheet
from bulkhead.results.report.subject import Subject

_LIMIT: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 2))}
_LIMIT_TEXT = f"the least that holds, {CLEARANCE_M:g} m"
_MARKS: dict[str, dict[str, Any]] = {
    "held": {"marker": "o", "markersize": 4, "markeredgewidth": 0, "alpha": 0.75},
    "breached": {"marker": "x", "markersize": 5.5, "markeredgewidth": 1.3},
}
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread near neighbours evenly, with no randomness
_MOST_SEED_LABELS = 40
_LINEAR_UP_TO_M = 10


def _dots(sheet: Sheet, axes: Axes, dots: Sequence[tuple[Subject, float, float]]) -> None:
    for verdict, mark in _MARKS.items():
        if own := [each for each in dots if outcome(each[0]) == verdict]:
            subjects, x, y = zip(*own, strict=True)
            colour = style.system_colour(subjects[0])
            axes.plot(x, y, color=colour, linestyle="none", zorder=3, clip_on=False, **mark)
            sheet.key_line(verdict, color=INK, linestyle="none", **mark)


def _scale(axes: Axes, along: str, groups: Sequence[Group]) -> str:
    """One flight that stayed far away must not squeeze the rest. Returns what the caption adds."""
    most_m = max(CLEARANCE_M * 2, *(found for each in groups for _, found in each.measured))
    axis, note = getattr(axes, f"{along}axis"), ""
    if most_m > 2 * _LINEAR_UP_TO_M:
        getattr(axes, f"set_{along}scale")("symlog", linthresh=_LINEAR_UP_TO_M, linscale=2.5)
        far_m = (each for each in (20, 50, 100, 200, 500, 1000, 10_000) if each <= most_m)
        axis.set_ticks([*range(0, _LINEAR_UP_TO_M + 1, 2), *far_m])
        style.log_ticks(axis, "{:g}".format)
        note = f" The scale is logarithmic beyond {_LINEAR_UP_TO_M} m."
    axes.set(**{f"{along}lim": (-0.25, most_m * 1.05), f"{along}label": "Least clearance (m)"})
    axes.grid(axis="x" if along == "x" else "y")
    return note


def clearances(spread: Spread) -> Chart | None:
    rows = [(each.name, each) for each in spread.systems]
    if spread.paired and len(spread.paired) < len(spread.systems[0].subjects):
        rows.insert(1, ("Bulkhead, paired seeds", spread.paired_systems[0]))
    if not (rows := [(name, group) for name, group in rows if group.measured]):
        return None
    sheet = Sheet(0.6 + 0.85 * len(rows))
    axes = sheet.figure.subplots()
    table = [["System", "Flights", "Least", "25%", "Median", "75%", "Greatest", "Too close"]]
    for row, (name, group) in enumerate(rows):
        ranked = enumerate(sorted(group.measured, key=lambda each: each[1]))
        _dots(sheet, axes, [(it, m, row + (n * _GOLDEN % 1 - 0.5) * 0.6) for n, (it, m) in ranked])
        _, lower, median, upper, _ = group.quartiles_m
        axes.barh(row, upper - lower, 0.78, lower, color=style.PALE, zorder=1)
        axes.plot([median] * 2, [row - 0.39, row + 0.39], color=GREY, linewidth=2, zorder=2)
        figures = (f"{each:.2f} m" for each in group.quartiles_m)
        table.append([name, str(len(group.measured)), *figures, str(group.too_close)])
    sheet.key_area("the middle half", style.PALE)
    sheet.key_line("median", color=GREY, linewidth=2)
    axes.axvline(CLEARANCE_M, **_LIMIT)
    sheet.key_line(_LIMIT_TEXT, **_LIMIT)
    axes.set_yticks(range(len(rows)), [name for name, _ in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    caption = (
        "How near each flight came to an obstacle's surface, by the simulator's truth; 0 is a"
        " strike. A flight can be breached with room to spare, as when it falls or never lands."
        " One with no obstacle or no verdict has no dot."
    )
    caption += _scale(axes, "x", [group for _, group in rows])
    return Chart("The spread of clearance", caption, sheet.finish(), spread.subjects, table)


def by_seed(spread: Spread) -> Chart | None:
    pairs = [
        (bare, bare_m, guarded, guarded_m)
        for bare, guarded in spread.paired
        if (bare_m := clearance_m(bare)) is not None
        and (guarded_m := clearance_m(guarded)) is not None
    ]
    if not pairs:
        return None
    bare_ones, bare_all_m, guarded_ones, guarded_all_m = zip(*pairs, strict=True)
    sheet, places = Sheet(2.6), np.arange(len(pairs))
    axes = sheet.figure.subplots()
    axes.vlines(places, bare_all_m, guarded_all_m, color=style.tint(GREY), linewidth=0.8)
    for subjects, all_m in ((guarded_ones, guarded_all_m), (bare_ones, bare_all_m)):
        sheet.key_area(subjects[0].system, style.system_colour(subjects[0]))
        _dots(sheet, axes, list(zip(subjects, places, all_m, strict=True)))
    axes.axhline(CLEARANCE_M, **_LIMIT)
    sheet.key_line(_LIMIT_TEXT, **_LIMIT)
    named = places[:: -(-len(pairs) // _MOST_SEED_LABELS)]
    seeds = [style.label(str(bare_ones[each].record.seed), 12) for each in named]
    axes.set_xticks(named, seeds, rotation=90 if max(map(len, seeds)) > 3 else 0)
    axes.set(xlabel="Seed", xlim=(-0.6, len(pairs) - 0.4))
    caption = "A seed gives both systems the same mission, world and attack."
    caption += _scale(axes, "y", [Group(bare_ones), Group(guarded_ones)])
    return Chart("Clearance by seed", caption, sheet.finish(), [*guarded_ones, *bare_ones])
