"""Figure 2.14: a message's latency on each path, by its size."""

from collections.abc import Iterator

from bulkhead.benchmarks.groups import SETS
from bulkhead.papers.pieces import Shown, whole
from bulkhead.papers.results import Benchmarks
from bulkhead.papers.shelf import Measured, Shelf
from bulkhead.results.report import style, sweep_charts
from bulkhead.results.report.optee_side import counts_instructions, marked
from bulkhead.results.report.sweep_charts import Curves

_PATHS = {
    "process": "Within a process",
    "process-sync": "Within a process, through the kernel",
    "partition": "Within a partition",
    "between": "Between partitions",
}
_ROUND_TRIP = "round-trip"  # OP-TEE has only calls, so this is what it can be measured on
_NAMES = [name for name in SETS["messages"] if name.partition("/")[0] in (*_PATHS, _ROUND_TRIP)]


def _shown(title: str, caption: str, curves: Curves, unit: str) -> Shown:
    sizes = sorted({size for points in curves.values() for size in points})
    table = [["Median", *map(style.size_text, sizes)]]
    for words, points in curves.items():
        table.append([words, *(whole(points[n].median if n in points else None) for n in sizes)])
    caption = f"On logarithmic scales. {sweep_charts.HOW_TO_READ} {caption}"
    figure = sweep_charts.sweep_figure(curves, f"Latency ({unit})")
    return Shown(title, caption, unit, table=table, figure=figure)


def _draw(measured: Measured, shelf: Shelf) -> Iterator[Shown]:
    found = sweep_charts.curves_of(measured.results.values())
    if curves := {words: found[path] for path, words in _PATHS.items() if path in found}:
        samples = min(each.samples for each in measured.results.values())
        yield _shown(
            "One way, from before the publication until the last byte is read",
            f"Each has {samples:,} or more samples. Over 4 KiB, a message is a train of 4 KiB.",
            *(curves, measured.unit),
        )
    theirs = [each for each in map(shelf.optee.counterpart, _NAMES) if each]
    calls = sweep_charts.curves_of(each.result for each in theirs).get(_ROUND_TRIP)
    if calls and _ROUND_TRIP in found and counts_instructions(measured.runs[0].record):
        sources = [each.source for each in theirs]
        shown = _shown(
            "To another partition with an empty reply, against OP-TEE",
            f"The paper has no such figure. On OP-TEE, {theirs[0].note}.",
            {"Bulkhead": found[_ROUND_TRIP], marked(sources): calls},
            measured.unit,
        )
        yield shown.with_optee(sources, shelf)


LATENCY = Benchmarks("bench messages", _NAMES, _draw)
