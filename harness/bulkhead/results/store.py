"""A run's tables, from their Parquet files or else from the trace, and what is amiss with them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bulkhead.errors import InputError
from bulkhead.results.recovery import TraceFile
from bulkhead.results.run import Run
from bulkhead.results.tables import SOURCES, only

TABLES = (*SOURCES, "truth", "samples")
# These are not made from the trace.
_OWN_TABLES = {"flight": ("truth",), "import": ("truth",), "benchmark": ("samples",)}
_PIECE_ROWS = 1 << 18


def to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """A null number is NaN. Equal names share one object, so that a million cost little."""
    if not pa.types.is_string(column.type):
        return np.asarray(column.to_numpy())
    names = pc.unique(column)
    places: NDArray[np.int32] = pc.index_in(column, names).to_numpy()
    return np.array(names.to_pylist(), dtype=object)[places]


class TableStore:
    """Never writes to the run's folder."""

    def __init__(self, run: Run) -> None:
        self.run, self._trace = run, TraceFile(run)
        self._is_sound: dict[str, bool] = {}

    def _stored(self, name: str) -> Iterator[pa.Table]:
        with (
            self.run.table_path(name).open("rb") as raw,  # pyarrow takes only UTF-8 paths
            pq.ParquetFile(raw, page_checksum_verification=True) as file,
        ):
            yield file.schema_arrow.empty_table()
            for batch in file.iter_batches(_PIECE_ROWS):
                yield pa.Table.from_batches([batch])

    def is_stored(self, name: str) -> bool:
        """Reads the file through, as damage can lie anywhere in it."""
        if name not in self._is_sound:
            try:
                for piece in self._stored(name):
                    piece.validate(full=True)
                self._is_sound[name] = True
            except (OSError, ValueError, pa.ArrowException):
                self._is_sound[name] = False
        return self._is_sound[name]

    @cached_property
    def _trace_fault(self) -> str | None:
        if self.run.record.kind == "import":
            return "an imported log has none"
        if self.run.record.system == "optee":
            return "OP-TEE writes none"
        try:
            self._trace.survey  # noqa: B018 - reads the file
        except InputError as error:
            return error.cause
        return None

    def has(self, name: str) -> bool:
        return self.is_stored(name) or (name in SOURCES and not self._trace_fault)

    def pieces(self, name: str, events: Sequence[str] = ()) -> Iterator[pa.Table]:
        """A table in at least one piece. `events` narrows the table of that name."""
        if name not in TABLES:
            raise InputError(f"there is no table {name!r}; there are {', '.join(TABLES)}")
        if self.is_stored(name):
            return (only(each, *events) if events else each for each in self._stored(name))
        if self.has(name):
            return self._trace.pieces_of(name, events)
        why = f", and trace.bin is of no use: {self._trace_fault}" if name in SOURCES else ""
        raise InputError(f"the table is missing or damaged{why}", self.run.table_path(name))

    def columns(
        self, name: str, wanted: Sequence[str], events: Sequence[str] = ()
    ) -> dict[str, NDArray[Any]]:
        parts: dict[str, list[NDArray[Any]]] = {column: [] for column in wanted}
        for piece in self.pieces(name, events):
            for column in wanted:
                if column not in piece.column_names:
                    raise InputError(f"the table has no column {column}", self.run.table_path(name))
                parts[column].append(to_numpy(piece[column]))
        return {column: np.concatenate(parts.pop(column)) for column in wanted}

    @cached_property
    def end_s(self) -> float:
        """The run's own figure or, if it was stopped before it had one, its last record's time."""
        recorded_s = self.run.record.end_s
        return recorded_s if recorded_s or self._trace_fault else self._trace.end_s

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Sentences for whoever is about to trust these tables."""
        found = [] if self.run.record.complete else ["The run was cut short, and has no verdict."]
        for name in _OWN_TABLES.get(self.run.record.kind, ()):
            if not self.is_stored(name) and (
                self.run.record.complete or self.run.table_path(name).exists()
            ):
                found.append(f"The table {name} is missing or damaged, and cannot be made again.")
        absent = [name for name in SOURCES if not self.is_stored(name)]
        if not absent or self.run.record.system in ("imported", "optee"):
            return tuple(found)
        if self._trace_fault:
            return (*found, f"No table can be made from trace.bin: {self._trace_fault}.")
        if damaged := [name for name in absent if self.run.table_path(name).exists()]:
            found.append(f"Damaged, and made again from trace.bin: {', '.join(damaged)}.")
        survey = self._trace.survey
        if not self._trace.reaches_the_end:
            found.append(f"The tables are made from a trace that stops at {survey.last_s:.2f} s.")
        if survey.unsound_records:
            found.append(
                f"{survey.unsound_records:,} damaged records of trace.bin are left out."
                " A job whose records were among them counts as missed."
            )
        return tuple(found)
