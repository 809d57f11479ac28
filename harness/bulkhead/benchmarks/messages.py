"""The latency and throughput of messages, by their size and by how far they go."""

from collections.abc import Iterator, Sequence

from bulkhead.benchmarks.group import Group, Request, grid
from bulkhead.benchmarks.judge import Taken, check_passed, check_read, judge_samples
from bulkhead.benchmarks.series import Schedule, Series
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.run import Run

_LARGEST_BYTES = 4096  # that a topic allows; more goes in several
_SIZES = (8, 64, 256, 1024, _LARGEST_BYTES)
LATENCY_SIZES = (*_SIZES, 16 << 10, 64 << 10)
_BURST = 16

# Each with its topic, and how far a sample goes.
_LATENCIES = {
    "process": ("process", "TO_ITSELF"),
    "process-sync": ("process-sync", "TO_ITSELF"),
    "partition": ("partition", "ONE"),
    "between": ("between", "ONE"),
    "round-trip": ("between", "AND_BACK"),
}
_STREAMS = {
    "process-stream": ("process", "TO_ITSELF"),
    "process-sync-stream": ("process-sync", "TO_ITSELF"),
    "partition-stream": ("partition-stream", "ONE"),
    "between-stream": ("between-stream", "ONE"),
}
_RECEIVERS = ("partition", "partition-stream", "between", "between-stream")
_CROSSING = ("process-sync", "between", "between-stream")


def _series(topic: str, way: str, size: int, count: int) -> Series:
    return Series(topic, 128 if count == 1 else 16, way, size, count)


_SCHEDULE = Schedule(
    "messages",
    "sender",
    {
        f"{path}/{size}": _series(*how, min(size, _LARGEST_BYTES), -(-size // _LARGEST_BYTES))
        for path, how in _LATENCIES.items()
        for size in LATENCY_SIZES
    }
    | {
        f"{path}/{size}": _series(*how, size, _BURST)
        for path, how in _STREAMS.items()
        for size in _SIZES
    },
)


def judge_messages(run: Run) -> Run:
    events = run.table("events")

    def taken(name: str) -> Taken:
        series, samples = _SCHEDULE.series[name], _SCHEDULE.samples(events, name)
        check_read(events, _SCHEDULE.number(name))
        if series.name in _CROSSING:
            check_passed(events, samples, series.name, series.size, series.count)
        if series.way == "AND_BACK":
            check_passed(events, samples, "replies", 0)
        return Taken.of(samples, per=_BURST if name.partition("/")[0] in _STREAMS else 1)

    return judge_samples(run, taken)


def _run(request: Request, watcher: Watcher) -> list[Run]:
    settings = {name: f"{name}\0".encode() for name in _RECEIVERS}
    return [_SCHEDULE.run(request, watcher, settings, judge_messages)]


def _table(runs: Sequence[Run]) -> Iterator[str]:
    yield from grid(runs, "Bytes", _LATENCIES)
    yield from grid(runs, "Bytes", _STREAMS)
    unit = runs[0].record.benchmark_unit
    yield from grid(
        runs,
        f"Bytes in 1,000 {unit}",
        _STREAMS,
        lambda each: f"{1000 * _SCHEDULE.series[each.name].size / each.median:,.0f}",
    )
    yield f"Median, 99% and maximum. A stream's are of one message in a burst of {_BURST}."


_NAMES = tuple(_SCHEDULE.series)
GROUP = Group("messages", _NAMES, _run, judge_messages, _table, firmware_only=_NAMES)
