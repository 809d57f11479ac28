"""What the dissertation's three attacks did to OP-TEE, drawn as ours are."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from bulkhead.results.optee_attacks import Series
from bulkhead.results.report import style
from bulkhead.results.report.optee_side import Attacked
from bulkhead.results.report.style import GREY, INK, OPTEE, Chart, Sheet

_KIB = 1 << 10
_IMAGES = {
    "forged": ("^", "forged, under the genuine signature"),
    "unsigned": ("s", "with a wrong signature"),
    "genuine": ("o", "genuine"),
}
_Drawn = tuple[str, str, list[list[str]]]  # title, caption and table


def _heap(sheet: Sheet, axes: Axes, series: Series) -> _Drawn | None:
    if not series.levels:
        return None
    time_s = [*(each.time_s for each in series.levels), series.end_s]
    used_kib = [each.heap_bytes / _KIB for each in (*series.levels, series.levels[-1])]
    top_kib = (series.heap_capacity_bytes or 0) / _KIB or max(used_kib)
    axes.fill_between(time_s, used_kib, step="post", color=OPTEE, linewidth=0)
    sheet.key_area("in use", OPTEE)
    if series.heap_capacity_bytes:
        axes.axhline(top_kib, color=INK, linewidth=0.8)
        sheet.key_line("the heap's capacity", color=INK, linewidth=0.8)
    refused_s = [each.time_s for each in series.refusals]
    mark: dict[str, Any] = {"marker": "|", "markersize": 8, "color": style.VERMILION}
    heights = [1.065 * top_kib] * len(refused_s)
    sheet.points(axes, refused_s, heights, "a request of the victim is refused", **mark)
    axes.set(xlabel="Guest time (s)", xlim=(0, series.end_s or 1))
    axes.set(ylabel="Kernel heap (KiB)", ylim=(0, 1.13 * top_kib))
    sheet.mark_attacks(axes, [] if series.onset_s is None else [series.onset_s])
    refused = Counter((each.step, each.status) for each in series.refusals)
    table = [["The victim's step", "Refused with", "Times"]]
    table += [[*what, f"{times:,}"] for what, times in refused.items()]
    return "OP-TEE's heap", "Bytes in use, by OP-TEE's own statistics.", table


def _loads(sheet: Sheet, axes: Axes, series: Series) -> _Drawn | None:
    if not series.loads:
        return None
    table = [["Image", "Outcome", "Images", "Largest", "Dearest"]]
    for image, (marker, text) in _IMAGES.items():
        own = [each for each in series.loads if each.image == image]
        for index, status in enumerate(dict.fromkeys(each.status for each in own)):
            alike = [each for each in own if each.status == status]
            sizes, costs_s = [each.bytes for each in alike], [each.cost_s for each in alike]
            look: dict[str, Any] = {"marker": marker, "markerfacecolor": "none", "mew": 1.2}
            colour = GREY if index else OPTEE
            sheet.points(axes, sizes, costs_s, f"{image}: {status}", color=colour, **look)
            most = style.size_text(max(sizes)), style.duration_text(max(costs_s))
            table.append([text, status, f"{len(alike):,}", *most])
    axes.set(xscale="log", xlabel="Size of the offered image")
    axes.set(yscale="log", ylabel="Loader's CPU time")
    axes.xaxis.set_major_locator(LogLocator(base=2, numticks=12))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    style.log_ticks(axes.xaxis, style.size_text)
    style.log_ticks(axes.yaxis, style.duration_text)
    caption = "The time of the thread that asked for each image, on logarithmic scales."
    return "The cost of loading on OP-TEE", caption, table


def _jobs(sheet: Sheet, axes: Axes, series: Series) -> _Drawn | None:
    if not (jobs := series.jobs):
        return None
    allowed = [(each.release_s, each.deadline_s - each.release_s) for each in jobs]
    axes.broken_barh(allowed, (0, 1), color=style.PALE, linewidth=0)
    sheet.key_area("from release to deadline", style.PALE)
    for job in jobs:
        if job.start_s is not None:
            end_s = series.end_s if job.finish_s is None else job.finish_s
            text, colour = ("a call that returns", style.GREEN)
            if job.finish_s is None:
                text, colour = "a call that never returns", OPTEE
            axes.broken_barh([(job.start_s, end_s - job.start_s)], (0.25, 0.5), color=colour, lw=1)
            sheet.key_area(text, colour)
    late_s = [e.deadline_s for e in jobs if e.finish_s is None or e.finish_s > e.deadline_s]
    miss: dict[str, Any] = {"marker": "X", "markersize": 7, "markeredgewidth": 0}
    sheet.points(
        axes, late_s, [1.2] * len(late_s), "missed deadline", color=style.VERMILION, **miss
    )
    sheet.mark_attacks(axes, [] if series.onset_s is None else [series.onset_s])
    spent = [(each.start_s, each.cpu_s) for each in series.turns if each.cpu_s]
    axes.broken_barh(spent, (-0.8, 0.5), color=INK, linewidth=0)
    axes.set(xlabel="Guest time (s)", xlim=(0, series.end_s or 1), ylim=(-1, 1.5))
    axes.set_yticks([0.5, -0.55], ["victim", "its CPU time"])
    table = [["Program", "Period", "Jobs", "Missed"]]
    period = style.duration_text(jobs[1].release_s - jobs[0].release_s) if jobs[1:] else ""
    table.append(["victim", period, f"{len(jobs):,}", f"{len(late_s):,}"])
    caption = (
        "OP-TEE has no scheduler, so a Linux thread keeps the periods and deadlines. The lower lane"
        " is that thread's time between two looks, in whichever TA it was spent."
    )
    return "The victim's calls on OP-TEE", caption, table


# By the figure that the attack names: its painter, and its height in inches.
_PAINTERS: dict[str, tuple[Callable[[Sheet, Axes, Series], _Drawn | None], float]] = {
    "memory": (_heap, 2.5),
    "loads": (_loads, 2.8),
    "jobs": (_jobs, 1.8),
}


def attack(attacked: Attacked) -> Chart | None:
    """Its caption leaves the source to the caller, and it has no subjects."""
    if attacked.found.attack.figure not in _PAINTERS:
        return None
    paint, height_in = _PAINTERS[attacked.found.attack.figure]
    sheet = Sheet(height_in)
    axes = sheet.figure.subplots()
    axes.set_title(style.label(attacked.title), color=OPTEE)
    axes.grid(axis="y")
    if not (drawn := paint(sheet, axes, attacked.found.series)):
        return None
    title, caption, table = drawn
    return Chart(title, caption, sheet.finish(), (), table)
