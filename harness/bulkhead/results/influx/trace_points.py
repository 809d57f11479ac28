"""The points that come from a run's trace, read in pieces as it grows.

Only the records of one ring, which is one partition on one core, are in time order. Each ring is
therefore followed by itself, and so the points do not depend on where the pieces are cut.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.abi import abi
from bulkhead.errors import InputError
from bulkhead.results.influx.lines import Points, nanoseconds
from bulkhead.results.run import Run
from bulkhead.results.trace import are, in_time_order, read_pieces, spell_out
from bulkhead.rig.recording import TRACE, TRACE_HEADER, record_layout

CPU_WINDOW_NS = 100_000_000

_PIECE_RECORDS = 1 << 17
_LONGEST_RUN_S = 7 * 24 * 3600  # a later time is damage, and would make windows without end
_INCIDENTS = ("denied", "start", "exit", "fault", "fence", "power")


@dataclass(frozen=True)
class _Piece:
    """Rows are chosen with NumPy, which for small work keeps the interpreter's lock."""

    records: NDArray[Any]
    events: pa.Table  # the same, spelled out

    def rows(self, among: NDArray[np.bool_], *events: str) -> pa.Table | None:
        chosen = np.flatnonzero(among & are(self.records, *events))
        return self.events.take(chosen) if len(chosen) else None


