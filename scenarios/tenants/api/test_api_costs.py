"""The figures in docs/globalplatform.md, which `pytest -s` prints."""

import pytest

from .test_api_crypto import curve_attribute, rsa_halves, rsa_key
from .test_api_storage import create


@pytest.mark.nightly
def test_costs_stay_within_twice_what_is_documented(machine, ta):
    def took(what, documented_ms):
        time_ms = 1000 * ta.ticks / machine.guest.window.ticks_per_second
        print(f"{what}: {time_ms:.3g} ms")
        if time_ms > 2 * documented_ms:
            slow.append(what)

    slow, data, digest = [], bytes(4096), bytes(range(32))
    ta.output("TEE_DigestDoFinal", ta.operation("SHA256", "DIGEST"), data, len(data))
    took("SHA-256 of 4 KiB", 2.3)
    gcm = ta.operation("AES_GCM", "ENCRYPT", 128, ta.secret("AES", bytes(16)))
    ta.must("TEE_AEInit", gcm, bytes(12), 12, 128, 0, 0)
    ta.output("TEE_AEUpdate", gcm, data, len(data), room=len(data))
    took("AES-GCM of 4 KiB", 11)
    handle = create(ta, b"timed", data)
    took("Creating an object of 4 KiB", 5.6)
    ta.must("TEE_CloseAndDeletePersistentObject1", handle)
    ta.must(
        "TEE_GenerateKey", key := ta.empty("ECDSA_KEYPAIR", 256), 256, [curve_attribute(256)], 1
    )
    took("A P-256 key", 280)
    pair, _ = rsa_halves(ta, rsa_key(2048))
    for name, bits, own, sign_ms, verify_ms in (
        ("ECDSA_SHA256", 256, key, 290, 600),
        ("RSASSA_PKCS1_V1_5_SHA256", 2048, pair, 1500, 19),
    ):
        sign, verify = (ta.operation(name, mode, bits, own) for mode in ("SIGN", "VERIFY"))
        signature = ta.output("TEE_AsymmetricSignDigest", sign, None, 0, digest, 32)
        took(f"Signing with {name}", sign_ms)
        ta.must(
            "TEE_AsymmetricVerifyDigest", verify, None, 0, digest, 32, signature, len(signature)
        )
        took(f"Verifying with {name}", verify_ms)
    assert slow == []
