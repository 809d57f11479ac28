"""Debian's libteec, and Linux programs on it. They are the same for OP-TEE and for tenants."""

from collections.abc import Sequence
from pathlib import Path

from bulkhead.build import apt, debian
from bulkhead.build.cache import Input, cached
from bulkhead.build.compiler import GCC, compiler_version, included_by
from bulkhead.build.guest_packages import LIBRARIES, find_libraries
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

WARNINGS = ("-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wvla")

_PACKAGES = ("optee-client-dev", "libteec1", "tee-supplicant", "libc6")


def _packages() -> dict[str, apt.Package]:
    found = apt.fetch_named("optee/client", _PACKAGES)
    return {package.name: package for package in found}


def client_versions() -> dict[str, str]:
    return {name: package.version for name, package in _packages().items()}


def _libraries() -> dict[str, Path]:
    return find_libraries([debian.tree(_packages()[name]) for name in ("libteec1", "libc6")])


def library_files() -> dict[str, bytes]:
    """What every client needs, by its path in Linux."""
    places = {"ld-linux-aarch64.so.1": "lib", "libc.so.6": LIBRARIES, "libteec.so.1": LIBRARIES}
    libraries = _libraries()
    return {f"{place}/{name}": libraries[name].read_bytes() for name, place in places.items()}


def supplicant() -> bytes:
    return (debian.tree(_packages()["tee-supplicant"]) / "usr/sbin/tee-supplicant").read_bytes()


def client_flags(warnings: Sequence[str] = WARNINGS) -> tuple[str, ...]:
    headers = debian.tree(_packages()["optee-client-dev"]) / "usr/include"
    code = ("-std=gnu17", "-O2", "-mno-outline-atomics", "-D_GNU_SOURCE")
    return (*code, *warnings, f"-isystem{headers}", f"-I{FIRMWARE}")


def build_client(
    source: Path, include: Sequence[Path] = (), warnings: Sequence[str] = WARNINGS
) -> bytes:
    """A Linux program with glibc, which may use libteec, from a C file or a folder of them."""
    sources = sorted(source.glob("*.c")) if source.is_dir() else [source]
    flags = (*client_flags(warnings), *(f"-I{folder}" for folder in include))
    link = (_libraries()["libteec.so.1"], "-s", "-Wl,-z,now")

    def make(folder: Path) -> None:
        run([GCC, *flags, *sources, *link, "-o", folder / "program"])

    words = (word for word in flags if not word.startswith("-I"))
    inputs: list[Input] = [compiler_version(), *words, *link, *included_by(sources, flags)]
    return (cached("optee-client", inputs, make) / "program").read_bytes()
