"""Static arm64 Linux programs: whether one can be an enclave, and the part of it that is signed."""

import stat
import struct
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.errors import InputError
from bulkhead.rules.units import show_size

HOW_TO_BUILD = "build a static arm64 one with: aarch64-linux-gnu-gcc -static -O2 SOURCE.c"

_MAGIC = b"\x7fELF"
_LITTLE_ENDIAN_64 = b"\2\1"
_HEADER = struct.Struct("<16xHH4xQQ14xHH6x")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION_FIELDS = (slice(40, 48), slice(58, 64))
_ET_EXEC, _ET_DYN = 2, 3
_EM_AARCH64 = 183
_MACHINES = {3: "x86", 8: "MIPS", 21: "PowerPC", 40: "32-bit ARM", 62: "x86-64", 243: "RISC-V"}
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_PF_X, _PF_W = 1, 2
_DT_NEEDED = 1
_ADDRESSES_END = 64 << 30
_MOST_SEGMENTS = 16
_MOST_FILE_BYTES = 1 << 30  # with its debugging information


@dataclass(frozen=True)
class _Segment:
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_bytes: int
    memory_bytes: int
    alignment: int


def read_payload(path: Path) -> bytes:
    """What is loaded of the program in that file, or an InputError that says why it cannot run."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("is not a regular file")
        if status.st_size > _MOST_FILE_BYTES:
            raise ValueError(f"is too large, at {status.st_size >> 20} MiB")
        return payload_of(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the program: {error.strerror}", path) from None
    except ValueError as error:
        raise InputError(f"the program {error}; {HOW_TO_BUILD}", path) from None


def payload_of(file: bytes) -> bytes:
    """The file less its symbols and the pages that no segment uses, as the loader hashes it all.

    A ValueError continues the sentence "the program ...".
    """
    table_at, segments = _parse(file)
    page_bytes = abi()["BH_PAGE_BYTES"]
    spans = [(0, _HEADER.size), (table_at, table_at + len(segments) * _SEGMENT.size)]
    spans += [(each.offset, each.offset + each.file_bytes) for each in segments if each.file_bytes]
    used = sorted(
        {page for start, end in spans for page in range(start // page_bytes, -(-end // page_bytes))}
    )
    if (size_bytes := len(used) * page_bytes) > (most := abi()["BH_MAX_PAYLOAD_BYTES"]):
        raise ValueError(
            f"is too large: its code and data take {size_bytes >> 10} KiB, "
            f"over the limit of {show_size(most)}"
        )
    place = {page: index * page_bytes for index, page in enumerate(used)}

    def moved(offset: int) -> int:
        return place.get(offset // page_bytes, 0) + offset % page_bytes

    payload = bytearray().join(file[page * page_bytes : (page + 1) * page_bytes] for page in used)
    for field in _SECTION_FIELDS:
        payload[field] = bytes(field.stop - field.start)
    struct.pack_into("<Q", payload, 32, moved(table_at))
    for index, segment in enumerate(segments):
        if moved(segment.offset) != segment.offset:
            alignment = page_bytes if segment.kind == _PT_LOAD else segment.alignment
            shifted = replace(segment, offset=moved(segment.offset), alignment=alignment)
            _SEGMENT.pack_into(payload, moved(table_at) + index * _SEGMENT.size, *astuple(shifted))
    return bytes(payload[: moved(max(end for _, end in spans) - 1) + 1])


def _parse(file: bytes) -> tuple[int, list[_Segment]]:
    if file.startswith(b"#!"):
        raise ValueError("is a script, not a binary")
    if not file.startswith(_MAGIC):
        raise ValueError("is not an ELF file" if file else "is empty")
    if len(file) < _HEADER.size:
        raise ValueError("is cut short within its header")
    kind, machine, entry, table_at, entry_bytes, count = _HEADER.unpack_from(file)
    if machine != _EM_AARCH64 or file[4:6] != _LITTLE_ENDIAN_64:
        raise ValueError(f"is for {_MACHINES.get(machine, 'another machine')}, not arm64")
    if kind not in (_ET_EXEC, _ET_DYN) or entry_bytes != _SEGMENT.size:
        raise ValueError("is not a linked executable")
    if table_at + count * entry_bytes > len(file):
        raise ValueError("is cut short within its table of segments")
    table = file[table_at : table_at + count * entry_bytes]
    segments = [_Segment(*fields) for fields in _SEGMENT.iter_unpack(table)]
    end = max((each.offset + each.file_bytes for each in segments if each.file_bytes), default=0)
    if end > len(file):
        raise ValueError(f"is cut short: it has {len(file):,} of {end:,} bytes")
    if any(_needs_a_library(file, each) for each in segments):
        raise ValueError("is dynamically linked")
    loaded = [each for each in segments if each.kind == _PT_LOAD and each.memory_bytes]
    for segment in loaded:
        _check_segment(segment, is_placed=kind == _ET_EXEC)
    if len(loaded) > _MOST_SEGMENTS:
        raise ValueError(f"has {len(loaded)} segments, over the limit of {_MOST_SEGMENTS}")
    page_bytes = abi()["BH_PAGE_BYTES"]
    for lower, upper in pairwise(loaded):
        if (lower.address + lower.memory_bytes - 1) // page_bytes >= upper.address // page_bytes:
            raise ValueError(f"has two segments that share the page of {upper.address:#x}")
    code = [each for each in loaded if each.flags & _PF_X]
    if not entry or not any(0 <= entry - each.address < each.file_bytes for each in code):
        raise ValueError("has no entry point in its code")
    return table_at, segments


def _needs_a_library(file: bytes, segment: _Segment) -> bool:
    if segment.kind != _PT_DYNAMIC:
        return segment.kind == _PT_INTERP
    entries = file[segment.offset : segment.offset + segment.file_bytes // 16 * 16]
    return any(tag == _DT_NEEDED for tag, _ in struct.iter_unpack("<qQ", entries))


def _check_segment(segment: _Segment, is_placed: bool) -> None:
    where = f"has a segment at {segment.address:#x}"
    misaligned = (segment.address - segment.offset) % abi()["BH_PAGE_BYTES"]
    if misaligned or segment.file_bytes > segment.memory_bytes:
        raise ValueError(f"{where} that Linux could not map either")
    if segment.flags & _PF_W and segment.flags & _PF_X:
        raise ValueError(f"{where} that is both writable and executable")
    lowest = abi()["BH_RINGS_START"] if is_placed else 0
    if not lowest <= segment.address <= _ADDRESSES_END - segment.memory_bytes:
        raise ValueError(f"{where}, outside the addresses from {lowest:#x} to {_ADDRESSES_END:#x}")
