"""Who had the core, and whether jobs met their deadlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bulkhead.results.report import series, style
from bulkhead.results.report.style import GREY, INK, Chart, Sheet
from bulkhead.results.report.subject import LINUX, Column, Rows, Subject

_TIMELINE_MS = (-200.0, 300.0)
_LEAST_SHARE_PERCENT = 0.002
_MISS: dict[str, Any] = {"marker": "X", "markersize": 7, "markeredgewidth": 0, "zorder": 5}
STAND_INS = {LINUX: "all of Linux", "kernel": "kernel work"}


@dataclass(frozen=True)
class _CloseUp:
    """A panel of lanes, over some milliseconds around a run's moment of interest."""

    sheet: Sheet
    axes: Axes
    subject: Subject
    window_ms: tuple[float, float]

    def ms(self, time_s: Column) -> Column:
        return (time_s - self.subject.focus_s) * 1e3

    def within(self, rows: Rows, start: str, end: str) -> Rows:
        first_ms, last_ms = self.window_ms
        return rows.keep((self.ms(rows[end]) >= first_ms) & (self.ms(rows[start]) <= last_ms))

    def bars(self, lane: int, rows: Rows, end: str, colour: str, text: str) -> None:
        rows = self.within(rows, "start_s", end)
        gap_ms = np.ptp(self.window_ms) / 1000
        if len(rows):
            joined = series.joined(self.ms(rows["start_s"]), self.ms(rows[end]), gap_ms)
            spans = list(zip(joined.starts, joined.ends - joined.starts, strict=True))
            # The outline keeps the shortest turn visible.
            self.axes.broken_barh(spans, (lane - 0.25, 0.5), color=colour, linewidth=0.8, zorder=3)
            self.sheet.key_area(text, colour)

    def turns(self, lane: int, turns: Rows, partition: str, colour: str) -> None:
        spare = f"{partition}, on idle time"
        self.bars(lane, turns.where(on_idle_time=True), "end_s", style.tint(colour, 0.5), spare)
        self.bars(lane, turns.where(on_idle_time=False), "end_s", colour, f"{partition}, on budget")

    def process(self, lane: int, jobs: Rows) -> None:
        self.bars(lane, jobs, "finish_s", GREY, "job of a Linux process")

    def allowances(self, lane: int, jobs: Rows) -> None:
        jobs = self.within(jobs, "release_s", "deadline_s")
        first_ms, last_ms = self.ms(jobs["release_s"]), self.ms(jobs["deadline_s"])
        spans = list(zip(first_ms, last_ms - first_ms, strict=True))
        self.axes.broken_barh(spans, (lane - 0.25, 0.5), color=style.PALE, linewidth=0)
        self.sheet.key_area("from release to deadline", style.PALE)

    def marks(self, height: float, time_s: Column, text: str, **look: Any) -> None:
        at_ms = self.ms(time_s)
        at_ms = at_ms[(at_ms >= self.window_ms[0]) & (at_ms <= self.window_ms[1])]
        self.sheet.points(self.axes, at_ms, np.full(len(at_ms), height), text, **look)

    def misses(self, height: float, jobs: Rows) -> None:
        late_s = jobs.where(missed=True)["deadline_s"]
        self.marks(height, late_s, "missed deadline", color=style.VERMILION, **_MISS)

    def frame(self, lanes: Sequence[str], room: int) -> None:
        self.axes.set_yticks(range(len(lanes)), [style.label(name, 20) for name in lanes])
        self.axes.set(xlim=self.window_ms, ylim=(room - 0.4, -0.6))
        self.axes.tick_params(axis="y", length=0)
        self.axes.spines["left"].set_visible(False)
        moment = "the attack" if self.subject.onsets_s else "mid-run"
        self.axes.set_xlabel(f"Time from {moment}, at {self.subject.focus_s:.2f} s (ms)")
        self.sheet.mark_attacks(self.axes, list(self.ms(np.array(self.subject.onsets_s))))


