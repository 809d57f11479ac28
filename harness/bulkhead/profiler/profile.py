"""A run's profile: of benchmarks' samples, or of a window of guest time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.profiler.binaries import binaries_of
from bulkhead.profiler.counting import TURN_S, Counted, count
from bulkhead.profiler.naming import Names, Place
from bulkhead.profiler.samples import Readings, Sample, find_samples
from bulkhead.reproduce.replay import booted_system, check_replayable
from bulkhead.results.run import Run
from bulkhead.results.tables import only
from bulkhead.symbols.sources import Source, sources_of

Which = Literal["median", "max", "all"]

INSTRUCTIONS = pa.schema(
    {
        "program": pa.string(),
        "function": pa.string(),
        "inlined": pa.list_(pa.string()),
        "line": pa.string(),
        "address": pa.uint64(),
        "instructions": pa.float64(),
    },
    metadata={"format_version": "1"},
)
_INSTRUCTION_BYTES = 4


@dataclass(frozen=True)
class Profile:
    name: str
    table: pa.Table  # INSTRUCTIONS: a row for each that ran, with how often
    total: float
    facts: dict[str, Any]  # what was counted


@dataclass(frozen=True)
class Profiler:
    run: Run
    linux: Path | None = None
    watcher: Watcher | None = None

    def __post_init__(self) -> None:
        check_replayable(self.run)

    @property
    def _last_turn(self) -> int:
        return round(self.run.record.end_s / TURN_S)

    def of_window(self, from_s: float = 0.0, to_s: float | None = None) -> Profile:
        """The window is widened to whole turns."""
        end_s = self.run.record.end_s
        to_s = end_s if to_s is None else to_s
        if not from_s < to_s <= end_s:
            cause = f"{from_s:g} to {to_s:g} s is no part of the run, which lasts {end_s:g} s"
            raise InputError(cause, self.run.folder)
        first = _turn_at(from_s)
        turns = range(first, max(first + 1, math.ceil(round(to_s / TURN_S, 6))))
        counted = count(self.run, turns, False, self.linux, self.watcher)
        times = counted.times_in(np.ones(len(counted.cuts), bool))
        from_s, to_s = (round(each * TURN_S, 6) for each in (turns.start, turns.stop))
        ticks = round(len(turns) * TURN_S * self.run.record.ticks_per_second)
        facts = {"from_s": from_s, "to_s": to_s, "ticks": ticks}
        return _profile(f"{from_s:g}-{to_s:g}s", counted, self._names(counted), times, 1, facts)

    def of_benchmarks(self, asked: Sequence[str] = (), which: Which = "median") -> list[Profile]:
        """Per sample. With no name, of each benchmark whose samples lie between two readings."""
        record = self.run.record
        known = [each.name for each in record.results]
        if unknown := [each for each in asked if each not in known]:
            has = f"it has {', '.join(known)}" if known else "give a window with --from and --to"
            raise InputError(
                f"the run has no benchmark called {unknown[0]!r}; {has}", self.run.folder
            )
        if not known:
            raise InputError("no benchmark of the run has a result", self.run.folder)
        table = self.run.table("samples")
        wanted = {name: self._sampled(table, name) for name in dict.fromkeys(asked or known)}
        windows = [turns for turns, _ in wanted.values()]
        whole = range(min(each.start for each in windows), max(each.stop for each in windows))
        counted = count(self.run, whole, True, self.linux, self.watcher)
        names, profiles = self._names(counted), []
        for name, (turns, samples) in wanted.items():
            spans, chosen = _spans(counted, turns, samples, which)
            if chosen:
                facts = {"of": which, "counted": chosen, "samples": len(samples)}
                times = counted.times_in(spans)
                profiles.append(_profile(name, counted, names, times, chosen, facts))
        missing = [each for each in wanted if each not in {p.name for p in profiles}]
        if missing and (asked or not profiles):
            turns = wanted[missing[0]][0]
            raise InputError(
                f"the samples of {missing[0]} are not the instructions between two readings of the"
                f" counter; profile its time with --from {turns.start * TURN_S:g}"
                f" --to {turns.stop * TURN_S:g}",
                self.run.folder,
            )
        return profiles

    def _sampled(self, table: pa.Table, name: str) -> tuple[range, list[Sample]]:
        """The turns in which a benchmark may have run, and its samples."""
        own = table.filter(pc.field("benchmark") == name).sort_by("time_s").to_pylist()
        samples = [Sample(row["value"], _turn_at(row["time_s"])) for row in own]
        # It may have kept its samples to the end, so look back to whatever was reported before.
        began_s = (
            own[0]["time_s"] - sum(s.value for s in samples) / self.run.record.ticks_per_second
        )
        earlier_s = [each for each in table["time_s"].to_pylist() if each < began_s]
        first = _turn_at(max(earlier_s, default=min(began_s, self.run.record.ready_s or 0.0)))
        return range(max(first - 1, 0), min(samples[-1].turn + 1, self._last_turn)), samples

    def _names(self, counted: Counted) -> Names:
        system, record = booted_system(self.run, self.linux), self.run.record
        runs, turn_ticks = only(self.run.table("events"), "run"), TURN_S * record.ticks_per_second
        # The guest counts a turn a moment after it is due.
        first, last = runs["b"].to_numpy() / turn_ticks - 0.01, runs["c"].to_numpy() / turn_ticks
        on_core = pa.table(
            {"program": runs["program"], "first": np.floor(first), "last": np.floor(last)}
        )
        return Names(counted, binaries_of(system, record.started), system.linux, on_core)


def _turn_at(time_s: float) -> int:
    return math.floor(round(time_s / TURN_S, 9))


def _spans(
    counted: Counted, turns: range, samples: Sequence[Sample], which: Which
) -> tuple[NDArray[np.bool_], int]:
    """Those within the chosen samples, and how many samples that is."""
    turn = counted.cuts["turn"].astype(np.int64)
    [within] = np.nonzero((turns.start <= turn[:-1]) & (turn[:-1] < turns.stop))
    cuts = counted.cuts[within]
    last = counted.stretches[cuts["stretch"]]
    ends = last["address"] + last["instructions"] * _INSTRUCTION_BYTES
    readings = Readings(cuts["instructions"].astype(np.int64), ends.astype(np.int64), turn[within])
    values = sorted(each.value for each in samples)
    due = {"median": values[(len(values) - 1) // 2], "max": values[-1]}.get(which)
    spans, chosen = np.zeros(len(counted.cuts), bool), 0
    for sample, found in zip(samples, find_samples(readings, samples), strict=True):
        if found and due in (None, sample.value):
            spans[within[found[0]] + 1 : within[found[1]] + 1] = True
            chosen += 1
    return spans, chosen


def _profile(
    name: str,
    counted: Counted,
    names: Names,
    times: NDArray[np.int64],
    samples: int,
    facts: dict[str, Any],
) -> Profile:
    by_address: dict[tuple[int, int], int] = defaultdict(int)
    [ran] = np.nonzero(times)
    stretches = counted.stretches[["address", "instructions", "page"]][ran].tolist()
    for (start, length, page), often in zip(stretches, times[ran].tolist(), strict=True):
        for address in range(start, start + length * _INSTRUCTION_BYTES, _INSTRUCTION_BYTES):
            by_address[page, address] += often
    by_place: dict[Place, int] = defaultdict(int)
    for key, often in by_address.items():
        by_place[names.place(*key)] += often

    sources: dict[Place, Source] = defaultdict(Source)
    for file in filter(None, {place.debug_file for place in by_place}):
        places = [place for place in by_place if place.debug_file == file]
        sources.update(zip(places, sources_of(file, [p.address for p in places]), strict=True))
    rows = [
        place._asdict() | sources[place]._asdict() | {"instructions": often / samples}
        for place, often in sorted(by_place.items(), key=lambda item: item[0][:3])
    ]
    total = sum(by_place.values()) / samples
    return Profile(name, pa.Table.from_pylist(rows, INSTRUCTIONS), total, facts)
