"""Chooses each section's figures, for the page and for export alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bulkhead.results.report import (
    flight_charts,
    log_charts,
    optee_charts,
    overhead_chart,
    resource_charts,
    schedule_charts,
    spread_charts,
    sweep_charts,
    tail_charts,
)
from bulkhead.results.report.optee_side import Attacked
from bulkhead.results.report.outline import Outline, Trial
from bulkhead.results.report.spread import Spread
from bulkhead.results.report.style import Chart
from bulkhead.results.report.subject import Subject

_Painter = Callable[[Sequence[Subject]], Chart | None]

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
_OF_ANY: tuple[_Painter, ...] = (tail_charts.responses, tail_charts.latencies)
_MOST_TRIALS_ON_A_MAP = 4


def clock_note(subject: Subject) -> str:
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
    if record.jitter_ms is None:
        return f"Real-time clock on {target}, with the host's jitter, so no deadline is judged."
    if record.emulated:
        return (
            f"Real-time clock on {target}, an emulated board whose times are not silicon's."
            f" Deadlines allow {record.jitter_ms} ms for its host."
        )
    return f"Real-time clock on {target}."


def by_clock(subjects: Sequence[Subject]) -> list[tuple[str, list[Subject]]]:
    found: dict[str, list[Subject]] = {}
    for each in subjects:
        found.setdefault(clock_note(each), []).append(each)
    return list(found.items())


def _provenance(subjects: Sequence[Subject]) -> str:
    """What a reader must know before trusting a figure's numbers."""
    clocks = by_clock(subjects)
    notes = [
        note if len(clocks) == 1 else f"Run {', '.join(str(e.number) for e in alike)}: {note}"
        for note, alike in clocks
    ]
    return " ".join([*notes, *cautions(subjects)])


def cautions(subjects: Sequence[Subject]) -> list[str]:
    notes = []
    for each in subjects:
        if dropped := sum(each.record.dropped_records.values()):
            notes.append(f"The trace of run {each.number} lost {dropped:,} records.")
        if each.onsets_s and any(attack.onset_s is None for attack in each.record.attacks):
            notes.append(f"Run {each.number} marks when an attack was sent, not that it began.")
    return notes


def _draw(painters: Sequence[_Painter], subjects: Sequence[Subject]) -> Iterator[Chart]:
    for chart in filter(None, (paint(subjects) for paint in painters)):
        yield replace(chart, caption=f"{chart.caption} {_provenance(chart.subjects)}")


def of_flight(trials: Sequence[Trial]) -> Iterator[Chart]:
    """Of trials that flew one plan, a few to a map."""
    for first in range(0, len(trials), _MOST_TRIALS_ON_A_MAP):
        batch = trials[first : first + _MOST_TRIALS_ON_A_MAP]
        yield from _draw(_OF_FLIGHT, [each for trial in batch for each in trial.subjects])


def of_optee(attacked: Attacked, subjects: Sequence[Subject] = ()) -> Iterator[Chart]:
    if chart := optee_charts.attack(attacked):
        caption = f"{chart.caption} {attacked.source.sentence}"
        yield replace(chart, caption=caption, subjects=subjects)


def of_trial(trial: Trial) -> Iterator[Chart]:
    if trial.shown[0].is_optee:
        own = ((each.optee_attack, each) for each in trial.shown if each.optee_attack)
        return (chart for attacked, each in own for chart in of_optee(attacked, [each]))
    named = dict.fromkeys(each.figure for each in trial.attacks)
    painters = [_OF_ATTACK[name] for name in named if name in _OF_ATTACK]
    if trial.shown[0].record.kind == "flight" or not painters:
        painters += _OF_SYSTEM
    return _draw([*painters, *_OF_ANY], trial.shown)


def of_log(log: Subject, outline: Outline) -> Iterator[Chart]:
    others = [each for flight in outline.flights for each in flight.subjects]
    return log_charts.overlays(log, [*others, *outline.logs])


def of_spread(spread: Spread) -> Iterator[Chart]:
    notes = " ".join(dict.fromkeys(map(clock_note, spread.subjects)))
    for chart in filter(None, (spread_charts.clearances(spread), spread_charts.by_seed(spread))):
        yield replace(chart, caption=f"{chart.caption} {notes}")


def of_benchmark(subject: Subject) -> Iterator[Chart]:
    """Ratios or a sweep where there are such, as dozens of tails cannot be told apart."""
    for paint in (overhead_chart.overheads, sweep_charts.sweeps, tail_charts.benchmarks):
        if chart := paint(subject):
            return _draw([lambda _: chart], [subject])
    return iter(())
