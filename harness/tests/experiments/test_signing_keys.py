"""Whose key signs an image, and where it is kept."""

import hashlib

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi
from bulkhead.build.keyring import Keyring
from bulkhead.build.signing import sign_image, signing_key
from bulkhead.errors import InputError
from bulkhead.rules import load_rules

RULES = """
[partition.safety]
cpu = { budget = "4ms", period = "10ms", priority = 3 }
memory = "4MiB"
key = "safety.pub"

[partition.linux]
cpu = { budget = "3ms", period = "10ms", priority = 1 }
memory = "1MiB"
"""
KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))


@pytest.fixture
def rules(tmp_path, monkeypatch):
    monkeypatch.setenv("BULKHEAD_KEYS", str(tmp_path / "keys"))
    public = KEY.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    (tmp_path / "safety.pub").write_bytes(public)
    (tmp_path / "rules.toml").write_text(RULES)
    return load_rules(tmp_path / "rules.toml")


def test_the_signature_covers_name_partition_size_and_hash():
    image = sign_image(KEY, "loop", "safety", b"program", b"settings", b"load")
    size = abi().sizeof("bh_image_header")
    signed, signature, body = image[: size - 64], image[size - 64 : size], image[size:]
    KEY.public_key().verify(signature, signed)
    assert body == b"loadprogramsettings"
    digest = hashlib.blake2b(body, digest_size=32).digest()
    for part in (b"loop\0", b"safety\0", digest, b"\7\0\0\0\10\0\0\0\4\0\0\0"):
        assert part in signed


def test_a_development_key_is_made_once_kept_private_and_announced(rules, tmp_path, caplog):
    first, second = (signing_key(rules.partition("linux")) for _ in range(2))
    assert first.public_key() == second.public_key()
    assert (tmp_path / "keys/development/linux.pem").stat().st_mode & 0o077 == 0
    assert caplog.text.count("made a development key") == 1


def test_a_named_key_needs_its_private_half(rules, tmp_path):
    with pytest.raises(InputError, match=r"rules\.toml:5: .*must be in .*keys/safety\.pem"):
        Keyring().private(rules.partition("safety"))
    (tmp_path / "keys").mkdir()
    private = KEY.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (tmp_path / "keys/safety.pem").write_bytes(private)
    assert Keyring().private(rules.partition("safety")).public_key() == KEY.public_key()
    assert signing_key(rules.partition("safety")).public_key() != KEY.public_key()
