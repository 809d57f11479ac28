"""Measures `bulkhead report` on a long run: `python -m bulkhead.results.report.scale RUN`.

The run's own trace is repeated, later each time, until it is long enough. The copy has no
tables, so making them is part of what is measured.
"""

import argparse
import math
import os
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bulkhead.errors import InputError
from bulkhead.results.run import Run
from bulkhead.results.trace import are, read_pieces
from bulkhead.rig.recording import TIMES_IN, TRACE, TRACE_HEADER, record_layout

_LIMIT_S, _LIMIT_BYTES = 60, 2e9
_REPORT = "import sys; from bulkhead.cli.main import main; sys.exit(main())"


def tile(run: Run, folder: Path, least_records: int) -> int:
    """Writes the longer run, and returns its number of records."""
    record, layout, trace = run.record, record_layout(), run.folder / TRACE
    count = sum(len(piece) for piece in read_pieces(trace)) // layout.itemsize
    if not count or not record.complete:
        raise InputError("the run must be complete, and its trace not empty", run.folder)
    copies, step_s = max(1, math.ceil(least_records / count)), math.ceil(record.end_s)
    shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns(TRACE, "boot", "*.parquet"))
    if run.has_table("truth"):
        Run(folder, record).save_table("truth", run.table("truth"))
    with (folder / TRACE).open("wb") as file:
        file.write(TRACE_HEADER)
        for copy in range(copies):
            shift_ticks = copy * step_s * record.ticks_per_second
            for piece in read_pieces(trace):
                records = np.frombuffer(piece, layout, len(piece) // layout.itemsize).copy()
                records["ticks"] += shift_ticks
                for field, events in TIMES_IN.items():
                    records[field][are(records, *events)] += shift_ticks
                file.write(records.tobytes())
    Run(folder, record).saved(end_s=(copies - 1) * step_s + record.end_s)
    return copies * count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--records", type=int, default=10_000_000, help="at least so many")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        try:
            count = tile(Run.open(args.run), Path(scratch, "long"), args.records)
        except InputError as error:
            parser.error(str(error))
        began_s = time.monotonic()
        command = [sys.executable, "-c", _REPORT, "report", "--runs", scratch]
        _, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, command), 0)
        wall_s, peak_bytes = time.monotonic() - began_s, used.ru_maxrss * 1024
        if status:
            return 3
        page_bytes = Path(scratch, "report.html").stat().st_size
    print(
        f"{count:,} records: {wall_s:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU),"
        f" {peak_bytes / 1e9:.2f} GB at most, a page of {page_bytes / 1e6:.1f} MB"
    )
    return int(wall_s >= _LIMIT_S or peak_bytes >= _LIMIT_BYTES)


if __name__ == "__main__":
    sys.exit(main())
