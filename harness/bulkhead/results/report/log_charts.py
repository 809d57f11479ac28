"""An imported log, laid over the flights that are in the report with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bulkhead.flight.geodesy import Coordinate
from bulkhead.results.report import series, style
from bulkhead.results.report.flight_charts import DASHES, draw_world, frame
from bulkhead.results.report.style import INK, Chart, Sheet
from bulkhead.results.report.subject import Column, Rows, Subject

NEAR_M = 1000.0  # from the logged path to another flight's home

_MOST_OTHERS = 4
_BINS = 1000
_ALOFT_M = 1.0
_LOG_COLOURS = (INK, style.PURPLE, style.SKY, style.ORANGE, style.GREY)


@dataclass(frozen=True)
class Path:
    """A flight's rows, thinned, in metres from its own home."""

    subject: Subject
    home: Coordinate | None
    rows: Rows
    takeoff_s: float

    def seen_from(self, origin: Coordinate | None) -> tuple[Column, Column]:
        """East and north of the origin or, with none, of its own home."""
        if not origin or not self.home:
            return self.rows["east_m"], self.rows["north_m"]
        places = map(self.home.moved, self.rows["north_m"], self.rows["east_m"])
        north_m, east_m = np.transpose(list(map(origin.offset_m, places)))
        return east_m, north_m

    def passes(self, place: Coordinate | None) -> bool:
        if not place or not self.home:
            return False
        north_m, east_m = self.home.offset_m(place)
        away_m = np.hypot(self.rows["north_m"] - north_m, self.rows["east_m"] - east_m)
        return bool(away_m.min() <= NEAR_M)


def _home(subject: Subject) -> Coordinate | None:
    told = subject.record.imported or subject.plan
    return told.home.coordinate if told and told.home else None


def path_of(subject: Subject) -> Path | None:
    if not len(truth := subject.rows("truth")):
        return None
    time_s, places = truth["time_s"], (truth[name] for name in ("north_m", "east_m", "up_m"))
    kept = np.arange(len(truth))
    if len(truth) > 4 * _BINS:
        kept = np.union1d(series.outline(time_s, *places, bins=_BINS), [0])
    # A receiver's height wanders by metres while it waits on the ground.
    aloft = (truth["up_m"] > _ALOFT_M) & (truth["armed"] | ~truth["armed"].any())
    return Path(subject, _home(subject), truth.keep(kept), float(time_s[aloft.argmax()]))


def _companions(log: Path, others: Sequence[Subject]) -> tuple[list[Path], bool]:
    """Simulated flights before logs, and the newest first; and whether they share the log's field.

    If any simulated flight is near, only what is near is shown.
    """
    able = [each for each in others if each is not log.subject and not each.record.baseline]
    able.sort(key=lambda each: (each.record.kind == "flight", each.record.started), reverse=True)
    near = [each for each in able if log.passes(_home(each))]
    flown = [each for each in able if each.record.kind == "flight"]
    is_near = any(each in flown for each in near) if flown else bool(near)
    chosen = (near if is_near else flown)[:_MOST_OTHERS]
    return list(filter(None, map(path_of, chosen))), is_near


def _looks(paths: Sequence[Path]) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    logs = iter(_LOG_COLOURS)
    colours: list[str] = []
    for path in paths:
        subject, log = path.subject, path.subject.record.imported
        colour = next(logs) if log else style.system_colour(subject)
        look = {"color": colour, "linestyle": DASHES[colours.count(colour) % len(DASHES)]}
        colours.append(colour)
        if log:
            text = f"{style.label(log.file)} (run {subject.number})"
            yield path, text, look | {"linewidth": 1.1, "zorder": 3.1}
        else:
            text = f"{style.run_title(subject)}, {subject.verdict}"
            yield path, text, look | {"linewidth": 1.8, "zorder": 3}


def _which_frame(paths: Sequence[Path], anchor: Path, is_near: bool) -> str:
    log, *others = paths
    if not others:
        return "It is in metres from its home."
    if is_near:
        return (
            "The flights are near one another, so they are placed by latitude and longitude,"
            f" in metres from the home of run {anchor.subject.number}."
        )
    if not log.home:
        why = "The log has no latitude and longitude"
    elif apart_m := [log.home.distance_m(each.home) for each in others if each.home]:
        why = f"The homes are {min(apart_m) / 1000:,.1f} km apart"
    else:
        why = "The other flights' homes are not known"
    return f"{why}, so each flight is drawn from its own home."


def _map(paths: Sequence[Path], is_near: bool) -> Chart:
    anchor = next((each for each in paths if each.subject.plan), paths[0])
    sheet, plan = Sheet(6.0), anchor.subject.plan
    axes = sheet.figure.subplots()
    corners = [(each.east_m, each.north_m) for each in plan.objectives] if plan else []
    for path, text, look in _looks(paths):
        east_m, north_m = path.seen_from(anchor.home if is_near else None)
        axes.plot(east_m, north_m, **look)
        sheet.key_line(text, **look)
        corners += [(east_m.min(), north_m.min()), (east_m.max(), north_m.max())]
        if path.subject.record.imported:
            start: dict[str, Any] = {"marker": "o", "markersize": 5, "linestyle": "none"}
            axes.plot(east_m[0], north_m[0], color=look["color"], zorder=5, **start)
            sheet.key_line("a log's first position", color=INK, **start)
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    margin_m = max(5.0, 0.06 * (high - low).max())
    frame(axes, [*(low - margin_m), *(high + margin_m)], 0.55)
    caption = "Seen from above, with both axes to one scale. A log has the aircraft's own estimate."
    caption += f" {_which_frame(paths, anchor, is_near)}"
    if plan:
        draw_world(sheet, axes, plan)
        caption += f" The mission and the obstacles are those of run {anchor.subject.number}."
    title = f"The path of run {paths[0].subject.number}"
    return Chart(title, caption, sheet.finish(), [each.subject for each in paths])


def _heights(paths: Sequence[Path]) -> Chart:
    sheet = Sheet(2.2)
    axes = sheet.figure.subplots()
    for path, text, look in _looks(paths):
        axes.plot(path.rows["time_s"] - path.takeoff_s, path.rows["up_m"], **look)
        sheet.key_line(text, **look)
    axes.set(xlabel="Time since take-off (s)", ylabel="Height above home (m)")
    axes.grid(axis="y")
    caption = (
        f"Each flight is above its own home, and takes off when it passes {_ALOFT_M:g} m."
        " One that never does starts at 0."
    )
    title = f"The height of run {paths[0].subject.number}"
    return Chart(title, caption, sheet.finish(), [each.subject for each in paths])


def overlays(subject: Subject, others: Sequence[Subject]) -> Iterator[Chart]:
    if log := path_of(subject):
        companions, is_near = _companions(log, others)
        yield _map([log, *companions], is_near)
        yield _heights([log, *companions])
