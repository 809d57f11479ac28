"""The HTML report: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path

from bulkhead.errors import InputError
from bulkhead.results.run import Run


def write_report(runs: Sequence[Run], path: Path) -> None:
    # matplotlib takes most of a second to import, and no other command needs it.
    from bulkhead.results.report.page import render

    page = render(runs)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report: {error.strerror}", path) from None
