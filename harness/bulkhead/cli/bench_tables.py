"""What `bulkhead bench` prints of one group's runs."""

from collections.abc import Iterator, Sequence

from bulkhead.benchmarks.group import results_of
from bulkhead.benchmarks.groups import group_of
from bulkhead.results.beside_optee import rows_beside, table_beside
from bulkhead.results.optee import Recorded
from bulkhead.results.run import Run


def _tables(runs: Sequence[Run], optee: Recorded | None) -> Iterator[str]:
    """The group's own, and one beside OP-TEE. Either is left out if the other has it all."""
    group, results = group_of(runs[0].record), results_of(runs).values()
    if optee and optee.is_recorded and group.shows_recorded_optee:
        optee = None
    rows = rows_beside(results, optee) if optee else []
    if not rows or len(rows) < len(results):
        yield from group.table(runs)
    if optee and rows:
        yield from table_beside(rows, optee, [run.record for run in runs])


def _lines(runs: Sequence[Run], optee: Recorded | None) -> Iterator[str]:
    record = runs[0].record
    unit, setting = record.benchmark_unit, [record.target, record.clock]
    if record.rounds:
        setting += [f"{record.cores} core{'s' * (record.cores > 1)}"]
        setting += [f"{record.rounds} round{'s' * (record.rounds > 1)}"]
    heading = group_of(record).heading or ("Nanoseconds" if unit == "ns" else unit.title())
    yield f"{heading} on {', '.join(setting)}"
    if unit == "cycles" and record.emulated:
        yield "This board is emulated, so these are QEMU's counts, and say nothing of silicon."
    yield from _tables(runs, optee)
    clauses = (each for run in runs for each in run.record.clauses)
    for each in (each for each in clauses if not each.held):
        yield f"{'No result for' if each.kind == 'evidence' else 'FAILED'} {each.sentence}"
    yield from (f"Run: {run.folder}" for run in runs)


def print_results(runs: Sequence[Run], optee: Recorded | None = None) -> None:
    print("\n".join(_lines(runs, optee)), flush=True)
