"""A run: a folder with run.json, complete or plainly marked as cut short."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict

from bulkhead.errors import InputError, RigError, reading
from bulkhead.flight.model import FlightPlan
from bulkhead.results.imported import ImportedLog
from bulkhead.results.station_record import StationRecord
from bulkhead.stored import read_stored

FORMAT_VERSION = 1
PLAN_FILE = "plan.json"

Verdict = Literal["held", "breached", "error", "none"]  # an imported log or an exec has none
SystemName = Literal["bulkhead", "linux"]
Unit = Literal["instructions", "ns", "cycles"]
Role = Literal["defended", "control"]
Standing = Literal["met", "short", "undecided"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Clause(_Value):
    """One thing that the judge checked. Without all of its evidence a run has no verdict."""

    name: str
    kind: Literal["evidence", "property"]
    held: bool
    sentence: str


class AttackRecord(_Value):
    name: str
    title: str
    adversary: str
    source: str
    parameters: dict[str, int]
    difference: str  # the one thing that the control lacks
    figure: str  # which figure shows it best
    sent_s: float | None = None  # when the rig started it, or in a baseline would have
    onset_s: float | None = None  # when the recording shows that it began


class Pair(_Value):
    """The place of a run among the four of one attack."""

    id: str
    role: Role
    outcome: str | None = None  # of all four, once they are done: held, breached or error
    sentence: str = ""


class Overhead(_Value):
    """A cost in times that of another result of the same run, or of its group's first."""

    against: str
    ratio: float
    interval: tuple[float, float] | None  # of 95%; None with too few rounds
    paper: float | None = None
    aim: float | None = None
    standing: Standing | None = None  # only in the paper's setting: real time, a core of its own


class BenchmarkResult(_Value):
    """Of the rows of the table `samples` that have this name."""

    name: str
    unit: Unit
    samples: int
    median: float
    p99: float
    max: float
    overhead: Overhead | None = None
    mib_per_s: float | None = None  # at the median, where a sample is the time for a MiB


class AutopilotRecord(_Value):
    """A real autopilot that flew in place of our simulator."""

    url: str  # as --autopilot gave it
    firmware: str = ""  # as it named itself, such as "ArduCopter 4.5.7"
    simulated: bool = True  # SITL, and not an aircraft


