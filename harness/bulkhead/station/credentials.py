"""A folder of keys and certificates, read and checked, and what each end is given of it."""

import logging
import shutil
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID

from bulkhead.build.cache import locked
from bulkhead.errors import InputError
from bulkhead.paths import key_folder
from bulkhead.station.authority import AUTHORITY_FILE, Authority, issue_all
from bulkhead.station.protocol import header
from bulkhead.textfile import read_text

_log = logging.getLogger(__name__)

_SUITES = "ECDHE-RSA-CHACHA20-POLY1305:ECDHE-ECDSA-CHACHA20-POLY1305"
_MOST_FILE_BYTES = 1 << 20
_HANDSHAKE_FLIGHTS = 4


@dataclass(frozen=True)
class Identity:
    certificates_path: Path
    key_path: Path
    certificates: tuple[x509.Certificate, ...]  # its own first
    key_der: bytes


@dataclass(frozen=True)
class Credentials:
    authorities: tuple[x509.Certificate, ...]
    station: Identity
    drone: Identity

    @property
    def station_name(self) -> str:
        """The first that its certificate gives. The drone accepts no other."""
        certificate = self.station.certificates[0]
        names = [
            str(each.value)
            for each in certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
        ]
        with suppress(x509.ExtensionNotFound):
            others = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
            names = others.value.get_values_for_type(x509.DNSName)
        if not names or len(names[0].encode()) > 253:
            cause = "the certificate gives the station no DNS name"
            raise InputError(cause, self.station.certificates_path)
        return names[0]

    def context(self, for_station: bool = True) -> ssl.SSLContext:
        """Held to what the drone's Mbed TLS offers."""
        own = self.station if for_station else self.drone
        context = ssl.SSLContext(
            ssl.PROTOCOL_TLS_SERVER if for_station else ssl.PROTOCOL_TLS_CLIENT
        )
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(_SUITES)
        context.options |= ssl.OP_NO_TICKET | ssl.OP_NO_RENEGOTIATION
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=_pem(self.authorities).decode())
        context.load_cert_chain(own.certificates_path, own.key_path)
        return context

    def link_settings(self, built: datetime) -> bytes:
        fields = {
            "version": header()["STATION_VERSION"],
            "key_bytes": len(self.drone.key_der),
            "built_unix_s": int(built.timestamp()),
            "station_name": self.station_name.encode(),
            "authorities": _pem(self.authorities),
            "certificates": _pem(self.drone.certificates),
            "key": self.drone.key_der,
        }
        return header().pack("link_settings", fields)


def explain(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message.removesuffix(".")
    return (error.reason or "no reason given").lower().replace("_", " ")


def development_credentials() -> Credentials:
    folder = key_folder() / "development/station"
    with locked(folder):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(mode=0o700)
            issue_all(partial, Authority())
            partial.rename(folder)
            _log.warning("No keys were given for the ground station: made some, in %s", folder)
    return checked_credentials(folder)


def read_credentials(folder: Path) -> Credentials:
    authorities = _certificates(folder / AUTHORITY_FILE)
    return Credentials(authorities, _identity(folder / "station"), _identity(folder / "drone"))


def checked_credentials(folder: Path) -> Credentials:
    """Two ends that would refuse each other are bad input, and not a flight that never begins."""
    credentials = read_credentials(folder)
    up, down, name = ssl.MemoryBIO(), ssl.MemoryBIO(), credentials.station_name
    try:
        ends = {
            "the drone would refuse the station": credentials.context(for_station=False).wrap_bio(
                up, down, server_hostname=name
            ),
            "the station would refuse the drone": credentials.context().wrap_bio(down, up, True),
        }
    except ssl.SSLError as error:
        raise InputError(f"OpenSSL cannot use these keys: {explain(error)}", folder) from None
    except ValueError:
        raise InputError(
            f"{name!r} is no DNS name", credentials.station.certificates_path
        ) from None
    for refusal, end in [*ends.items()] * _HANDSHAKE_FLIGHTS:
        try:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
        except ssl.SSLError as error:
            raise InputError(f"{refusal}: {explain(error)}", folder) from None
    return credentials


def _pem(certificates: tuple[x509.Certificate, ...]) -> bytes:
    return b"".join(each.public_bytes(serialization.Encoding.PEM) for each in certificates)


def _certificates(path: Path) -> tuple[x509.Certificate, ...]:
    try:
        text = read_text(path, _MOST_FILE_BYTES).encode()
        certificates = tuple(x509.load_pem_x509_certificates(text))
        keys = [each.public_key() for each in certificates]
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        raise InputError("not certificates in PEM form", path) from None
    if not all(map(_is_usable, keys)):
        raise InputError("a key must be RSA of 2,048 to 4,096 bits, P-256 or P-384", path)
    offsets = [header().offsetof("link_settings", each) for each in ("authorities", "certificates")]
    if (size := len(_pem(certificates))) >= (room := offsets[1] - offsets[0]):
        raise InputError(
            f"the certificates take {size:,} bytes; the drone holds {room - 1:,}", path
        )
    return certificates


def _is_usable(key: object) -> bool:
    if isinstance(key, ec.EllipticCurvePublicKey):
        return isinstance(key.curve, ec.SECP256R1 | ec.SECP384R1)
    return isinstance(key, rsa.RSAPublicKey) and 2048 <= key.key_size <= 4096


def _identity(stem: Path) -> Identity:
    certificates_path, key_path = stem.with_suffix(".pem"), stem.with_suffix(".key")
    certificates = _certificates(certificates_path)
    try:
        text = read_text(key_path, _MOST_FILE_BYTES).encode()
        # That check of an RSA key is slow, and a broken one fails the trial handshake.
        key = serialization.load_pem_private_key(text, None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InputError("not an unencrypted private key in PEM form", key_path) from None
    if key.public_key() != certificates[0].public_key():
        raise InputError(
            f"not the key of the first certificate in {certificates_path.name}", key_path
        )
    form = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8
    der = key.private_bytes(*form, serialization.NoEncryption())
    return Identity(certificates_path, key_path, certificates, der)
