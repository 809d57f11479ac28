"""The tables of a run, all derived from its trace. docs/runs.md lists their columns."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import abi
from bulkhead.rules import BOOT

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
    def seconds(ticks: pa.ChunkedArray) -> pa.Array:
        return pa.array(ticks.to_numpy() / ticks_per_second)

    def table(rows: pa.Table, *kept: str, **added: Any) -> pa.Table:
        return pa.table({name: rows[name] for name in kept} | added)

    turns, quotas = only(events, "run"), only(events, "quota")
    received, loads = only(events, "received"), only(events, "load")
    partitions = pa.array([each["name"] for each in rules["partitions"]])
    page_bytes = abi()["BH_PAGE_BYTES"]
    return {
        "events": events,
        "turns": table(
            turns,
            *("core", "partition", "program"),
            start_s=seconds(turns["b"]),
            end_s=seconds(turns["c"]),
            on_idle_time=turns["a"].to_numpy() != 0,
        ),
        "memory": table(
            quotas,
            *("time_s", "partition"),
            used_bytes=quotas["a"].to_numpy().astype("int64") * page_bytes,
            quota_bytes=quotas["b"].to_numpy() * page_bytes,
        ),
        "messages": table(
            received,
            *("time_s", "topic", "partition", "program"),
            sender=partitions.take(received["c"]),
            latency_s=pc.subtract(received["time_s"], seconds(received["b"])),
        ),
        "loads": table(
            loads,
            *("time_s", "program", "status", "bytes"),
            payer=loads["partition"],
            cost_s=seconds(loads["c"]),
        ),
        "jobs": _jobs(events, rules, ticks_per_second, end_s),
        "log": pa.Table.from_pylist(list(_log_lines(events)), _LOG),
    }


def _jobs(events: pa.Table, rules: Mapping[str, Any], rate: int, end_s: float) -> pa.Table:
    rows: list[tuple[Any, ...]] = []
    marks = only(events, "release", "done", "miss", "exit")
    for program in rules["programs"]:
        if program["period_us"]:
            own = marks.filter(pc.field("program") == program["name"])
            rows += _jobs_of(program, own, rate, round(end_s * rate))
    columns = list(zip(*rows, strict=True)) or [() for _ in _JOBS]
    return pa.table(columns, schema=_JOBS)


def _jobs_of(
    program: Mapping[str, Any], marks: pa.Table, rate: int, end_ticks: int
) -> Iterator[tuple[Any, ...]]:
    """A starved or dead program leaves no records, so its jobs are counted on from the last.

    What boot starts is meant to stay. Only a program started on request may retire.
    """
    period, deadline = (program[key] * rate // 10**6 for key in ("period_us", "deadline_us"))
    releases: set[int] = set()
    missed: set[int] = set()
    done: dict[int, tuple[float, float]] = {}
    retired, resumed = False, 0  # by a clean exit, and when it was last started after one
    columns = (marks[name].to_pylist() for name in ("event", "time_s", "b", "c"))
    for event, time_s, b, c in zip(*columns, strict=True):
        if retired and event == "release":
            resumed = b
        retired = event == "exit" and b == 0 and BOOT not in program["started_by"]
        if event != "exit" and 0 <= b <= end_ticks:
            releases.add(b)
            if event == "miss":
                missed.add(b)
            elif event == "done":
                done[b] = (c / rate, time_s)
    if not releases:
        return
    if not retired:
        # Gaps count too: before a restart, or where a process reported no job.
        since = min(release for release in releases if release >= resumed)
        releases.update(range(since, end_ticks, period))
    elif max(releases) not in done.keys() | missed:
        releases.remove(max(releases))  # the job in which it chose to exit

    for release in sorted(releases):
        deadline_s = (release + deadline) / rate
        start_s, finish_s = done.get(release, (None, None))
        if finish_s is not None or release + deadline < end_ticks:
            late = release in missed or (finish_s or math.inf) > deadline_s
            yield program["name"], release / rate, deadline_s, start_s, finish_s, late


def _log_lines(events: pa.Table) -> Iterator[dict[str, Any]]:
    """What programs logged, and what the kernel has to say of their starts and ends."""
    unfinished: dict[tuple[int, str], bytes] = defaultdict(bytes)
    for row in only(events, "log", "start", "exit", "fault", "load", "power").to_pylist():
        if row["event"] == "log":
            writer = row["core"], row["partition"]
            unfinished[writer] += struct.pack("<Iqq", row["a"], row["b"], row["c"])
            if row["c"] >> 56:
                continue
            line = unfinished.pop(writer).partition(b"\0")[0].decode(errors="replace")
            text = "".join(letter if letter.isprintable() else "?" for letter in line)
        else:
            text = _describe(row)
        if text:
            yield {name: row[name] for name in ("time_s", "partition", "program")} | {"text": text}


def _describe(row: Mapping[str, Any]) -> str:
    counter, address = row["b"] % 2**64, row["c"] % 2**64
    match row["event"]:
        case "start":
            return "[started]"
        case "exit":
            return f"[ended: {row['status']}]"
        case "fault":
            return f"[fault: ESR {row['a']:#x}, PC {counter:#x}, address {address:#x}]"
        case "power":
            return f"[asked to power off or reset: {'granted' if row['a'] else 'refused'}]"
        case _:
            return "" if row["status"] == "ok" else f"[image refused: {row['status']}]"
