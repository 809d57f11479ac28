"""Every check and flash, as lines of JSON beside the runs."""

import json
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bulkhead.errors import InputError, wrong_version

FORMAT_VERSION = 1

Action = Literal["check", "flash"]
Outcome = Literal["ok", "unchanged", "failed", "busy", "out-of-use"]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    time: datetime  # when it began
    target: str
    action: Action
    method: Literal["tftp", "sd", "jtag", "nvidia", "worker"]
    outcome: Outcome
    duration_s: float
    stage: str | None = None  # the one that failed
    cause: str | None = None
    build: str | None = None  # the hash of the build that was seen to boot, after any fall-back
    fell_back: bool = False
    out_of_use: bool = False  # afterwards

    @property
    def ok(self) -> bool:
        return self.outcome in ("ok", "unchanged")


def history_file(runs: Path) -> Path:
    return runs / ".farm/history.jsonl"  # hidden, so that `runs/*` does not match it


def append(runs: Path, event: Event) -> None:
    path = history_file(runs)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab", buffering=0) as file:  # one write, so that users' lines do not mix
            file.write(event.model_dump_json().encode() + b"\n")
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", path.parent) from None


def read_history(runs: Path) -> list[Event]:
    """In the order in which they ended. A last line that is still being written is left out."""
    path = history_file(runs)
    if not path.exists():
        return []
    events = []
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
        try:
            stored = json.loads(line)
            if stored["format_version"] != FORMAT_VERSION:
                raise wrong_version(stored["format_version"], FORMAT_VERSION, path)
            events.append(Event.model_validate(stored))
        except (ValueError, KeyError, TypeError):
            raise InputError("not a record of a check or a flash", path, number) from None
    return events