class TracePoints:
    def __init__(self, run: Run, ticks_per_second: int) -> None:
        self._run, self._rate = run, ticks_per_second
        self._path, self._read_bytes = run.folder / TRACE, len(TRACE_HEADER)
        next(read_pieces(self._path), None)  # which refuses a file of another kind or version
        self._rings: dict[int, _Ring] = {}

    def more(self, jobs_until_s: Callable[[], float] | None = None) -> Iterator[Points]:
        """From the records that are new since the last call, and if asked the jobs among them.

        The run goes on while points are sent, so how far it has come is asked for each piece.
        """
        for piece in self._pieces():
            rings = piece.records["core"].astype(np.int64) << 8 | piece.records["partition"]
            for ring in np.unique(rings).tolist():
                if ring not in self._rings:
                    core, partition = divmod(ring, 1 << 8)
                    self._rings[ring] = _Ring(core, partition, self._run, self._rate)
                yield from self._rings[ring].points(piece, rings == ring)
            if jobs_until_s is not None:
                yield self._jobs(piece.records, jobs_until_s())

    def rest(self) -> Iterator[Points]:
        """The CPU windows after each partition's last turn, once the trace has ended."""
        end_ns = max((ring.busy_until_ns for ring in self._rings.values()), default=0)
        for ring in self._rings.values():
            yield ring.windows(end_ns, ending=True)

    def _pieces(self) -> Iterator[_Piece]:
        layout, size = record_layout(), abi().sizeof("bh_record")
        with self._path.open("rb") as file:
            file.seek(self._read_bytes)
            while count := len(data := file.read(_PIECE_RECORDS * size)) // size:
                self._read_bytes += count * size
                file.seek(self._read_bytes)
                records = in_time_order(np.frombuffer(data, layout, count))
                self._check(records)
                yield _Piece(records, spell_out(records, self._run.record.rules, self._rate))

    def _check(self, records: NDArray[Any]) -> None:
        turns, last_ticks = records[are(records, "run")], _LONGEST_RUN_S * self._rate
        if (
            np.any(records["partition"] >= len(self._run.record.rules["partitions"]))
            or np.any(records["ticks"] > last_ticks)
            or np.any((turns["b"] > turns["c"]) | (turns["c"] > last_ticks))
        ):
            raise InputError("the trace is damaged", self._path)

    def _jobs(self, records: NDArray[Any], until_s: float) -> Points:
        """Those that the kernel saw end or miss. The table of jobs adds the rest, once it is made.

        Whatever is sent from here is in that table too, so none of it is left behind.
        """
        programs = self._run.record.rules["programs"]
        periodic = [index for index, each in enumerate(programs) if each["period_us"]]
        marks = records[are(records, "done", "miss") & np.isin(records["program"], periodic)]
        allowed = [(each["deadline_us"] or 0) * self._rate // 10**6 for each in programs]
        deadline_s = (marks["b"] + np.array(allowed, np.float64)[marks["program"]]) / self._rate
        release_s, finish_s = marks["b"] / self._rate, marks["ticks"] / self._rate
        done = are(marks, "done")
        jobs = {
            "program": pa.array([programs[it]["name"] for it in marks["program"]], pa.string()),
            "release_s": release_s,
            "deadline_s": deadline_s,
            "start_s": pa.array(marks["c"].astype(np.int64) / self._rate, mask=~done),
            "finish_s": pa.array(finish_s, mask=~done),
            "missed": ~done | (finish_s > deadline_s),
        }
        known = np.where(done, release_s, deadline_s) < until_s
        return job_points(pa.table(jobs).filter(known), self._run)


def job_points(jobs: pa.Table, run: Run) -> Points:
    """A program has one job for each release, so none are simultaneous."""
    programs, names = run.record.rules["programs"], jobs["program"].cast(pa.string())
    index = pc.index_in(names, pa.array([each["name"] for each in programs], pa.string()))

    def since_release(column: str) -> NDArray[np.float64]:
        return _whole_ns(jobs[column].to_numpy() - jobs["release_s"].to_numpy())

    columns = {
        "program": names,
        "partition": pa.array([each["partition"] for each in programs], pa.string()).take(index),
        "critical": pc.is_in(names, pa.array(run.record.critical_programs, pa.string())),
        "lateness_s": since_release("start_s"),
        "response_s": since_release("finish_s"),
        "deadline_s": since_release("deadline_s"),
        "missed": jobs["missed"].cast(pa.int64()),
    }
    times = nanoseconds(jobs["release_s"].to_numpy())
    return Points("jobs", times, pa.table(columns), ("program", "partition", "critical"))


def _whole_ns(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.rint(seconds * 1e9) / 1e9


class _Ring:
    def __init__(self, core: int, partition: int, run: Run, ticks_per_second: int) -> None:
        self._partitions = dict(enumerate(each["name"] for each in run.record.rules["partitions"]))
        self._core, self._partition, self._rate = (
            core,
            self._partitions[partition],
            ticks_per_second,
        )
        self._latest: dict[str, tuple[int, int]] = {}  # by measurement: a time, and its points
        self._open_ns = 0  # where the first CPU window that is still to be sent starts
        self._turns = np.empty((3, 0), np.int64)  # since then: start, end, whether on idle time
        self.busy_until_ns = 0

    def points(self, piece: _Piece, own: NDArray[np.bool_]) -> Iterator[Points]:
        if rows := piece.rows(own, "received"):
            senders = pa.array(map(self._partitions.get, rows["c"].to_pylist()), pa.string())
            tags = {"topic": rows["topic"], "program": rows["program"], "sender": senders}
            latency_s = _whole_ns(rows["time_s"].to_numpy() - rows["b"].to_numpy() / self._rate)
            yield self._numbered("messages", rows, tags, latency_s=latency_s)
        if rows := piece.rows(own, "quota"):
            used, quota = (
                rows[key].to_numpy().astype(np.int64) * abi()["BH_PAGE_BYTES"] for key in "ab"
            )
            yield self._numbered("memory", rows, {}, used_bytes=used, quota_bytes=quota)
        if rows := piece.rows(own, "load"):
            tags = {key: rows[key] for key in ("program", "status")}
            cost_s = rows["c"].to_numpy() / self._rate
            yield self._numbered("loads", rows, tags, bytes=rows["bytes"], cost_s=cost_s)
        if rows := piece.rows(own, *_INCIDENTS):
            tags = {key: rows[key] for key in ("event", "program", "call", "status")}
            yield self._numbered("incidents", rows, tags, count=np.ones(len(rows), np.int64))
        if len(turns := piece.records[own & are(piece.records, "run")]):
            starts, ends = (nanoseconds(turns[key] / self._rate) for key in "bc")
            self._turns = np.hstack([self._turns, [starts, ends, turns["a"] != 0]])
            self.busy_until_ns = int(ends[-1])
            yield self.windows(self.busy_until_ns)

    def _numbered(
        self, measurement: str, rows: pa.Table, tags: Mapping[str, Any], **fields: Any
    ) -> Points:
        """InfluxDB keeps one point for each series and time, so `nth` numbers those of a tick."""
        times = nanoseconds(rows["time_s"].to_numpy())
        nth = np.arange(len(times)) - np.searchsorted(times, times)
        latest_ns, count = self._latest.get(measurement, (-1, 0))
        nth[times == latest_ns] += count
        self._latest[measurement] = times[-1], nth[-1] + 1
        tags = {"core": rows["core"], "partition": rows["partition"], "nth": nth, **tags}
        return Points(measurement, times, pa.table({**tags, **fields}), tuple(tags))

    def windows(self, until_ns: int, ending: bool = False) -> Points:
        """Those that are over by then. At the end the last one may be shorter."""
        edges = np.arange(self._open_ns, max(self._open_ns, until_ns) + 1, CPU_WINDOW_NS)
        if ending and edges[-1] < until_ns:
            edges = np.append(edges, until_ns)
        starts, ends, on_idle_time = self._turns
        idle, count = on_idle_time != 0, len(edges) - 1
        window = np.searchsorted(edges, starts, side="right") - 1
        begun = (window >= 0) & (window < count)
        longest_ns = np.zeros(count, np.int64)
        np.maximum.at(longest_ns, window[begun], (ends - starts)[begun])
        columns = {
            "core": np.full(count, self._core),
            "partition": pa.repeat(self._partition, count),
            "share": np.diff(_busy_ns(starts, ends, edges)) / np.diff(edges),
            "idle_share": np.diff(_busy_ns(starts[idle], ends[idle], edges)) / np.diff(edges),
            "turns": np.bincount(window[begun], minlength=count),
            "longest_turn_s": longest_ns / 1e9,
        }
        self._open_ns = int(edges[-1])
        self._turns = self._turns[:, (ends > self._open_ns) | (starts >= self._open_ns)]
        return Points("cpu", edges[:-1], pa.table(columns), ("core", "partition"))


def _busy_ns(
    starts: NDArray[np.int64], ends: NDArray[np.int64], edges: NDArray[np.int64]
) -> NDArray[np.int64]:
    """How much of these turns, which are in order, lies before each edge."""
    begun = np.searchsorted(starts, edges)
    whole, last_end = np.append(0, np.cumsum(ends - starts))[begun], np.append(0, ends)[begun]
    return np.asarray(whole - np.maximum(0, last_end - edges))
