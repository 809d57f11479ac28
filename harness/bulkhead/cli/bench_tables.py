"""The tables that `bulkhead bench` prints."""

from collections.abc import Iterator, Mapping, Sequence

from bulkhead.experiments.benchmark_io_rows import ROWS, Row
from bulkhead.experiments.benchmark_judge import BENCHMARKS
from bulkhead.results.run import BenchmarkResult, Run, RunRecord

_STANDINGS = {"met": "met", "short": "FALLS SHORT", "undecided": "undecided", None: ""}


def _kernel_table(record: RunRecord) -> Iterator[str]:
    yield f"{'':16} {'Median':>10} {'99%':>10} {'Maximum':>10}"
    for each in record.results:
        figures = f"{each.median:10,.0f} {each.p99:10,.0f} {each.max:10,.0f}"
        yield f"{each.name:16} {figures}  {BENCHMARKS[each.name].what}"


def _io_line(row: Row, results: Mapping[str, BenchmarkResult], cores: int) -> str:
    found = [results[row.result_name(side)] for side in row.sides(cores)]
    medians = "".join(f" {each.mib_per_s or each.median:10,.0f}" for each in found)
    overhead = found[-1].overhead
    assert overhead
    interval = "{:.2f} to {:.2f}".format(*overhead.interval) if overhead.interval else ""
    verdict = f"{overhead.paper:6.2f} {overhead.aim:5.2f}  {_STANDINGS[overhead.standing]}"
    return f"{row.name:16}{medians:>44} {overhead.ratio:7.2f} {interval:>16} {verdict}".rstrip()


def _io_tables(record: RunRecord) -> Iterator[str]:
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


def _lines(run: Run) -> Iterator[str]:
    record, unit = run.record, run.record.benchmark_unit
    setting = [record.target, record.clock]
    if record.rounds:
        setting += [f"{record.cores} core{'s' * (record.cores > 1)}"]
        setting += [f"{record.rounds} round{'s' * (record.rounds > 1)}"]
    yield f"{'Nanoseconds' if unit == 'ns' else unit.title()} on {', '.join(setting)}"
    if unit == "cycles" and record.emulated:
        yield "This board is emulated, so these are QEMU's counts, and say nothing of silicon."
    yield from (_io_tables if record.rounds else _kernel_table)(record)
    yield from (f"No result for {each.sentence}" for each in record.clauses if not each.held)
    yield f"Run: {run.folder}"


def print_results(runs: Sequence[Run]) -> None:
    print("\n\n".join("\n".join(_lines(run)) for run in runs))
