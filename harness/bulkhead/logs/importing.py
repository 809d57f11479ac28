"""Makes a run of a log."""

import hashlib
import re
import shutil
import stat
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from bulkhead.errors import InputError, RigError, reading
from bulkhead.logs import ulog
from bulkhead.logs.dataflash import DataFlashReader
from bulkhead.logs.reader import Reader, Vehicle
from bulkhead.logs.table import SCHEMA, TruthMaker
from bulkhead.logs.tlog import TlogReader
from bulkhead.logs.track import Spool
from bulkhead.results.imported import Dropped, ImportedLog
from bulkhead.results.run import Run, RunRecord, begin_run
from bulkhead.textfile import printable

MOST_BYTES = 4 << 30

_HEAD_BYTES = 1 << 16
_NEAR_MISSES = {
    b"FMT,": "a DataFlash log as text; import the .BIN that it was made from",
    b"ULogEnc": "an encrypted ULog; decrypt it first",
    b"\x1f\x8b": "a gzip file; unpack it first",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"QGC WPL": "a mission, not a log; `bulkhead mission show` reads it",
}


def import_log(path: Path, runs: Path, system: int | None = None) -> Run:
    """`system` picks one of a tlog's vehicles. A failure leaves no run behind."""
    with _opened(path) as file, TemporaryFile() as spooled:
        try:
            reader = _reader_for(file.read(_HEAD_BYTES), Spool(spooled), system)
            reader.read(file)
            if not reader.items:
                raise InputError(f"the {reader.format} file holds no whole record of data")
            vehicle = reader.vehicle()
        except InputError as error:
            raise InputError(error.cause, path) from None
        label = re.sub(r"[^A-Za-z0-9_.]+", "-", path.stem).strip("-.")
        run = begin_run(runs, f"import-{label or 'log'}", _blank_record(), {})
        try:
            return _fill(run, path.name, file, reader, vehicle)
        except BaseException as error:
            shutil.rmtree(run.folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise RigError(f"cannot write the run in {runs}: {error}") from None
            raise


def _opened(path: Path) -> BinaryIO:
    with reading(path):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device might never end
            raise InputError("not a plain file", path)
        if status.st_size > MOST_BYTES:
            size = f"{status.st_size:,} bytes"
            raise InputError(f"the log has {size}; the limit is {MOST_BYTES >> 30} GiB", path)
        return path.open("rb")


def _reader_for(head: bytes, spool: Spool, system: int | None) -> Reader:
    if not head:
        raise InputError("the file is empty")
    for start, what in _NEAR_MISSES.items():
        if head.startswith(start):
            raise InputError(f"this is {what}")
    # A tlog comes before DataFlash, since it can hold the download of one.
    is_ulog = head.startswith(ulog.MAGIC)
    if not is_ulog and TlogReader.is_in(head):
        return TlogReader(spool, system)
    if not is_ulog and not DataFlashReader.is_in(head):
        raise InputError(
            "not a MAVLink tlog, a DataFlash log or a ULog:"
            f" its first {min(len(head), _HEAD_BYTES):,} bytes hold no record of any"
        )
    if system is not None:
        raise InputError("--vehicle is for a tlog; an onboard log has only one")
    return ulog.ULogReader(spool) if is_ulog else DataFlashReader(spool)


def _blank_record() -> RunRecord:
    """Nothing was built or booted."""
    return RunRecord(
        kind="import",
        system="imported",
        seed=0,
        clock="log",
        target="none",
        platform="none",
        emulated=False,
        started=datetime.now(UTC),
        commit=None,
        versions={name: version(name) for name in ("bulkhead", "pymavlink")},
        booted={},
        linux_path="",
        rules={},
        critical_partition=None,
        critical_programs=(),
    )


def _fill(run: Run, name: str, file: BinaryIO, reader: Reader, vehicle: Vehicle) -> Run:
    size_bytes = file.tell()  # what was read, though a ground station may be writing more
    copy = run.folder / "inputs" / f"log{reader.suffix}"
    copy.parent.mkdir()
    with copy.open("w+b") as kept:
        file.seek(0)
        shutil.copyfileobj(file, kept)
        kept.truncate(size_bytes)
        kept.seek(0)
        sha256 = hashlib.file_digest(kept, "sha256").hexdigest()

    truth = TruthMaker(vehicle, has_checksums=isinstance(reader, TlogReader))
    run.save_pieces("truth", SCHEMA, truth.pieces())
    log = ImportedLog(
        file=printable(name),
        size_bytes=size_bytes,
        sha256=sha256,
        format=reader.format,
        vehicle=vehicle.name,
        source=vehicle.track.source,
        recorded=reader.recorded,
        home=None if vehicle.is_local else truth.home,
        items=reader.items,
        positions=truth.positions,
        path_m=truth.path_m,
        max_altitude_m=truth.max_altitude_m if truth.positions and not vehicle.is_local else None,
        max_height_m=truth.max_height_m if truth.positions else None,
        other_systems=vehicle.other_systems,
        dropped=Dropped(
            without_fix=vehicle.track.without_fix,
            late_positions=vehicle.track.late,
            wild_positions=vehicle.track.fixes - truth.positions,
            bad_checksums=reader.bad_checksums,
            unknown_records=reader.unknown_records,
            other_systems_messages=vehicle.other_messages,
            damaged_bytes=reader.damaged_bytes,
            tail_bytes=reader.tail_bytes,
        ),
    )
    figures = {"positions", "path_m", "max_altitude_m", "max_height_m"}
    return run.saved(
        complete=True,
        verdict="none",
        sentence=log.sentence(truth.end_s),
        metrics=log.model_dump(include=figures),
        imported=log,
        end_s=truth.end_s,
    )
