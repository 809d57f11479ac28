"""Debian's Mbed TLS, for the programs that include one of its headers."""

from collections.abc import Sequence
from pathlib import Path

from bulkhead.build import debian

PACKAGE = "libmbedtls-dev"


def is_used_by(sources: Sequence[Path]) -> bool:
    return any(b"<mbedtls/" in each.read_bytes() for each in sources)


def header_flag() -> str:
    return f"-isystem{debian.unpacked(PACKAGE)}/usr/include"


def libraries() -> tuple[Path, ...]:
    """In the linker's order."""
    folder = debian.unpacked(PACKAGE) / "usr/lib/aarch64-linux-gnu"
    return tuple(folder / f"libmbed{name}.a" for name in ("tls", "x509", "crypto"))
