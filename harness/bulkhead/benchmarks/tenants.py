"""What tenants cost: to load and unload, to switch between, and to call through libteec."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import Headers, abi
from bulkhead.benchmarks import judge
from bulkhead.benchmarks.group import Group, Request, check_counted, results_of
from bulkhead.benchmarks.judge import NoEvidenceError, Taken
from bulkhead.benchmarks.measure import measure, stamped
from bulkhead.benchmarks.series import agreed
from bulkhead.build import compiler
from bulkhead.build.system import Extras
from bulkhead.build.ta import compile_ta, properties_of, sign_ta
from bulkhead.build.tenants import TA_FOLDER, developer_key
from bulkhead.errors import RigError
from bulkhead.experiments.conduct import Watcher
from bulkhead.results import optee
from bulkhead.results.aims import ENCLAVE_START, START_BYTES
from bulkhead.results.beside_optee import hardening_caveat, unlike_builds
from bulkhead.results.published import published
from bulkhead.results.run import Run
from bulkhead.results.tables import only

FOLDER = judge.FOLDER / "tenants"
EMPTY, SWITCH = "invoke-empty", "invoke-switching"
EMPTY_AT_MOST = 7_992  # under half of OP-TEE's

_LIMIT_EACH_S = 20.0
_LOADED = "a TA's load"
_COUNTED = ("donate", "start", "exit", "return", _LOADED)


@dataclass(frozen=True)
class Row:
    kind: str  # of protocol.h
    samples: int
    size_bytes: int = 0
    shows: Mapping[str, int] = field(default_factory=dict)  # in the trace of each sample
    optee: str = ""  # its result in benchmarks.json
    paper: tuple[str, ...] = ()  # the cases of its tables 1 and 2, which add up


ROWS = {
    "tenant-load": Row("LOAD", 100, shows={"donate": 1, "start": 1}, paper=("PD_LoadSecureOS",)),
    "tenant-unload": Row("UNLOAD", 100, shows={"return": 1}, paper=("PD_UnloadSecureOS",)),
    "session-open": Row("OPEN", 20, shows={_LOADED: 1}, paper=("OpenSession",)),
    "session-close": Row("CLOSE", 20, paper=("CloseSession",)),
    "session": Row("SESSION", 20, 0, {_LOADED: 1}, ENCLAVE_START, ("OpenSession", "CloseSession")),
    EMPTY: Row("INVOKE", 1000, optee=EMPTY, paper=("InvokeCommand",)),
    SWITCH: Row("SWITCH", 1000),
    "invoke-64": Row("INVOKE", 1000, 64, optee="linux-message-64"),
    "invoke-4k": Row("INVOKE", 1000, 4096, optee="invoke-4k"),
    "ta-to-ta-empty": Row("RELAY", 100, optee="ta-to-ta-empty"),
    "ta-to-ta-64": Row("RELAY", 100, 64, optee="message-64"),
    "ta-to-ta-4k": Row("RELAY", 100, 4096, optee="message-4k"),
}


@cache
def _protocol() -> Headers:
    return Headers(FOLDER / "ta/protocol.h")


def _number(name: str) -> int:
    return agreed()["FIRST_SERIES"] + list(ROWS).index(name)


def _ta_files(tree: Path) -> Iterator[tuple[str, bytes]]:
    program = compile_ta(tree, FOLDER / "ta").stripped
    if len(program) > (room := START_BYTES - abi().sizeof("bh_ta_header")):
        raise RigError(f"the benchmarks' TA has outgrown its size, at {len(program):,} B")
    for developer in ("first", "second"):
        uuid = UUID(int=_protocol()[f"{developer.upper()}_TA"] << 96)
        properties = replace(properties_of(program), uuid=uuid)
        signed = sign_ta(developer_key(developer), properties, program.ljust(room, b"\0"))
        yield f"{TA_FOLDER}/{uuid}.ta", signed


def _command(name: str) -> str:
    row = ROWS[name]
    kind = _protocol()[f"KIND_{row.kind}"]
    return f"time-tenants {_number(name)} {kind} {row.size_bytes} {row.samples}"


def _run(request: Request, watcher: Watcher) -> list[Run]:
    experiment = stamped(request.setting, FOLDER / "rules.toml", "tenants")
    tree = compiler.patched_tree(experiment.all_patches)
    extras = Extras(linux_files=dict(_ta_files(tree)))
    built = experiment.built(extras)
    commands, limit_s = list(map(_command, request.names)), _LIMIT_EACH_S * len(request.names)
    return [measure(built, commands, limit_s, judge_tenants, watcher, benchmarks=request.names)]


def _check_samples(events: pa.Table, name: str, samples: pa.Table) -> None:
    """That a tenant ran in each, that each has its row's work and no other, and whose it was."""
    notes = only(events, "note")
    began = notes.filter(pc.field("a") == agreed()["NOTE_BEGAN"] + _number(name))
    if len(began) != len(samples):
        raise NoEvidenceError("the trace lacks the beginning of a sample")
    began_s, ended_s = began["time_s"].to_numpy(), samples["time_s"].to_numpy()

    def in_each(found: pa.Table) -> Counter[int]:
        at_s = found["time_s"].to_numpy()
        return Counter((np.searchsorted(at_s, ended_s) - np.searchsorted(at_s, began_s)).tolist())

    if 0 in in_each(only(events, "run").filter(pc.field("partition") == "tenants")):
        raise NoEvidenceError("no tenant ran in one of its samples")
    row, loads = ROWS[name], notes.filter(pc.field("a") == abi()["BH_NOTE_TA_LOADED"])
    # The first relay loads its far end, before its own clock starts.
    for what in _COUNTED[: -1 if row.kind == "RELAY" else None]:
        due = row.shows.get(what, 0)
        if in_each(loads if what == _LOADED else only(events, what)).keys() != {due}:
            raise NoEvidenceError(f"the trace does not show {due} of '{what}' in each sample")
    before = events.filter(pc.field("time_s") < began_s[0])
    tenants = len(only(before, "donate")) - len(only(before, "return"))
    if tenants != (due := {"LOAD": 0, "SWITCH": 2}.get(row.kind, 1)):
        raise NoEvidenceError(f"it began with {tenants} tenants, not {due}")


