"""Reads a TA's signed file (firmware/abi/tee.h), and checks it as its tenant's OS will."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from bulkhead.abi import abi
from bulkhead.errors import InputError, reading


@dataclass(frozen=True)
class TaFile:
    content: bytes = field(repr=False)
    uuid: UUID
    key: Ed25519PublicKey  # its developer's
    flags: tuple[str, ...]
    stack_bytes: int
    heap_bytes: int
    program_bytes: int
    code_bytes: int  # in whole pages, as is the next
    data_bytes: int

    @classmethod
    def read(cls, path: Path) -> "TaFile":
        most_bytes = abi()["BH_MAX_DONATED_PAGES"] * abi()["BH_PAGE_BYTES"]
        with reading(path), path.open("rb") as file:
            return cls.parse(file.read(most_bytes), path)

    @classmethod
    def parse(cls, content: bytes, path: Path) -> "TaFile":
        header_bytes = abi().sizeof("bh_ta_header")
        header = abi().view("bh_ta_header", content[:header_bytes].ljust(header_bytes, b"\0"))
        if header.magic != abi()["BH_TA_MAGIC"]:
            raise InputError("not a TA that `bulkhead ta build` made", path)
        if len(content) < header_bytes:
            raise InputError("the TA ends within its header", path)
        if header.version != (version := abi()["BH_TA_VERSION"]):
            raise InputError(f"the TA's format is version {header.version}, not {version}", path)
        key, program = Ed25519PublicKey.from_public_bytes(bytes(header.key)), content[header_bytes:]
        signed = content[: abi().offsetof("bh_ta_header", "signature")]
        try:
            key.verify(bytes(header.signature), signed)
        except InvalidSignature:
            raise InputError("the TA's header is not signed by the key in it", path) from None
        if len(program) != header.program_bytes:
            cause = f"the TA's program has {len(program):,} bytes, not {header.program_bytes:,}"
            raise InputError(f"{cause} as its header says", path)
        if hashlib.blake2b(program, digest_size=32).digest() != bytes(header.hash):
            raise InputError("the TA's program is not the one that was signed", path)
        properties = header.properties
        flags = tuple(
            name.removeprefix("BH_TA_").lower().replace("_", "-")
            for bit, name in sorted(abi().enum("bh_ta_flag").items())
            if properties.flags & bit
        )
        sizes = (properties.stack_bytes, properties.heap_bytes, len(program))
        uuid = UUID(bytes=bytes(properties.uuid))
        return cls(content, uuid, key, flags, *sizes, *_code_and_data_bytes(program, path))


def _code_and_data_bytes(program: bytes, path: Path) -> tuple[int, int]:
    try:
        segments = [each.header for each in ELFFile(io.BytesIO(program)).iter_segments("PT_LOAD")]
    except (ELFError, OverflowError, ValueError):
        raise InputError("the TA's program is not an ELF file", path) from None
    sizes = {True: 0, False: 0}
    for each in segments:
        padding_bytes = -each.p_memsz % abi()["BH_PAGE_BYTES"]
        sizes[bool(each.p_flags & P_FLAGS.PF_X)] += each.p_memsz + padding_bytes
    return sizes[True], sizes[False]
