"""Reads a Linux module's file, and what the module says of itself."""

import io
import lzma
from collections.abc import Iterable
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from bulkhead.errors import InputError

_MOST_BYTES = 64 << 20
_XZ_MAGIC = b"\xfd7zXZ\0"


def read_module(path: Path) -> bytes:
    """A `.ko` file, which may be compressed with xz."""
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if content.startswith(_XZ_MAGIC):
            unpacker = lzma.LZMADecompressor(memlimit=4 * _MOST_BYTES)
            content = unpacker.decompress(content, _MOST_BYTES + 1)
            if not unpacker.eof and len(content) <= _MOST_BYTES:
                raise lzma.LZMAError("it is cut short")
    except OSError as error:
        raise InputError(f"cannot read the module: {error.strerror}", path) from None
    except lzma.LZMAError as error:
        raise InputError(f"cannot decompress the module: {str(error).lower()}", path) from None
    if len(content) > _MOST_BYTES:
        raise InputError(f"the module is over the limit of {_MOST_BYTES >> 20} MiB", path)
    if not _is_arm64_object(content):
        raise InputError("not a module for arm64 Linux", path)
    return content


def _is_arm64_object(content: bytes) -> bool:
    """By its ELF header: 64 bits, little-endian, ET_REL and EM_AARCH64."""
    return content.startswith(b"\x7fELF\2\1") and content[16:20] == b"\1\0\xb7\0"


def fields(module: bytes) -> dict[str, str]:
    """Those of its `.modinfo`, the last of each name. A damaged module has none."""
    try:
        section = ELFFile(io.BytesIO(module)).get_section_by_name(".modinfo")
    except (ELFError, OverflowError, ValueError):
        return {}
    if section is None:
        return {}
    text = module[section["sh_offset"] :][: section["sh_size"]].decode("ascii", "replace")
    pairs = (each.partition("=") for each in text.split("\0"))
    return {name: value for name, equals, value in pairs if equals}


def dependencies(module: bytes) -> list[str]:
    """The modules whose symbols it imports."""
    return [each.replace("-", "_") for each in fields(module).get("depends", "").split(",") if each]


def exports_any(module: bytes, symbols: Iterable[str]) -> bool:
    """Kbuild gives each export a symbol of this form."""
    return any(f"__ksymtab_{each}\0".encode() in module for each in symbols)
