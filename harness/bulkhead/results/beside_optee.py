"""Our counts of instructions beside OP-TEE's, and beside their aims."""

from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

from bulkhead.results.aims import AIMS, ALGORITHMS, ENCLAVE_START
from bulkhead.results.optee import Recorded
from bulkhead.results.run import BenchmarkResult


class Row(BaseModel, frozen=True):
    name: str
    median: float
    p99: float
    max: float
    optee: float | None  # its median
    ratio: float | None  # how many times ours that is
    at_most: int | None
    met: bool | None
    optee_note: str | None
    optee_otherwise: dict[str, float]  # the medians of its other ways to do this, by name


def _row(ours: BenchmarkResult, optee: Recorded) -> Row:
    name, theirs, aim = ours.name, optee.result(ours.name), AIMS.get(ours.name)
    return Row(
        **ours.model_dump(include={"name", "median", "p99", "max"}),
        optee=theirs.median if theirs else None,
        ratio=theirs.median / ours.median if theirs else None,
        at_most=aim.at_most if aim else None,
        met=ours.median <= aim.at_most if aim else None,
        optee_note=optee.notes.get(name) or optee.lacking.get(name),
        optee_otherwise={e.name: e.median for e in optee.results if e.name.startswith(f"{name}/")},
    )


def rows_beside(results: Iterable[BenchmarkResult], optee: Recorded) -> list[Row]:
    """Of those that have an aim or a counterpart."""
    rows = (_row(each, optee) for each in results if each.unit == "instructions")
    return [row for row in rows if row.optee or row.at_most]


def _cells(row: Row) -> list[str]:
    cells = [row.name, *(f"{each:,.0f}" for each in (row.median, row.p99, row.max))]
    cells += [f"{row.optee:,.0f}", f"{row.ratio:.1f}"] if row.optee else ["none", ""]
    return cells + ([f"{row.at_most:,}", "met" if row.met else "NOT MET"] if row.at_most else [])


def table_beside(rows: Sequence[Row], optee: Recorded) -> Iterator[str]:
    aimed = [row for row in rows if row.at_most]
    lines = [["", "Median", "99%", "Maximum", "OP-TEE", "Ratio", *["At most"] * bool(aimed)]]
    lines += map(_cells, rows)
    width = max(len(row.name) for row in rows)
    for name, *cells in lines:
        yield (f"{name:{width}}" + "".join(f"{cell:>11}" for cell in cells)).rstrip()
    yield f"The ratio is OP-TEE's median over ours: {optee.caption}."
    for row in aimed:
        for name, median in row.optee_otherwise.items():
            ratio = f"{median / row.median:.1f} times ours"
            yield f"OP-TEE's {name} takes {median:,.0f}, {ratio}: {optee.notes[name]}."
        if row.name == ENCLAVE_START:
            yield f"{row.name}, ours: {ALGORITHMS}, without cryptographic instructions."
            yield from [f"{row.name}, OP-TEE's: {row.optee_note}."] * bool(row.optee)
    if aimed:
        yield f"Aims met: {sum(bool(row.met) for row in aimed)} of {len(aimed)}."
