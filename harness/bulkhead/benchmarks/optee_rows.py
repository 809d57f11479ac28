"""Which of our benchmarks OP-TEE has, what each is there, and why it lacks the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from bulkhead.abi import Headers
from bulkhead.benchmarks import judge
from bulkhead.benchmarks.messages import LATENCY_SIZES
from bulkhead.benchmarks.start import IMAGE_SIZES
from bulkhead.results.aims import ENCLAVE_START, START_BYTES

FOLDER = judge.FOLDER / "optee"

_BYTES = {name: each.message_bytes for name, each in judge.BENCHMARKS.items()}
_FEW, _STARTS = 100, 9


@cache
def protocol() -> Headers:
    return Headers(FOLDER / "protocol.h")


@dataclass(frozen=True)
class Row:
    name: str
    kind: str  # of protocol.h, or "CALL" for a call from Linux's kernel
    note: str
    size_bytes: int = 0
    samples: int = 1000


_COPIED = "a TA invokes another with a private buffer, which libutee copies to a new mapping"
_MAPPED = "the same from pages mapped as shareable beforehand, by an extension to the standard"
_SHARED = "libteec, memory shared beforehand"
_START = "open and close a session to a TA that the supplicant reads from Linux's files"
ROWS = {
    each.name: each
    for each in (
        Row("psci", "CALL", "PSCI_VERSION, which TF-A answers"),
        Row("world-switch", "CALL", "the fast call for OP-TEE's UID"),
        Row("syscall", "SYSCALL", "a TA's system call that OP-TEE only refuses"),
        Row("syscall/flag", "FLAG", "the cheapest that answers: the cancellation flag"),
        Row("message-64", "ROUND_TRIP", _COPIED, _BYTES["message-64"]),
        Row("message-64/mapped", "MAPPED", _MAPPED, _BYTES["message-64"]),
        Row("message-4k", "ROUND_TRIP", _COPIED, _BYTES["message-4k"]),
        Row("message-4k/mapped", "MAPPED", _MAPPED, _BYTES["message-4k"]),
        Row("linux-message-64", "FROM_LINUX", _SHARED, _BYTES["linux-message-64"]),
        Row(ENCLAVE_START, "START", _START, START_BYTES, _STARTS),
        *(Row(f"round-trip/{n}", "ROUND_TRIP", _COPIED, n, _FEW) for n in LATENCY_SIZES),
        *(Row(f"start/{n}", "START", _START, n, _STARTS) for n in IMAGE_SIZES),
        Row("invoke-empty", "FROM_LINUX", "libteec, with no operation"),
        Row("invoke-4k", "FROM_LINUX", _SHARED, 4096),
        Row("ta-to-ta-empty", "ROUND_TRIP", "a TA invokes another with no parameters", 0, _FEW),
    )
}

_LACKING = {
    "kernel": "OP-TEE has no partitions or topics, so every message is a call to another TA",
    "messages": "OP-TEE has only calls, which wait for their answer, and round-trip is their cost",
    "fan-out": "OP-TEE has no broadcast: each subscriber would cost a round trip",
    "lateness": "OP-TEE has no scheduler: a TA runs only when Linux calls it",
    "slowdown": "Linux's slowdown has a boot of its own, so name no other group beside it",
    "tenants": "OP-TEE has no tenants, and its other calls and starts are in the kernel's group",
    "io": "a TA has no POSIX files or sockets",
}


def rows_for(names: Iterable[str]) -> list[Row]:
    """A name also stands for the results that add a slash to it."""
    wanted = set(names)
    return [row for name, row in ROWS.items() if wanted & {name, name.partition("/")[0]}]


def why_lacking(group: str) -> str:
    return _LACKING.get(group, "the rig does not run this on OP-TEE")
