"""OP-TEE's results, from a run or as recorded in datasets/optee for those who have no images."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from bulkhead.errors import InputError, reading
from bulkhead.paths import DATASETS
from bulkhead.results.run import BenchmarkResult, Run, RunRecord, replacing
from bulkhead.stored import read_stored

FORMAT_VERSION = 1
FOLDER = DATASETS / "optee"
BENCHMARKS_FILE = FOLDER / "benchmarks.json"


class Provenance(BaseModel, frozen=True):
    """What was measured, with what and when."""

    clock: str
    target: str
    started: datetime
    commit: str | None
    versions: dict[str, str]  # "optee", "tf-a", "qemu", "gcc" and Debian's packages
    booted: dict[str, str]  # SHA-256, by file
    options: dict[str, str]

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        return cls(**record.model_dump(include=set(cls.model_fields)))

    @property
    def system(self) -> str:
        return f"OP-TEE {self.versions['optee']} with TF-A {self.versions['tf-a']}"


class Recorded(BaseModel, frozen=True):
    """The benchmarks, under the names that ours have."""

    format_version: int = FORMAT_VERSION
    is_recorded: bool = True  # False: from a run at hand
    results: tuple[BenchmarkResult, ...]
    notes: dict[str, str]  # what a result is on OP-TEE
    lacking: dict[str, str]  # why OP-TEE has no such result
    provenance: Provenance

    @classmethod
    def of(cls, run: Run) -> Self:
        record = run.record
        if (record.system, record.kind) != ("optee", "benchmark"):
            raise InputError("not a run of `bulkhead bench --system optee`", run.folder)
        return cls(
            is_recorded=False,
            results=record.results,
            notes={name: note for name, note in record.notes.items() if name in record.benchmarks},
            lacking={
                name: why for name, why in record.notes.items() if name not in record.benchmarks
            },
            provenance=Provenance.of(record),
        )

    def result(self, name: str) -> BenchmarkResult | None:
        return next((each for each in self.results if each.name == name), None)

    @property
    def caption(self) -> str:
        how = "recorded" if self.is_recorded else "measured"
        return f"{self.provenance.system}, {how} on {self.provenance.started:%Y-%m-%d}"

    def save(self, path: Path) -> None:
        """For `recorded` to read, whole or not at all."""
        text = self.model_dump_json(indent=1, exclude={"is_recorded"}) + "\n"
        try:
            with replacing(path) as partial:
                partial.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write the file: {error.strerror}", path) from None


def recorded(path: Path = BENCHMARKS_FILE) -> Recorded:
    with reading(path):
        return read_stored(path, Recorded, FORMAT_VERSION)
