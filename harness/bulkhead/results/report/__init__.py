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

    write_page(render(runs, most_detailed, left_out), path)


def write_page(page: str, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report: {error.strerror}", path) from None
