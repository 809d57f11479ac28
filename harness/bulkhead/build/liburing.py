"""Linux programs on Debian's liburing, with the compiler's flags and C library of an enclave."""

from pathlib import Path

from bulkhead.build import compiler, debian
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE


def include_flags() -> tuple[str, ...]:
    """Its headers, and Linux's. They also need the compiler's own stdatomic.h."""
    liburing = debian.unpacked("liburing-dev") / "usr/include"
    linux = debian.unpacked("linux-libc-dev") / "usr/include"
    return tuple(f"-idirafter{each}" for each in (liburing, linux, linux / "aarch64-linux-gnu"))


def compile_on_liburing(source: Path) -> bytes:
    like = compiler.program_unit(FIRMWARE, FIRMWARE / "linux/proxy", as_process=True)
    own_headers = run([compiler.GCC, "-print-file-name=include"]).decode().strip()
    flags = (*like.flags, *include_flags(), f"-idirafter{own_headers}")
    library = debian.unpacked("liburing-dev") / "usr/lib/aarch64-linux-gnu/liburing.a"
    reads = tuple(compiler.included_by([source], flags))
    unit = compiler.Unit((source,), flags, (library, *like.link), reads)
    return compiler.compile_unit(FIRMWARE, unit).stripped
