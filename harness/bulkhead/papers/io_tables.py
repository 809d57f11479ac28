"""Tables 3.2 and 3.3: an enclave's files and sockets against a process's."""

from collections.abc import Iterator
from functools import partial

from bulkhead.benchmarks.io_rows import ROWS, Kind
from bulkhead.papers.pieces import NOTHING, Need, Note, Piece, Shown, whole
from bulkhead.papers.results import Benchmarks
from bulkhead.papers.shelf import Measured, Shelf
from bulkhead.results.published import published
from bulkhead.results.report.overhead_chart import ratio_figure
from bulkhead.results.run import BenchmarkResult, RunRecord

_COMMAND = "bench io --clock lockstep"
_FROM_TIMES = " The paper's is from its two rough start times."
_COSTS = ("Its median", "Enclave's median", "99%", "Maximum")
_NO_REAL_TIME = (
    "No run is in real time, where the enclave has a core of its own as in the paper."
    " `bulkhead bench io` makes one, and needs an idle host."
)


class IoTable:
    """Drawn once for each clock, as the two answer different questions."""

    def __init__(self, kind: Kind, per: str, source: str | None) -> None:
        names = [name for name, row in ROWS.items() if row.kind == kind]
        self._source = source
        self._clocks = [
            Benchmarks(_COMMAND, names, partial(_draw, per), partial(_has_clock, clock))
            for clock in ("lockstep", "realtime")
        ]
        self.need = Need(_COMMAND, lambda shelf: any(e.need.is_met(shelf) for e in self._clocks))

    def paint(self, shelf: Shelf) -> Iterator[Piece]:
        for each in self._clocks:
            yield from each.paint(shelf)
        if self._source:
            if not self._clocks[-1].measured(shelf).results:
                yield Note(_NO_REAL_TIME)
            yield _printed(self._source)


def _has_clock(clock: str, record: RunRecord) -> bool:
    return record.clock == clock


def _draw(per: str, measured: Measured, _: Shelf) -> Iterator[Shown]:
    found = measured.results
    own = [found[name] for name in ROWS if name in found]
    rates = ["Its MiB/s", "Enclave's MiB/s"] if all(each.mib_per_s for each in own) else []
    table = [["Test", "Against", *(rates or _COSTS), "Our ratio", "95% interval", "Paper's"]]
    for each in own:
        if not (overhead := each.overhead) or not (base := found.get(overhead.against)):
            continue
        costs = base.median, each.median, each.p99, each.max
        table.append(
            [
                *(each.name, overhead.against.partition("/")[2]),
                *map(whole, (base.mib_per_s, each.mib_per_s) if rates else costs),
                f"{overhead.ratio:.2f}",
                "{:.2f} to {:.2f}".format(*overhead.interval) if overhead.interval else NOTHING,
                NOTHING if overhead.paper is None else f"{overhead.paper:.2f}",
            ]
        )
    record = measured.runs[0].record
    clock = "lockstep" if record.clock == "lockstep" else "real time"
    yield Shown(
        f"An enclave's cost over a process's, in {clock} on {record.cores}"
        f" core{'s' * (record.cores > 1)}",
        f"A ratio is of mean costs, and lower is better. {_tally(own)}"
        + _FROM_TIMES * ("start-up" in found),
        "MiB/s at the median" if rates else f"{measured.unit} for {per}",
        table=table,
        figure=ratio_figure(own) if len(own) > 1 else None,
        words=2,
    )


def _tally(results: list[BenchmarkResult]) -> str:
    pairs = [
        (e.overhead.ratio, e.overhead.paper) for e in results if e.overhead and e.overhead.paper
    ]
    if len(pairs) < 2:
        return ""
    above = sum(ours > theirs for ours, theirs in pairs)
    return f"Ours is above the paper's in {above} of {len(pairs)} rows."


def _printed(source: str) -> Shown:
    """The paper's table whole, with the other systems' ratios that it quotes."""
    rows = published("ringmaster").select(source=source)
    columns: dict[str, dict[str, str]] = {}
    for row in rows:
        what = "ratio" if row.unit == "x" else f"{row.statistic} {row.unit}".replace("us", "µs")
        columns.setdefault(f"{row.variant} {what}", {})[row.case] = row.value
    table = [["Test", *columns]]
    for case in dict.fromkeys(row.case for row in rows):
        table.append([case, *(column.get(case, NOTHING) for column in columns.values())])
    origin = f"Published: {rows[0].citation}, on a {rows[0].hardware}."
    quoted = "Other systems' ratios are quoted from their own papers and machines."
    caption = quoted if any(row.note == "Quoted" for row in rows) else ""
    return Shown(f"{source} as printed", caption, "as headed", table=table, origins=[origin])


LATENCY = IoTable("latency", "a call or file", "Table 3.2")
THROUGHPUT = IoTable("throughput", "a MiB", "Table 3.3")
START_UP = IoTable("start-up", "the start and exit of a program that does nothing", None)