def judge_tenants(run: Run) -> Run:
    events = run.table("events")

    def taken(name: str) -> Taken:
        samples = judge.finished_samples(events, _number(name), ROWS[name].samples)
        if ROWS[name].kind in ("INVOKE", "SWITCH", "RELAY"):
            judge.check_read(events, _number(name))
        _check_samples(events, name, samples)
        return Taken.of(samples)

    return judge.judge_samples(run, taken)


def _paper_us(cases: Sequence[str]) -> float:
    rows = (published("pros").one(metric="latency", case=each, variant="PrOS") for each in cases)
    return sum(row.number for row in rows)


def _table(runs: Sequence[Run]) -> Iterator[str]:
    results, recorded = results_of(runs), optee.recorded()
    lines = [["", "Median", "99%", "Maximum", "OP-TEE", "Ratio", "PrOS, us"]]
    for name, ours in results.items():
        row, cells = ROWS[name], [f"{each:,.0f}" for each in (ours.median, ours.p99, ours.max)]
        if theirs := recorded.result(row.optee):
            cells += [f"{theirs.median:,.0f}", f"{theirs.median / ours.median:.1f}"]
        else:
            cells += ["", ""]
        lines.append([name, *cells, f"{_paper_us(row.paper):,.1f}" if row.paper else ""])
    width = max(len(name) for name, *_ in lines)
    for name, *cells in lines:
        yield (f"{name:{width}}" + "".join(f"{cell:>12}" for cell in cells)).rstrip()
    yield f"The ratio is OP-TEE's median over ours: {recorded.caption}."
    yield hardening_caveat({ROWS[name].optee: each.median for name, each in results.items()})
    yield from unlike_builds([run.record for run in runs], [recorded.provenance])
    yield "PrOS's are the paper's microseconds on a Juno board, and are not comparable."
    if EMPTY in results and SWITCH in results:
        yield (
            f"To switch tenants adds {results[SWITCH].median - results[EMPTY].median:,.0f}"
            f" instructions to a call. In PrOS it takes {_paper_us(['PV_ActivateSecureOS'])} us."
        )
    if EMPTY in results:
        met = "met" if results[EMPTY].median <= EMPTY_AT_MOST else "NOT MET"
        yield f"{EMPTY} is meant to take at most {EMPTY_AT_MOST:,}: {met}."


GROUP = Group(
    "tenants",
    tuple(ROWS),
    _run,
    judge_tenants,
    _table,
    check_counted,
    shows_recorded_optee=True,
    firmware_only=tuple(name for name, row in ROWS.items() if row.kind == "RELAY"),
    # The time to check a signature depends on it. And in some boots, some calls from Linux take
    # 2,800 more, as they do under OP-TEE.
    chance=dict.fromkeys(("session-open", "session"), (20_000, 0))
    | {name: (0, 3_000) for name in ROWS if name.startswith("invoke")},
)
