"""Results that are set against a baseline, as ratios beside the paper's."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from bulkhead.results.report import style
from bulkhead.results.report.style import BLUE, GREY, INK, Chart, Sheet
from bulkhead.results.report.subject import Subject
from bulkhead.results.run import BenchmarkResult

_HEADINGS = ("Benchmark", "Against", "Ratio", "95% from", "95% to", "Paper", "Aim", "Standing")
_CAPTION = (
    "The enclave's mean cost over its baseline's, with the 95% interval. The paper's figures are"
    " from a Raspberry Pi 4B."
)
_WIDEST_LINEAR = 2.5  # the greatest ratio over the least


def ratio_figure(
    results: Sequence[BenchmarkResult],
    title: str = "",
    ranges: Mapping[str, tuple[float, float]] | None = None,
) -> Figure:
    """`ranges` has the published ratios that are given only as a range."""
    found = {each.name: each.overhead for each in results if each.overhead}
    sheet = Sheet(0.9 + 0.22 * len(found))
    axes = sheet.figure.subplots()
    axes.set_title(title, color=BLUE)
    for place, (name, each) in enumerate(found.items()):
        if ranges and name in ranges:
            axes.hlines(place, *ranges[name], color=style.tint(GREY), linewidth=8, zorder=1)
            sheet.key_area("published range", style.tint(GREY))
        if each.interval:
            axes.hlines(place, *each.interval, color=BLUE)
        sheet.points(axes, [each.ratio], [place], "Bulkhead", color=BLUE, marker="o", ms=5)
        if each.paper:
            sheet.points(axes, [each.paper], [place], "published", color=INK, marker="|", ms=10)
    axes.axvline(1, color=GREY, linewidth=0.9)
    axes.set_yticks(range(len(found)), [style.label(name) for name in found])
    axes.set(xlabel="Times the baseline's cost", ylim=(len(found) - 0.5, -0.5))
    least, greatest = axes.dataLim.intervalx
    if max(greatest, 1) > _WIDEST_LINEAR * min(least, 1) > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        style.log_ticks(axes.xaxis, "{:g}".format)
    axes.grid(axis="both")
    return sheet.finish()


def overheads(subject: Subject) -> Chart | None:
    is_io = bool(subject.record.rounds)  # whose other ratios are between baselines
    results = [e for e in subject.record.results if e.overhead and (e.overhead.paper or not is_io)]
    if not results:
        return None
    figure = ratio_figure(results, style.run_title(subject))
    if not is_io:
        caption = "Each median over that of its baseline. The table of results has the ratios."
        return Chart("Costs over their baselines", caption, figure, [subject])
    table = [list(_HEADINGS)]
    for name, each in ((one.name, one.overhead) for one in results if one.overhead):
        figures = (each.ratio, *(each.interval or (None, None)), each.paper, each.aim)
        texts = ("" if figure is None else f"{figure:.2f}" for figure in figures)
        table.append([name, each.against, *texts, each.standing or "not judged"])
    return Chart("What an enclave's I/O costs", _CAPTION, figure, [subject], table)
