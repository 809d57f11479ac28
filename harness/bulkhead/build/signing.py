"""Signed enclave images (firmware/abi/image.h), and the keys that sign them."""

import hashlib
import logging
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi
from bulkhead.build.cache import locked
from bulkhead.errors import InputError
from bulkhead.paths import key_folder
from bulkhead.rules import Partition

_log = logging.getLogger(__name__)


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
    """The private half of the key that the rules name, or else a development key."""
    if partition.key is None:
        return _development_key(partition.name)
    wanted = serialization.load_pem_public_key(partition.key.read_bytes())
    path = key_folder() / f"{partition.name}.pem"
    if not path.is_file() or (key := _read_key(path)).public_key() != wanted:
        raise partition.place.at("key").error(
            f"to sign for {partition.name}, the private half of {partition.key} must be in {path}"
        )
    return key


def _development_key(partition: str) -> Ed25519PrivateKey:
    path = key_folder() / "development" / f"{partition}.pem"
    with locked(path):
        if not path.exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
            partial = path.with_suffix(".partial")
            with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(pem)
            partial.rename(path)
            _log.warning(
                "The rules name no key for %s: made a development key, %s", partition, path
            )
    return _read_key(path)


def _read_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError("not a readable, unencrypted Ed25519 private key in PEM form", path)
    return key
