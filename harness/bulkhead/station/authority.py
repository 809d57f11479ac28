"""Makes keys and certificates for a ground station and its drone."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
Dates = tuple[datetime, datetime]

AUTHORITY_FILE = "authority.pem"
STATION_NAME, DRONE_NAME = "ground-station", "drone"

_ALWAYS = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def checked_key() -> Key:
    """For a signature that the drone checks: RSA costs it a twelfth of what ECDSA does."""
    return rsa.generate_private_key(65537, 3072)


def signing_key() -> Key:
    """For one that it makes."""
    return ec.generate_private_key(ec.SECP256R1())


@dataclass(frozen=True)
class Authority:
    """Its key is never stored, so nothing more can be issued in its name."""

    key: Key = field(default_factory=checked_key)
    name: str = "Bulkhead development authority"

    def save(self, folder: Path) -> None:
        limits = x509.BasicConstraints(ca=True, path_length=0)
        (folder / AUTHORITY_FILE).write_bytes(self._signed(self.name, self.key, _ALWAYS, limits))

    def issue(self, stem: Path, name: str, key: Key, dates: Dates = _ALWAYS) -> None:
        """Writes STEM.pem and STEM.key: a client's if the stem is `drone`, or else a server's."""
        uses = ExtendedKeyUsageOID
        use = uses.CLIENT_AUTH if stem.name == DRONE_NAME else uses.SERVER_AUTH
        extensions = x509.ExtendedKeyUsage([use]), x509.SubjectAlternativeName([x509.DNSName(name)])
        stem.with_suffix(".pem").write_bytes(self._signed(name, key, dates, *extensions))
        private = os.open(stem.with_suffix(".key"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(private, "wb") as file:
            form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
            file.write(key.private_bytes(*form, serialization.NoEncryption()))

    def _signed(self, name: str, key: Key, dates: Dates, *extensions: x509.ExtensionType) -> bytes:
        issuer, subject = (
            x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, each)]) for each in (self.name, name)
        )
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), serial, *dates)
        for each in extensions:
            builder = builder.add_extension(each, isinstance(each, x509.BasicConstraints))
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def issue_all(folder: Path, authority: Authority) -> None:
    authority.save(folder)
    authority.issue(folder / "station", STATION_NAME, checked_key())
    authority.issue(folder / "drone", DRONE_NAME, signing_key())
