"""The keys of an enclave that runs a static Linux program."""

import os
import re
from functools import cache
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.errors import InputError, RigError
from bulkhead.paths import FIRMWARE
from bulkhead.rules.executable import read_payload
from bulkhead.rules.model import LINUX, Place, Static
from bulkhead.rules.schema import EnclaveTable
from bulkhead.rules.units import show_size
from bulkhead.textfile import read_text
from bulkhead.tomlfile import suggest

RUNTIME = FIRMWARE / "lib/posix"

_CALLS = Path("/usr/aarch64-linux-gnu/include/asm-generic/unistd.h")
_MOST_SOURCE_BYTES = 16 << 20
_DEFAULTS = {"threads": 9, "priority": 1, "shared": 4 << 20, "started_by": (LINUX,)}
_OWN_KEYS = ("arguments", "environment", "timeout", "timeouts", "read_ahead", "write_behind")


def with_static_defaults(table: EnclaveTable) -> EnclaveTable:
    if table.static is None:
        return table
    unsaid = {key: value for key, value in _DEFAULTS.items() if key not in table.model_fields_set}
    return table.model_copy(update=unsaid)


def static_of(table: EnclaveTable, place: Place) -> Static | None:
    if table.static is None:
        for key in _OWN_KEYS:
            if key in table.model_fields_set:
                raise place.at(key).error(f"only an enclave with 'static' takes '{key}'")
        return None
    if table.program is not None:
        raise place.at("static").error("an enclave has either 'program' or 'static', not both")
    if not table.shared:
        raise place.at("shared").error("a static program needs 'shared' memory to reach Linux")
    if table.threads < 2 or table.priority < 1:
        raise place.at("threads" if table.threads < 2 else "priority").error(
            "a static program runs below one thread of the runtime's own, "
            "so it needs 2 threads or more, and a priority of 1 or more"
        )
    binary = place.beside(table.static)
    is_source = binary.suffix == ".c"
    try:
        if is_source:
            read_text(binary, _MOST_SOURCE_BYTES, errors="replace")
        else:
            read_payload(binary)
    except InputError as error:
        raise place.at("static").error(str(error)) from None
    variables = table.environment
    static = Static(
        binary=binary,
        name=binary.stem if is_source else Path(table.static).name,
        arguments=table.arguments,
        environment=None if variables is None else tuple(map("=".join, variables.items())),
        timeout_us=table.timeout or 0,
        read_ahead_bytes=table.read_ahead,
        write_behind_bytes=table.write_behind,
        call_timeouts_us=tuple(
            (_call_number(name, place.at("timeouts", name)), timeout_us)
            for name, timeout_us in table.timeouts.items()
        ),
    )
    if cause := too_much_text(static):
        raise place.error(cause)
    return static


def _call_number(name: str, place: Place) -> int:
    if name not in _linux_calls():
        raise place.error(f"arm64 Linux has no call '{name}'{suggest(name, _linux_calls())}")
    return _linux_calls()[name]


@cache
def _linux_calls() -> dict[str, int]:
    try:
        header = _CALLS.read_text(encoding="utf-8")
    except OSError as error:
        cause = f"cannot read {_CALLS}: {error.strerror}; install libc6-dev-arm64-cross"
        raise RigError(cause) from None
    found = re.findall(r"^#define __NR(?:3264)?_(\w+)\s+(\d+)$", header, re.MULTILINE)
    calls = {name: int(number) for name, number in found if not name.endswith("time64")}
    del calls["syscalls"], calls["arch_specific_syscall"]
    return calls | {"newfstatat": calls["fstatat"]}


def too_much_text(static: Static) -> str | None:
    """Why its arguments and environment do not fit an enclave's settings, if they do not."""
    texts = (static.name, *(static.arguments or ()), *(static.environment or ()))
    size_bytes = abi().sizeof("bh_static_settings") + sum(len(os.fsencode(t)) + 1 for t in texts)
    size_bytes += len(static.call_timeouts_us) * abi().sizeof("bh_call_timeout")
    if size_bytes <= (most := abi()["BH_SETTINGS_END"] - abi()["BH_SETTINGS_START"]):
        return None
    return f"the arguments and environment take {size_bytes:,} bytes, over {show_size(most)}"
