"""The tables of the I/O benchmarks."""

from collections.abc import Iterator, Mapping, Sequence

from bulkhead.benchmarks.io_rows import ROWS, Row
from bulkhead.results.run import BenchmarkResult, Run

_STANDINGS = {"met": "met", "short": "FALLS SHORT", "undecided": "undecided", None: ""}


def _io_line(row: Row, results: Mapping[str, BenchmarkResult], cores: int) -> str:
    found = [results[row.result_name(side)] for side in row.sides(cores)]
    medians = "".join(f" {each.mib_per_s or each.median:10,.0f}" for each in found)
    overhead = found[-1].overhead
    assert overhead
    interval = "{:.2f} to {:.2f}".format(*overhead.interval) if overhead.interval else ""
    verdict = f"{overhead.paper:6.2f} {overhead.aim:5.2f}  {_STANDINGS[overhead.standing]}"
    return f"{row.name:16}{medians:>44} {overhead.ratio:7.2f} {interval:>16} {verdict}".rstrip()


def io_tables(runs: Sequence[Run]) -> Iterator[str]:
    [record] = (run.record for run in runs)
    results = {each.name: each for each in record.results}
    rows = [ROWS[name] for name in record.benchmarks if name in results]
    for kind, title in (
        ("latency", "A call or file"),
        ("throughput", "MiB/s" if record.benchmark_unit == "ns" else "A MiB"),
        ("start-up", "Start to exit"),
    ):
        if own := [row for row in rows if row.kind == kind]:
            sides = "".join(f"{side.title():>11}" for side in own[0].sides(record.cores))
            yield f"{title:16}{sides:>44} {'Ratio':>7} {'95% interval':>16} {'Paper':>6} {'Aim':>5}"
            yield from (_io_line(row, results, record.cores) for row in own)
    yield (
        "Medians. A ratio is the enclave's mean cost over the native one, or the faster liburing's."
    )
    if record.cores == 1:
        yield "The paper's enclave had a core of its own, so on one core no aim is judged."
    for standing, words in (
        ("short", "Short of the aim"),
        ("undecided", "Undecided by the interval"),
    ):
        names = [e.name for e in record.results if e.overhead and e.overhead.standing == standing]
        if names:
            yield f"{words}, {len(names)} of {len(rows)}: {', '.join(names)}."
