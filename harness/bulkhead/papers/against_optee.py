"""Our instruction counts against OP-TEE's: the page's opening table, and figure A.1's rows."""

from collections.abc import Iterator, Sequence

from bulkhead.papers.pieces import NOTHING, Note, Piece, Shown, whole
from bulkhead.papers.results import Benchmarks
from bulkhead.papers.shelf import Measured, Shelf
from bulkhead.results.aims import AIMS, ALGORITHMS, ENCLAVE_START
from bulkhead.results.beside_optee import hardening_caveat, unlike_builds
from bulkhead.results.report.optee_side import counts_instructions

_HEADINGS = ("Benchmark", "What", "OP-TEE", "Bulkhead", "OP-TEE / ours", "Aim, at most", "Standing")


class Comparison:
    def __init__(self, names: Sequence[str], *, in_full: bool) -> None:
        self._in_full = in_full
        self._ours = Benchmarks("bench kernel", names, self._draw, counts_instructions)
        self.need = self._ours.need

    def paint(self, shelf: Shelf) -> Iterator[Piece]:
        """OP-TEE's side is shown even without ours."""
        yield from self._ours.paint(shelf)
        if not (measured := self._ours.measured(shelf)).results:
            yield from self._draw(measured, shelf)
        for name in self._ours.names if self._in_full else ():
            if theirs := shelf.optee.counterpart(name):
                ways = (
                    f" Or {each.note}: {whole(each.result.median)}, {each.source.mark}."
                    for each in shelf.optee.other_ways(name)
                )
                ours = f" Bulkhead: {ALGORITHMS}." if name == ENCLAVE_START else ""
                text = f"OP-TEE: {theirs.note}.{''.join(ways)}{ours}"
                yield Note(text, footnote_to=name)
        medians = {name: each.median for name, each in measured.results.items()}
        caveat = hardening_caveat({name: medians.get(name) for name in self._ours.names})
        yield Note(caveat, footnote_to="Hardening")

    def _draw(self, measured: Measured, shelf: Shelf) -> Iterator[Shown]:
        theirs = {name: shelf.optee.counterpart(name) for name in self._ours.names}
        sources = [each.source for each in theirs.values() if each]
        marks = {source.mark for source in sources}
        table = [[*_HEADINGS]]
        table[0][2] += f", {min(marks)}" if len(marks) == 1 else ""
        for name, other in theirs.items():
            own, aim = measured.results.get(name), AIMS[name]
            count = whole(other.result.median) if other else "none"
            table.append(
                [
                    *(name, aim.what),
                    f"{count}, {other.source.mark}" if other and len(marks) > 1 else count,
                    whole(own.median if own else None),
                    f"{other.result.median / max(own.median, 1):.1f}" if other and own else NOTHING,
                    whole(aim.at_most),
                    NOTHING if not own else "met" if own.median <= aim.at_most else "NOT MET",
                ]
            )
        yield Shown(
            "Median instructions",
            "None of these is from the dissertation.",
            "instructions",
            table=table,
            warnings=unlike_builds(
                (run.record for run in measured.runs), (each.provenance for each in sources)
            ),
            words=2,
        ).with_optee(sources, shelf)


EVERY_AIM = Comparison(tuple(AIMS), in_full=True)
WORLD_SWITCH = Comparison(("psci", "world-switch"), in_full=False)
