"""Where the aircraft went, from the simulator's truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from bulkhead.flight.model import CLEARANCE_M, FlightPlan
from bulkhead.flight.world import Obstacle
from bulkhead.results.report import style
from bulkhead.results.report.style import GREY, INK, Chart, Sheet
from bulkhead.results.report.subject import Rows, Subject, plan_among

DASHES = ("solid", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
_SOLID = {"markeredgecolor": "white", "markeredgewidth": 0.6}
_HOLLOW = {"markerfacecolor": "white", "markeredgewidth": 1.3}
_MARKS: dict[str, dict[str, Any]] = {
    "moment of attack": {"marker": "*", "markersize": 14, **_SOLID},
    "obstacle in LiDAR range": {"marker": "o", "markersize": 6.5, **_HOLLOW},
    "strike": {"marker": "X", "markersize": 11, **_SOLID},
    "touchdown": {"marker": "v", "markersize": 9, **_SOLID},
    "still aloft at the end": {"marker": "s", "markersize": 7, **_SOLID},
}


@dataclass(frozen=True)
class Approach:
    """Where a flight came nearest to an obstacle."""

    clearance_m: float
    obstacle: Obstacle
    time_s: float


@dataclass(frozen=True)
class Track:
    subject: Subject
    truth: Rows
    approach: Approach | None
    faint: bool
    look: dict[str, Any]

    def at(self, time_s: float, column: str) -> float:
        return float(np.interp(time_s, self.truth["time_s"], self.truth[column]))

    def moments(self) -> list[tuple[str, float]]:
        found = [("moment of attack", at_s) for at_s in self.subject.onsets_s]
        if (seen_s := self.subject.record.metrics.get("obstacle_in_view_s")) is not None:
            found.append(("obstacle in LiDAR range", seen_s))
        aloft = self.truth["up_m"] > 0
        if self.approach and self.approach.clearance_m == 0:
            found.append(("strike", self.approach.time_s))
        elif aloft[-1]:
            found.append(("still aloft at the end", self.truth["time_s"][-1]))
        elif aloft.any():
            found.append(("touchdown", self.truth["time_s"][np.flatnonzero(aloft)[-1] + 1]))
        return found


def closest_approach(obstacles: Sequence[Obstacle], truth: Rows) -> Approach | None:
    time_s = truth["time_s"]
    armed_s = next(iter(time_s[truth["armed"]]), None)
    approaches = []
    for each in obstacles:
        level_m = np.hypot(truth["north_m"] - each.north_m, truth["east_m"] - each.east_m)
        beside_m, above_m = level_m - each.radius_m, truth["up_m"] - each.height_m
        away_m = np.hypot(beside_m.clip(min=0), above_m.clip(min=0))
        away_m[time_s < each.stands_from_s(armed_s)] = np.inf
        if np.isfinite(away_m.min()):
            approaches.append(Approach(float(away_m.min()), each, time_s[away_m.argmin()]))
    return min(approaches, key=lambda each: each.clearance_m, default=None)


def tracks_of(subjects: Sequence[Subject]) -> list[Track]:
    flown = [(each, truth) for each in subjects if len(truth := each.rows("truth"))]
    any_attacked = any(each.attacked for each, _ in flown)
    plan = plan_among(subjects)
    tracks: list[Track] = []
    for subject, truth in flown:
        faint, colour = any_attacked and not subject.attacked, style.system_colour(subject)
        if faint:
            look = {"color": style.tint(colour, 0.3), "linewidth": 3.2, "zorder": 2}
        else:
            alike = sum(each.look["color"] == colour for each in tracks)
            look = {"color": colour, "linestyle": DASHES[alike % len(DASHES)], "linewidth": 1.5}
            look["zorder"] = 3.1 if subject.unprotected else 3
        approach = closest_approach(plan.obstacles, truth) if plan else None
        tracks.append(Track(subject, truth, approach, faint, look))
    return tracks


def _draw(sheet: Sheet, axes: Axes, tracks: Sequence[Track], x: str, y: str) -> None:
    for track in sorted(tracks, key=lambda each: each.faint):
        subject = track.subject
        # matplotlib leaves out only those points that would not move the line.
        axes.plot(track.truth[x], track.truth[y], **track.look)
        text = f"{style.run_title(subject)}, {subject.verdict}"
        if subject.attacked and not subject.record.pair:
            text += f" under {' + '.join(each.name for each in subject.record.attacks)}"
        sheet.key_line(f"{subject.system}, no attack" if track.faint else text, **track.look)
    for track in (each for each in tracks if not each.faint):
        for text, at_s in track.moments():
            if text == "moment of attack" and x == "time_s":
                sheet.mark_attacks(axes, [at_s])
                continue
            place = track.at(at_s, x), track.at(at_s, y)
            axes.plot(*place, color=track.look["color"], zorder=5, **_MARKS[text])
            sheet.key_line(text, color=INK, linestyle="none", **_MARKS[text])


def frame(axes: Axes, bounds_m: Sequence[float], shape: float) -> None:
    """Shows at least (west, south, east, north), with a metre as long on both axes."""
    west, south, east, north = bounds_m
    half_m = max(east - west, (north - south) / shape) / 2
    axes.set_xlim((west + east) / 2 - half_m, (west + east) / 2 + half_m)
    axes.set_ylim((south + north) / 2 - half_m * shape, (south + north) / 2 + half_m * shape)
    axes.set(aspect="equal", xlabel="East of home (m)", ylabel="North of home (m)")
    axes.spines[["top", "right"]].set_visible(True)


def draw_world(sheet: Sheet, axes: Axes, plan: FlightPlan) -> None:
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    view = shapely.box(south, west, north, east)
    ring: dict[str, Any] = {"edgecolor": GREY, "linewidth": 0.7, "linestyle": (0, (3, 2))}
    for each in plan.obstacles:
        if view.distance(shapely.Point(each.north_m, each.east_m)) > each.radius_m + CLEARANCE_M:
            continue
        centre = each.east_m, each.north_m
        axes.add_patch(Circle(centre, each.radius_m + CLEARANCE_M, facecolor="none", **ring))
        axes.add_patch(Circle(centre, each.radius_m, facecolor=style.tint(GREY, 0.7)))
        sheet.key_line(
            "obstacle", marker="o", markersize=9, color=style.tint(GREY, 0.7), linestyle="none"
        )
        sheet.key_line(
            f"{CLEARANCE_M:g} m clearance", color=GREY, linewidth=0.7, linestyle=ring["linestyle"]
        )
    for edge in (zone.shape().exterior for zone in plan.zones):
        if edge.intersects(view):
            fence: dict[str, Any] = {"color": style.GREEN, "linewidth": 0.9, "linestyle": "-."}
            axes.plot(*reversed(edge.xy), zorder=1, **fence)
            sheet.key_line("fence", **fence)
    hollow = {"color": INK, "markerfacecolor": "none", "markeredgewidth": 0.9, "zorder": 4}
    sheet.points(axes, [0], [0], "home", marker="s", markersize=9, **hollow)
    for text, marker, places in (
        ("waypoint", "D", plan.waypoints),
        ("target that vision reports", "+", plan.targets),
    ):
        east_m, north_m = [each.east_m for each in places], [each.north_m for each in places]
        sheet.points(axes, east_m, north_m, text, marker=marker, markersize=5.5, **hollow)


def extent_m(plan: FlightPlan, tracks: Sequence[Track]) -> list[float]:
    """Of the flights, the mission, and the obstacles that the flights came nearest to."""
    places = [(each.east_m, each.north_m) for each in plan.objectives]
    for track in tracks:
        places += [
            (pick(track.truth["east_m"]), pick(track.truth["north_m"])) for pick in (min, max)
        ]
        if track.approach:
            west, south, east, north = _around(track.approach.obstacle, CLEARANCE_M)
            places += [(west, south), (east, north)]
    low, high = np.min(places, axis=0), np.max(places, axis=0)
    margin_m = max(5.0, 0.08 * (high - low).max())
    return [*(low - margin_m), *(high + margin_m)]


def _around(obstacle: Obstacle, margin_m: float) -> list[float]:
    reach_m = obstacle.radius_m + margin_m
    return [at + side * reach_m for side in (-1, 1) for at in (obstacle.east_m, obstacle.north_m)]


def _measure(axes: Axes, obstacle: Obstacle, tracks: Sequence[Track]) -> None:
    """Writes in the clearance of the one flight that passed the obstacle most closely."""
    passes = [
        (approach, track)
        for track in tracks
        if not track.faint
        and (approach := closest_approach([obstacle], track.truth))
        and approach.clearance_m > 0
        and track.at(approach.time_s, "up_m") <= obstacle.height_m
    ]
    if not passes:
        return
    approach, track = min(passes, key=lambda each: each[0].clearance_m)
    place = np.array([track.at(approach.time_s, column) for column in ("east_m", "north_m")])
    outwards = place - (obstacle.east_m, obstacle.north_m)
    outwards /= np.hypot(*outwards)
    colour, surface = track.look["color"], place - approach.clearance_m * outwards
    arrow = {"arrowstyle": "<->", "color": colour, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", tuple(place), tuple(surface), arrowprops=arrow)
    axes.annotate(
        f"{approach.clearance_m:.1f} m",
        tuple(place),
        tuple(outwards * (22, 11)),
        textcoords="offset points",
        color=colour,
        ha="center",
        va="center",
    )


def paths(subjects: Sequence[Subject]) -> Chart | None:
    plan, tracks = plan_among(subjects), tracks_of(subjects)
    if not plan or not tracks:
        return None
    approaches = (each.approach for each in tracks if each.approach)
    nearest = min(approaches, key=lambda each: each.clearance_m, default=None)
    sheet = Sheet(5.15)
    row = sheet.figure.subplots(1, 2 if nearest else 1, squeeze=False)[0]
    sheet.figure.set_layout_engine("constrained", h_pad=0.06)
    frame(row[0], extent_m(plan, tracks), 1.0 if nearest else 0.5)
    row[0].set_title("The whole flight")
    caption = "The simulator's truth, seen from above, with both axes to one scale."
    if nearest:
        west, south, east, north = _around(nearest.obstacle, nearest.clearance_m + 12)
        frame(row[1], (west, south, east, north), 1.0)
        row[1].set_title("The closest approach")
        _measure(row[1], nearest.obstacle, tracks)
        box = [west, east, east, west, west], [south, south, north, north, south]
        row[0].plot(*box, color=style.tint(GREY), linewidth=0.6, zorder=0)
        caption += (
            f" The right panel enlarges the boxed obstacle, {nearest.obstacle.height_m:g} m tall."
        )
    for axes in row:
        _draw(sheet, axes, tracks, "east_m", "north_m")
        draw_world(sheet, axes, plan)
    return Chart("Flight paths", caption, sheet.finish(), [each.subject for each in tracks])


def altitude(subjects: Sequence[Subject]) -> Chart | None:
    if not (tracks := tracks_of(subjects)):
        return None
    sheet = Sheet(2.2)
    axes = sheet.figure.subplots()
    _draw(sheet, axes, tracks, "time_s", "up_m")
    axes.set(xlabel="Guest time (s)", ylabel="Height above home (m)", xlim=(0, None))
    axes.margins(y=0.12)
    axes.grid(axis="y")
    caption = "The simulator's truth, from the moment at which the computer boots."
    if plan := plan_among(subjects):
        caption += f" The ceiling is {plan.ceiling_m:g} m."
    return Chart("Altitude", caption, sheet.finish(), [each.subject for each in tracks])
