"""Runs reduced to what a comparison needs, and baseline files, which store just that."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from bulkhead.errors import InputError
from bulkhead.experiments.pair import Outcome
from bulkhead.results.run import Run, RunRecord, replacing, run_folders
from bulkhead.stored import read_stored

FORMAT_VERSION = 1

_COUNTS = ("deadline_misses", "worst_lateness_instructions", "min_clearance_m")


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Case(_Value):
    """One run's result, or one benchmark's. Cases of one name are alike, and can be compared."""

    name: str
    outcome: Outcome
    sentence: str = ""  # why, if it did not hold
    is_control: bool = False  # under attack, and so meant to be breached
    benchmark: str | None = None
    qemu: str
    linux: str
    counts: dict[str, NonNegativeFloat] = {}  # from lockstep
    timings: dict[str, NonNegativeFloat] = {}  # by the host's clock


class _Baseline(_Value):
    format_version: int
    commits: list[str]
    cases: list[Case]


def _name(subject: Iterable[str], record: RunRecord, seeded: bool) -> str:
    """The rules and the sources are no part of it: a change in them is what is being judged."""
    words = [*subject, record.system, record.clock, record.target]
    words += [f"{record.cores} cores"] * (record.cores > 1) + [f"seed {record.seed}"] * seeded
    return ", ".join(words)


def _subject(run: Run) -> Iterator[str]:
    record = run.record
    for attack in record.attacks:
        values = (f" {key}={value}" for key, value in sorted(attack.parameters.items()))
        yield attack.name + "".join(values)
    if record.kind == "flight":
        kinds = ("mission", "world", "fence", "objectives")
        files = (sorted(run.folder.glob(f"inputs/{kind}*")) for kind in kinds)
        content = b"\0".join(path.read_bytes() for paths in files for path in paths)
        yield f"flight {hashlib.sha256(content).hexdigest()[:8]}"
    else:
        yield "on the bench"
    yield from ["with a station"] * (record.station is not None)
    yield from ["control"] * (record.pair is not None and record.pair.role == "control")
    yield from ["not attacked"] * record.baseline


def cases_of(run: Run) -> list[Case]:
    record = run.record
    # The hash, as --linux may have replaced Debian's kernel.
    linux = f"image {record.booted.get('linux', 'unknown')[:12]}"
    blank = Case(name="", outcome="error", qemu=record.versions.get("qemu", "unknown"), linux=linux)
    if record.kind == "benchmark":
        return [_benchmark_case(record, name, blank) for name in record.benchmarks]

    role = record.pair.role if record.pair else "defended"
    outcome, sentence = str(record.verdict), record.sentence
    if record.pair and record.pair.outcome and role == "defended" and not record.baseline:
        outcome, sentence = record.pair.outcome, record.pair.sentence
    is_control = role == "control" and not record.baseline
    # What a system without the defence suffers is no measure of ours.
    is_counted = record.is_exact and record.system == "bulkhead" and role == "defended"

    def metrics(*names: str) -> dict[str, float]:
        return {name: value for name in names if (value := record.metrics.get(name)) is not None}

    # Without the boot, as a snapshot may have stood in for it in one run and not in another.
    boot_s = record.metrics.get("boot_s") or 0
    timings = {name: round(value - boot_s, 2) for name, value in metrics("wall_s").items()}
    found = {
        "name": _name(_subject(run), record, seeded=record.is_exact),
        "outcome": outcome,
        "sentence": "" if outcome == ("breached" if is_control else "held") else sentence,
        "is_control": is_control,
        "counts": metrics(*_COUNTS) if is_counted else {},
        "timings": timings if record.complete else {},
    }
    return [blank.model_copy(update=found)]


def _benchmark_case(record: RunRecord, name: str, blank: Case) -> Case:
    found: dict[str, object] = {"name": _name([name], record, seeded=False), "benchmark": name}
    if result := next((each for each in record.results if each.name == name), None):
        figures = {f"median_{result.unit}": result.median, f"p99_{result.unit}": result.p99}
        if result.overhead and not record.is_exact:
            figures["overhead"] = result.overhead.ratio
        found |= {"outcome": "held", "counts" if record.is_exact else "timings": figures}
        if failed := [it for it in record.clauses if it.kind == "property" and not it.held]:
            found |= {"outcome": "breached", "sentence": failed[0].sentence}
    else:
        own = (each.sentence for each in record.clauses if each.name == name)
        found["sentence"] = next(own, record.sentence)
    return blank.model_copy(update=found)


def runs_at(path: Path) -> list[Run]:
    """A run, or those in a folder but for imports, execs and replays, which are repeats."""
    if (path / "run.json").exists():
        run = Run.open(path)
        run.refuse_if_imported("it has no verdict to compare; `bulkhead report` draws its path")
        if run.record.kind == "exec":
            raise InputError("an exec has no verdict to compare", path)
        return [run]
    runs = map(Run.open, run_folders(path))
    judged = (run for run in runs if run.record.kind not in ("import", "exec"))
    return [run for run in judged if not run.record.replay_of]


def _whole(runs: Iterable[Run]) -> Iterator[Run]:
    """A run that was cut short is no standard: beside its `error`, anything is an improvement."""
    for run in runs:
        if run.record.complete:
            yield run
        else:
            logging.getLogger(__name__).warning("left out %r: it was cut short", run.folder.name)


def load_cases(path: Path, as_standard: bool = False) -> list[Case]:
    """Of a run, a baseline file, or a folder of either."""
    if not path.is_dir():
        return _read_baseline(path)
    runs = _whole(runs_at(path)) if as_standard else runs_at(path)
    cases = [case for run in runs for case in cases_of(run)]
    cases = cases or [case for file in sorted(path.glob("*.json")) for case in _read_baseline(file)]
    if not cases:
        raise InputError("there is no run or baseline here", path)
    return cases


def _read_baseline(path: Path) -> list[Case]:
    try:
        return read_stored(path, _Baseline, FORMAT_VERSION).cases
    except OSError as error:
        raise InputError(f"cannot read the baseline: {error.strerror}", path) from None


def save_baseline(runs: Iterable[Run], path: Path) -> None:
    """A case a line, so that a renewed baseline is easy to review."""
    if path.exists():
        try:
            _read_baseline(path)
        except InputError:
            raise InputError("the file exists, and is no baseline to replace", path) from None
    cases, commits = [], set()
    for run in _whole(runs):
        cases += cases_of(run)
        commits.add(run.record.commit or "unknown")
    if not cases:
        raise InputError("there are no runs to make a baseline of", path)
    cases.sort(key=lambda case: case.name)
    lines = ",\n".join(case.model_dump_json(exclude_defaults=True) for case in cases)
    head = f'"format_version": {FORMAT_VERSION}, "commits": {json.dumps(sorted(commits))}'
    try:
        with replacing(path) as partial:
            partial.write_text(f'{{{head}, "cases": [\n{lines}\n]}}\n', encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write the baseline: {error.strerror}", path) from None
