"""What `bulkhead bench` prints of one group's runs."""

from collections.abc import Iterator, Sequence

from bulkhead.experiments.benchmark_groups import group_of
from bulkhead.results.run import Run


def _lines(runs: Sequence[Run]) -> Iterator[str]:
    record = runs[0].record
    unit, setting = record.benchmark_unit, [record.target, record.clock]
    if record.rounds:
        setting += [f"{record.cores} core{'s' * (record.cores > 1)}"]
        setting += [f"{record.rounds} round{'s' * (record.rounds > 1)}"]
    yield f"{'Nanoseconds' if unit == 'ns' else unit.title()} on {', '.join(setting)}"
    if unit == "cycles" and record.emulated:
        yield "This board is emulated, so these are QEMU's counts, and say nothing of silicon."
    yield from group_of(record).table(runs)
    clauses = (each for run in runs for each in run.record.clauses)
    for each in (each for each in clauses if not each.held):
        yield f"{'No result for' if each.kind == 'evidence' else 'FAILED'} {each.sentence}"
    yield from (f"Run: {run.folder}" for run in runs)


def print_results(runs: Sequence[Run]) -> None:
    print("\n".join(_lines(runs)), flush=True)
