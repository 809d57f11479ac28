"""The HTML report: one file, with nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path

from bulkhead.errors import InputError
from bulkhead.results.run import Run

MOST_DETAILED = 12  # experiments with figures, which are most of a page's size and time


def write_report(
    runs: Sequence[Run],
    path: Path,
    *,
    most_detailed: int = MOST_DETAILED,
    left_out: Sequence[str] = (),
) -> None:
    # matplotlib takes most of a second to import, and no other command needs it.
    from bulkhead.results.report.page import render

    _write(render(runs, most_detailed, left_out), path)


def write_papers(runs: Sequence[Run], path: Path, *, left_out: Sequence[str] = ()) -> None:
    from bulkhead.results.report.papers.page import render

    _write(render(runs, left_out), path)


def missing_commands(runs: Sequence[Run]) -> list[str]:
    """The words after `bulkhead` that make the runs which the papers' page still lacks."""
    from bulkhead.results.report.papers.catalogue import missing
    from bulkhead.results.report.papers.shelf import Shelf

    return missing(Shelf(runs))


def _write(page: str, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report: {error.strerror}", path) from None
