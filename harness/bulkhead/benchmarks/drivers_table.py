"""What `bulkhead bench drivers` prints: our counts and rates, and the paper's beside them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from bulkhead.benchmarks.drivers_judge import AT_REST, BUS, RATE, TRANSACTIONS
from bulkhead.benchmarks.drivers_rows import CALL, NATIVE, READINGS, SAMPLINGS
from bulkhead.benchmarks.group import results_of
from bulkhead.results.published import published
from bulkhead.results.run import BenchmarkResult, Run

_PAPER_CASES = {
    CALL.name: "call redirected to Linux",
    "twin-read": "cross-world call with values",
    **{it.name: "cross-world call with pointers" for it in READINGS if it.driver == "lines"},
}
_PAPER_RATES = (("Table IV", "default"), ("Table IV", "LDR"), ("Table VI", "MyTEE-like"))
_SIDES = ("Native", "Enclave")
_COLUMNS = f"{'Median':>9}{'99%':>9}{'Maximum':>9}"


def _figures(result: BenchmarkResult) -> str:
    return f"{result.median:9,.0f}{result.p99:9,.0f}{result.max:9,.0f}"


def _pairs(
    results: Mapping[str, BenchmarkResult], names: Sequence[str], cost_of: str, more: str = ""
) -> tuple[list[str], dict[str, str]]:
    """The heading, and a line for each row that has a result on either side."""
    heading = [
        f"{'':18}{'Native':>9}{'':18}{'Enclave':>9}",
        f"{cost_of:18}{_COLUMNS}{_COLUMNS}{'Ratio':>8}{more}",
    ]
    lines = {}
    for name in names:
        native, enclave = results.get(name + NATIVE), results.get(name)
        sides = "".join(_figures(each) if each else f"{'':27}" for each in (native, enclave))
        ratio = f"{enclave.median / native.median:.2f}" if native and enclave else ""
        if native or enclave:
            lines[name] = f"{name:18}{sides}{ratio:>8}"
    return heading * bool(lines), lines


def _row(name: str, cells: Iterable[str]) -> str:
    return f"{name:18}" + "".join(f"{each:>11}" for each in cells)


def _samples(runs: Sequence[Run]) -> Iterator[str]:
    results = results_of(runs)
    heading, lines = _pairs(results, [each.name for each in SAMPLINGS], "A sample")
    if not lines:
        return
    figures = {
        name: {**run.record.metrics, BUS: results[name + BUS].median}
        for run in runs
        if (name := run.record.benchmarks[0]) + BUS in results
    }

    def both(name: str, key: str, form: str = ",.0f") -> list[str]:
        found = (figures.get(name + side, {}).get(key) for side in (NATIVE, ""))
        return ["" if each is None else format(each, form) for each in found]

    yield from (*heading, *lines.values())
    yield "All that Linux, or the driver's partition, ran from one sample to the next."

    yield ""
    yield _row("", ["Bus", "", "Transfers", "", "Linux"])
    yield _row("Its medians of", [*_SIDES, *_SIDES, "at rest"])
    for name in lines:
        yield _row(name, [*both(name, BUS), *both(name, TRANSACTIONS), both(name, AT_REST)[1]])
    yield "The figures above leave out the bus and its models. Native ones include Linux at rest."

    yield ""
    yield _row("Samples a second", [*_SIDES, "Default", "LDR", "MyTEE-like"])
    for row in (each for each in SAMPLINGS if each.name in lines):
        theirs = (
            published("ldr").one(source=table, metric="sampling rate", case=row.chip, variant=it)
            for table, it in _PAPER_RATES
        )
        yield _row(row.name, [*both(row.name, RATE, ".2f"), *(each.value for each in theirs)])
    yield "Ours are in guest time, on models. The last three are from LDR's tables IV and VI."


def _calls(runs: Sequence[Run]) -> Iterator[str]:
    names = [CALL.name, *(each.name for each in READINGS)]
    heading, lines = _pairs(results_of(runs), names, "A call", f"{'LDR':>12}")
    if not lines:
        return
    latencies = published("ldr").select(source="Section VI-E", metric="latency")
    printed = {each.case: each.printed for each in latencies}
    yield from heading
    for name, line in lines.items():
        yield f"{line}{printed[_PAPER_CASES[name]] if name in _PAPER_CASES else '':>12}".rstrip()
    yield "LDR's are mean times on an i.MX6Q board, and cannot be compared with instructions."
    bare = printed["cross-world call without arguments"]
    yield f"Its cross-world call takes {bare} without arguments."


def drivers_table(runs: Sequence[Run]) -> Iterator[str]:
    samples, calls = list(_samples(runs)), list(_calls(runs))
    yield from (*samples, *[""] * bool(samples and calls), *calls)