def _lanes(subject: Subject) -> list[tuple[str, str | None]]:
    """(partition, program), each partition opening with a heading that has no program."""
    turns = subject.rows("turns")
    near = turns.keep(abs(turns["start_s"] - subject.focus_s) * 1e3 <= max(_TIMELINE_MS))
    lanes: list[tuple[str, str | None]] = []
    for name in (each.name for each in subject.rules.partitions):
        programs = [LINUX] if name == LINUX else []
        programs += [each.name for each in subject.rules.programs if each.partition == name]
        programs += sorted(set(near.where(partition=name)["program"]) - set(programs))
        lanes += [(name, program) for program in (None, *programs)]
    return lanes


def timeline(subjects: Sequence[Subject]) -> Chart | None:
    if not any(len(each.rows("turns")) for each in subjects):
        return None
    lanes_of = {each: _lanes(each) for each in subjects}
    room, colours = max(map(len, lanes_of.values())), style.partition_colours(subjects)
    sheet = Sheet(0.8 + 0.21 * room)
    for subject, axes in sheet.panels(subjects, "", share_y=False):
        view, lanes = _CloseUp(sheet, axes, subject, _TIMELINE_MS), lanes_of[subject]
        turns, jobs = view.within(subject.rows("turns"), "start_s", "end_s"), subject.rows("jobs")
        processes = {each.name for each in subject.rules.programs if each.is_process}
        view.frame([STAND_INS.get(name or "", name or group) for group, name in lanes], room)
        for lane, (partition, program) in enumerate(lanes):
            if program is None:
                axes.get_yticklabels()[lane].set_fontweight("bold")
                axes.axhline(lane, color=style.tint(GREY), linewidth=0.6)
                continue
            own = turns.where(partition=partition, program=program)
            view.turns(lane, own, partition, colours[partition])
            if program in processes:
                view.process(lane, jobs.where(program=program))
            view.misses(lane, jobs.where(program=program))
        if not len(subject.rows("turns")):
            style.say_empty(axes)
    caption = (
        "Each turn on the core, in a lane for each program, by partition. Short turns are widened"
        " to a hairline. The kernel sees Linux as one thread, so a process shows only the jobs"
        " that it finished."
    )
    return Chart("The scheduler's timeline", caption, sheet.finish(), subjects)


def cpu_share(subjects: Sequence[Subject]) -> Chart | None:
    if not any(len(each.rows("turns")) for each in subjects):
        return None
    window_s = series.window_for(subjects)
    sheet, colours = Sheet(2.7), style.partition_colours(subjects)
    table = [["Run", "Partition", "Budget", "Used on budget", "Used on idle time"]]
    for subject, axes in sheet.timed_panels(subjects, "Share of the core"):
        axes.set(yscale="log", ylim=(_LEAST_SHARE_PERCENT, 160))
        style.log_ticks(axes.yaxis, lambda percent: f"{percent:g}%")
        turns, end_s = subject.rows("turns"), subject.end_s
        if not len(turns) or end_s <= 0:
            style.say_empty(axes)
            continue
        edges_s = series.windows(end_s, window_s)
        for partition in subject.rules.partitions:
            name, colour = partition.name, colours[partition.name]
            budget_percent = 100 * partition.budget_us / partition.period_us
            axes.hlines(budget_percent, 0, end_s, color=colour, linestyle=":", linewidth=1.1)
            row = [style.run_title(subject), name, f"{budget_percent:.3g}%"]
            for idle in (False, True):
                own = turns.where(partition=name, on_idle_time=idle)
                used_s = (own["end_s"] - own["start_s"]).sum()
                row.append(f"{used_s / end_s:.2%}" if used_s else "none")
                if not len(own):
                    continue
                percent = 100 * series.busy_share(own["start_s"], own["end_s"], edges_s)
                percent = percent.clip(min=_LEAST_SHARE_PERCENT / 2)
                if idle:
                    pale = style.tint(colour, 0.5)
                    axes.stairs(percent, edges_s, fill=True, color=pale, baseline=1e-4, zorder=0.8)
                    sheet.key_area(f"{name}, on idle time", pale)
                else:
                    axes.stairs(percent, edges_s, color=colour, baseline=None, linewidth=1.3)
                    sheet.key_line(f"{name}, on budget", color=colour)
            table.append(row)
    sheet.key_line("budget", color=GREY, linestyle=":")
    caption = (
        f"In windows of {window_s:g} s, on a logarithmic scale. Idle time is time that no other"
        " partition wanted. With no cap, Linux runs on nothing else if it has the lowest"
        " priority, or while no other is due within its period. The table covers the whole run."
    )
    return Chart("CPU share by partition", caption, sheet.finish(), subjects, table)


