"""Builds and signs a TA from a folder of GlobalPlatform sources, which it takes as they are."""

import hashlib
import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from elftools.elf.elffile import ELFFile

from bulkhead.abi import abi
from bulkhead.build import compiler
from bulkhead.build.cache import Input, cached
from bulkhead.build.compiler import GCC, Binary, Unit, compiler_version
from bulkhead.build.ta_file import TaFile
from bulkhead.build.ta_source import DEFINES, TaSource
from bulkhead.build.tools import run
from bulkhead.errors import InputError, RigError

FOLDER = "lib/tee"

_VERSION_1_1 = "-DBH_TEE_API_1_1"
_CODE_FLAGS = (
    *("-std=gnu17", "-O2", "-g", "-gdwarf-4", "-fno-pie", "-fno-asynchronous-unwind-tables"),
    *("-mno-outline-atomics", "-ffunction-sections", "-fdata-sections", "-fno-strict-aliasing"),
)
_SECTION = struct.Struct("<16sIII")  # as head.c has it


@dataclass(frozen=True)
class Properties:
    uuid: UUID
    flags: int
    stack_bytes: int
    heap_bytes: int


def header_flags(tree: Path) -> tuple[str, ...]:
    """For GlobalPlatform's headers and the C library's."""
    folders = (tree / FOLDER / "include", compiler.musl("include"))
    return ("-nostdinc", *(f"-isystem{each}" for each in folders))


def runtime_flags(tree: Path) -> tuple[str, ...]:
    """With no built-in functions, as it defines some of them."""
    own = (f"-I{tree / FOLDER}/include", "-fno-strict-aliasing", "-fno-builtin")
    return (*compiler.user_flags(tree), *own)


def _runtime(tree: Path, version: tuple[str, ...]) -> Path:
    """One object, so that its functions are taken before musl's of the same names."""
    sources, flags = sorted((tree / FOLDER).glob("*.c")), (*runtime_flags(tree), *version)

    def make(folder: Path) -> None:
        run([GCC, *flags, "-nostdlib", "-r", *sources, "-o", folder / "runtime.o"])

    inputs: list[Input] = [compiler_version(), *(each.replace(str(tree), "") for each in flags)]
    inputs += [tree / each for each in (FOLDER, "abi", "lib/include", "lib/enclave/thread.h")]
    return cached("ta-runtime", inputs, make) / "runtime.o"


def _seems_version_1_1(source: TaSource, flags: tuple[str, ...], reads: list[Path]) -> bool:
    """Older sources do not say so, and under 1.3 each size that they are given would overrun."""

    def fits(*version: str) -> bool:
        check = ("-fsyntax-only", "-Werror=incompatible-pointer-types")
        try:
            run([GCC, *flags, *version, *check, *source.files])
        except RigError:
            return False
        return True

    def make(folder: Path) -> None:
        if not fits() and fits(_VERSION_1_1):
            (folder / "1.1").touch()

    words = [each for each in flags if not each.startswith(("-I", "-isystem"))]
    return (cached("ta-version", [compiler_version(), *words, *reads], make) / "1.1").exists()


@contextmanager
def _blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except RigError as error:
        _, has_failed, messages = str(error).partition(f"{GCC} failed with status 1:")
        if not has_failed:
            raise
        cause = f"the TA does not build:{messages}"
        if "undefined reference to `TEE_" in messages or "`tee_" in messages:
            cause += "\n  docs/globalplatform.md lists what is not supported"
        raise InputError(cause, folder) from None


def compile_ta(tree: Path, folder: Path) -> Binary:
    source, library = TaSource.read(folder), tree / FOLDER
    sources = (*source.files, library / "head/head.c")
    flags = (*_CODE_FLAGS, *header_flags(tree), *source.flags)
    with _blaming(folder):
        reads = [*compiler.included_by(sources, (*flags, "-w")), library]
    is_old = source.is_version_1_1
    if is_old is None:
        is_old = _seems_version_1_1(source, flags, reads)
    version = (_VERSION_1_1,) if is_old else ()
    link = (
        # The OS copies each segment, so the file has no need of padding, which it would hash.
        *("-Wl,--nmagic", compiler.program_space(), "-T", library / "ta.ld"),
        *(_runtime(tree, version), "-Wl,--start-group", compiler.musl("lib") / "libc.a", "-lgcc"),
        "-Wl,--end-group",
    )
    with _blaming(folder):
        return compiler.compile_unit(
            tree, Unit(sources, (*flags, *version, "-w"), link, tuple(reads))
        )


def properties_of(program: bytes) -> Properties:
    """Of an ELF file that `compile_ta` made."""
    section = ELFFile(io.BytesIO(program)).get_section_by_name(".ta_properties")
    assert section
    uuid, *numbers = _SECTION.unpack(section.data())
    return Properties(UUID(bytes_le=uuid), *numbers)


def _check(properties: Properties, folder: Path) -> None:
    sizes = (
        ("TA_STACK_SIZE", properties.stack_bytes, abi()["BH_TA_MAX_STACK_BYTES"]),
        ("TA_DATA_SIZE", properties.heap_bytes, abi()["BH_TA_MAX_HEAP_BYTES"]),
    )
    for name, given, most in sizes:
        if given > most:
            raise InputError(f"{name} in {DEFINES} is {given:,}, and at most {most:,}", folder)
    if unknown := properties.flags & ~sum(abi().enum("bh_ta_flag")):
        raise InputError(f"TA_FLAGS in {DEFINES} has {unknown:#x}, which is not supported", folder)


def sign_ta(key: Ed25519PrivateKey, properties: Properties, program: bytes) -> bytes:
    """Whatever it is given."""
    fields = {
        "magic": abi()["BH_TA_MAGIC"],
        "version": abi()["BH_TA_VERSION"],
        "properties": vars(properties) | {"uuid": properties.uuid.bytes},
        "program_bytes": len(program),
        "key": key.public_key().public_bytes_raw(),
        "hash": hashlib.blake2b(program, digest_size=32).digest(),
    }
    signed = abi().pack("bh_ta_header", fields)[: abi().offsetof("bh_ta_header", "signature")]
    return signed + key.sign(signed) + program


def build_ta(tree: Path, source: Path, key: Ed25519PrivateKey) -> TaFile:
    program = compile_ta(tree, source).stripped
    properties = properties_of(program)
    _check(properties, source)
    return TaFile.parse(sign_ta(key, properties, program), source)
