"""Figures 2.13, 3.9 and 3.10: the same work as an enclave and as a process."""

from collections.abc import Iterator, Mapping
from functools import partial

from bulkhead.papers.pieces import NOTHING, Shown, whole
from bulkhead.papers.results import Benchmarks
from bulkhead.papers.shelf import Measured, Shelf
from bulkhead.results.published import published
from bulkhead.results.report.overhead_chart import ratio_figure

_HEADINGS = ("Work", "Process", "Enclave", "Enclave's 99%", "Maximum", "Ratio")
_UNDISTURBED = (
    " A process also pays for Linux's tick, so the last column sets the enclave against a call"
    " that nothing interrupted."
)


def _draw(
    per: str, ranges: Mapping[str, tuple[float, float]], measured: Measured, _: Shelf
) -> Iterator[Shown]:
    found = measured.results
    own = [each for each in found.values() if each.overhead and each.overhead.against in found]
    if not own:
        return
    has_bare = any(f"{each.name}/bare" in found for each in own)
    table = [[*_HEADINGS, *["Over undisturbed"] * has_bare]]
    for each in own:
        assert each.overhead
        costs = found[each.overhead.against].median, each.median, each.p99, each.max
        bare = found.get(f"{each.name}/bare")
        last = f"{each.median / bare.median:.3f}" if bare else NOTHING
        ratio = f"{each.overhead.ratio:.3f}"
        table.append([each.name, *map(whole, costs), ratio, *[last] * has_bare])
    yield Shown(
        "An enclave's cost over a process's",
        "A ratio is of medians, and lower is better." + _UNDISTURBED * has_bare,
        f"{measured.unit} for {per}",
        table=table,
        figure=ratio_figure(own, ranges=ranges),
    )


def _unixbench(measured: Measured, shelf: Shelf) -> Iterator[Shown]:
    """The text gives one range for all the file tests that write."""
    ends = published("ringmaster").select(case="UnixBench file tests that write")
    low, high = (each.number for each in ends)
    writers = [name for name in measured.results if name.endswith(("-write", "-copy"))]
    return _draw("a call or block", dict.fromkeys(writers, (low, high)), measured, shelf)


COMPUTE = Benchmarks.of_set("compute", partial(_draw, "a call", {}))
COREUTILS = Benchmarks.of_set("coreutils", partial(_draw, "a run, from spawn to exit", {}))
UNIXBENCH = Benchmarks.of_set("unixbench", _unixbench)
