"""Fills in the templates."""

import base64
import hashlib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bulkhead.flight.model import CLEARANCE_M
from bulkhead.results.report import figures, style
from bulkhead.results.report.optee_side import Attacked, OpteeSide
from bulkhead.results.report.outline import Flight, Outline, Trial, outline_of
from bulkhead.results.report.player import Player, player_of
from bulkhead.results.report.spread import Spread, attack_of, clearance_m, failed_clauses
from bulkhead.results.report.subject import Subject
from bulkhead.results.run import Run

_LOG_LINES = 20  # from each end of a long log
_SCRIPTS = ("filters.js", "player.js")


@dataclass(frozen=True)
class _Figure:
    number: int
    title: str
    caption: str
    svg: Markup
    table: Sequence[Sequence[str]]


class _Detail:
    """Draws figures as the template asks for them, and so numbers them in reading order."""

    def __init__(self, outline: Outline, most: int) -> None:
        self.trials = outline.foremost(most)
        self._outline = outline
        self.optee = OpteeSide(each.run for each in outline.subjects)
        self._benchmarks = outline.benchmarks[::-1][:most]
        self.imported = outline.logs[::-1][:most]
        self.logs: dict[Subject, list[str]] = {}
        self._numbers = count(1)

    def of_flight(self, flight: Flight) -> Iterator[_Figure]:
        return self._number(figures.of_flight([t for t in flight.trials if t in self.trials]))

    def of_trial(self, trial: Trial) -> Iterator[_Figure]:
        yield from self._number(figures.of_trial(trial))
        if (attacked := self.on_optee(trial)) and not attacked.source.run:
            yield from self._number(figures.of_optee(attacked))
        for subject in trial.subjects:
            self.logs[subject] = _log(subject)
            subject.forget()

    def on_optee(self, trial: Trial) -> Attacked | None:
        """What the same attack did there."""
        first = trial.shown[0]
        is_alike = first.attacked and len(trial.attacks) == 1 and first.record.kind == "bench"
        return self.optee.attack(trial.attacks[0].name) if is_alike and not first.is_optee else None

    def of_benchmark(self, subject: Subject) -> Iterator[_Figure]:
        if subject in self._benchmarks:
            yield from self._number(figures.of_benchmark(subject))

    def of_log(self, subject: Subject) -> Iterator[_Figure]:
        yield from self._number(figures.of_log(subject, self._outline))
        subject.forget()

    def of_spread(self, spread: Spread) -> Iterator[_Figure]:
        return self._number(figures.of_spread(spread))

    def player(self, trial: Trial) -> Player | None:
        return player_of(trial.shown) if trial.shown[0].record.kind == "flight" else None

    def _number(self, charts: Iterable[style.Chart]) -> Iterator[_Figure]:
        for chart in charts:
            number = next(self._numbers)
            svg = Markup(style.to_svg(chart.figure, f"figure-{number}"))  # matplotlib escapes text
            yield _Figure(number, chart.title, chart.caption, svg, chart.table)


def _log(subject: Subject) -> list[str]:
    log = subject.rows("log")
    rows = zip(log["time_s"], log["program"], log["text"], strict=True)
    lines = [f"{time_s:8.3f} {program}: {text}" for time_s, program, text in rows]
    if (spare := len(lines) - 2 * _LOG_LINES) > 1:
        lines[_LOG_LINES:-_LOG_LINES] = [f"… {spare:,} more lines are in the table `log`"]
    return lines


def _number_text(value: float | None) -> str:
    if value is None:
        return "–"  # noqa: RUF001 - a dash is meant
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("bulkhead.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "asdict": asdict,
        "attack_of": attack_of,
        "clearance_m": clearance_m,
        "failed_clauses": failed_clauses,
        "clock_note": figures.clock_note,
        "number": _number_text,
    }
    templates.filters["quoted"] = shlex.quote
    templates.globals["clearance_m"] = CLEARANCE_M
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def render(runs: Sequence[Run], most_detailed: int, left_out: Sequence[str]) -> str:
    templates = environment()
    folder = files("bulkhead.results.report") / "templates"
    script = "\n".join((folder / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    outline = outline_of(runs)
    with style.house_style():
        return templates.get_template("report.html").render(
            outline=outline,
            detail=_Detail(outline, most_detailed),
            left_out=left_out,
            script=Markup(script),
            # The page's policy lets this script run, and no other.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
