"""Signs enclave images (firmware/abi/image.h)."""

import hashlib

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi
from bulkhead.build.keyring import ExperimentKeyring
from bulkhead.rules import Partition


def sign_image(
    key: Ed25519PrivateKey,
    name: str,
    partition: str,
    program: bytes,
    settings: bytes = b"",
    payload: bytes = b"",
) -> bytes:
    body = payload + program + settings
    fields = {
        "magic": abi()["BH_IMAGE_MAGIC"],
        "version": abi()["BH_IMAGE_VERSION"],
        "signature_algorithm": abi()["BH_SIGNATURE_ED25519"],
        "hash_algorithm": abi()["BH_HASH_BLAKE2B_256"],
        "program_bytes": len(program),
        "settings_bytes": len(settings),
        "payload_bytes": len(payload),
        "name": name.encode(),
        "partition": partition.encode(),
        "hash": hashlib.blake2b(body, digest_size=32).digest(),
    }
    signed = abi().pack("bh_image_header", fields)[: abi().offsetof("bh_image_header", "signature")]
    return signed + key.sign(signed) + body


def signing_key(partition: Partition) -> Ed25519PrivateKey:
    """For an experiment, and so a development key."""
    return ExperimentKeyring().private(partition)
