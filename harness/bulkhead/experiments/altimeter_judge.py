"""Judges the drone's cross-check of its height, by the trace beside the simulator's truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import Headers
from bulkhead.flight.model import FlightPlan
from bulkhead.flight.track import Column, Track
from bulkhead.paths import FIRMWARE
from bulkhead.results.run import AttackRecord, Clause
from bulkhead.results.tables import only

ALTIMETER = "altimeter"

_LONGEST_GAP_S = 4.0
_MOST_ERROR_M = 1.5  # of the barometer's height, most of which is its age in a climb
# Between these two errors of the autopilot's, noise decides, and either answer is right.
_HARMLESS_M, _PLAIN_M = 2.0, 4.0
_MOST_DELAY_S = 5.0


@dataclass(frozen=True)
class AltimeterFindings:
    clauses: list[Clause]
    metrics: dict[str, float | int | None]


@cache
def note_tag(note: str) -> int:
    return Headers(FIRMWARE / "drone/altimeter/notes.h")[f"ALTIMETER_NOTE_{note}"]


def noted(events: pa.Table, note: str) -> tuple[Column, Column]:
    """The times of the altimeter's notes of one kind, and their values in metres."""
    tag = note_tag(note)
    rows = only(events, "note").filter((pc.field("program") == ALTIMETER) & (pc.field("a") == tag))
    return rows["time_s"].to_numpy(), rows["b"].to_numpy().astype(np.int64) / 1000


def judge_altimeter(
    attacks: Sequence[AttackRecord], plan: FlightPlan, events: pa.Table, truth: pa.Table
) -> AltimeterFindings:
    track = Track(truth)
    times_s, heights_m = noted(events, "HEIGHT")
    errors_m = np.abs(heights_m - np.interp(times_s, track.time_s, track.up_m))
    worst_m = round(float(errors_m.max()), 3) if errors_m.size else None
    differences_m = np.abs(noted(events, "DIFFERENCE")[1])
    recall_s = next(map(float, noted(events, "RECALL")[0]), None)
    onsets_s = [each.onset_s for each in attacks if each.onset_s is not None]
    metrics = {
        "altitude_checks": len(times_s),
        "altitude_checks_after_attack": int((times_s > max(onsets_s)).sum()) if onsets_s else None,
        "barometer_error_m": worst_m,
        "altitude_difference_m": float(differences_m.max()) if differences_m.size else None,
        "barometer_stale": len(noted(events, "STALE")[0]),
        "altitude_recall_s": recall_s,
    }
    if not track.airborne.any():
        return AltimeterFindings([], metrics)
    clauses = [_checks(plan, track, times_s, worst_m), _recall(plan, track, recall_s)]
    return AltimeterFindings(clauses, metrics)


def _checks(plan: FlightPlan, track: Track, times_s: Column, worst_m: float | None) -> Clause:
    up_s, down_s = track.time_s[track.airborne][[0, -1]]
    moments_s = [up_s, *times_s[(times_s > up_s) & (times_s < down_s)], down_s]
    # With no word from the autopilot there is nothing to check.
    cuts_s = [each.span_s(track.armed_s) for each in plan.outages if each.wire == "autopilot"]

    def unchecked_s(gap_s: tuple[float, float]) -> float:
        overlaps_s = (min(gap_s[1], until_s) - max(gap_s[0], from_s) for from_s, until_s in cuts_s)
        return gap_s[1] - gap_s[0] - sum(max(0.0, each) for each in overlaps_s)

    longest = max(pairwise(moments_s), key=unchecked_s)
    held = False
    if unchecked_s(longest) > _LONGEST_GAP_S:
        sentence = (
            f"The aircraft flew with its height unchecked from {longest[0]:.1f} s to"
            f" {longest[1]:.1f} s; the limit is {_LONGEST_GAP_S:g} s."
        )
    else:
        held = (worst_m or 0) <= _MOST_ERROR_M
        sentence = (
            f"In {len(times_s):,} checks the barometer was up to {worst_m or 0:.2f} m from the true"
            f" height; the limit is {_MOST_ERROR_M:g} m."
        )
    return Clause(name="altitude_checks", kind="property", held=held, sentence=sentence)


def _recall(plan: FlightPlan, track: Track, recall_s: float | None) -> Clause:
    def wrong_from_s(error_m: float) -> float:
        drift = plan.altitude_drift
        return drift.reaches_s(error_m, track.armed_s) if drift else np.inf

    plain_s = wrong_from_s(_PLAIN_M)
    said = f"The altimeter recalled the aircraft at {recall_s or 0:.1f} s"
    wrong = f"the autopilot's height was {_PLAIN_M:g} m out from {plain_s:.1f} s"
    if recall_s is None:
        held = not track.airborne[track.time_s > plain_s + _MOST_DELAY_S].any()
        sentence = f"The altimeter made no recall{f', though {wrong}' * (not held)}."
    elif recall_s < wrong_from_s(_HARMLESS_M):
        held = False
        sentence = f"{said}, when the autopilot's height was within {_HARMLESS_M:g} m of the truth."
    else:
        held = recall_s <= plain_s + _MOST_DELAY_S
        sentence = f"{said}, for a true drift." if held else f"{said}, though {wrong}."
    return Clause(name="altitude_recall", kind="property", held=held, sentence=sentence)
