"""The attacks, on the bench and in flight: on OP-TEE, then on our control and on Bulkhead."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bulkhead.papers.pieces import Note, Painter, Piece, Shown
from bulkhead.papers.shelf import Shelf
from bulkhead.results.report import optee_charts, resource_charts
from bulkhead.results.report.optee_side import counts_instructions
from bulkhead.results.report.style import BLUE, OPTEE, Chart, Sheet, duration_text
from bulkhead.results.report.subject import Subject

_MIB = 1 << 20

Drawing = tuple[Callable[[Sequence[Subject]], Chart | None], str]  # and its unit


def on_optee(attack: str, unit: str) -> Painter:
    def paint(shelf: Shelf) -> Iterator[Piece]:
        if not (attacked := shelf.optee.attack(attack)):
            command = f"bulkhead attack run {attack} --system optee"
            yield Note(f"OP-TEE's side is not recorded. {command} makes it.", is_warning=True)
            return
        yield attacked
        if chart := optee_charts.attack(attacked):
            yield Shown.of_chart(chart, unit).with_optee([attacked.source], shelf)

    return paint


def forged_loads(shelf: Shelf) -> Iterator[Piece]:
    """Figure 2.2's own axes, with both real systems on them."""
    runs, attacked = shelf.pair("malicious-elf"), shelf.optee.attack("malicious-elf")
    if not (runs and attacked and counts_instructions(runs[-1].record)):
        return
    loads = resource_charts.offered_loads(defended := shelf.subject(runs[-1]))
    theirs = {e.bytes: e.cost_s for e in attacked.found.series.loads if e.image == "forged"}
    ours: dict[int, float] = {}
    for refused in (loads.where(status=status) for status in ("size", "hash")):
        for size, cost_s in zip(refused["bytes"], refused["cost_s"], strict=True):
            ours[size] = max(cost_s, ours.get(size, 0))
    if not (ours and theirs):
        return
    sheet = Sheet(2.6)
    axes = sheet.figure.subplots()
    for text, costs_s, colour in ((attacked.title, theirs, OPTEE), ("Bulkhead", ours, BLUE)):
        sizes = sorted(costs_s)
        look: dict[str, Any] = {"color": colour, "marker": "o", "markersize": 4.5}
        axes.plot([size / _MIB for size in sizes], [costs_s[size] for size in sizes], **look)
        sheet.key_line(text, **look)
    axes.set(xlabel="Size of the forged image (MiB)", ylabel="Loader's CPU time (s)")
    axes.grid(axis="y")
    dearest = [duration_text(max(each.values())) for each in (theirs, ours)]
    yield Shown(
        "The time to refuse a forged image",
        "On linear scales. The dearest takes {} on OP-TEE, and {} on Bulkhead, which refuses a"
        " wrong size unread, and hashes a forgery of the right size in full.".format(*dearest),
        "guest time",
        [defended],
        figure=sheet.finish(),
    ).with_optee([attacked.source], shelf)


def pair(attack: str, *charts: Drawing) -> Painter:
    def paint(shelf: Shelf) -> Iterator[Piece]:
        if not (runs := shelf.pair(attack)):
            return
        yield (trial := shelf.trial(runs))
        for draw, unit in charts:
            if chart := draw(trial.subjects):
                yield Shown.of_chart(chart, unit)
            else:
                yield Note("These runs have lost what the figure is drawn from.", is_warning=True)
        for subject in trial.subjects:
            subject.forget()

    return paint