def _adversaries(subject: Subject) -> list[str]:
    """The partitions from which the run's attacks can come. A run records only their kind."""
    # A device works through its owner's driver, which is an enclave.
    kinds = {each.adversary.replace("device", "enclave") for each in subject.record.attacks}
    return [
        each.name
        for each in subject.rules.partitions
        if ("linux-root" if each.name == LINUX else "enclave") in kinds
        and (each.name == LINUX or each.name != subject.record.critical_partition)
    ]


def jobs(subjects: Sequence[Subject]) -> Chart | None:
    if not any(len(each.rows("jobs")) for each in subjects):
        return None
    victims = list(dict.fromkeys(n for each in subjects for n in each.record.critical_programs))
    hostile = list(dict.fromkeys(name for each in subjects for name in _adversaries(each)))
    periods_us = [
        p.period_us for each in subjects for p in each.rules.programs if p.name in victims
    ]
    period_ms = float(np.clip(max(periods_us, default=0) / 1e3, 30, 120))
    lanes = [*victims, *(f"{name} partition" for name in hostile)]
    sheet, colours = Sheet(0.9 + 0.55 * len(lanes)), style.partition_colours(subjects)
    table = [["Run", "Program", "Jobs", "Missed", "Longest response of a finished job"]]
    for subject, axes in sheet.panels(subjects, ""):
        view = _CloseUp(sheet, axes, subject, (-2 * period_ms, 4 * period_ms))
        view.frame(lanes, len(lanes))
        turns, every = view.within(subject.rows("turns"), "start_s", "end_s"), subject.rows("jobs")
        if not len(every):
            style.say_empty(axes)
            continue
        for program in (each for each in subject.rules.programs if each.name in victims):
            lane, own = victims.index(program.name), every.where(program=program.name)
            view.allowances(lane, own)
            small = {"markersize": 4, "markeredgewidth": 0, "zorder": 4}
            view.marks(lane + 0.33, own["release_s"], "release", marker="^", color=INK, **small)
            met_s = own.where(missed=False)["deadline_s"]
            view.marks(lane - 0.33, met_s, "deadline met", marker="v", color=GREY, **small)
            view.misses(lane - 0.3, own)
            if program.is_process:
                view.process(lane, own)
            else:
                ran = turns.where(program=program.name)
                view.turns(lane, ran, program.partition, colours[program.partition])
            table.append([style.run_title(subject), program.name, *_tally(own)])
        for lane, name in enumerate(hostile, start=len(victims)):
            view.turns(lane, turns.where(partition=name), name, colours[name])
    caption = (
        "The victims' jobs, and below them the turns of each partition that the adversary may hold."
        " Execution is widened to a hairline where it is short. The attack is marked at its"
        " first sign, which on Linux's console may be 20 ms late. The table covers the whole"
        " run."
    )
    return Chart("Releases and deadlines", caption, sheet.finish(), subjects, table)


def _tally(jobs: Rows) -> list[str]:
    response_s = jobs["finish_s"] - jobs["release_s"]
    response_s = response_s[~np.isnan(response_s)]
    longest = style.duration_text(response_s.max()) if len(response_s) else "none finished"
    return [f"{len(jobs):,}", f"{np.count_nonzero(jobs['missed']):,}", longest]
