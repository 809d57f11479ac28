"""The device key: the secret from which the loader derives each tenant's key for storage."""

import logging
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.build.keys import create_once, create_secret, development_folder, read_head
from bulkhead.errors import InputError
from bulkhead.paths import key_folder

_log = logging.getLogger(__name__)

_FILE_NAME = "device.key"
_DEVELOPMENT_NOTE = b"A development device key of Bulkhead's. It is not for a release.\n"


@dataclass(frozen=True)
class DeviceKey:
    path: Path
    secret: bytes = field(repr=False)
    is_development: bool

    @classmethod
    def read(cls, path: Path) -> "DeviceKey":
        content, digits = read_head(path), 2 * abi()["BH_KEY_BYTES"]
        text = content.removeprefix(_DEVELOPMENT_NOTE).strip()
        if not re.fullmatch(rb"[0-9a-fA-F]{%d}" % digits, text):
            raise InputError(f"not a device key, which is {digits} hexadecimal digits", path)
        secret, development = bytes.fromhex(text.decode()), development_folder() / _FILE_NAME
        if len(set(secret)) < len(secret) // 2:  # which chance does less than once in 10^13
            raise InputError("this device key repeats itself, so it is not random", path)
        is_copy = development.exists() and secret.hex().encode() in read_head(development)
        return cls(path, secret, is_copy or content.startswith(_DEVELOPMENT_NOTE))


def usual_path() -> Path:
    return key_folder() / _FILE_NAME


def _fresh() -> bytes:
    return f"{secrets.token_hex(abi()['BH_KEY_BYTES'])}\n".encode()


def new_device_key(path: Path) -> None:
    """It replaces nothing, as the tenants' files would be lost with the old key."""
    create_secret(path, _fresh())


def development_device_key() -> DeviceKey:
    """It is made on first use."""
    path = development_folder() / _FILE_NAME
    if create_once(path, _DEVELOPMENT_NOTE + _fresh()):
        _log.warning("For tenants' storage, made a development device key: %s", path)
    return DeviceKey.read(path)
