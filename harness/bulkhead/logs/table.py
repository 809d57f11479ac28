"""Turns a track into a run's table `truth`, a piece at a time, and measures it on the way."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bulkhead.flight.geodesy import EARTH_RADIUS_M, Coordinate
from bulkhead.logs.reader import Vehicle
from bulkhead.logs.track import HIGHEST_M, NO_MODE, Fixes
from bulkhead.results.imported import LogHome

_PLACE = ("time_s", "north_m", "east_m", "up_m")
_COPIED = ("north_m_s", "east_m_s", "up_m_s", "battery_percent")
_ON_EARTH = ("latitude_deg", "longitude_deg", "altitude_m")
SCHEMA = pa.schema(
    [
        *((name, pa.float64()) for name in (*_PLACE, *_COPIED, *_ON_EARTH)),
        ("armed", pa.bool_()),
        ("mode", pa.string()),
    ]
)

_JUMP_M, _FASTEST_M_S = 200.0, 400.0
_JITTER_S = 2.0  # by which records may be out of order
_LONGEST_GAP_S = 86_400.0

Floats = NDArray[np.float64]


def _apart_m(here: Fixes, there: Fixes) -> Floats:
    """Along the great circle, as `Coordinate.distance_m`."""
    ours, theirs = np.radians(here["latitude_deg"]), np.radians(there["latitude_deg"])
    across = np.radians(there["longitude_deg"] - here["longitude_deg"])
    haversine = np.sin((theirs - ours) / 2) ** 2
    haversine += np.cos(ours) * np.cos(theirs) * np.sin(across / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def _can_follow(earlier: Fixes, later: Fixes) -> NDArray[np.bool_]:
    gap_s = later["time_s"] - earlier["time_s"]
    away_m = np.hypot(_apart_m(earlier, later), later["altitude_m"] - earlier["altitude_m"])
    in_time = (gap_s > -_JITTER_S) & (gap_s < _LONGEST_GAP_S)
    return np.asarray(in_time & (away_m < _JUMP_M + _FASTEST_M_S * np.abs(gap_s)))


def _wild(rows: Fixes) -> NDArray[np.bool_]:
    """Lone rows that no aircraft could have flown through: all that shows of a flipped bit."""
    wild = np.zeros(len(rows), dtype=bool)
    if len(rows) < 4:
        return wild
    steps, leaps = _can_follow(rows[:-1], rows[1:]), _can_follow(rows[:-2], rows[2:])
    # Of a broken step's two ends, the one at fault is that without which the rest agree.
    suspect = ~(steps[:-1] & steps[1:]) & leaps
    apart_s = np.abs(rows["time_s"][2:] - rows["time_s"][:-2])
    off_s = np.abs(rows["time_s"][1:-1] - rows["time_s"][:-2])
    wild[1:-1] = suspect & (~(steps[:-1] | steps[1:]) | (off_s > apart_s + _JITTER_S))
    wild[0] = not steps[0] and not leaps[0] and steps[1]
    wild[-1] = not steps[-1] and not leaps[-1] and steps[-2]
    return wild


class TruthMaker:
    """Its figures are whole once `pieces` has been run through."""

    def __init__(self, vehicle: Vehicle, has_checksums: bool) -> None:
        self._vehicle, self._has_checksums = vehicle, has_checksums
        self.home = self._find_home()
        self.positions = 0
        self.path_m = self.end_s = 0.0
        self.max_altitude_m = self.max_height_m = -math.inf
        self._clock_s = 0.0

    def _kept(self) -> Iterator[Fixes]:
        for rows in self._vehicle.track.pieces():
            with np.errstate(all="ignore"):  # damage can make any number
                kept = rows if self._has_checksums else rows[~_wild(rows)]
            if len(kept):
                yield kept

    def _find_home(self) -> LogHome | None:
        """Where the aircraft was first armed, or else where it was first seen."""
        first = None
        for rows in self._kept():
            if first is None or rows["armed"].any():
                first = rows[rows["armed"].argmax()]
            if first["armed"]:
                break
        if first is None:
            return None
        # A log can begin in the air.
        up_m = float(first["up_m"]) if abs(first["up_m"]) < HIGHEST_M else 0.0
        return LogHome(
            coordinate=Coordinate(float(first["latitude_deg"]), float(first["longitude_deg"])),
            altitude_m=float(first["altitude_m"]) - up_m,
        )

    def pieces(self) -> Iterator[pa.Table]:
        last = None
        for rows in self._kept():
            assert self.home
            before = np.concatenate([rows[:1] if last is None else last, rows[:-1]])
            last = rows[-1:]
            north_m, east_m = _offsets_m(self.home.coordinate, rows)
            told_m = rows["up_m"]
            risen_m = rows["altitude_m"] - self.home.altitude_m
            up_m = np.where(np.abs(told_m) < HIGHEST_M, told_m, risen_m)
            self.positions += len(rows)
            self.path_m += float(_apart_m(before, rows).sum())
            self.max_altitude_m = max(self.max_altitude_m, float(rows["altitude_m"].max()))
            self.max_height_m = max(self.max_height_m, float(up_m.max()))
            numbers = [self._times_s(before, rows), north_m, east_m, up_m]
            numbers += [rows[name].copy() for name in _COPIED]
            numbers += [np.where(self._vehicle.is_local, np.nan, rows[name]) for name in _ON_EARTH]
            columns = [pa.array(each, mask=~np.isfinite(each)) for each in numbers]
            armed, modes = rows["armed"].copy(), _names(rows["mode"], self._vehicle.mode_name)
            yield pa.table([*columns, armed, modes], schema=SCHEMA)

    def _times_s(self, before: Fixes, rows: Fixes) -> Floats:
        """From the first position on. They never go back, and carry on across a reboot."""
        with np.errstate(all="ignore"):
            steps_s = rows["time_s"] - before["time_s"]
        steps_s[~((steps_s > -_JITTER_S) & (steps_s < _LONGEST_GAP_S))] = 0
        clock_s = self._clock_s + steps_s.cumsum()
        times_s = np.maximum.accumulate(clock_s.round(6).clip(min=self.end_s))
        self._clock_s, self.end_s = float(clock_s[-1]), float(times_s[-1])
        return np.asarray(times_s)


def _offsets_m(origin: Coordinate, rows: Fixes) -> tuple[Floats, Floats]:
    """North and east, as `Coordinate.offset_m`."""
    north = np.radians(rows["latitude_deg"] - origin.latitude_deg)
    east = np.radians((rows["longitude_deg"] - origin.longitude_deg + 180) % 360 - 180)
    narrowing = math.cos(math.radians(origin.latitude_deg))
    return EARTH_RADIUS_M * north, EARTH_RADIUS_M * narrowing * east


def _names(modes: NDArray[np.int64], name_of: Callable[[int], str]) -> pa.Array:
    distinct, places = np.unique(modes, return_inverse=True)
    names = [None if mode == NO_MODE else name_of(mode) for mode in distinct.tolist()]
    return pa.array(names, pa.string()).take(places)
