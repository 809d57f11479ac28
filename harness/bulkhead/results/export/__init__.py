"""Runs as files for other tools: figures for a paper, tables for a spreadsheet, and the trace."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from bulkhead.results.export.spreadsheet import write_rows, write_table
from bulkhead.results.run import Run
from bulkhead.results.store import TABLES, TableStore

PICTURES = ("svg", "pdf", "png")
FORMATS = (*PICTURES, "csv", "perfetto")
_PNG_DOTS_PER_INCH = 140
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def export(stores: Sequence[TableStore], folder: Path, formats: Collection[str]) -> Iterator[Path]:
    """Yields each file once it is written. Runs are numbered as a report of them would."""
    folder.mkdir(parents=True, exist_ok=True)
    runs = [each.run for each in stores]
    yield _index(stores, folder / "runs.csv")
    if set(formats) & set(PICTURES):
        yield from _figures(runs, folder, formats)
    for number, store in enumerate(stores, start=1):
        own = _folder_of(store.run, number, folder)
        for name in filter(store.has, TABLES) if "csv" in formats else ():
            own.mkdir(exist_ok=True)
            yield write_table(store.pieces(name), own / f"{name}.csv")
        if "perfetto" in formats and store.has("events"):
            from bulkhead.results.export.perfetto import write_trace  # slow to import

            own.mkdir(exist_ok=True)
            yield write_trace(store, own / "trace.pftrace")


def _folder_of(run: Run, number: int, folder: Path) -> Path:
    """Named so that a later export of other runs mixes nothing into it."""
    return folder / f"{number}-{run.folder.name[:200]}"


def _index(stores: Sequence[TableStore], path: Path) -> Path:
    kept = ("kind", "system", "baseline", "complete", "verdict", "seed", "clock", "target")
    kept_too = ("cores", "commit", "digest")
    metrics = sorted({name for each in stores for name in each.run.record.metrics})
    rows: list[Sequence[object]] = [
        ("run", "folder", "attacks", "role", "outcome", *kept, *kept_too, "warnings", *metrics)
    ]
    for number, store in enumerate(stores, start=1):
        record, pair = store.run.record, store.run.record.pair
        rows.append(
            (
                *(number, store.run.folder.name, " + ".join(each.name for each in record.attacks)),
                *((pair.role, pair.outcome) if pair else (None, None)),
                *(getattr(record, name) for name in (*kept, *kept_too)),
                " ".join(store.warnings),
                *map(record.metrics.get, metrics),
            )
        )
    return write_rows(rows, path)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower().replace("'", "")).strip("-")[:60]


def _figures(runs: Sequence[Run], folder: Path, formats: Collection[str]) -> Iterator[Path]:
    from bulkhead.results.report import figures, style  # matplotlib is slow to import
    from bulkhead.results.report.outline import outline_of

    def charts() -> Iterator[style.Chart]:
        outline = outline_of(runs)
        if outline.spread:
            yield from figures.of_spread(outline.spread)
        for subject in outline.logs:
            yield from figures.of_log(subject, outline)
            subject.forget()
        for flight in outline.flights:
            yield from figures.of_flight(flight.trials)
        for trial in outline.trials:
            yield from figures.of_trial(trial)
            for subject in trial.subjects:
                subject.forget()
        for subject in outline.benchmarks:
            yield from figures.of_benchmark(subject)

    captions = [("figure", "title", "caption")]
    with style.house_style():
        for chart in charts():
            first = min(chart.subjects, key=lambda each: each.number)
            stem = _folder_of(first.run, first.number, folder) / "figures" / _slug(chart.title)
            stem.parent.mkdir(parents=True, exist_ok=True)
            captions.append((str(stem.relative_to(folder)), chart.title, chart.caption))
            for kind in (each for each in PICTURES if each in formats):
                path = stem.with_suffix(f".{kind}")
                chart.figure.savefig(path, dpi=_PNG_DOTS_PER_INCH, metadata=_UNDATED[kind])
                yield path
            if "csv" in formats and len(chart.table) > 1:
                yield write_rows(chart.table, stem.with_suffix(".csv"))
    yield write_rows(captions, folder / "captions.csv")
