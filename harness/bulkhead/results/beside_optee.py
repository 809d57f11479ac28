"""Our counts of instructions beside OP-TEE's, and beside their aims."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from pydantic import BaseModel

from bulkhead.results.aims import AIMS, ALGORITHMS, ENCLAVE_START
from bulkhead.results.optee import FOLDER, Provenance, Recorded, recorded
from bulkhead.results.run import BenchmarkResult, RunRecord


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


def hardening_caveat(medians: Mapping[str, float | None]) -> str:
    """With what OP-TEE takes for these benchmarks without it. The medians are ours, if known."""
    lean, said = recorded(FOLDER / "unhardened.json"), []
    for theirs in filter(None, map(lean.result, medians)):
        own = medians[theirs.name]
        ratio = "" if own is None else f" ({theirs.median / max(own, 1):.1f} times ours)"
        said.append(f"{theirs.name} {theirs.median:,.0f}{ratio}")
    text = "Bulkhead has no workarounds against speculation, which OP-TEE and TF-A have by default."
    return text + f" Recorded from a build without their hardening: {'; '.join(said)}." * bool(said)


def unlike_builds(records: Iterable[RunRecord], provenances: Iterable[Provenance]) -> list[str]:
    """A warning, if one is due: a recording ages, as Debian replaces QEMU and Linux."""
    differing = set()
    for ours, theirs in product(records, provenances):
        if ours.versions.get("qemu") != theirs.versions.get("qemu"):
            differing.add("QEMU")
        if ours.booted.get("linux") != theirs.booted.get("linux"):
            differing.add("Linux")
    named = " and ".join(sorted(differing))
    return [f"The two sides ran with different builds of {named}."] if differing else []


def caveats(rows: Sequence[Row], optee: Recorded, records: Iterable[RunRecord]) -> list[str]:
    """What a reader of these rows' ratios has to know."""
    if not (medians := {row.name: row.median for row in rows if row.optee}):
        return []
    return [hardening_caveat(medians), *unlike_builds(records, [optee.provenance])]


def _cells(row: Row) -> list[str]:
    cells = [row.name, *(f"{each:,.0f}" for each in (row.median, row.p99, row.max))]
    cells += [f"{row.optee:,.0f}", f"{row.ratio:.1f}"] if row.optee else ["none", ""]
    return cells + ([f"{row.at_most:,}", "met" if row.met else "NOT MET"] if row.at_most else [])


def table_beside(
    rows: Sequence[Row], optee: Recorded, records: Iterable[RunRecord]
) -> Iterator[str]:
    aimed = [row for row in rows if row.at_most]
    lines = [["", "Median", "99%", "Maximum", "OP-TEE", "Ratio", *["At most"] * bool(aimed)]]
    lines += map(_cells, rows)
    width = max(len(row.name) for row in rows)
    for name, *cells in lines:
        yield (f"{name:{width}}" + "".join(f"{cell:>11}" for cell in cells)).rstrip()
    yield f"The ratio is OP-TEE's median over ours: {optee.caption}."
    yield from caveats(rows, optee, records)
    for row in aimed:
        for name, median in row.optee_otherwise.items():
            ratio = f"{median / row.median:.1f} times ours"
            note = optee.notes.get(name) or "another way to do it"
            yield f"OP-TEE's {name} takes {median:,.0f}, {ratio}: {note}."
        if row.name == ENCLAVE_START:
            yield f"{row.name}, ours: {ALGORITHMS}, without cryptographic instructions."
            yield from [f"{row.name}, OP-TEE's: {row.optee_note}."] * bool(row.optee_note)
    if aimed:
        yield f"Aims met: {sum(bool(row.met) for row in aimed)} of {len(aimed)}."
