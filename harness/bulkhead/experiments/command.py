"""A user's command for Linux's shell: how it is sent, and what the recording says it did."""

import re
import shlex
from dataclasses import dataclass

from bulkhead.errors import InputError
from bulkhead.results.run import Clause, Run
from bulkhead.rig.guest import SHELL
from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import OUTPUT, read_wires

LIMIT_S = 120.0  # of guest time, unless the run is to last longer

_MOST_BYTES = 2048  # even with its quotes escaped, the shell's line takes this at once
_BEGUN, _ENDED = "bulkhead: command begun", "bulkhead: command status"
_END = re.compile(rf"{_ENDED} (\d{{1,3}})\n".encode())


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None: it had not ended
    output: bytes  # with its standard error

    @classmethod
    def parse(cls, from_shell: bytes) -> "Outcome":
        said = from_shell.partition(f"{_BEGUN}\n".encode())[2]
        end = _END.search(said)
        return cls(int(end[1]), said[: end.start()]) if end else cls(None, said)

    @classmethod
    def of(cls, run: Run) -> "Outcome":
        chunks = read_wires(run.folder / OUTPUT)
        return cls.parse(b"".join(each.data for each in chunks if each.wire == WIRES.index(SHELL)))

    def clause(self) -> Clause:
        ending = "had not ended" if self.status is None else f"exited with status {self.status}"
        sentence = f"The command {ending}."
        return Clause(name="command", kind="property", held=self.status == 0, sentence=sentence)


def shell_line(command: str) -> bytes:
    """Between marks of its own, as an attack's command has the same shell."""
    if not command.strip() or not command.isprintable():
        raise InputError(f"a command is one line of printable text, not {command!r}")
    if (size_bytes := len(command.encode())) > _MOST_BYTES:
        raise InputError(f"the command has {size_bytes:,} bytes, over the limit of {_MOST_BYTES:,}")
    return f"echo {_BEGUN}; (eval {shlex.quote(command)}); echo {_ENDED} $?\n".encode()
