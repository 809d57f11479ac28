"""The programs in what a run booted, each with its symbols if the build's cache still has them.

A run keeps only stripped code. The cache's entry for a program is the one with the same bytes.
"""

import gzip
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath

from bulkhead.abi import abi, board
from bulkhead.build.system import System
from bulkhead.paths import cache_folder
from bulkhead.symbols.elf import Elf, Functions

KERNEL, LOADER = "kernel", "loader"

_CPIO_HEADER_BYTES, _CPIO_SIZE, _CPIO_NAME_SIZE = 110, slice(54, 62), slice(94, 102)


@dataclass(frozen=True, eq=False)
class Binary:
    name: str
    elf: Elf
    path: Path | None = None  # of the file with debugging information
    is_enclave: bool = False

    @cached_property
    def functions(self) -> Functions:
        return Functions(self.elf.symbols())


class _Cache:
    """Sources that differ in a comment give the same code, so the last build before a run wins."""

    def __init__(self, before: datetime) -> None:
        def rank(path: Path) -> tuple[bool, float]:
            age_s = before.timestamp() - path.stat().st_mtime
            return age_s < 0, abs(age_s)

        self._by_size: dict[tuple[str, int], list[Path]] = defaultdict(list)
        for elf in sorted(cache_folder().glob("program/[!.]*/program.elf"), key=rank):
            for suffix in (".stripped", ".bin"):
                self._by_size[suffix, elf.with_suffix(suffix).stat().st_size].append(elf)

    def find(self, suffix: str, content: bytes) -> Path | None:
        entries = self._by_size.get((suffix, len(content)), [])
        return next((e for e in entries if e.with_suffix(suffix).read_bytes() == content), None)

    def start_of(self, content: bytes) -> Path | None:
        """The flat binary that the content begins with."""
        sizes = [size for suffix, size in self._by_size if suffix == ".bin"]
        found = (self.find(".bin", content[:size]) for size in sorted(sizes, reverse=True))
        return next(filter(None, found), None)


def _initramfs_files(archive: bytes) -> Iterator[tuple[str, bytes]]:
    if archive.startswith(b"\x1f\x8b"):
        archive = gzip.decompress(archive)
    at = 0
    while (header := archive[at : at + _CPIO_HEADER_BYTES]).startswith(b"070701"):
        name_end = at + _CPIO_HEADER_BYTES + int(header[_CPIO_NAME_SIZE], 16)
        start = name_end + -name_end % 4
        end = start + int(header[_CPIO_SIZE], 16)
        path = archive[at + _CPIO_HEADER_BYTES : name_end - 1].decode(errors="replace")
        yield PurePosixPath(path).name, archive[start:end]
        at = end + -end % 4


def _signed_programs(content: bytes) -> Iterator[tuple[str, bytes]]:
    """The name and ELF file of each image within the content."""
    magic = struct.pack("<II", abi()["BH_IMAGE_MAGIC"], abi()["BH_IMAGE_VERSION"])
    header_bytes, at = abi().sizeof("bh_image_header"), -1
    while 0 <= (at := content.find(magic, at + 1)) <= len(content) - header_bytes:
        header = abi().view("bh_image_header", content[at : at + header_bytes])
        start = at + header_bytes + header.payload_bytes
        name = b"".join(header.name).partition(b"\0")[0].decode(errors="replace")
        yield name, content[start : start + header.program_bytes]


def binaries_of(system: System, started: datetime) -> list[Binary]:
    cache, firmware, found = _Cache(started), system.firmware, []

    def add(name: str, path: Path | None, stripped: bytes = b"", is_enclave: bool = False) -> None:
        if elf := Elf.parse(path.read_bytes() if path else stripped):
            found.append(Binary(name, elf, path, is_enclave))

    add(KERNEL, cache.start_of(firmware))
    table = firmware[board()["BOARD_RULES"] :]
    if len(table) >= abi().sizeof("bh_rules"):
        rules = abi().view("bh_rules", table)
        add(LOADER, cache.find(".bin", table[rules.loader_offset :][: rules.loader_bytes]))
    images = (*_signed_programs(firmware), *_signed_programs(system.initramfs))
    for name, stripped in dict.fromkeys(images):
        add(name, cache.find(".stripped", stripped), stripped, is_enclave=True)
    for name, stripped in _initramfs_files(system.initramfs):
        add(f"linux/{name}", cache.find(".stripped", stripped), stripped)
    return found
