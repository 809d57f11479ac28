"""What it costs to verify, start and end an enclave, by the size of its signed image."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import abi
from bulkhead.benchmarks.group import Group, Request, plain_table, results_of
from bulkhead.benchmarks.judge import FOLDER, NoEvidenceError, Taken, judge_samples
from bulkhead.benchmarks.measure import stamped
from bulkhead.benchmarks.series import Schedule, Series, agreed
from bulkhead.build import compiler
from bulkhead.errors import RigError
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.aims import ALGORITHMS, ENCLAVE_START, START_BYTES
from bulkhead.results.run import Run
from bulkhead.results.tables import only

IMAGE_SIZES = (16 << 10, START_BYTES, 256 << 10, 1 << 20)

_BY_SIZE = {f"start/{size}": Series(f"guest-{size}", samples=20, size=size) for size in IMAGE_SIZES}
_SCHEDULE = Schedule(
    "start", "starter", _BY_SIZE | {ENCLAVE_START: _BY_SIZE[f"start/{START_BYTES}"]}
)


def _padding(request: Request, series: Series) -> bytes:
    """The settings that bring its image to the exact size."""
    tree = compiler.patched_tree(stamped(request.setting, FOLDER).all_patches)
    unit = compiler.program_unit(tree, FOLDER / f"start/{series.name}.c", as_process=False)
    used = abi().sizeof("bh_image_header") + len(compiler.compile_unit(tree, unit).stripped)
    if used > series.size:
        raise RigError(f"the image of {series.name} has outgrown its size, at {used:,} B")
    return bytes(series.size - used)


def run_starts(request: Request, watcher: Watcher, group: str = "") -> list[Run]:
    settings = {each.name: _padding(request, each) for each in _BY_SIZE.values()}
    return [_SCHEDULE.run(request, watcher, settings, judge_starts, group)]


def _check_life(events: pa.Table, series: Series) -> None:
    own = events.filter(pc.field("program") == series.name)
    loads, exits = only(own, "load"), only(own, "exit")
    if loads.select(["status", "bytes"]).to_pylist() != [{"status": "ok", "bytes": series.size}]:
        raise NoEvidenceError(f"a sample did not load one image of {series.size:,} B")
    if len(only(own, "start")) != 1 or exits["status"].to_pylist() != ["ok"]:
        raise NoEvidenceError("a sample's enclave did not start, find its constants and end")


def _check_whole(events: pa.Table, began_s: float, ended_s: float, rate: int) -> None:
    """That the sample has all of the teardown, and nobody else's time."""
    for turn in only(events, "run").select(["partition", "b", "c"]).to_pylist():
        start_s, end_s = turn["b"] / rate, turn["c"] / rate
        if turn["partition"] == "host" and end_s > ended_s:
            raise NoEvidenceError("an enclave was still being taken apart after its sample")
        if turn["partition"] == "linux" and began_s < start_s < ended_s:
            raise NoEvidenceError("Linux ran during a sample, as a budget had run out")


def judge_starts(run: Run) -> Run:
    events, record = run.table("events"), run.record

    def between(from_s: float, to_s: float) -> pa.Table:
        return events.filter((pc.field("time_s") >= from_s) & (pc.field("time_s") < to_s))

    def taken(name: str) -> Taken:
        samples = _SCHEDULE.samples(events, name)
        marks = only(events, "note").filter(pc.field("a") >= agreed()["NOTE_BEGAN"])
        marks_s = marks["time_s"].to_pylist()
        for ended_s in samples["time_s"].to_pylist():
            began_s = max((each for each in marks_s if each < ended_s), default=ended_s)
            _check_life(between(began_s, ended_s), _SCHEDULE.series[name])
            if record.is_exact:
                next_s = min((each for each in marks_s if each > ended_s), default=record.end_s)
                _check_whole(between(began_s, next_s), began_s, ended_s, record.ticks_per_second)
        return Taken.of(samples)

    return judge_samples(run, taken)


def _table(runs: Sequence[Run]) -> Iterator[str]:
    heading, *lines = plain_table(runs)
    yield f"{heading} {'A byte':>8}"
    for line, result in zip(lines, results_of(runs).values(), strict=True):
        yield f"{line} {result.median / _BY_SIZE[result.name].size:8.1f}"
    yield f"To verify, start and end a signed image of that many bytes, with {ALGORITHMS}."


GROUP = Group(
    "start",
    tuple(_BY_SIZE),
    run_starts,
    judge_starts,
    _table,
    firmware_only=tuple(_BY_SIZE),
    # Checking a signature takes a time that depends on it, with a deviation of 3,500.
    chance=dict.fromkeys(_SCHEDULE.series, (20_000, 0)),
)
