"""What a channel's guard costs: the same programs in two boots, guarded and unguarded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import Headers
from bulkhead.benchmarks import judge
from bulkhead.benchmarks.group import Group, Request, check_counted, results_of
from bulkhead.benchmarks.judge import NoEvidenceError, Taken
from bulkhead.benchmarks.measure import measure, stamped
from bulkhead.benchmarks.series import agreed
from bulkhead.build.system import Extras
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.published import published
from bulkhead.results.run import Run
from bulkhead.results.tables import only

FOLDER = judge.FOLDER / "channel"
UNGUARDED = "/unguarded"
SIZES = (128, 256, 512, 1024, 2048, 4096)  # those of the paper's table 4
WRITE_4K, WORK, ALONE = "channel-write-4096", "bystander-work", "bystander-work-alone"
WRITE_AT_MOST, CALL_AT_MOST, LOSS_UNDER = 5, 1.05, 0.005

_CLIENT = "timed"
_LIMIT_EACH_S = 15.0
_LOAD_BYTES = 4096
_FACTOR = 6364136223846793005  # of `compute` in sampling.h


@dataclass(frozen=True)
class Row:
    kind: str  # of protocol.h
    samples: int
    size_bytes: int = 0
    beside: str = ""  # what the client does meanwhile, if another program takes the samples
    paper: tuple[str, ...] = ()  # the cases of its table 1


ROWS = {
    **{f"channel-write-{size}": Row("WRITE", 100, size) for size in SIZES},
    **{f"channel-read-{size}": Row("READ", 100, size) for size in SIZES},
    "channel-echo-64": Row("ECHO", 100, 64),
    "channel-echo-4096": Row("ECHO", 100, 4096),
    "client-compute": Row("COMPUTE", 20),
    "client-getppid": Row("OWN_GETPPID", 100),
    "client-read-4096": Row("OWN_READ", 100, 4096),
    "client-start": Row("START", 10),
    "bystander-getppid": Row("GETPPID", 20, 0, "BUSY"),
    "bystander-open-close": Row("OPEN", 20, 0, "BUSY", ("Open", "Close")),
    "bystander-read": Row("FILE_READ", 20, 4096, "BUSY", ("Read",)),
    "bystander-write": Row("FILE_WRITE", 20, 4096, "BUSY", ("Write",)),
    "bystander-fork": Row("FORK", 20, 0, "BUSY", ("Fork",)),
    WORK: Row("WORK", 20, 4096, "PERIODIC"),
    ALONE: Row("WORK", 20, 4096),
}
CALLS = tuple(name for name, row in ROWS.items() if row.beside == "BUSY")


@cache
def _protocol() -> Headers:
    return Headers(FOLDER / "protocol.h")


def _kind(name: str) -> int:
    return _protocol()[f"KIND_{name}"]


def _number(name: str) -> int:
    return agreed()["FIRST_SERIES"] + list(ROWS).index(name)


def _command(name: str) -> str:
    row = ROWS[name]
    words = f"{_number(name)} {_kind(row.kind)} {row.size_bytes} {row.samples}"
    if _kind(row.kind) < _kind("BUSY"):
        return f"{_CLIENT} {words}"
    if not row.beside:
        return f"bystander {words}"
    # Only the first of these gives it the rules' period and real-time priority.
    client = _CLIENT if row.beside == "PERIODIC" else f"/lib/bulkhead/{_CLIENT}"
    load = f"{client} {_number(name)} {_kind(row.beside)} {_LOAD_BYTES} 1"
    return f"{load} & usleep 300000; bystander {words}; kill $!; wait $!"


def _run_side(request: Request, watcher: Watcher, guarded: bool) -> Run:
    experiment = stamped(request.setting, FOLDER / "rules.toml", "channel")
    experiment = replace(experiment, added_rules=() if guarded else (FOLDER / "unguarded.toml",))
    extras = Extras(
        linux_programs=[FOLDER / "bystander.c"],
        boot_options=("norandmaps",),  # or the page tables of a fork would differ by chance
    )
    return measure(
        experiment.built(extras),
        list(map(_command, request.names)),
        _LIMIT_EACH_S * len(request.names),
        judge_channel,
        watcher,
        benchmarks=tuple(name if guarded else name + UNGUARDED for name in request.names),
    )


def _run(request: Request, watcher: Watcher) -> list[Run]:
    return [_run_side(request, watcher, guarded) for guarded in (True, False)]


def _noted(events: pa.Table, note: str, name: str) -> pa.Table:
    return only(events, "note").filter(pc.field("a") == _protocol()[f"NOTE_{note}"] + _number(name))


def _check_computed(events: pa.Table, name: str) -> None:
    steps, less_one = ROWS[name].samples * _protocol()["COMPUTE_STEPS"], _FACTOR - 1
    due = (pow(_FACTOR, steps, less_one << 64) - 1) // less_one
    if [each % (1 << 64) for each in _noted(events, "COMPUTED", name)["b"].to_pylist()] != [due]:
        raise NoEvidenceError("the computation did not give the result that was due")


def _check_guard(events: pa.Table, name: str, samples: pa.Table, guarded: bool) -> None:
    """The kernel starts and ends only a guarded client, and Linux cannot forge those records."""
    row, ended_s = ROWS[name], samples["time_s"].to_numpy()
    starts, exits = (
        np.searchsorted(only(events, it).filter(pc.field("program") == _CLIENT)["time_s"], ended_s)
        for it in ("start", "exit")
    )
    if row.kind == "START":
        is_right = set(np.diff(starts)) == set(np.diff(exits)) == {int(guarded)}
    else:
        is_right = set(starts - exits) == {int(guarded and name != ALONE)}
    if not is_right:
        raise NoEvidenceError(f"the trace does not show a client {'un' * (not guarded)}guarded")


def _check_traffic(events: pa.Table, name: str, samples: pa.Table) -> None:
    heard = np.searchsorted(_noted(events, "TRAFFIC", name)["time_s"], samples["time_s"].to_numpy())
    if not np.diff(heard).all():
        raise NoEvidenceError("the client sent nothing between two samples")


def judge_channel(run: Run) -> Run:
    events = run.table("events")

    def taken(result: str) -> Taken:
        name = result.removesuffix(UNGUARDED)
        row = ROWS[name]
        samples = judge.finished_samples(events, _number(name), row.samples)
        _check_guard(events, name, samples, guarded=name == result)
        if row.kind in ("WRITE", "READ", "ECHO") or row.beside:
            judge.check_read(events, _number(name))
        if row.kind in ("COMPUTE", "WORK"):
            _check_computed(events, name)
        if row.beside:
            _check_traffic(events, name, samples)
        return Taken.of(samples)

    return judge.judge_samples(run, taken)


def _in_paper(name: str) -> str:
    paper, row = published("trustict"), ROWS[name]
    if row.kind in ("WRITE", "READ"):
        found = {"metric": f"{row.kind.lower()} latency", "case": f"{row.size_bytes} B"}
        theirs, plain = (paper.one(variant=it, **found).number for it in ("TrustICT", "original"))
        return f"{theirs / plain:.1f}"
    if name == "client-compute":
        return f"{1 + paper.one(case='client run', variant='TrustICT').number / 100:.1f}"
    if name == WORK:
        return f"{1 + paper.one(case='rich OS', variant='TrustICT').number / 100:.2f}"
    if not row.paper:
        return ""

    def total_us(variant: str) -> float:
        return sum(paper.one(metric="latency", case=it, variant=variant).number for it in row.paper)

    states = (total_us(f"TrustICT with shared memory {it}") for it in ("idle", "in use"))
    return " / ".join(f"{each / total_us('original'):.1f}" for each in states)


def _aims(medians: Mapping[str, tuple[float, float]]) -> Iterator[str]:
    def verdict(is_met: bool) -> str:
        return "met" if is_met else "NOT MET"

    ratios = {name: ours / plain for name, (ours, plain) in medians.items()}
    if WRITE_4K in ratios:
        is_met = ratios[WRITE_4K] <= WRITE_AT_MOST
        yield f"A 4 KiB write is meant to take at most {WRITE_AT_MOST} times: {verdict(is_met)}."
    if calls := [ratios[name] for name in CALLS if name in ratios]:
        aim = f"at most {CALL_AT_MOST} times: {verdict(max(calls) <= CALL_AT_MOST)}"
        yield f"Other programs' system calls are meant to take {aim}."
    if WORK in ratios:
        loss = 1 - 1 / ratios[WORK]
        aim = f"under {LOSS_UNDER:.1%}: {verdict(loss < LOSS_UNDER)}"
        yield f"At 50 messages a second, the guard costs Linux {loss:.2%}. The aim is {aim}."
    if WORK in medians and ALONE in medians:
        loss = 1 - medians[ALONE][1] / medians[WORK][0]
        yield f"With the client's and the enclave's own work, Linux loses {loss:.2%}."


def _table(runs: Sequence[Run]) -> Iterator[str]:
    results = results_of(runs)
    medians = {
        name: (results[name].median, results[name + UNGUARDED].median)
        for name in ROWS
        if {name, name + UNGUARDED} <= results.keys()
    }
    yield f"{'':22} {'Guarded':>11} {'Unguarded':>11} {'Ratio':>7} {'TrustICT':>11}"
    for name, (ours, plain) in medians.items():
        figures = f"{ours:11,.0f} {plain:11,.0f} {ours / plain:7.3f} {_in_paper(name):>11}"
        yield f"{name:22} {figures}".rstrip()
    yield "These are medians. TrustICT's ratios are of times on an i.MX6 with four cores, with its"
    yield "memory idle / in use. Instructions leave out what traps, caches and TLBs cost."
    yield from _aims(medians)


GROUP = Group(
    "channel",
    tuple(ROWS),
    _run,
    judge_channel,
    _table,
    check_counted,
    firmware_only=tuple(name for name, row in ROWS.items() if row.kind in ("WRITE", "READ")),
)
