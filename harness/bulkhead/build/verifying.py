"""Reads a signed image, and checks it against the rules as the loader would."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from bulkhead.abi import abi
from bulkhead.build.keys import development_path, fingerprint, read_public
from bulkhead.errors import InputError, wrong_version
from bulkhead.rules import Partition, Rules

_HEADER = "bh_image_header"
_MAX_BYTES = 64 << 20  # far more than the loader takes


@dataclass(frozen=True)
class Image:
    """What a file claims to be. None of it is vouched for until `refusal` gives None."""

    path: Path
    content: bytes = field(repr=False)
    name: str
    partition: str
    payload_bytes: int
    program_bytes: int
    settings_bytes: int
    hash: bytes

    @classmethod
    def read(cls, path: Path) -> "Image":
        try:
            with path.open("rb") as file:
                content = file.read(_MAX_BYTES)
        except OSError as error:
            raise InputError(f"cannot read the image: {error.strerror}", path) from None
        size = abi().sizeof(_HEADER)
        header = abi().view(_HEADER, content[:size].ljust(size, b"\0"))
        if len(content) < size or header.magic != abi()["BH_IMAGE_MAGIC"]:
            raise InputError("not an enclave's image", path)
        if header.version != abi()["BH_IMAGE_VERSION"]:
            raise wrong_version(header.version, abi()["BH_IMAGE_VERSION"], path)
        algorithms = header.signature_algorithm, header.hash_algorithm
        if algorithms != (abi()["BH_SIGNATURE_ED25519"], abi()["BH_HASH_BLAKE2B_256"]):
            raise InputError("the image names an algorithm that the loader does not have", path)
        sizes = header.payload_bytes, header.program_bytes, header.settings_bytes
        names = _name(content, "name"), _name(content, "partition")
        return cls(path, content, *names, *sizes, bytes(header.hash))

    @property
    def body(self) -> bytes:
        return self.content[abi().sizeof(_HEADER) :]

    @property
    def program(self) -> bytes:
        return self.body[self.payload_bytes :][: self.program_bytes]

    @property
    def settings(self) -> bytes:
        return self.body[self.payload_bytes + self.program_bytes :]

    def is_signed_by(self, key: Ed25519PublicKey) -> bool:
        start, end = abi().offsetof(_HEADER, "signature"), abi().sizeof(_HEADER)
        try:
            key.verify(self.content[start:end], self.content[:start])
        except InvalidSignature:
            return False
        return True


def _name(content: bytes, which: str) -> str:
    """Escaped, as a stranger's bytes will be shown on a terminal."""
    raw = content[abi().offsetof(_HEADER, which) :][: abi()["BH_NAME_BYTES"]].rstrip(b"\0")
    return raw.decode("latin-1").encode("unicode_escape").decode()


def trusted_key(partition: Partition) -> Ed25519PublicKey | None:
    """What a build on this machine would trust. No development key is made for the asking."""
    path = partition.key or development_path(partition.name)
    return read_public(path) if path.exists() else None


def refusal(image: Image, rules: Rules) -> str | None:
    """Why a system with these rules would not take it."""
    if image.partition not in (each.name for each in rules.partitions):
        return f"the rules have no partition '{image.partition}'"
    partition = rules.partition(image.partition)
    key = trusted_key(partition)
    if key is None or not image.is_signed_by(key):
        if key and partition.key:
            return f"its header is not signed by the key of {partition.name}, {fingerprint(key)}"
        return f"the rules name no key for {partition.name}, and no development key here signed it"
    signed_bytes = image.payload_bytes + image.program_bytes + image.settings_bytes
    if len(image.body) != signed_bytes:
        return f"{len(image.body):,} bytes follow its header, where {signed_bytes:,} were signed"
    if hashlib.blake2b(image.body, digest_size=32).digest() != image.hash:
        return "its contents have changed since it was signed"
    if image.name not in (each.name for each in rules.programs if each.signer == partition.name):
        return f"the rules have no enclave '{image.name}' in {partition.name}"
    if image.payload_bytes > abi()["BH_MAX_PAYLOAD_BYTES"]:
        return "its payload is larger than the loader takes"
    if image.settings_bytes > abi()["BH_SETTINGS_END"] - abi()["BH_SETTINGS_START"]:
        return "its settings are larger than the loader takes"
    return None if _is_program(image.program) else "it holds no AArch64 program"


def _is_program(content: bytes) -> bool:
    try:
        elf = ELFFile(io.BytesIO(content))
        return elf["e_machine"] == "EM_AARCH64" and bool(list(elf.iter_segments("PT_LOAD")))
    except ELFError:
        return False
