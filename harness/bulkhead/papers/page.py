"""Fills in the page's template."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from markupsafe import Markup

from bulkhead.papers import catalogue
from bulkhead.papers.exhibits import Exhibit, evaluation
from bulkhead.papers.pieces import Piece, Shown
from bulkhead.papers.shelf import Shelf
from bulkhead.results.report import figures, style
from bulkhead.results.report.optee_side import Attacked
from bulkhead.results.report.outline import Trial
from bulkhead.results.report.page import environment
from bulkhead.results.run import Run


@dataclass(frozen=True)
class _Section:
    pieces: list[Piece]
    commands: list[str]  # that would make what it lacks

    @classmethod
    def of(cls, entry: catalogue.Entry, shelf: Shelf) -> "_Section":
        return cls(
            [piece for paint in entry.painters for piece in paint(shelf)], entry.lacks(shelf)
        )

    @property
    def runs(self) -> list[int]:
        drawn = (piece for piece in self.pieces if isinstance(piece, Shown | Trial))
        return sorted({subject.number for piece in drawn for subject in piece.subjects})


def render(runs: Sequence[Run], left_out: Sequence[str]) -> str:
    shelf, names, templates = Shelf(runs), count(1), environment()
    # matplotlib escapes text
    templates.filters["svg"] = lambda figure: Markup(style.to_svg(figure, f"chart-{next(names)}"))
    templates.filters["by_clock"] = figures.by_clock
    templates.tests["shown"] = lambda piece: isinstance(piece, Shown)
    templates.tests["trial"] = lambda piece: isinstance(piece, Trial)
    templates.tests["attacked"] = lambda piece: isinstance(piece, Attacked)
    with style.house_style():
        opening = _Section.of(catalogue.OPENING, shelf)
        sections: list[tuple[Exhibit, _Section]] = [
            (each, _Section.of(catalogue.ENTRIES[each.id], shelf)) for each in evaluation().exhibits
        ]
        return templates.get_template("papers.html").render(
            opening=opening, sections=sections, subjects=shelf.used, left_out=left_out
        )
