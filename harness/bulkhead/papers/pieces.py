"""What the page puts under one of the dissertation's figures or tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from matplotlib.figure import Figure

from bulkhead.papers.shelf import Shelf
from bulkhead.results.report.figures import cautions
from bulkhead.results.report.optee_side import Attacked, Source
from bulkhead.results.report.outline import Trial
from bulkhead.results.report.style import Chart
from bulkhead.results.report.subject import Subject

NOTHING = "–"  # noqa: RUF001 - a dash is meant


@dataclass(frozen=True)
class Shown:
    """A chart, a table or both, and where their numbers are from."""

    title: str
    caption: str
    unit: str
    subjects: Sequence[Subject] = ()
    table: Sequence[Sequence[str]] = ()  # under a row of headings
    figure: Figure | None = None
    origins: Sequence[str] = ()  # of what no run gave
    warnings: Sequence[str] = ()
    results: Sequence[str] = ()  # those of its benchmarks that it shows, if not all
    words: int = 1  # how many of the table's first columns are not numbers

    @classmethod
    def of_chart(cls, chart: Chart, unit: str, words: int = 2) -> "Shown":
        told = chart.title, chart.caption, unit, chart.subjects, chart.table, chart.figure
        return cls(*told, warnings=cautions(chart.subjects), words=words)

    def with_optee(self, sources: Sequence[Source], shelf: Shelf) -> "Shown":
        runs = {each.run.folder: each.run for each in sources if each.run}
        subjects = [*self.subjects, *shelf.subjects(runs.values())]
        return replace(
            self, subjects=subjects, origins=[*dict.fromkeys(e.sentence for e in sources)]
        )


@dataclass(frozen=True)
class Note:
    text: str
    is_warning: bool = False
    footnote_to: str = ""


Piece = Shown | Note | Trial | Attacked
Painter = Callable[[Shelf], Iterator[Piece]]


@dataclass(frozen=True)
class Need:
    """Runs that a figure is drawn from, and the words after `bulkhead` that make them."""

    command: str
    is_met: Callable[[Shelf], object]


def pair_need(attack: str) -> Need:
    return Need(f"attack run {attack}", lambda shelf: shelf.pair(attack))


def whole(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}"
