"""The tables of a run, all derived from its trace. docs/runs.md lists their columns."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.abi import abi
from bulkhead.results.faults import recorded_faults
from bulkhead.results.trace import EVENTS
from bulkhead.rules import BOOT
from bulkhead.textfile import printable

# The events from which each table is made.
SOURCES: dict[str, tuple[str, ...]] = {
    "events": tuple(EVENTS.values()),
    "turns": ("run",),
    "memory": ("quota",),
    "messages": ("received",),
    "loads": ("load",),
    "jobs": ("release", "done", "miss", "exit"),
    "log": ("log", "start", "exit", "fault", "frame", "load", "power", "donate", "return"),
}

_JOBS = pa.schema(
    [
        ("program", pa.string()),
        *((name, pa.float64()) for name in ("release_s", "deadline_s", "start_s", "finish_s")),
        ("missed", pa.bool_()),
    ]
)
_LOG = pa.schema(
    [("time_s", pa.float64()), *((name, pa.string()) for name in ("partition", "program", "text"))]
)


def only(events: pa.Table, *names: str) -> pa.Table:
    return events.filter(pc.field("event").isin(names))


def derive_tables(
    events: pa.Table, rules: Mapping[str, Any], ticks_per_second: int, end_s: float
) -> dict[str, pa.Table]:
    return {name: derive_table(name, events, rules, ticks_per_second, end_s) for name in SOURCES}


def derive_table(
    name: str,
    events: pa.Table,
    rules: Mapping[str, Any],
    ticks_per_second: int,
    end_s: float,
    doubt_s: float = 0.0,
) -> pa.Table:
    """In the last `doubt_s` records may be absent, so silence there is no sign of a miss."""
    if name == "events":
        return events
    rows = only(events, *SOURCES[name])

    def seconds(column: str) -> pa.Array:
        return pa.array(rows[column].to_numpy() / ticks_per_second)

    def table(*kept: str, **added: Any) -> pa.Table:
        return pa.table({column: rows[column] for column in kept} | added)

    match name:
        case "turns":
            return table(
                *("core", "partition", "program"),
                start_s=seconds("b"),
                end_s=seconds("c"),
                on_idle_time=rows["a"].to_numpy() != 0,
            )
        case "memory":
            page_bytes = abi()["BH_PAGE_BYTES"]
            return table(
                *("time_s", "partition"),
                used_bytes=rows["a"].to_numpy().astype("int64") * page_bytes,
                quota_bytes=rows["b"].to_numpy() * page_bytes,
            )
        case "messages":
            partitions = pa.array([each["name"] for each in rules["partitions"]])
            return table(
                *("time_s", "topic", "partition", "program"),
                sender=partitions.take(rows["c"]),
                latency_s=pc.subtract(rows["time_s"], seconds("b")),
            )
        case "loads":
            return table(
                *("time_s", "program", "status", "bytes"),
                payer=rows["partition"],
                cost_s=seconds("c"),
            )
        case "jobs":
            ticks = round(end_s * ticks_per_second), round(doubt_s * ticks_per_second)
            periodic = (each for each in rules["programs"] if each["period_us"])
            jobs = [_jobs_of(each, rows, ticks_per_second, *ticks) for each in periodic]
            return pa.concat_tables([_JOBS.empty_table(), *jobs])
        case _:
            return pa.Table.from_pylist(list(_log_lines(rows)), _LOG)


def _jobs_of(
    program: Mapping[str, Any], marks: pa.Table, rate: int, end_ticks: int, doubt_ticks: int
) -> pa.Table:
    """A starved or dead program leaves no records, so its jobs are counted on from the last.

    What boot starts is meant to stay. Only a program started on request may retire.
    """
    period, deadline = (program[key] * rate // 10**6 for key in ("period_us", "deadline_us"))
    marks = marks.select(["event", "program", "time_s", "b", "c"])
    marks = marks.filter(pc.field("program") == program["name"])
    time_s, b, c = (marks[name].to_numpy() for name in ("time_s", "b", "c"))
    is_release, is_done, is_miss, is_exit = (
        pc.equal(marks["event"], event).to_numpy() for event in SOURCES["jobs"]
    )
    of_a_job = ~is_exit & (b >= 0) & (b <= end_ticks)
    if not of_a_job.any():
        return _JOBS.empty_table()

    releases = _distinct(b[of_a_job])
    retires = is_exit & (b == 0) & (BOOT not in program["started_by"])
    if not retires[-1]:
        # Gaps count too: before a restart, or where a process reported no job.
        resumptions = b[1:][retires[:-1] & is_release[1:]]
        since = releases[releases >= (resumptions[-1] if len(resumptions) else 0)]
        due = np.arange(since[0] if len(since) else end_ticks, end_ticks, period)
        releases = _distinct(np.append(releases, due))
    elif releases[-1] not in b[is_done | is_miss]:
        releases = releases[:-1]  # the job in which it chose to exit

    start_s, finish_s = np.full((2, len(releases)), np.nan)
    done = of_a_job & is_done
    places = np.searchsorted(releases, b[done])
    start_s[places], finish_s[places] = c[done] / rate, time_s[done]
    missed = np.zeros(len(releases), dtype=bool)
    missed[np.searchsorted(releases, b[of_a_job & is_miss])] = True

    deadlines, unfinished = releases + deadline, np.isnan(finish_s)
    columns = [
        pa.repeat(program["name"], len(releases)),
        releases / rate,
        deadlines / rate,
        pa.array(start_s, mask=unfinished),
        pa.array(finish_s, mask=unfinished),
        missed | unfinished | (finish_s > deadlines / rate),
    ]
    fell_due = deadlines < np.where(missed, end_ticks, end_ticks - doubt_ticks)
    return pa.table(columns, schema=_JOBS).filter(~unfinished | fell_due)


def _distinct(ticks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Several times faster than np.unique on millions that are nearly in order."""
    ticks = np.sort(ticks, kind="stable")
    return ticks.compress(np.append(True, ticks[1:] != ticks[:-1]))


def _log_lines(events: pa.Table) -> Iterator[dict[str, Any]]:
    """What programs logged, and what the kernel has to say of their starts and ends."""
    unfinished: dict[tuple[int, str], bytes] = defaultdict(bytes)
    faults = iter(recorded_faults(events))
    for row in (row for batch in events.to_batches(1 << 14) for row in batch.to_pylist()):
        if row["event"] == "log":
            writer = row["core"], row["partition"]
            unfinished[writer] += struct.pack("<Iqq", row["a"], row["b"], row["c"])
            if row["c"] >> 56:
                continue
            line = unfinished.pop(writer).partition(b"\0")[0].decode(errors="replace")
            text = printable(line)
        elif row["event"] == "fault":
            fault = next(faults)
            text = f"[fault: {fault.cause}; ESR {fault.syndrome:#x}, PC {fault.counter:#x}]"
        else:
            text = _describe(row)
        if text:
            yield {name: row[name] for name in ("time_s", "partition", "program")} | {"text": text}


def _describe(row: Mapping[str, Any]) -> str:
    match row["event"]:
        case "start":
            return "[started]"
        case "exit":
            return f"[ended: {row['status']}]"
        case "donate":
            return f"[donated {row['b']} pages at {row['c']:#x} to tenant {row['a']}]"
        case "return":
            return f"[has the {row['b']} pages of tenant {row['a']} back]"
        case "frame":
            return ""
        case "power":
            return f"[asked to power off or reset: {'granted' if row['a'] else 'refused'}]"
        case _:
            return "" if row["status"] == "ok" else f"[image refused: {row['status']}]"
