"""Figure 2.12: what Linux loses to Bulkhead, and to a cap on its budget."""

from collections.abc import Iterator
from typing import Any

from matplotlib.ticker import PercentFormatter

from bulkhead.benchmarks.slowdown_rows import BARE, ON_EVERY_SIDE, ROWS, SIDES, SPIN
from bulkhead.papers.pieces import NOTHING, Shown, whole
from bulkhead.papers.results import Benchmarks
from bulkhead.papers.shelf import Measured, Shelf
from bulkhead.results.published import published
from bulkhead.results.report import style
from bulkhead.results.report.optee_side import marked
from bulkhead.results.report.style import BLUE, GREY, INK, OPTEE, Sheet


def _ratios(measured: Measured) -> dict[str, float]:
    return {name: each.overhead.ratio for name, each in measured.results.items() if each.overhead}


def _losses(measured: Measured, shelf: Shelf) -> Iterator[Shown]:
    ratios, found = _ratios(measured), measured.results
    extra = {name: ratios[name] - 1 for name in ROWS if name in ratios}
    if not extra:
        return
    sheet = Sheet(0.9 + 0.17 * len(extra))
    axes = sheet.figure.subplots()
    others = {name: other for name in extra if (other := shelf.optee.counterpart(name))}
    theirs = {
        name: it.result.overhead.ratio - 1 for name, it in others.items() if it.result.overhead
    }
    sources = [other.source for other in others.values()]
    places = [place for place, name in enumerate(extra) if name in theirs]
    hollow: dict[str, Any] = {"color": OPTEE, "marker": "s", "markerfacecolor": "none"}
    sheet.points(axes, [*theirs.values()], places, marked(sources), **hollow)
    sheet.points(axes, [*extra.values()], range(len(extra)), "Bulkhead", color=BLUE, marker="o")
    stated = published("partee").one(metric="share of timer interval")
    axes.axvline(stated.number / 100, color=INK, linewidth=0.9, linestyle=":")
    text = f"published: a world switch is {stated.printed} of the timer's interval"
    sheet.key_line(text, color=INK, linewidth=0.9, linestyle=":")
    axes.axvline(0, color=GREY, linewidth=0.9)
    axes.set_yticks(range(len(extra)), [style.label(name) for name in extra])
    axes.set(xlabel="Extra time, over that with no firmware", ylim=(len(extra) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="both")
    table = [
        ["Work", "Without Bulkhead", "With it", "Its 99%", "Maximum", "Extra", marked(sources)]
    ]
    for name, share in extra.items():
        own, bare = found[name], found.get(f"{name}/{BARE}")
        costs = bare.median if bare else None, own.median, own.p99, own.max
        last = f"{theirs[name]:+.3%}" if name in theirs else NOTHING
        table.append([name, *map(whole, costs), f"{share:+.3%}", last])
    caption = (
        f"Medians, with no enclave due. Only {SPIN}, which masks Linux's interrupts, is exact."
        " The others also vary with Linux's own state from boot to boot, in both directions."
    )
    title = "Linux with and without Bulkhead"
    shown = Shown(title, caption, measured.unit, (), table, sheet.finish(), results=[*extra])
    yield shown.with_optee(sources, shelf)


def _sides(measured: Measured) -> Iterator[Shown]:
    ratios = _ratios(measured)
    table = [["Setting", "In proportion", *ON_EVERY_SIDE]]
    for side in SIDES.values():
        own = [ratios.get(side.result_name(row)) for row in ON_EVERY_SIDE]
        due = f"{100 / side.cap_percent:.4f}" if side.cap_percent else NOTHING
        if any(own):
            table.append([side.what, due, *(f"{each:.4f}" if each else NOTHING for each in own)])
    if table[1:]:
        caption = "The time that the work takes, over that with none of our firmware."
        yield Shown("With a cap, and in other settings", caption, "ratios of medians", table=table)


def _draw(measured: Measured, shelf: Shelf) -> Iterator[Shown]:
    yield from _losses(measured, shelf)
    yield from _sides(measured)


SLOWDOWN = Benchmarks.of_set("slowdown", _draw)
