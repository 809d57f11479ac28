"""What the jar costs: the same drivers and work in two boots, confined and unconfined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from bulkhead.abi import Headers
from bulkhead.benchmarks import judge, slowdown_rows
from bulkhead.benchmarks.group import Group, Request, check_counted, results_of
from bulkhead.benchmarks.judge import (
    ALL_DONE,
    NoEvidenceError,
    Summary,
    add_evidence,
    summarised,
    with_summaries,
)
from bulkhead.benchmarks.measure import measure, stamped
from bulkhead.benchmarks.series import agreed
from bulkhead.benchmarks.slowdown import timekeeper_files
from bulkhead.benchmarks.slowdown_console import lacking_evidence, takes_of
from bulkhead.benchmarks.slowdown_judge import summary_of
from bulkhead.benchmarks.slowdown_rows import LMBENCH_US, Row
from bulkhead.build.system import Extras
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.judge import Findings
from bulkhead.paths import SCENARIOS
from bulkhead.results.published import published
from bulkhead.results.run import Run
from bulkhead.results.tables import only
from bulkhead.rig.recording import CONSOLE
from bulkhead.stored import read_stored

FOLDER = judge.FOLDER / "jar"
TASK, UNCONFINED = "inputs/jar.json", "/unconfined"
GATE, PACKET = "jar-gate", "jar-packet"
SAMPLES = 200

_VERSION = 1
_LIMIT_EACH_S = 20.0
_UNCONFINED_RULES = SCENARIOS / "hostile/jar/unconfined.toml"


@dataclass(frozen=True)
class Timed:
    kind: str  # of timed.h
    crossings: int  # that the jar must count for each sample
    paper: str = ""  # the case of its table II


TIMED = {
    GATE: Timed("GATE", 1, "function call"),
    "jar-import": Timed("IMPORT", 1),
    "jar-write": Timed("WRITE", 1, "data update without allowlist check"),
    PACKET: Timed("PACKET", 1),
    "jar-characters": Timed("CHARACTERS", 2),
}


def _lmbench(like: str, name: str = "", command: str = "") -> Row:
    """A row of the slowdown's, or one that is read and checked as that is."""
    row = slowdown_rows.ROWS[f"lmbench-{like}"]
    if command:
        program, arguments = command.split(" ", 1)
        least = {key: value for key, value in row.least.items() if key != "switches"}
        words = f"/bin/{program} -N 1 {arguments}"
        row = replace(row, words=words, least=least, programs=(program, "hello"))
    return replace(row, name=f"jar-lmbench-{name or like}")


# By the cases of the paper's table III.
_LMBENCH_CASES = {
    "null syscall": _lmbench("null"),
    "open/close": _lmbench("open"),
    "stat": _lmbench("stat"),
    "sig. handler inst": _lmbench("signal", "sigaction", "lat_sig install"),
    "sig. handler hndl": _lmbench("signal"),
    "fork+exit": _lmbench("fork"),
    "fork+execv": _lmbench("exec"),
    "/bin/sh -c": _lmbench("exec", "shell", "lat_proc shell"),
    "page fault": _lmbench("page-fault"),
    "mmap": _lmbench("context-switch", "mmap", "lat_mmap 1m /tmp/file"),
}
LMBENCH = {row.name: row for row in _LMBENCH_CASES.values()}


class Task(BaseModel, frozen=True):
    """What a run was asked to measure."""

    format_version: int = _VERSION
    confined: bool
    rows: tuple[str, ...]

    def result_name(self, row: str) -> str:
        return row if self.confined else row + UNCONFINED


@cache
def _protocol() -> Headers:
    return Headers(FOLDER / "jar-timed/timed.h")


def _number(name: str) -> int:
    return agreed()["FIRST_SERIES"] + list(TIMED).index(name)


def _script(names: Sequence[str]) -> Iterator[str]:
    """The gate is always timed, and last: that shows that the jar was on, or off, throughout."""
    yield (FOLDER / "prepare.sh").read_text(encoding="utf-8")
    yield f"export ENOUGH={LMBENCH_US}"
    for row in (LMBENCH[name] for name in names if name in LMBENCH):
        yield f"timekeeper {row.name} {row.runs} {row.words} >/dev/console"
    for name in (*(each for each in names if each in TIMED and each != GATE), GATE):
        yield f"time-jar {_number(name)} {_protocol()[f'KIND_{TIMED[name].kind}']} {SAMPLES}"


