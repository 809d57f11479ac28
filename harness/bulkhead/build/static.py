"""Static Linux programs as enclaves: the POSIX runtime, with the program as its payload."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from bulkhead.abi import abi
from bulkhead.build import compiler, debian
from bulkhead.build.cache import Input, cached
from bulkhead.build.signing import sign_image, signing_key
from bulkhead.build.tools import run
from bulkhead.errors import RigError
from bulkhead.paths import FIRMWARE
from bulkhead.rules import Program, Rules, Static
from bulkhead.rules.executable import read_payload
from bulkhead.rules.model import LINUX

Libc = Literal["glibc", "musl"]


def pack_settings(rules: Rules, program: Program, static: Static) -> bytes:
    """As firmware/abi/static.h lays them out."""
    flags = abi()["BH_STATIC_ARGUMENTS_SIGNED"] if static.arguments is not None else 0
    flags |= abi()["BH_STATIC_ENVIRONMENT_SIGNED"] if static.environment is not None else 0
    flags |= abi()["BH_STATIC_INDEPENDENT"] if set(program.started_by) != {LINUX} else 0
    arguments, environment = static.arguments or (), static.environment or ()
    partition = rules.partition(program.partition)
    fields = {
        "version": abi()["BH_STATIC_VERSION"],
        "flags": flags,
        "timeout_ns": static.timeout_us * 1000,
        "read_ahead_bytes": static.read_ahead_bytes,
        "write_behind_bytes": static.write_behind_bytes,
        "memory_bytes": partition.memory_bytes,
        "threads": program.threads,
        "priority": program.priority,
        "cores": sum(1 << core for core in partition.cores),
        "call_timeout_count": len(static.call_timeouts_us),
        "argument_count": len(arguments),
        "environment_count": len(environment),
    }
    timeouts = (
        abi().pack("bh_call_timeout", {"number": number, "timeout_ns": timeout_us * 1000})
        for number, timeout_us in static.call_timeouts_us
    )
    texts = (os.fsencode(text) + b"\0" for text in (static.name, *arguments, *environment))
    return b"".join((abi().pack("bh_static_settings", fields), *timeouts, *texts))


def payload_for(program: Program, static: Static) -> bytes:
    if static.binary.suffix != ".c":
        return read_payload(static.binary)
    debian.unpacked("musl-dev")  # so that a failed download is not blamed on the program
    compiler.compiler_version()
    try:
        return read_payload(compile_static(static.binary, "musl"))
    except RigError as error:
        raise program.place.at("static").error(f"{program.name} does not build: {error}") from None


def static_process(program: Program, static: Static) -> dict[str, bytes]:
    """Linux's files for the same program as a process, with its arguments and environment."""
    binary = f"lib/bulkhead/{program.name}.static/{static.name}"
    environment = () if static.environment is None else ("env", "-i", *static.environment)
    command = shlex.join((*environment, f"/{binary}", *(static.arguments or ())))
    return {
        binary: payload_for(program, static),
        f"lib/bulkhead/{program.name}": os.fsencode(f"#!/bin/sh\nexec {command}\n"),
    }


def static_image(
    rules: Rules,
    enclave: str,
    binary: Path,
    name: str | None = None,
    patches: Sequence[Path] = (),
    **changes: Any,
) -> bytes:
    """Any static program, signed to run under the rule of one `static` enclave.

    `name` is its argv[0], by default the file's name. `changes` are to the fields of `Static`.
    """
    [program] = (each for each in rules.programs if each.name == enclave)
    if program.static is None:
        raise ValueError(f"the enclave {enclave} is not static")
    static = replace(program.static, binary=binary, name=name or binary.name, **changes)
    tree = compiler.patched_tree(patches)
    runtime = compiler.compile_unit(tree, compiler.program_unit(tree, program.source, False))
    return sign_image(
        signing_key(rules.partition(program.partition)),
        enclave,
        program.partition,
        runtime.stripped,
        pack_settings(rules, program, static),
        payload_for(program, static),
    )


def compile_static(source: Path, libc: Libc = "glibc", flags: Sequence[str] = ()) -> Path:
    """An ordinary C file as a static Linux program, which has the file's name less its suffix."""
    options = ["-std=gnu17", "-O2", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
    first: list[str | Path] = []
    last: list[str | Path] = ["-pthread", "-lm"]
    if libc == "musl":
        root = debian.unpacked("musl-dev") / "usr"
        lib = root / "lib/aarch64-linux-musl"
        options += ["-nostdinc", f"-isystem{root}/include/aarch64-linux-musl"]
        options += ["-idirafter/usr/aarch64-linux-gnu/include", "-mno-outline-atomics"]
        first = ["-nostdlib", lib / "crt1.o", lib / "crti.o"]
        last = ["-Wl,--start-group", lib / "libc.a", "-lgcc", "-Wl,--end-group", lib / "crtn.o"]
    link = [] if "-static-pie" in flags else ["-static", "-no-pie"]
    options += [f"-I{FIRMWARE}", f"-I{FIRMWARE}/lib/include", *flags]

    def make(folder: Path) -> None:
        # The flags come again after the source, for the libraries among them.
        libraries = [each for each in flags if each.startswith("-l") or each.endswith(".a")]
        output = folder / source.stem
        run([compiler.GCC, *options, *link, *first, source, *libraries, *last, "-o", output])

    words = [option.replace(str(FIRMWARE), "") for option in options]
    inputs: list[Input] = [compiler.compiler_version(), source.stem, *words]
    inputs += compiler.included_by([source], [each for each in options if not each.endswith(".a")])
    return cached("static", inputs, make) / source.stem
