"""Compiles the kernel, the loader, programs and Linux modules, each cached by its sources."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from bulkhead.abi import abi, board
from bulkhead.build import debian, mavlink, mbedtls
from bulkhead.build.cache import Input, cached
from bulkhead.build.tools import CROSS_PREFIX, run
from bulkhead.paths import FIRMWARE
from bulkhead.rules import QEMU, Platform
from bulkhead.rules.sources import IO_HEADER, names_io_library

GCC = f"{CROSS_PREFIX}gcc"
_OBJCOPY = f"{CROSS_PREFIX}objcopy"

_COMMON_FLAGS = (
    *("-std=gnu17", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wvla"),
    *("-fno-pie", "-fno-asynchronous-unwind-tables", "-mno-outline-atomics"),
    *("-ffunction-sections", "-fdata-sections"),
    "-gdwarf-4",  # With version 5 and -flto, Debian's addr2line calls the first file <artificial>.
)
_LINK_FLAGS = ("-static", "-no-pie", "-nostdlib", "-Wl,--gc-sections,--build-id=none")
# Publishing and receiving are inlined into programs. GCC's guesses about paths through them that
# are never taken must not fail a user's build.
_GUESSES = ("maybe-uninitialized", "array-bounds", "stringop-overflow", "stringop-overread")
_WHOLE_PROGRAM = ("-flto", *(f"-Wno-error={each}" for each in _GUESSES))
_SMALL_PAGES = "-Wl,-z,max-page-size=4096"
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">\0]+)', re.MULTILINE)
_MODULE_HEADERS = re.compile(rb"bulkhead_(topics|tenants)\.h")


@dataclass(frozen=True)
class Unit:
    """One run of the compiler, from C files to a linked program."""

    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    link: tuple[str | Path, ...]
    reads: tuple[Path, ...]  # the files and folders, beside the sources, that decide the result


@dataclass(frozen=True)
class Binary:
    elf: Path  # with symbols, for a debugger

    @property
    def stripped(self) -> bytes:
        return self.elf.with_suffix(".stripped").read_bytes()

    @property
    def flat(self) -> bytes:
        return self.elf.with_suffix(".bin").read_bytes()

    @property
    def origin(self) -> tuple[Path, Path]:
        """The firmware's tree and the program's folder, as the debugging information has them.

        They are those of the first build of these sources, wherever that was.
        """
        tree, folder = json.loads(self.elf.with_suffix(".origin").read_bytes())
        return Path(tree), Path(folder)


@cache
def compiler_version() -> str:
    return run([GCC, "--version"]).decode().splitlines()[0]


def patched_tree(patches: Sequence[Path]) -> Path:
    """The firmware's sources, or a copy of them with the patches applied."""

    def make(folder: Path) -> None:
        shutil.copytree(FIRMWARE, folder / "firmware", copy_function=shutil.copyfile)
        for each, _, _ in os.walk(folder):
            Path(each).chmod(0o755)
        for patch in patches:
            # With fuzz, a stale patch could land somewhere else and remove another defence.
            run(["patch", "--batch", "--forward", "--fuzz=0", "-p1"], folder, patch.read_bytes())

    return cached("patched", [FIRMWARE, *patches], make) / "firmware" if patches else FIRMWARE


def _c_files(*folders: Path) -> tuple[Path, ...]:
    return tuple(file for folder in folders for file in sorted(folder.glob("*.[cS]")))


def symbols(**values: int) -> str:
    return "-Wl," + ",".join(f"--defsym={name}={value:#x}" for name, value in values.items())


def musl(part: str) -> Path:
    return debian.unpacked("musl-dev") / "usr" / part / "aarch64-linux-musl"


def _sodium() -> tuple[str, Path]:
    """The flag for its headers, and the library."""
    root = debian.unpacked("libsodium-dev") / "usr"
    return f"-isystem{root}/include", root / "lib/aarch64-linux-gnu/libsodium.a"


