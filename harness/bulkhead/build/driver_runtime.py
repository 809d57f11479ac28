"""Compiles the runtime of driver enclaves, part of which is built against Linux's headers."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from bulkhead.build import compiler, debian
from bulkhead.build.cache import Input, cached, cached_text
from bulkhead.build.tools import run

FOLDER = "services/driver"

# As enum export_kind in module/export.h has them.
_KINDS = {"SERVED": 0, "SERVED_BY": 0, "REDIRECTED": 1, "SERVED_DATA": 2, "CHECKED": 3}
_EXPORT = re.compile(rf"^({'|'.join(_KINDS)})\((\w+)", re.MULTILINE)
_CODE_FLAGS = (
    *("-g", "-gdwarf-4", "-Werror", "-fno-pie", "-fno-asynchronous-unwind-tables"),
    *("-ffunction-sections", "-fdata-sections", "-fno-stack-protector", "-mno-outline-atomics"),
    *("-fno-strict-aliasing", "-fno-strict-overflow", "-fno-delete-null-pointer-checks"),
)


@dataclass(frozen=True)
class Export:
    name: str
    kind: int
    crc: int  # 0: this kernel has no such symbol, so no module for it imports one


def _header_trees() -> list[Path]:
    """Those that all architectures share, and then arm64's."""
    arch = f"linux-headers-{debian.linux().release}"
    packages = (arch.removesuffix("-arm64") + "-common", arch)
    return [debian.unpacked(package) / "usr/src" / package for package in packages]


def header_flags() -> tuple[str, ...]:
    """With which C sees Linux's types as Debian's kernel does."""
    parts = ["arch/arm64/include", "arch/arm64/include/generated", "include"]
    parts += [f"{part}/uapi" for part in (*parts, "include/generated")]
    trees = _header_trees()
    return (
        *("-std=gnu11", "-O2", "-nostdinc", "-Wall", "-Wno-pointer-sign", "-funsigned-char"),
        "-D__KERNEL__",
        *(f"-isystem{tree / part}" for part in parts for tree in trees),
        *("-includelinux/kconfig.h", "-includelinux/compiler_types.h"),
    )


@cache
def _crcs() -> dict[str, int]:
    lines = (_header_trees()[1] / "Module.symvers").read_text(encoding="ascii").splitlines()
    return {name: int(crc, 16) for crc, name, *_ in map(str.split, lines)}


def _gpl_sources(tree: Path) -> list[Path]:
    return sorted((tree / FOLDER / "gpl").glob("*.c"))


def _exports_of(source: Path) -> list[Export]:
    found = _EXPORT.findall(source.read_text(encoding="utf-8"))
    return [Export(name, _KINDS[macro], _crcs().get(name, 0)) for macro, name in found]


def exports(tree: Path) -> list[Export]:
    return [each for source in _gpl_sources(tree) for each in _exports_of(source)]


def gpl_flags(tree: Path, source: Path) -> tuple[str, ...]:
    lines = (f"#define VERSION_OF_{each.name} {each.crc:#x}\n" for each in _exports_of(source))
    versions = cached_text("driver-versions", "versions.h", "".join(lines))
    folders = (tree / FOLDER / "gpl/include", tree, tree / "lib/include", versions.parent)
    names = ('-DKBUILD_MODNAME="runtime"', '-DKBUILD_MODFILE="runtime"', "-D__NO_FORTIFY")
    return (*header_flags(), *names, *(f"-I{each}" for each in folders))


def _compile_gpl(tree: Path, source: Path) -> Path:
    def make(folder: Path) -> None:
        flags = (*gpl_flags(tree, source), *_CODE_FLAGS, f"-fmacro-prefix-map={tree}/=")
        run([compiler.GCC, *flags, "-c", source, "-o", folder / "part.o"])

    headers = [*sorted((tree / FOLDER).rglob("*.h")), tree / "abi", tree / "lib/include"]
    inputs: list[Input] = [compiler.compiler_version(), debian.linux().version, Path(__file__)]
    inputs += [source.name, source, *headers, tree / "lib/ring/ring.h"]
    return cached("driver-part", inputs, make) / "part.o"


def own_unit(tree: Path) -> compiler.Unit:
    """All but the part that needs Linux's headers."""
    folder = tree / FOLDER
    unit = compiler.program_unit(tree, folder, as_process=False)
    linker = sorted((folder / "module").glob("*.c"))
    return replace(unit, sources=(*unit.sources, *linker), reads=(*unit.reads, folder / "module"))


def runtime_unit(tree: Path) -> compiler.Unit:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = list(pool.map(partial(_compile_gpl, tree), _gpl_sources(tree)))
    unit = own_unit(tree)
    return replace(unit, link=(*parts, *unit.link))


def vermagic() -> str:
    """What a module's must be."""

    def make(folder: Path) -> None:
        text = b"#define INCLUDE_VERMAGIC\n#include <linux/vermagic.h>\nVERMAGIC_STRING\n"
        expanded = run([compiler.GCC, *header_flags(), "-E", "-P", "-xc", "-"], input=text)
        pieces = re.findall(r'"(.*?)"', expanded.decode().strip().splitlines()[-1])
        (folder / "vermagic").write_text("".join(pieces), encoding="ascii")

    return (cached("vermagic", [debian.linux().version], make) / "vermagic").read_text("ascii")
