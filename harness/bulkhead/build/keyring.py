"""The private keys that are at hand, and which of them signs for a partition."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from bulkhead.build.device_key import DeviceKey, development_device_key, usual_path
from bulkhead.build.keys import KeyFile, development_key, fingerprint, keys_in, read_public
from bulkhead.errors import InputError
from bulkhead.paths import key_folder
from bulkhead.rules import Partition

_log = logging.getLogger(__name__)

PASSPHRASE = "BULKHEAD_PASSPHRASE"


def passphrase_from_environment(key: Path) -> bytes:
    if not (passphrase := os.environb.get(PASSPHRASE.encode())):
        raise InputError(f"the key is encrypted; put its passphrase in {PASSPHRASE}", key)
    return passphrase


def _warn_if_readable(key: Path) -> None:
    if key.stat().st_mode & 0o044:
        _log.warning("Other users can read the key %s: chmod 600 it", key)


class Keyring:
    """The given files, and then the key folder. Each passphrase is asked for once."""

    def __init__(
        self,
        files: Sequence[Path] = (),
        passphrase: Callable[[Path], bytes] = passphrase_from_environment,
        device_key: Path | None = None,
    ) -> None:
        self._device_key = device_key
        self._given = [KeyFile.read(path) for path in files]
        for file in self._given:
            if not file.is_private:
                raise InputError("this is a public key, and signing takes the private", file.path)
        self._passphrase = passphrase
        self._unlocked: dict[Path, Ed25519PrivateKey] = {}
        self._used: set[Path] = set()

    def is_development(self, partition: Partition) -> bool:
        """Also if the rules name a development key."""
        named = self._named(partition)
        return named is None or KeyFile.read(named).is_development

    def public(self, partition: Partition) -> Ed25519PublicKey:
        named = self._named(partition)
        return read_public(named) if named else development_key(partition.name).public_key()

    def private(self, partition: Partition) -> Ed25519PrivateKey:
        if not self._named(partition):
            return development_key(partition.name)
        wanted, usual = self.public(partition), key_folder() / f"{partition.name}.pem"
        at_hand = [*self._given, *keys_in(key_folder())]
        known = [each for each in at_hand if each.public == wanted]
        unknown = [each for each in self._given if not each.public]
        unknown += [each for each in at_hand if not each.public and each.path == usual]
        for file in known + unknown:
            if (key := self.unlock(file)).public_key() == wanted:
                self._used.add(file.path)
                return key
        raise partition.place.at("key").error(
            f"to sign for {partition.name}, the private half of {partition.key}"
            f" ({fingerprint(wanted)}) must be in {usual}. Or give it with --key, or have its"
            " holder run `bulkhead sign` for `build --signed`"
        )

    def device_key(self, host: Partition) -> DeviceKey:
        """Unless it was given, a real one goes only where a real key signs the zygote."""
        path = self._device_key if self.is_development(host) else self.device_key_path()
        if not path:
            return development_device_key()
        key = DeviceKey.read(path)
        _warn_if_readable(path)
        return key

    def device_key_path(self) -> Path | None:
        return self._device_key or (usual_path() if usual_path().exists() else None)

    def check_all_used(self) -> None:
        """A key that was given in vain means that another signed in its place."""
        for file in self._given:
            if file.path not in self._used:
                cause = "the rules name this key for none of the enclaves that are to be signed"
                raise InputError(cause, file.path)

    def _named(self, partition: Partition) -> Path | None:
        return partition.key

    def unlock(self, file: KeyFile) -> Ed25519PrivateKey:
        if file.path not in self._unlocked:
            if not file.is_encrypted:
                _warn_if_readable(file.path)
            passphrase = self._passphrase(file.path) if file.is_encrypted else None
            self._unlocked[file.path] = file.unlock(passphrase)
        return self._unlocked[file.path]


class ExperimentKeyring(Keyring):
    """Development keys, whatever the rules name.

    An experiment signs weakened and hostile programs and keeps them, and no robot may accept those.
    """

    def _named(self, partition: Partition) -> Path | None:
        return None
