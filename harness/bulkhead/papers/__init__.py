"""The dissertation's evaluation, redrawn from our runs beside what its text states."""

from collections.abc import Sequence
from pathlib import Path

from bulkhead.results.report import write_page
from bulkhead.results.run import Run


def write_papers(runs: Sequence[Run], path: Path, *, left_out: Sequence[str] = ()) -> None:
    from bulkhead.papers.page import render  # matplotlib is slow to import

    write_page(render(runs, left_out), path)


def missing_commands(runs: Sequence[Run]) -> list[str]:
    """The words after `bulkhead` that make the runs which the papers' page still lacks."""
    from bulkhead.papers.catalogue import missing
    from bulkhead.papers.shelf import Shelf

    return missing(Shelf(runs))
