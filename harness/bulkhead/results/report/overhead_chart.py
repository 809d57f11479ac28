"""The ratios of the I/O benchmarks, beside the paper's."""

from matplotlib.ticker import LogLocator

from bulkhead.results.report import style
from bulkhead.results.report.style import BLUE, GREY, INK, Chart, Sheet
from bulkhead.results.report.subject import Subject

_HEADINGS = ("Benchmark", "Against", "Ratio", "95% from", "95% to", "Paper", "Aim", "Standing")
_CAPTION = (
    "The enclave's mean cost over its baseline's, with the 95% interval. The paper's figures are"
    " from a Raspberry Pi 4B."
)


def overheads(subject: Subject) -> Chart | None:
    found = {
        each.name: each.overhead
        for each in subject.record.results
        if each.overhead and each.overhead.paper
    }
    if not found:
        return None
    sheet, table = Sheet(0.9 + 0.22 * len(found)), [list(_HEADINGS)]
    [(_, axes)] = sheet.panels([subject], "Times the baseline")
    for place, (name, each) in enumerate(found.items()):
        if each.interval:
            axes.hlines(place, *each.interval, color=BLUE)
        sheet.points(axes, [each.ratio], [place], "enclave", color=BLUE, marker="o", ms=5)
        sheet.points(axes, [each.paper], [place], "paper", color=INK, marker="|", ms=10)
        figures = (each.ratio, *(each.interval or (None, None)), each.paper, each.aim)
        texts = ("" if figure is None else f"{figure:.2f}" for figure in figures)
        table.append([name, each.against, *texts, each.standing or "not judged"])
    axes.axvline(1, color=GREY, linewidth=0.9)
    axes.set_yticks(range(len(found)), [style.label(name) for name in found])
    axes.set(xscale="log", ylim=(len(found) - 0.5, -0.5))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    style.log_ticks(axes.xaxis, "{:g}".format)
    axes.grid(axis="x")
    return Chart("What an enclave's I/O costs", _CAPTION, sheet.finish(), [subject], table)