class RunRecord(_Value):
    format_version: int = FORMAT_VERSION
    complete: bool = False
    verdict: Verdict = "error"
    sentence: str = "The run was cut short."
    clauses: tuple[Clause, ...] = ()
    metrics: dict[str, float | int | None] = {}
    results: tuple[BenchmarkResult, ...] = ()  # of the benchmarks whose work was shown to be done
    digest: str | None = None

    # "bench" is an attack's, with no aircraft. "import" is another tool's log, and booted nothing.
    kind: Literal["flight", "bench", "benchmark", "exec", "import"]
    system: SystemName | Literal["optee", "imported"]
    imported: ImportedLog | None = None
    attacks: tuple[AttackRecord, ...] = ()
    group: str = ""  # of benchmarks
    benchmarks: tuple[str, ...] = ()  # as they were asked for
    rounds: int = 0  # of the I/O benchmarks, which alone have them
    command: str | None = None  # that Linux's shell ran for the user
    baseline: bool = False  # built for the attacks, which were then not started
    pair: Pair | None = None
    replay_of: str | None = None
    random_world: bool = False  # its mission, world and attack were drawn from the seed
    autopilot: AutopilotRecord | None = None  # None for our simulator
    station: StationRecord | None = None
    seed: int
    clock: str
    target: str = "qemu"
    platform: str = "qemu"
    emulated: bool = True
    jitter_ms: int | None = None  # what a board's deadlines allow for an emulator's host
    cores: int = 1

    started: datetime
    commit: str | None
    versions: dict[str, str]
    booted: dict[str, str]  # SHA-256, by file
    options: dict[str, str] = {}  # with which OP-TEE was built
    notes: dict[str, str] = {}  # by benchmark: what it is on OP-TEE, or why OP-TEE has none
    linux_path: str
    development_keys: tuple[str, ...] = ()
    rules: dict[str, Any]
    critical_partition: str | None
    critical_programs: tuple[str, ...]  # whose deadlines are judged
    own_programs: tuple[str, ...] = ()  # a user's enclaves, which must load and must not fault

    ticks_per_second: int = 0
    ready_s: float | None = None  # when Linux had booted
    end_s: float = 0.0
    trace_bytes: int = 0  # of trace.bin at end_s
    dropped_records: dict[str, int] = {}  # by partition

    @property
    def standing(self) -> str:
        """The verdict, or why there is none."""
        if not self.complete:
            return "cut short"
        if (self.system, self.verdict) == ("optee", "held") and self.attacks and not self.baseline:
            return "not-reproduced"  # with no control, it does not count as held
        return {"import": "imported", "exec": "executed"}.get(self.kind, self.verdict)

    @property
    def is_exact(self) -> bool:
        """Whether it repeats bit for bit, so that its deadlines mean something."""
        return self.clock == "lockstep" and self.cores == 1

    @property
    def judges_deadlines(self) -> bool:
        """A board's are real, and an emulated board's have an allowance."""
        return self.is_exact or self.jitter_ms is not None

    @property
    def benchmark_unit(self) -> Unit:
        counts_cycles = self.platform != "qemu" and not self.rounds
        return "instructions" if self.is_exact else "cycles" if counts_cycles else "ns"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write the file, which then takes the place of the last one, whole or not at all."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        yield partial
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class Run:
    folder: Path
    record: RunRecord

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            record = read_stored(folder / "run.json", RunRecord, FORMAT_VERSION)
        except OSError as error:
            raise InputError(f"not a run: run.json: {error.strerror}", folder) from None
        return cls(folder.absolute(), record)

    def saved(self, **changes: Any) -> Self:
        """Writes run.json, whole or not at all."""
        record = self.record.model_copy(update=changes)
        with replacing(self.folder / "run.json") as partial:
            partial.write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")
        return type(self)(self.folder, record)

    def table_path(self, name: str) -> Path:
        return self.folder / "tables" / f"{name}.parquet"

    def has_table(self, name: str) -> bool:
        """A run that was cut short may lack any."""
        return self.table_path(name).is_file()

    def table(self, name: str) -> pa.Table:
        try:
            with self.table_path(name).open("rb") as file:  # pyarrow takes only UTF-8 paths
                # Arrow's own threads could still hold the file when Python exits, and abort it.
                table = pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
                return table.read(use_threads=False)
        except (OSError, pa.ArrowException):
            raise InputError("the table is missing or damaged", self.table_path(name)) from None

    def save_table(self, name: str, table: pa.Table) -> None:
        self.save_pieces(name, table.schema, [table])

    def save_pieces(self, name: str, schema: pa.Schema, pieces: Iterable[pa.Table]) -> None:
        """For a table that is too long to hold."""
        path = self.table_path(name)
        path.parent.mkdir(exist_ok=True)
        with (
            replacing(path) as partial,
            partial.open("wb") as file,
            pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer,
        ):
            for piece in pieces:
                writer.write_table(piece)

    def refuse_if_imported(self, what: str) -> None:
        if self.record.kind == "import":
            raise InputError(f"this is an imported log, so {what}", self.folder)

    def refuse_if_optee(self, what: str) -> None:
        if self.record.system == "optee":
            raise InputError(f"this is a run of OP-TEE, so {what}", self.folder)

    def plan(self) -> FlightPlan:
        """What a flight was asked to do."""
        path = self.folder / PLAN_FILE
        with reading(path):
            return FlightPlan.from_json(path.read_bytes(), path)

    def save_file(self, name: str, content: bytes) -> None:
        with replacing(self.folder / name) as partial:
            partial.write_bytes(content)

    def summary(self) -> dict[str, Any]:
        """What --json prints for it."""
        shown = {"verdict", "sentence", "clauses", "metrics", "digest", "system", "seed", "clock"}
        shown |= {"results"} if self.record.kind == "benchmark" or self.record.group else set()
        shown |= {"imported"} if self.record.imported else set()
        return {"run": str(self.folder), **self.record.model_dump(mode="json", include=shown)}


def new_run_folder(runs: Path, label: str) -> Path:
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{label[:120]}"
    try:
        runs.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            folder = runs.absolute() / (stem if number == 1 else f"{stem}-{number}")
            try:
                folder.mkdir()
                break
            except FileExistsError:
                continue
    except OSError as error:
        raise InputError(f"cannot make a run's folder here: {error.strerror}", runs) from None
    return folder


def begin_run(runs: Path, label: str, record: RunRecord, files: Mapping[str, bytes]) -> Run:
    """A new run with its first files. If they do not fit the disk, nothing is left of it."""
    folder = new_run_folder(runs, label)
    try:
        if record.station and record.station.own_keys:
            folder.chmod(0o700)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return Run(folder, record).saved()
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise RigError(f"cannot begin a run in {runs}: {error.strerror}") from None


def run_folders(runs: Path) -> list[Path]:
    """Oldest first."""
    if runs.exists() and not runs.is_dir():
        raise InputError("not a folder", runs)
    return sorted(path.parent for path in runs.absolute().glob("*/run.json"))
