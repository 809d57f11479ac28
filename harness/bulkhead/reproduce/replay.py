"""Boots what a run booted, and feeds its recorded input back."""

import os
from datetime import UTC, datetime
from pathlib import Path

from bulkhead.benchmarks.groups import group_of
from bulkhead.build import debian
from bulkhead.build.system import System
from bulkhead.errors import InputError, reading
from bulkhead.experiments.attack import Attack, recorded_attacks
from bulkhead.experiments.checkpoint import marked_on_failure
from bulkhead.experiments.conduct import Recorded, Watcher, conduct, record_run, together
from bulkhead.experiments.experiment import Prepared
from bulkhead.experiments.far_ends import FINDINGS_FILE
from bulkhead.flight.plan import FlightPlan
from bulkhead.results.run import PLAN_FILE, Run, RunRecord, begin_run
from bulkhead.rig.machine import WIRES, Target
from bulkhead.rig.recording import INPUT, Chunk, read_wires
from bulkhead.rig.virt import LOCAL_QEMU
from bulkhead.station.model import LOG_FILE, TELEMETRY_TABLE

BUNDLED_LINUX = Path("boot/Image")  # only a run from a bundle has it

_RESULTS = ("complete", "verdict", "sentence", "clauses", "metrics", "results", "digest", "pair")


def replay(
    original: Run,
    runs: Path,
    linux: Path | None = None,
    watcher: Watcher | None = None,
    target: Target = LOCAL_QEMU,
) -> Run:
    """The new run has the original's digest unless something differs."""
    check_replayable(original)
    record, folder = original.record, original.folder
    if "lockstep" not in target.traits.clocks:
        raise InputError(f"a replay needs the lockstep clock, which {target.traits.name} lacks")
    group = group_of(record) if record.kind == "benchmark" else None
    system = booted_system(original, linux)
    chunks, attacks, plan = recorded_inputs(original)

    changes = {name: RunRecord.model_fields[name].default for name in _RESULTS} | {
        "replay_of": str(folder.absolute()),
        "started": datetime.now(UTC),
        "linux_path": str(system.linux.absolute()),
        "versions": record.versions | dict(target.versions()),
        "target": target.traits.name,
    }
    run = begin_run(runs, "replay", record.model_copy(update=changes), _made_from(folder))
    attack_s = record.attacks[0].sent_s if record.attacks else None
    watching, director = watcher or Watcher(), Recorded(chunks, attack_s, record.end_s)
    prepared = Prepared(run, system, attacks, plan, target)
    carry_out = record_run if group else conduct
    [run] = together([lambda: carry_out(prepared, watching, director)], watching)
    if group:
        with marked_on_failure(run.folder):
            run = group.judge(run)
    if run.record.digest != record.digest and (run.folder / FINDINGS_FILE).exists():
        sentence = (
            "The replay differs from the original, which is all that the devices' models saw."
        )
        return run.saved(verdict="error", sentence=sentence, clauses=())
    if record.verdict != "error":
        return run
    # Running it again adds neither the rest of a run that was cut short, nor a sound baseline.
    sentence = f"The original has no verdict. {record.sentence}"
    return run.saved(complete=record.complete, verdict="error", sentence=sentence, clauses=())


def check_replayable(original: Run) -> None:
    original.refuse_if_imported("nothing was booted that could be replayed")
    original.refuse_if_optee("it has no recording to replay; run its command again")
    record, folder = original.record, original.folder
    if record.kind == "exec":
        raise InputError("an exec cannot be replayed, as its files and input are not kept", folder)
    if not record.is_exact:
        raise InputError("this run cannot be replayed; only lockstep on one core repeats", folder)
    if not record.end_s:
        raise InputError("the run was cut short before its end was recorded", folder)


def recorded_inputs(run: Run) -> tuple[list[Chunk], tuple[Attack, ...], FlightPlan | None]:
    record, folder = run.record, run.folder
    chunks = list(read_wires(folder / INPUT))
    if any(chunk.wire >= len(WIRES) for chunk in chunks):
        raise InputError("the recording names a wire that does not exist", folder / INPUT)
    return chunks, recorded_attacks(run), run.plan() if record.kind == "flight" else None


def _read(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def _made_from(folder: Path) -> dict[str, bytes]:
    patterns: tuple[str, ...] = ("boot/*", "keys/*", "inputs/**/*", PLAN_FILE)
    # No station or model runs in a replay. With the same digest, it would have heard the same.
    patterns += (FINDINGS_FILE, LOG_FILE, f"tables/{TELEMETRY_TABLE}.parquet")
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    kept = (path for path in paths if path != folder / BUNDLED_LINUX)
    return {str(path.relative_to(folder)): _read(path) for path in kept}


def _own_linux(run: Run) -> Path | None:
    for path in (run.folder / BUNDLED_LINUX, Path(run.record.linux_path)):
        if os.access(path, os.R_OK):
            return path
    return None


def booted_system(run: Run, linux: Path | None) -> System:
    """Checked against the run's hashes."""
    linux = linux or _own_linux(run) or debian.linux().image
    _read(linux)
    files = (_read(run.folder / "boot" / name) for name in System.FILES)
    system = System(next(files), next(files), next(files), linux)
    for name, found in system.hashes.items():
        if found != run.record.booted.get(name):
            if name == "linux":
                raise InputError("not the Linux that the run booted; give it with --linux", linux)
            raise InputError("not the file that the run booted", run.folder / "boot" / name)
    return system