def kernel_unit(tree: Path, platform: Platform = QEMU, bulk_ram: bool = False) -> Unit:
    root, at = tree / "kernel", board(platform.name)
    arch = root / "arch/aarch64"
    place = symbols(LOAD_ADDRESS=at["BOARD_KERNEL"], LOAD_BYTES=at["BOARD_KERNEL_BYTES"])
    drivers = (root / "drivers" / f"{name}.c" for name in platform.drivers)
    folders = [root / "platform" / name for name in platform.folders]
    return Unit(
        (
            *_c_files(arch, root / "core"),
            *drivers,
            *_c_files(*folders, tree / "lib/ring"),
        ),
        (
            *_COMMON_FLAGS,
            *(
                "-ffreestanding",
                "-mgeneral-regs-only",
                "-fno-stack-protector",
                "-fomit-frame-pointer",
            ),
            *("-Wno-unused-parameter", f"-I{tree}", f"-I{arch}"),
            *(f"-I{folder}" for folder in folders),
            *(("-DWITH_BULK_RAM",) if bulk_ram else ()),
        ),
        ("-flto", "-Wstack-usage=1024", place, "-T", arch / "kernel.ld"),
        (root, tree / "abi", tree / "lib/ring", tree / "lib/bus", tree / "lib/speed.h"),
    )


def user_flags(tree: Path) -> tuple[str, ...]:
    include = (f"-I{tree}", f"-I{tree}/lib/include")
    return (*_COMMON_FLAGS, "-D_GNU_SOURCE", "-nostdinc", f"-isystem{musl('include')}", *include)


def program_space() -> str:
    return symbols(PROGRAM_START=abi()["BH_PROGRAM_START"], PROGRAM_END=abi()["BH_PROGRAM_END"])


def loader_unit(tree: Path) -> Unit:
    sodium_headers, sodium = _sodium()
    folder = tree / "services/loader"
    libraries = (sodium, musl("lib") / "libc.a", "-lgcc")
    return Unit(
        _c_files(folder),
        (*user_flags(tree), sodium_headers),
        (_SMALL_PAGES, program_space(), "-T", folder / "loader.ld", *libraries),
        (folder, tree / "abi", tree / "lib"),
    )


def program_unit(tree: Path, source: Path, as_process: bool, more: Sequence[Path] = ()) -> Unit:
    """`source` is a C file or a folder of them, written against bulkhead.h, and so are `more`."""
    if source.is_relative_to(FIRMWARE):
        source = tree / source.relative_to(FIRMWARE)
    own = (*(_c_files(source) if source.is_dir() else (source,)), *more)
    if source == tree / "lib/posix":
        own += _c_files(source / "files", tree / "lib/io")
    flags = user_flags(tree)
    reads = [tree / "abi", tree / "lib", tree / "linux/module", tree / "linux/runtime"]
    if source.is_relative_to(tree / "drone") or any(map(_includes_the_drone, own)):
        own += _c_files(tree / "drone/common")
        headers = cached(
            "mavlink", [version("pymavlink"), Path(mavlink.__file__)], mavlink.generate_headers
        )
        flags += (f"-isystem{headers}",)
        reads.append(tree / "drone")
    tls: tuple[Path, ...] = ()
    if mbedtls.is_used_by(own):
        port = tree / "lib/mbedtls"
        own += _c_files(port) if as_process else _c_files(port, port / "enclave")
        flags += (mbedtls.header_flag(),)
        tls = mbedtls.libraries()
    if not source.is_relative_to(tree / "drone") and source != tree / "lib/posix":
        reads += included_by(own, flags)

    libc = musl("lib")
    libraries: tuple[str | Path, ...]
    libraries = (*tls, "-Wl,--start-group", libc / "libc.a", "-lgcc", "-Wl,--end-group")
    link: tuple[str | Path, ...]
    if as_process:
        runtime = tree / "linux/runtime"
        link = (libc / "crt1.o", libc / "crti.o", *libraries, libc / "crtn.o")
    else:
        runtime = tree / "lib/enclave"
        if _uses_io(source, reads):
            own += _c_files(tree / "lib/io")
        sodium_headers, sodium = _sodium()
        flags += (sodium_headers,)
        link = (_SMALL_PAGES, program_space(), "-T", runtime / "enclave.ld", sodium, *libraries)
    sources = own + _c_files(tree / "lib/api", tree / "lib/ring", runtime)
    return Unit(tuple(dict.fromkeys(sources)), flags, (*_WHOLE_PROGRAM, *link), tuple(reads))


