"""Ed25519 key files, in PEM form.

Notes may come before a PEM block, and other tools pass over them. One gives an encrypted key's
public half, so that the key can be found without its passphrase. Another marks the public half of
a development key, so that it is known for one on any machine.
"""

import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from bulkhead.build.cache import locked
from bulkhead.errors import InputError
from bulkhead.paths import key_folder

_log = logging.getLogger(__name__)

_DEVELOPMENT_NOTE = b"A development key of Bulkhead's. It is not for a release.\n"
_PUBLIC_NOTE = re.compile(rb"^Public half: ([0-9a-f]{64})\r?$", re.MULTILINE)
_MAX_BYTES = 1 << 16


@dataclass(frozen=True)
class KeyFile:
    path: Path
    content: bytes = field(repr=False)
    public: Ed25519PublicKey | None  # None: another tool encrypted it, and left no note
    is_private: bool
    is_encrypted: bool

    @classmethod
    def read(cls, path: Path) -> "KeyFile":
        content = read_head(path)
        if b"-----BEGIN ENCRYPTED PRIVATE KEY-----" in content:
            note = _PUBLIC_NOTE.search(content)
            raw = bytes.fromhex(note[1].decode()) if note else None
            public = Ed25519PublicKey.from_public_bytes(raw) if raw else None
            return cls(path, content, public, is_private=True, is_encrypted=True)
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            if isinstance(private := pem.load_pem_private_key(content, None), Ed25519PrivateKey):
                return cls(path, content, private.public_key(), is_private=True, is_encrypted=False)
        with suppress(ValueError, UnsupportedAlgorithm):
            if isinstance(key := pem.load_pem_public_key(content), Ed25519PublicKey):
                return cls(path, content, key, is_private=False, is_encrypted=False)
        raise InputError("not an Ed25519 key in PEM form", path)

    def unlock(self, passphrase: bytes | None = None) -> Ed25519PrivateKey:
        try:
            key = pem.load_pem_private_key(self.content, passphrase)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if isinstance(key, Ed25519PrivateKey):
            return key
        if key is None and self.is_encrypted:
            raise InputError("the passphrase is wrong, or the key is damaged", self.path)
        raise InputError("not an Ed25519 private key", self.path)

    @property
    def is_development(self) -> bool:
        """Under whatever name it was copied."""
        if _DEVELOPMENT_NOTE.strip() in self.content:
            return True
        return is_development_key(self.public)


def is_development_key(key: Ed25519PublicKey | None) -> bool:
    """One of this user's."""
    return any(each.public == key for each in keys_in(development_folder()))


def read_head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_BYTES)
    except OSError as error:
        raise InputError(f"cannot read the key: {error.strerror}", path) from None


def read_public(path: Path) -> Ed25519PublicKey:
    if (public := KeyFile.read(path).public) is None:
        raise InputError("not an Ed25519 public key in PEM form", path)
    return public


def keys_in(folder: Path) -> Iterator[KeyFile]:
    """The private keys. What else lies there is passed over."""
    for path in sorted(folder.glob("*.pem")):
        with suppress(InputError):
            if (file := KeyFile.read(path)).is_private:
                yield file


def fingerprint(key: Ed25519PublicKey) -> str:
    """The start of the SHA-256 of its 32 bytes."""
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:32]


def public_pem(key: Ed25519PublicKey, development: bool = False) -> bytes:
    block = key.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    return _DEVELOPMENT_NOTE * development + block


def _private_pem(key: Ed25519PrivateKey, passphrase: bytes | None = None) -> bytes:
    if not passphrase:
        return key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    cipher = pem.BestAvailableEncryption(passphrase)
    note = f"Public half: {key.public_key().public_bytes_raw().hex()}\n".encode()
    return note + key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, cipher)


def new_key(private: Path, passphrase: bytes | None = None) -> Ed25519PublicKey:
    key = Ed25519PrivateKey.generate()
    create_secret(private, _private_pem(key, passphrase))
    return key.public_key()


def new_pair(private: Path, public: Path, passphrase: bytes | None = None) -> Ed25519PublicKey:
    """Writes both files or neither, and replaces nothing."""
    key = new_key(private, passphrase)
    try:
        _create(public, public_pem(key), 0o644)
    except BaseException:
        private.unlink()
        raise
    return key


def create_secret(path: Path, content: bytes) -> None:
    _create(path, content, 0o600)


def _create(path: Path, content: bytes, mode: int) -> None:
    try:
        path.parent.mkdir(mode=0o777 if mode & 0o077 else 0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            try:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            except BaseException:
                path.unlink()
                raise
    except OSError as error:
        raise InputError(f"cannot write the key: {error.strerror}", path) from None


def development_folder() -> Path:
    return key_folder() / "development"


def development_path(partition: str) -> Path:
    return development_folder() / f"{partition}.pem"


def create_once(path: Path, secret: bytes) -> bool:
    """In the development folder, whole or not at all. False if it was there already."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(path):
        if path.exists():
            return False
        partial = path.with_name(f"{path.name}.partial")
        partial.unlink(missing_ok=True)
        create_secret(partial, secret)
        partial.rename(path)
        return True


def development_key(partition: str) -> Ed25519PrivateKey:
    """It is made on first use."""
    path = development_path(partition)
    if create_once(path, _DEVELOPMENT_NOTE + _private_pem(Ed25519PrivateKey.generate())):
        _log.warning("To sign for %s, made a development key: %s", partition, path)
    return KeyFile.read(path).unlock()
