"""The faults in a trace, each with its cause in words and the return addresses that follow it."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import abi

# ESR_EL1's classes and fields.
_EC_SHIFT, _EC_SVC, _EC_INSTRUCTION_ABORT, _EC_PC_ALIGNMENT = 26, 0x15, 0x20, 0x22
_EC_DATA_ABORT, _EC_BRK = 0x24, 0x3C
_WNR, _FSC, _IMMEDIATE = 1 << 6, 0x3F, 0xFFFF
_FSC_TRANSLATION, _FSC_PERMISSION, _FSC_ALIGNMENT = range(0x4, 0x8), range(0xC, 0x10), 0x21
_PLAIN_CAUSES = {
    0x00: "an instruction that is undefined, or not for an enclave",
    0x18: "an instruction or a system register that is not for an enclave",
    0x26: "a stack pointer that is not aligned",
    _EC_BRK: "a trap, as from __builtin_trap() or from code that GCC found to be undefined",
}
_PUSH_BYTES = 1024  # the farthest that one instruction writes below the stack pointer


@dataclass(frozen=True)
class RecordedFault:
    """Two are equal if they are the same fault at different times."""

    time_s: float = field(compare=False)
    program: str
    syndrome: int
    counter: int
    address: int
    stack: int | None  # None if the records after the fault's were dropped
    returns: tuple[int, ...]  # the link register, and then those of the chain of frames

    @property
    def is_wild_jump(self) -> bool:
        return self.syndrome >> _EC_SHIFT in (_EC_INSTRUCTION_ABORT, _EC_PC_ALIGNMENT)

    @property
    def instruction(self) -> int:
        """The address of the one at fault, which the program counter has passed after an `svc`."""
        return self.counter - 4 if self.syndrome >> _EC_SHIFT == _EC_SVC else self.counter

    @property
    def cause(self) -> str:
        kind = self.syndrome >> _EC_SHIFT
        if self.is_wild_jump:
            return f"a jump to address {_hex(self.counter)}, where there is no code"
        if kind == _EC_DATA_ABORT:
            return self._access()
        if kind == _EC_SVC and not self.syndrome & _IMMEDIATE:
            return "a Linux system call, as from printf, malloc or abort"
        if kind == _EC_SVC:
            return f"svc #{self.syndrome & _IMMEDIATE}, which nothing handles"
        return _PLAIN_CAUSES.get(kind, f"an exception of class {kind:#x}")

    def _access(self) -> str:
        status, verb = self.syndrome & _FSC, "write to" if self.syndrome & _WNR else "read of"
        access = f"a {verb} address {_hex(self.address)}"
        if status in _FSC_TRANSLATION:
            if self._is_below_the_stack():
                return f"a stack overflow, at {access}"
            return f"{access}, where nothing is mapped"
        if status in _FSC_PERMISSION:
            return f"{access}, which is {'read-only' if self.syndrome & _WNR else 'forbidden'}"
        return f"{access}, which is not aligned" if status == _FSC_ALIGNMENT else access

    def _is_below_the_stack(self) -> bool:
        """In the stack pointer's page or a push away, or in a large frame of the first thread."""
        if self.stack is None:
            return False
        page_end = (self.stack | abi()["BH_PAGE_BYTES"] - 1) + 1
        end: int = max(page_end, abi()["BH_STACK_START"])
        return self.stack - _PUSH_BYTES <= self.address < end


def _hex(address: int) -> str:
    return f"{address:#x}" if address else "0"


def recorded_faults(events: pa.Table) -> list[RecordedFault]:
    found: list[tuple[dict[str, Any], list[dict[str, Any]]]] = []
    following: dict[tuple[int, str, str], list[dict[str, Any]]] = {}
    for row in events.filter(pc.field("event").isin(["fault", "frame"])).to_pylist():
        writer = row["core"], row["partition"], row["program"]
        if row["event"] == "fault":
            following[writer] = []
            found.append((row, following[writer]))
        elif writer in following and row["a"] == len(following[writer]):  # or some were dropped
            following[writer].append(row)
    return [
        RecordedFault(
            row["time_s"],
            row["program"],
            syndrome=row["a"],
            counter=row["b"] % 2**64,
            address=row["c"] % 2**64,
            stack=frames[0]["c"] % 2**64 if frames else None,
            returns=tuple(each["b"] % 2**64 for each in frames),
        )
        for row, frames in found
    ]
