"""Benchmarks that were run at several sizes or counts, whose results are named `SERIES/NUMBER`."""

from collections.abc import Iterable, Mapping
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from bulkhead.results.report import style
from bulkhead.results.report.style import Chart, Sheet
from bulkhead.results.report.subject import Subject
from bulkhead.results.run import BenchmarkResult

Curves = Mapping[str, Mapping[int, BenchmarkResult]]

HOW_TO_READ = "A point is the median, and its whisker reaches the maximum."
_COUNTED = {"fan-out": "Subscribers"}  # by group; any other's numbers are bytes
_MARKERS = "os^Dv<"  # one fewer than the colours, so that no two curves look alike


def curves_of(results: Iterable[BenchmarkResult]) -> Curves:
    found: dict[str, dict[int, BenchmarkResult]] = {}
    for each in results:
        series, _, number = each.name.rpartition("/")
        if series and number.isdecimal() and int(number):
            found.setdefault(series, {})[int(number)] = each
    return {series: dict(sorted(points.items())) for series, points in found.items()}


def sweep_figure(curves: Curves, y: str, counted: str | None = None) -> Figure:
    sheet = Sheet(3.4)
    axes = sheet.figure.subplots()
    looks = zip(cycle(style.SERIES_COLOURS), cycle(_MARKERS))
    for (series, points), (usual, marker) in zip(curves.items(), looks, strict=False):
        colour = {"Bulkhead": style.BLUE, "OP-TEE": style.OPTEE}.get(
            series.partition(" ")[0], usual
        )
        medians = [max(each.median, 1) for each in points.values()]
        axes.plot(list(points), medians, color=colour, marker=marker, ms=4.5)
        axes.vlines(list(points), medians, [max(e.max, 1) for e in points.values()], color=colour)
        sheet.key_line(series, color=colour, marker=marker, markersize=4.5)
    axes.set(xscale="log", yscale="log", xlabel=counted or "Size", ylabel=y)
    axes.set_xticks(sorted({number for points in curves.values() for number in points}))
    style.log_ticks(axes.xaxis, "{:g}".format if counted else style.size_text)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    style.log_ticks(axes.yaxis, "{:,.0f}".format)
    axes.grid(axis="y")
    return sheet.finish()


def sweeps(subject: Subject) -> Chart | None:
    record = subject.record
    if not (curves := curves_of(record.results)):
        return None
    counted = _COUNTED.get(record.group)
    figure = sweep_figure(curves, f"Cost ({record.benchmark_unit})", counted)
    title = f"Cost by {(counted or 'size').lower()}"
    return Chart(title, f"On logarithmic scales. {HOW_TO_READ}", figure, [subject])
