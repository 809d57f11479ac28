"""Runs the I/O benchmarks in one boot: in each round, every side takes a turn at every row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from bulkhead.benchmarks.group import Group, Request
from bulkhead.benchmarks.io_judge import judge_io_benchmarks
from bulkhead.benchmarks.io_rows import FOLDER, ROWS, Row, Side
from bulkhead.benchmarks.io_table import io_tables
from bulkhead.benchmarks.measure import Measurement, measure
from bulkhead.build.cache import cached_text
from bulkhead.build.liburing import compile_on_liburing
from bulkhead.build.static import compile_static
from bulkhead.build.system import Extras
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.experiment import Built, Experiment
from bulkhead.results.run import Run
from bulkhead.tomlfile import quoted

ROUNDS = {"realtime": 8, "lockstep": 1}
MOST_ROUNDS = 100

_SAMPLE_MS = {"realtime": 20, "lockstep": 0}  # counts need no averaging, so one batch will do
_SCRIPT = "etc/bulkhead/turns"
_LIMIT_EACH_TURN_S = 30.0


def checked(setting: Experiment, rounds: int | None) -> tuple[Experiment, int]:
    """With the defaults filled in."""
    cores = setting.cores or (1 if setting.clock == "lockstep" else 2)
    if setting.rules:
        raise InputError("the I/O benchmarks make their own rules, and take no --rules")
    if setting.clock == "lockstep" and cores > 1:
        raise InputError("instructions are counted on one core; use --clock realtime for more")
    if cores > 2:
        raise InputError(f"the I/O benchmarks run on one core or two, not on {cores}")
    if rounds is not None and not 1 <= rounds <= MOST_ROUNDS:
        raise InputError(f"--rounds is from 1 to {MOST_ROUNDS}, not {rounds}")
    return replace(setting, cores=cores), rounds or ROUNDS[setting.clock]


def _rules_file(cores: int, programs: Mapping[str, Path]) -> Path:
    paths = {name: quoted(path) for name, path in programs.items()}
    template = Template((FOLDER / "rules.template").read_text(encoding="utf-8"))
    text = template.substitute(paths, core=cores - 1)
    return cached_text("benchmark-rules", "rules.toml", text)


def _command(row: Row, side: Side) -> str:
    if side == "enclave":
        return f"/bin/bulkhead-proxy run /lib/bulkhead/{row.enclave}.img"
    if row.kind == "throughput":
        return f"/bin/stream-ring {side}"
    return f"/bin/{row.enclave}" if side == "native" else f"/bin/calls-ring {side}"


def _turn(rows: Sequence[Row], side: Side, cores: int, sample_ms: int) -> str:
    """A line for the referee, less its round."""
    first = rows[0]
    # Linux cannot see that an enclave spins on a core, and would wake its own threads there.
    holds_core = side == "enclave" and first.enclave != "stream"
    core_1 = "absent" if cores == 1 else "offline" if holds_core else "online"
    work = "calls" if first.kind == "latency" else first.name
    words = [] if first.kind == "start-up" else [str(sample_ms), *(each.name for each in rows)]
    return " ".join([side, core_1, work, _command(first, side), *words])


def turns(rows: Sequence[Row], cores: int, rounds: int, sample_ms: int) -> Iterator[str]:
    """The sides take turns at going first."""
    latency = [each for each in rows if each.kind == "latency"]
    works = [latency] * bool(latency) + [[each] for each in rows if each not in latency]
    for number in range(rounds):
        for work in works:
            sides = work[0].sides(cores)
            for place in range(len(sides)):
                side = sides[(place + number) % len(sides)]
                yield f"{number} {_turn(work, side, cores, sample_ms)}\n"


def build_io_system(setting: Experiment, script: Iterable[str]) -> Built:
    """`script` is the referee's."""
    stock = {name: compile_static(FOLDER / f"{name}.c", "musl") for name in ("calls", "nothing")}
    own = {"stream": FOLDER / "stream.c", "stream_proxy": FOLDER / "stream-proxy.c"}
    rules_file = _rules_file(setting.cores or 1, stock | own)
    experiment = replace(Measurement(**vars(setting)), rules=rules_file, group="io")
    files = {f"bin/{name}": path.read_bytes() for name, path in stock.items()}
    for name in ("calls-ring", "stream-ring"):
        files[f"bin/{name}"] = compile_on_liburing(FOLDER / f"{name}.c")
    extras = Extras(
        linux_programs=[FOLDER / "referee"],
        linux_files=files | {_SCRIPT: "".join(script).encode()},
    )
    return experiment.built(extras)


def run_io_benchmarks(
    rows: Sequence[Row],
    setting: Experiment,
    watcher: Watcher | None = None,
    rounds: int | None = None,
) -> Run:
    setting, rounds = checked(setting, rounds)
    script = list(turns(rows, setting.cores or 1, rounds, _SAMPLE_MS[setting.clock]))
    return measure(
        build_io_system(setting, script),
        [f"referee /{_SCRIPT}"],
        _LIMIT_EACH_TURN_S * len(script),
        judge_io_benchmarks,
        watcher,
        benchmarks=tuple(each.name for each in rows),
        rounds=rounds,
    )


def _run(request: Request, watcher: Watcher) -> list[Run]:
    rows = [ROWS[name] for name in request.names]
    return [run_io_benchmarks(rows, request.setting, watcher, request.rounds)]


GROUP = Group(
    "io",
    tuple(ROWS),
    _run,
    judge_io_benchmarks,
    io_tables,
    check=lambda request: checked(request.setting, request.rounds),
    parts={
        kind: tuple(name for name, row in ROWS.items() if row.kind == kind)
        for kind in ("latency", "throughput")
    },
    clock="realtime",
    takes_rounds=True,
)
