"""What an attack did to OP-TEE, in one form for a run and for the recorded results."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bulkhead.errors import InputError
from bulkhead.results.optee import FOLDER, Provenance
from bulkhead.results.run import AttackRecord, Clause, Run
from bulkhead.stored import read_stored

FORMAT_VERSION = 1
RECORDED = FOLDER / "attacks"
RUN_FILE = "optee-attack.json"

Outcome = Literal["breached", "not-reproduced", "error"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Level(_Value):
    """As OP-TEE's statistics give it. It stands until the next."""

    time_s: float
    heap_bytes: int
    ta_bytes: int  # of the pool that holds the TAs' pages


class Refusal(_Value):
    time_s: float
    step: str  # of the victim's job
    status: str


class Job(_Value):
    release_s: float
    deadline_s: float
    start_s: float | None  # None if an earlier job never ended
    finish_s: float | None


class Turn(_Value):
    """The processor time that the victim's thread had between two looks, in whichever TA."""

    start_s: float
    end_s: float
    cpu_s: float


class Load(_Value):
    time_s: float  # when it ended
    image: Literal["genuine", "unsigned", "forged"]  # a forged one has the genuine signature
    bytes: int
    status: str
    cost_s: float  # the processor time of the thread that asked, which the loader runs on


class Series(_Value):
    """In guest seconds from the victim's first release."""

    onset_s: float | None = None
    end_s: float = 0.0
    heap_capacity_bytes: int | None = None
    ta_capacity_bytes: int | None = None
    levels: tuple[Level, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    jobs: tuple[Job, ...] = ()
    turns: tuple[Turn, ...] = ()
    loads: tuple[Load, ...] = ()


class OpteeAttack(_Value):
    format_version: int = FORMAT_VERSION
    attack: AttackRecord  # its `difference` is from the published experiment
    outcome: Outcome
    sentence: str
    clauses: tuple[Clause, ...]
    metrics: dict[str, float | int | None]
    seed: int
    provenance: Provenance
    series: Series

    def to_json(self) -> str:
        return self.model_dump_json() + "\n"


def _read(path: Path) -> OpteeAttack | None:
    try:
        return read_stored(path, OpteeAttack, FORMAT_VERSION)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path) from None


def of_run(run: Run) -> OpteeAttack | None:
    """None for any run but a finished attack on OP-TEE. Its baseline has none either."""
    return _read(run.folder / RUN_FILE)


def recorded(name: str, folder: Path = RECORDED) -> OpteeAttack | None:
    return _read(folder / f"{name}.json")
