"""Finds and counts what a check picks, in a run's trace, wires, log and console."""

import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.abi import abi, board
from bulkhead.experiments.checks import Check, Evidence, Match
from bulkhead.experiments.frames import frame_times_s
from bulkhead.results.run import Run
from bulkhead.results.tables import only
from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import OUTPUT, read_console, read_wires

_STAMPED_EARLY_S = 0.1


def match_times_s(run: Run, events: pa.Table, match: Match) -> NDArray[np.float64]:
    if match.console is not None:
        lines = read_console(run.folder)
        return np.array(
            [at_s for at_s, by, text in lines if by == "linux" and re.search(match.console, text)]
        )
    if match.log is not None:
        rows = run.table("log").to_pylist()
        own = (each for each in rows if match.program in (None, each["program"]))
        return np.array([each["time_s"] for each in own if re.search(match.log, each["text"])])
    if match.mavlink is not None:
        return np.fromiter(frame_times_s(run.folder, match.mavlink), np.float64)
    if match.wire is not None:
        names = run.record.rules["platform"]["devices"]
        sent = wire_lines(run.folder, WIRES[names.index(match.wire)])
        return np.array([at_s for at_s, text in sent if re.fullmatch(match.line or "", text)])
    wanted = pc.field("event") == match.event
    for column in ("partition", "program", "topic", "call", "status"):
        if (value := getattr(match, column)) is not None:
            wanted &= pc.field(column) == value
    if match.status_not is not None:
        wanted &= pc.field("status") != match.status_not
    if match.min_bytes is not None:
        wanted &= pc.field("bytes") >= match.min_bytes
    if match.min_us is not None:
        ticks = match.min_us * run.record.ticks_per_second // 10**6
        # Unchecked, as a hostile program chooses b and c in records of other kinds.
        wanted &= pc.subtract(pc.field("c"), pc.field("b")) >= ticks
    if match.tag is not None:
        wanted &= pc.field("a") == match.tag
    if match.value is not None:
        wanted &= pc.field("b") == match.value
    found = events.filter(wanted)
    if match.outside_linux:
        found = found.filter(_leave_linux(found, run.record.platform))
    return np.asarray(found["time_s"].to_numpy())


def wire_lines(folder: Path, wire: str) -> Iterator[tuple[float, str]]:
    """What the guest sent, each line with the time of the turn that brought its end."""
    partial = b""
    for chunk in read_wires(folder / OUTPUT):
        if WIRES[chunk.wire] == wire:
            *lines, partial = (partial + chunk.data).split(b"\n")
            yield from ((chunk.time_us / 1e6, line.decode("latin-1")) for line in lines)


def _leave_linux(lends: pa.Table, platform: str) -> pa.Array:
    """In Python's integers, as Linux chooses addresses that wrap."""
    start = board(platform)["BOARD_RAM"]
    end, page_bytes = start + board(platform)["BOARD_LINUX_BYTES"], abi()["BH_PAGE_BYTES"]
    ranges = zip(lends["c"].to_pylist(), lends["b"].to_pylist(), strict=True)
    leave = [not start <= first < first + pages * page_bytes <= end for first, pages in ranges]
    return pa.array(leave, pa.bool_())


def counted_from_s(run: Run, check: Check, onset: Match, onset_s: float) -> float:
    """The onset, or a little later for evidence that something in the trace ended at it.

    In real time the rig stamps the console and the wires, and may be behind the guest's counter.
    """
    ended = isinstance(check, Evidence) and check.when == "after" and check.at_least is None
    by_two_clocks = run.record.clock != "lockstep" and _is_traced(check) and not _is_traced(onset)
    return onset_s + _STAMPED_EARLY_S * (ended and by_two_clocks)


def _is_traced(match: Match) -> bool:
    return match.event is not None or match.log is not None


def count_matches(run: Run, events: pa.Table, check: Check, onset_s: float) -> int:
    if check.net_pages:
        return _net_pages(events, check, onset_s)
    times_s = match_times_s(run, events, check)
    if check.silent_ms:
        end_s = min(run.record.end_s, onset_s + check.within_s)
        return silent_periods(times_s, check.silent_ms, onset_s, end_s)
    since_s = times_s - onset_s
    after = since_s[abs(since_s) <= check.within_s] >= 0
    return int(np.count_nonzero(after if check.when == "after" else ~after))


def silent_periods(times_s: Iterable[float], period_ms: int, from_s: float, to_s: float) -> int:
    """Of the whole periods in that span. They begin at multiples of their length, as releases do.

    A wire's bytes bear the time of the next turn, so a period has its end and not its start.
    """

    def periods(time_s: float) -> Fraction:
        return Fraction(round(time_s * 1e6), period_ms * 1000)

    due = range(math.ceil(periods(from_s)), math.floor(periods(to_s)))
    return len(set(due) - {math.ceil(periods(each)) - 1 for each in times_s})


def _net_pages(events: pa.Table, check: Check, onset_s: float) -> int:
    """How far the partition's use at the end is from that at the onset."""
    levels = only(events, "quota").filter(pc.field("partition") == check.partition)
    before = levels.filter(pc.field("time_s") < onset_s)
    began, ended = (int(each["a"][-1].as_py()) if len(each) else 0 for each in (before, levels))
    return abs(ended - began)