def _run_side(request: Request, watcher: Watcher, confined: bool) -> Run:
    task = Task(confined=confined, rows=request.names)
    experiment = stamped(request.setting, FOLDER / "rules.toml", "jar")
    experiment = replace(experiment, added_rules=() if confined else (_UNCONFINED_RULES,))
    rows = [LMBENCH[it] for it in task.rows if it in LMBENCH]
    script = "".join(f"{line}\n" for line in _script(task.rows))
    extras = Extras(
        linux_programs=[FOLDER / "time-jar.c"],
        linux_files=timekeeper_files(rows) | {"etc/bulkhead/rows": script.encode()},
        boot_options=("norandmaps",),  # as for the slowdown
    )

    def judge_task(run: Run) -> Run:
        run.save_file(TASK, task.model_dump_json().encode())
        return judge_jar(run)

    return measure(
        experiment.built(extras),
        [". /etc/bulkhead/rows"],
        _LIMIT_EACH_S * len(task.rows),
        judge_task,
        watcher,
        # lmbench's rows vary by as much as a baseline allows.
        benchmarks=tuple(task.result_name(name) for name in task.rows if name in TIMED),
    )


def _run(request: Request, watcher: Watcher) -> list[Run]:
    return [_run_side(request, watcher, confined) for confined in (True, False)]


def _timed_samples(events: pa.Table, name: str, confined: bool) -> pa.Table:
    number = _number(name)
    samples = judge.finished_samples(events, number, SAMPLES)
    judge.check_read(events, number)
    notes = only(events, "note").filter(pc.field("a") == _protocol()["NOTE_CROSSINGS"] + number)
    due = confined * (SAMPLES * TIMED[name].crossings + (name == PACKET))  # One is not timed.
    if (found := sum(notes["b"].to_pylist())) != due:
        raise NoEvidenceError(f"the jar counted {found:,} crossings for {name}, not {due:,}")
    return samples


def _summary(run: Run, events: pa.Table, task: Task, name: str) -> Summary:
    samples = _timed_samples(events, name if name in TIMED else GATE, task.confined)
    if name in TIMED:
        times_s, costs = samples["time_s"].to_pylist(), samples["b"].to_numpy()
        return summarised(task.result_name(name), run.record.benchmark_unit, times_s, costs)
    takes = takes_of(LMBENCH[name], (run.folder / CONSOLE).read_text(errors="replace"))
    if lack := lacking_evidence(LMBENCH[name], takes):
        raise NoEvidenceError(lack)
    return summary_of(run, task.result_name(name), takes)


def judge_jar(run: Run) -> Run:
    try:
        task = read_stored(run.folder / TASK, Task, _VERSION)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", error.filename) from None
    if unknown := sorted(set(task.rows) - {*TIMED, *LMBENCH}):
        raise InputError(f"no row is called {unknown[0]!r}", run.folder / TASK)
    events, findings, found = run.table("events"), Findings(), []
    for name in task.rows:
        lack = None
        try:
            found.append(_summary(run, events, task, name))
        except NoEvidenceError as lacking:
            lack = str(lacking)
        add_evidence(findings, task.result_name(name), lack, "every sample did its work")
    return findings.saved(with_summaries(run, found), ALL_DONE)


def _in_paper(name: str) -> str:
    """On its big core, and on its little one."""
    cases = {row.name: case for case, row in _LMBENCH_CASES.items()}
    if name in cases:
        columns = {"metric": "overhead", "case": cases[name]}
    elif name == PACKET:
        columns = {"metric": "share of baseline throughput", "case": "dummy driver on one core"}
    elif TIMED[name].paper:
        columns = {"metric": "round trip", "case": TIMED[name].paper, "statistic": "mean"}
    else:
        return ""
    results = published("driverjar").select(variant="DriverJar", **columns)
    return ", ".join(
        f"{100 / each.number:.2f}x" if name == PACKET else each.printed for each in results
    )


def _table(runs: Sequence[Run]) -> Iterator[str]:
    results = results_of(runs)
    medians = {
        name: (results[name].median, results[name + UNCONFINED].median)
        for name in (*TIMED, *LMBENCH)
        if {name, name + UNCONFINED} <= results.keys()
    }
    yield f"{'':22} {'Confined':>11} {'Unconfined':>11} {'Added':>9} {'Ratio':>7}  DriverJar"
    for name, (ours, plain) in medians.items():
        figures = f"{ours:11,.0f} {plain:11,.0f} {ours - plain:9,.0f} {ours / plain:7.2f}"
        yield f"{name:22} {figures}  {_in_paper(name)}".rstrip()
    if PACKET in medians:
        ours, plain = medians[PACKET]
        losses = published("driverjar").select(metric="performance loss", variant="DriverJar")
        theirs = " to ".join(each.printed for each in losses)
        yield f"The packet rate falls by {1 - plain / ours:.1%}. In the paper it falls by {theirs}."
    yield "These are medians. DriverJar's are a HiKey970's cycles or times, on a big and a little"
    yield "core. A count of instructions leaves out what an exception or a register's write costs."


GROUP = Group(
    "jar",
    (*TIMED, *LMBENCH),
    _run,
    judge_jar,
    _table,
    check_counted,
    parts={"jar-lmbench": tuple(LMBENCH)},
)
