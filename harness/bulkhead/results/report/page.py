"""Chooses each section's figures, and fills in the templates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bulkhead.results.report import flight_charts, resource_charts, schedule_charts, style
from bulkhead.results.report.outline import Flight, Trial, outline_of
from bulkhead.results.report.subject import Subject
from bulkhead.results.run import Run

_Painter = Callable[[Sequence[Subject]], style.Chart | None]

_OF_FLIGHT: tuple[_Painter, ...] = (flight_charts.paths, flight_charts.altitude)
_OF_SYSTEM: tuple[_Painter, ...] = (
    schedule_charts.timeline,
    schedule_charts.cpu_share,
    resource_charts.quotas,
    resource_charts.latency,
)
_OF_ATTACK: dict[str, _Painter] = {
    "memory": resource_charts.pool,
    "jobs": schedule_charts.jobs,
    "loads": resource_charts.loads,
}
_TARGETS = {"qemu": "QEMU"}
_LOG_LINES = 20  # from each end of a long log


@dataclass(frozen=True)
class _Figure:
    number: int
    title: str
    caption: str
    svg: Markup
    table: Sequence[Sequence[str]]


def _clock_note(subject: Subject) -> str:
    record = subject.record
    target = _TARGETS.get(record.target, record.target)
    if record.clock == "lockstep" and not record.is_exact:
        return (
            f"Lockstep clock on {target}, on which {record.cores} cores take turns, so no deadline"
            " is judged and latency between cores means nothing."
        )
    if record.is_exact:
        return (
            f"Lockstep clock on {target}: time is an instruction count at 16 ns an instruction,"
            " not a board's time."
        )
    jitter = ", with the host's jitter, so no deadline is judged" if record.target == "qemu" else ""
    return f"Real-time clock on {target}{jitter}."


def _provenance(subjects: Sequence[Subject]) -> str:
    """What a reader must know before trusting a figure's numbers."""
    runs_by_note: dict[str, list[str]] = {}
    for each in subjects:
        runs_by_note.setdefault(_clock_note(each), []).append(str(each.number))
    notes = [
        note if len(runs_by_note) == 1 else f"Run {', '.join(numbers)}: {note}"
        for note, numbers in runs_by_note.items()
    ]
    for each in subjects:
        if dropped := sum(each.record.dropped_records.values()):
            notes.append(f"The trace of run {each.number} lost {dropped:,} records.")
        if each.onsets_s and any(attack.onset_s is None for attack in each.record.attacks):
            notes.append(f"Run {each.number} marks when an attack was sent, not that it began.")
    return " ".join(notes)


class _Figures:
    """Draws figures as the template asks for them, and so numbers them in reading order."""

    def __init__(self) -> None:
        self._numbers = count(1)

    def of_flight(self, flight: Flight) -> Iterator[_Figure]:
        return self._draw(_OF_FLIGHT, flight.subjects)

    def of_trial(self, trial: Trial) -> Iterator[_Figure]:
        named = dict.fromkeys(each.figure for each in trial.attacks)
        painters = [_OF_ATTACK[name] for name in named if name in _OF_ATTACK]
        if trial.shown[0].record.kind == "flight" or not painters:
            painters += _OF_SYSTEM
        return self._draw(painters, trial.shown)

    def _draw(self, painters: Sequence[_Painter], subjects: Sequence[Subject]) -> Iterator[_Figure]:
        for chart in filter(None, (paint(subjects) for paint in painters)):
            number = next(self._numbers)
            svg = Markup(style.to_svg(chart.figure, f"figure-{number}"))  # matplotlib escapes text
            caption = f"{chart.caption} {_provenance(chart.subjects)}"
            yield _Figure(number, chart.title, caption, svg, chart.table)


def _log(subject: Subject) -> list[str]:
    log = subject.rows("log")
    rows = zip(log["time_s"], log["program"], log["text"], strict=True)
    lines = [f"{time_s:8.3f} {program}: {text}" for time_s, program, text in rows]
    if (spare := len(lines) - 2 * _LOG_LINES) > 1:
        lines[_LOG_LINES:-_LOG_LINES] = [f"… {spare:,} more lines are in programs.log"]
    return lines


def render(runs: Sequence[Run]) -> str:
    templates = Environment(
        loader=PackageLoader("bulkhead.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["log"] = _log
    with style.house_style():
        page = templates.get_template("report.html")
        return page.render(outline=outline_of(runs), figures=_Figures())