def _includes_the_drone(source: Path) -> bool:
    """Such a program is linked with the drone's common code, and may use MAVLink's headers."""
    return source.is_file() and b'#include "drone/' in source.read_bytes()


def _uses_io(source: Path, reads: Sequence[Path]) -> bool:
    """Only such an enclave takes the time to compile the library."""
    return any(path.name == IO_HEADER for path in reads) or names_io_library(source)


def included_by(sources: Sequence[Path], flags: Sequence[str]) -> list[Path]:
    """The sources, and every header that they include but the system's."""
    rules = run([GCC, *flags, "-MM", "-MT", "", *sources]).decode().replace("\\\n", " ")
    words = re.findall(r"(?:\\ |\S)+", rules)
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words if word != ":"]


def compile_unit(tree: Path, unit: Unit) -> Binary:
    def make(folder: Path) -> None:
        elf = folder / "program.elf"
        # Assertions quote file names, which must not depend on where the sources lie.
        anywhere = f"-fmacro-prefix-map={tree}/="
        run([GCC, *unit.flags, anywhere, *_LINK_FLAGS, *unit.sources, *unit.link, "-o", elf])
        run([_OBJCOPY, "--strip-all", elf, elf.with_suffix(".stripped")])
        run([_OBJCOPY, "-O", "binary", elf, elf.with_suffix(".bin")])
        origin = [str(each.absolute()) for each in (tree, unit.sources[0].parent)]
        elf.with_suffix(".origin").write_text(json.dumps(origin), encoding="ascii")

    # A patch that does not touch a program leaves it the same entry.
    words = [str(word).replace(str(tree), "") for word in (*unit.flags, *_LINK_FLAGS, *unit.link)]
    inputs: list[Input] = [compiler_version(), *words, *unit.sources, *unit.reads]
    inputs += [each.name for each in unit.sources]  # which a backtrace shows
    return Binary(cached("program", inputs, make) / "program.elf")


def compile_module(tree: Path, folder: Path, platform: Platform = QEMU) -> bytes:
    """For Debian's kernel. It may include abi/, board.h and our own module's headers."""
    return next(_built_module(tree, folder, platform).glob("*.ko")).read_bytes()


def _built_module(tree: Path, folder: Path, platform: Platform) -> Path:
    ours, port = tree / "linux/module", tree / "kernel/platform" / platform.name

    def make(output: Path) -> None:
        # Only one that calls our module has to wait for it to be built.
        calls_ours = folder != ours and any(
            _MODULE_HEADERS.search(each.read_bytes()) for each in folder.rglob("*.[ch]")
        )
        exports = [_built_module(tree, ours, platform)] if calls_ours else []
        debian.build_module(folder, [tree, ours, port, *exports], output)

    inputs: list[Input] = [compiler_version(), debian.linux().version, folder, ours, tree / "abi"]
    inputs += [port / "board.h", *_included(tree, [folder, ours])]
    return cached("module", inputs, make)


def _included(tree: Path, folders: Sequence[Path]) -> list[Path]:
    """The tree's files that the folders' sources include, directly or not."""
    waiting = [file for folder in folders for file in folder.rglob("*.[chS]") if file.is_file()]
    found: set[Path] = set()
    while waiting:
        file = waiting.pop()
        for name in map(os.fsdecode, _INCLUDE.findall(file.read_bytes())):
            for path in {(file.parent / name).resolve(), (tree / name).resolve()} - found:
                if path.is_file() and path.is_relative_to(tree.resolve()):
                    found.add(path)
                    waiting.append(path)
    return sorted(found)
