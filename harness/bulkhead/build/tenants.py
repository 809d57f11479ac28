"""What `[tenants]` adds to a build: the zygote's settings, and Linux's TAs, driver and clients."""

from collections.abc import Collection
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi
from bulkhead.build.initramfs import is_busybox
from bulkhead.build.keys import development_key
from bulkhead.build.ta import build_ta
from bulkhead.build.ta_file import TaFile
from bulkhead.build.tee_linux import linux_files
from bulkhead.errors import InputError
from bulkhead.rules import ZYGOTE, Rules, Tenancy, TrustedApp, tenant_sizes
from bulkhead.rules.tenant_sizes import pages
from bulkhead.rules.units import show_size

TA_FOLDER = "lib/bulkhead/ta"


def developer_key(developer: str) -> Ed25519PrivateKey:
    """A development key. No partition's name has a dot, so it is never a partition's too."""
    return development_key(f"developer.{developer}")


def pack_zygote_settings(tenancy: Tenancy) -> bytes:
    fields = {
        "version": abi()["BH_TEE_VERSION"],
        "shared_pages": pages(tenancy.shared_bytes),
        "grace_us": tenancy.grace_us,
        "device": tenancy.device.encode(),
    }
    return abi().pack("bh_tee_settings", fields)


def tenant_files(
    tree: Path, rules: Rules, tenancy: Tenancy, os_data_bytes: int, taken: Collection[str]
) -> dict[str, bytes]:
    """For Linux's file system, by their paths, beside those that are taken."""
    for client in tenancy.clients:
        if is_busybox(client.name) or f"bin/{client.name}" in taken:
            raise client.place.error(f"Linux has a /bin/{client.name} already; rename this client")
    files: dict[str, bytes] = {}
    owners: dict[str, TrustedApp] = {}
    for app in tenancy.tas:
        signed = _signed(tree, app)
        path = f"{TA_FOLDER}/{signed.uuid}.ta"
        if (first := owners.setdefault(path, app)) is not app:
            raise app.place.error(
                f"ta '{app.name}' has the UUID {signed.uuid}, and so has '{first.name}' at"
                f" {first.place}"
            )
        _check_fits(rules, tenancy, app, signed, os_data_bytes)
        files[path] = signed.content
    return files | linux_files(tree, rules)


def _signed(tree: Path, app: TrustedApp) -> TaFile:
    if app.file:
        return TaFile.read(app.file)
    assert app.source
    key = developer_key(app.developer)
    try:
        return build_ta(tree, app.source, key)
    except InputError as error:
        raise app.place.at("source").error(f"ta '{app.name}': {error}") from None


def _check_fits(
    rules: Rules, tenancy: Tenancy, app: TrustedApp, signed: TaFile, os_data_bytes: int
) -> None:
    """By itself in its tenant. While it is loaded, the donation also holds its file."""
    secure = tenant_sizes.os_pages(tenancy, rules.program(ZYGOTE))
    secure += tenant_sizes.ta_pages(signed.code_bytes, signed.heap_bytes)
    parts = (signed.program_bytes, signed.data_bytes, signed.stack_bytes, signed.heap_bytes)
    donated = pages(os_data_bytes) + sum(map(pages, parts)) + 1  # The OS adds that to the stack.
    limits = (
        ("memory", secure, tenancy.memory_bytes),
        ("donation", donated, tenancy.donation_bytes),
    )
    for key, needed_pages, given_bytes in limits:
        if (needed_bytes := needed_pages * abi()["BH_PAGE_BYTES"]) > given_bytes:
            raise app.place.error(
                f"with ta '{app.name}', a tenant needs a '{key}' of {show_size(needed_bytes)},"
                f" and has {show_size(given_bytes)} by {tenancy.place.at(key)}"
            )
