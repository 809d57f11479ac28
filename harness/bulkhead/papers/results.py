"""What the figures that are drawn from benchmarks share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bulkhead.benchmarks.groups import SETS
from bulkhead.papers.pieces import Need, Note, Piece, Shown
from bulkhead.papers.shelf import Measured, Shelf
from bulkhead.results.run import RunRecord


@dataclass(frozen=True)
class Benchmarks:
    """Some benchmarks, and how to draw them. Their baselines and variants are `NAME/SOMETHING`."""

    command: str
    names: Sequence[str]
    draw: Callable[[Measured, Shelf], Iterator[Shown]]
    suits: Callable[[RunRecord], bool] = lambda _: True

    @classmethod
    def of_set(cls, name: str, draw: Callable[[Measured, Shelf], Iterator[Shown]]) -> "Benchmarks":
        return cls(f"bench {name}", SETS[name], draw)

    def measured(self, shelf: Shelf) -> Measured:
        def wanted(name: str) -> bool:
            return name in self.names or name.partition("/")[0] in self.names

        return shelf.measured(wanted, self.suits)

    @property
    def need(self) -> Need:
        return Need(
            self.command, lambda shelf: {*self.names} <= self.measured(shelf).results.keys()
        )

    def paint(self, shelf: Shelf) -> Iterator[Piece]:
        measured = self.measured(shelf)
        yield from (Note(each, is_warning=True) for each in measured.failures)
        if measured.results:
            for shown in self.draw(measured, shelf):
                subjects = shelf.subjects(measured.runs_of(shown.results or measured.results))
                yield replace(shown, subjects=[*subjects, *shown.subjects])
