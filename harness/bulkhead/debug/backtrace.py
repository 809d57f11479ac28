"""Backtraces with names and lines, of a run's faults."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from bulkhead.abi import abi
from bulkhead.errors import InputError
from bulkhead.results.faults import RecordedFault
from bulkhead.results.run import Run
from bulkhead.stored import read_stored
from bulkhead.symbols.booted import Symbols, symbols_of
from bulkhead.symbols.frames import Frame, frames_at, names_a_caller, numbered
from bulkhead.textfile import printable

FAULTS_FILE, _VERSION = "faults.json", 1
_OUTERMOST = ("enclave_start", "loader_start", "run")  # the last is a further thread's
_MOST_SHOWN = 5


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Fault(_Value):
    program: str
    time_s: float  # of the first
    count: int  # with this cause and backtrace
    cause: str
    frames: tuple[Frame, ...]  # the innermost first
    remark: str = ""  # why they are not all there

    def backtrace(self) -> Iterator[str]:
        yield from numbered(self.frames)
        if self.remark:
            yield printable(f"({self.remark})")

    def lines(self) -> Iterator[str]:
        when = "at" if self.count == 1 else f"{self.count} times, first at"
        yield printable(f"{self.program} faulted {when} {self.time_s:.3f} s: {self.cause}")
        yield from (f"  {each}" for each in self.backtrace())


class _Faults(_Value):
    format_version: int = _VERSION
    faults: tuple[Fault, ...]


def _walk(fault: RecordedFault, symbols: Symbols | None) -> tuple[list[int], str]:
    """The instruction at fault and each call that led to it, and why they end early if they do."""
    if not fault.returns:
        return [fault.instruction], "the trace lost the callers"

    def is_sound(address: int) -> bool:
        if symbols:
            return symbols.follows_a_call(address)
        return bool(abi()["BH_PROGRAM_START"] < address < abi()["BH_PROGRAM_END"])

    link, *chain = fault.returns
    calls = [fault.instruction]
    is_caller = names_a_caller(link, fault.instruction, symbols) if symbols else is_sound(link)
    if is_caller and [link] != chain[:1]:
        calls.append(link - 4)
    for address in chain:
        if not is_sound(address):
            break
        calls.append(address - 4)
    else:
        if len(fault.returns) == abi()["BH_TRACE_FRAMES"]:
            return calls, "the kernel records no more frames"
    if not symbols:
        return calls, "the cache no longer has this program's symbols"
    if symbols.function_at(calls[-1]) in _OUTERMOST:
        return calls, ""
    return calls, "the chain of frames is broken here: the stack may have been overwritten"


def name_faults(run: Run, recorded: Sequence[RecordedFault]) -> dict[RecordedFault, Fault]:
    """Each distinct one. A replay takes over the original's, as its cache may have no symbols."""
    counts, named = Counter(recorded), {}
    original = faults_of(Path(run.record.replay_of)) if run.record.replay_of else ()
    earlier = {(each.program, each.time_s, each.cause): each for each in original}
    for program in {each.program for each in counts}:
        symbols = symbols_of(run.folder, run.record.rules, program)
        walks = {each: _walk(each, symbols) for each in counts if each.program == program}
        wanted = (address for calls, _ in walks.values() for address in calls)
        lines = symbols.lines(wanted) if symbols else {}
        for each, (calls, remark) in walks.items():
            named[each] = earlier.get((program, each.time_s, each.cause)) or Fault(
                program=program,
                time_s=each.time_s,
                count=counts[each],
                cause=each.cause,
                frames=frames_at(calls, lines),
                remark=remark,
            )
    return {each: named[each] for each in counts}


def save_faults(run: Run, faults: Iterable[Fault]) -> None:
    if kept := tuple(faults):
        run.save_file(FAULTS_FILE, _Faults(faults=kept).model_dump_json(indent=1).encode() + b"\n")


def faults_of(folder: Path) -> tuple[Fault, ...]:
    """Of a run that has ended."""
    with suppress(OSError, InputError):
        return read_stored(folder / FAULTS_FILE, _Faults, _VERSION).faults
    return ()


def described(faults: Sequence[Fault]) -> Iterator[str]:
    for fault in faults[:_MOST_SHOWN]:
        yield from fault.lines()
    if len(faults) > _MOST_SHOWN:
        yield f"programs.log has {len(faults) - _MOST_SHOWN} more faults."
