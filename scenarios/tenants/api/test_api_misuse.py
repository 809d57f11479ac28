"""A TA that misuses the API is ended with the cause in the trace, and its tenant goes on."""

import pytest

from bulkhead.abi import abi

from .remote import WORD, Buffer, Failure, Parameters, T, uuid_of

CODE, UNMAPPED = abi()["BH_PROGRAM_START"], 0x5000000
OS_DATA = abi()["BH_SETTINGS_START"]  # where the OS has the tenant's secret
HEAP_END = abi()["BH_TA_HEAP_START"] + 32768
POPULATE, LAST_CALL = 0x1008, 0x1031
SECRET = T.ATTR_SECRET_VALUE


def aes(ta):
    return ta.secret("AES", bytes(16))


def digest(ta):
    return ta.operation("SHA256", "DIGEST")


def cipher(ta, name="CBC_NOPAD", key=None):
    return ta.operation(f"AES_{name}", "ENCRYPT", 128, key or aes(ta))


def after(ta, handle, name, *arguments):
    ta.call(name, handle, *arguments)
    return handle


def started(ta):
    return after(ta, cipher(ta), "TEE_CipherInit", bytes(16), 16)


def sealing(ta, name, aad_bytes=0, text_bytes=4):
    return after(ta, cipher(ta, name), "TEE_AEInit", bytes(13), 13, 128, aad_bytes, text_bytes)


def restricted(ta, usage):
    return after(ta, aes(ta), "TEE_RestrictObjectUsage1", usage)


def stored(ta, flags):
    flags |= T.DATA_FLAG_OVERWRITE
    return ta.handle("TEE_CreatePersistentObject", 1, b"misused", 7, flags, None, b"data", 4)


def out(ta):
    return Buffer(64), ta.size(64)


def signer(ta):
    key = after(ta, ta.empty("RSA_KEYPAIR", 512), "TEE_GenerateKey", 512, None, 0)
    return ta.operation("RSASSA_PKCS1_V1_5_SHA256", "SIGN", 512, key)


# By the cause that is logged: the call that ends the TA.
MISUSES = {
    "a panic with code 0xbad": lambda ta: ("TEE_Panic", 0xBAD),
    "it called abort": lambda ta: ("abort",),
    "holds does not hold": lambda ta: ("claim", 0),
    "with syndrome": lambda ta: ("TEE_MemFill", CODE, 0, 4),
    "a TA cannot call Linux": lambda ta: ("getpid",),
    f"unknown call {LAST_CALL + 1}": lambda ta: ("raw_call", LAST_CALL + 1),
    "memory that is not allocated": lambda ta: ("free", after(ta, ta.call("malloc", 9), "free")),
    "freed or resized": lambda ta: ("TEE_Realloc", b"the client's", 4),
    "a session that it does not have": lambda ta: ("TEE_CloseTASession", 33),
    f"8 bytes at {UNMAPPED:#x}": lambda ta: (
        *("TEE_OpenTASession", uuid_of(3).bytes_le, 0, T.PARAM_TYPE_MEMREF_INPUT),
        *(UNMAPPED.to_bytes(8, "little") + b"\x08" + bytes(55), Buffer(), None),
    ),
    "and no parameters": lambda ta: ("TEE_InvokeTACommand", 1, 0, 0, 1, None, Parameters()),
    "the id of a value": lambda ta: ("TEE_InitRefAttribute", Buffer(24), T.ATTR_ECC_CURVE, 0, 0),
    # Pointers
    f"at {OS_DATA:#x}, which it may not read": lambda ta: (
        "TEE_DigestUpdate",
        digest(ta),
        OS_DATA,
        32,
    ),
    f"17 bytes at {HEAP_END - 16:#x}": lambda ta: (
        "TEE_DigestUpdate",
        digest(ta),
        HEAP_END - 16,
        17,
    ),
    f"{(1 << 64) - 8} bytes": lambda ta: ("TEE_DigestUpdate", digest(ta), HEAP_END - 16, -8),
    f"32 bytes at {CODE:#x}, which it may not write": lambda ta: (
        "TEE_DigestDoFinal",
        digest(ta),
        None,
        0,
        CODE,
        ta.size(32),
    ),
    "8 bytes at 0, which": lambda ta: ("TEE_AllocateTransientObject", T.TYPE_AES, 128, None),
    f"24 bytes at {UNMAPPED:#x}": lambda ta: (
        "raw_call",
        POPULATE,
        ta.empty("AES", 128),
        UNMAPPED,
        1,
    ),
    "too many attributes": lambda ta: ("raw_call", POPULATE, ta.empty("AES", 128), b"", 1 << 61),
    # Handles
    "none of its objects": lambda ta: ("TEE_CloseObject", after(ta, aes(ta), "TEE_CloseObject")),
    "none of its operations": lambda ta: ("TEE_ResetOperation", aes(ta)),
    "none of its enumerators": lambda ta: ("TEE_ResetPersistentObjectEnumerator", digest(ta)),
    # Objects
    "already initialized": lambda ta: ("TEE_GenerateKey", aes(ta), 128, None, 0),
    "object that is not initialized": lambda ta: (
        "TEE_SetOperationKey",
        cipher(ta),
        ta.empty("AES", 128),
    ),
    "too long for the object": lambda ta: (
        "TEE_PopulateTransientObject",
        ta.empty("AES", 128),
        [(SECRET, bytes(32))],
        1,
    ),
    "too long for its key": lambda ta: (
        "TEE_PopulateTransientObject",
        ta.empty("RSA_PUBLIC_KEY", 256),
        [(T.ATTR_RSA_MODULUS, b"\xff" * 32), (T.ATTR_RSA_PUBLIC_EXPONENT, b"\xff" * 33)],
        2,
    ),
    "left out an attribute": lambda ta: (
        "TEE_PopulateTransientObject",
        ta.empty("AES", 128),
        [(T.ATTR_RSA_MODULUS, b"")],
        1,
    ),
    "an attribute twice": lambda ta: (
        "TEE_PopulateTransientObject",
        ta.empty("AES", 128),
        [(SECRET, b"")] * 2,
        2,
    ),
    "not extractable": lambda ta: (
        "TEE_GetObjectBufferAttribute",
        restricted(ta, T.USAGE_MAC),
        SECRET,
        *out(ta),
    ),
    "a value for a buffer": lambda ta: ("TEE_GetObjectValueAttribute", aes(ta), SECRET, None, None),
    "or a smaller one": lambda ta: (
        "TEE_CopyObjectAttributes1",
        ta.empty("HMAC_SHA1", 128),
        aes(ta),
    ),
    "object cannot have": lambda ta: ("TEE_GenerateKey", ta.empty("AES", 128), 256, None, 0),
    "left out the curve": lambda ta: (
        "TEE_GenerateKey",
        ta.empty("ECDSA_KEYPAIR", 256),
        256,
        None,
        0,
    ),
    # Operations
    "usage forbids": lambda ta: (
        "TEE_SetOperationKey",
        cipher(ta),
        restricted(ta, T.USAGE_DECRYPT),
    ),
    "too long a one": lambda ta: ("TEE_SetOperationKey", cipher(ta), ta.secret("AES", bytes(32))),
    "under way": lambda ta: ("TEE_SetOperationKey", started(ta), aes(ta)),
    "has no key": lambda ta: ("TEE_MACInit", ta.operation("AES_CMAC", "MAC", 128), None, 0),
    "another class": lambda ta: ("TEE_MACUpdate", digest(ta), b"", 0),
    "operation that is not initialized": lambda ta: (
        "TEE_CipherUpdate",
        after(ta, started(ta), "TEE_CipherDoFinal", b"", 0, *out(ta)),
        b"",
        0,
        *out(ta),
    ),
    "not one block long": lambda ta: ("TEE_CipherInit", cipher(ta), bytes(12), 12),
    "within a block": lambda ta: ("TEE_CipherDoFinal", started(ta), bytes(17), 17, *out(ta)),
    "another algorithm or mode": lambda ta: ("TEE_CopyOperation", cipher(ta, "CTR"), cipher(ta)),
    "a nonce of a length": lambda ta: ("TEE_AEInit", cipher(ta, "CCM"), bytes(14), 14, 128, 0, 0),
    "more than CCM can take": lambda ta: (
        "TEE_AEInit",
        cipher(ta, "CCM"),
        bytes(13),
        13,
        128,
        0,
        1 << 16,
    ),
    "more AAD": lambda ta: ("TEE_AEUpdateAAD", sealing(ta, "CCM", 2), b"aad", 3),
    "less AAD": lambda ta: ("TEE_AEUpdate", sealing(ta, "CCM", 2), b"text", 4, *out(ta)),
    "another length of payload": lambda ta: (
        "TEE_AEEncryptFinal",
        sealing(ta, "CCM"),
        b"",
        0,
        *out(ta),
        *out(ta),
    ),
    "AAD after": lambda ta: (
        "TEE_AEUpdateAAD",
        after(ta, sealing(ta, "GCM"), "TEE_AEUpdate", b"t", 1, *out(ta)),
        b"a",
        1,
    ),
    "another mode": lambda ta: (
        "TEE_AEDecryptFinal",
        sealing(ta, "GCM"),
        b"",
        0,
        *out(ta),
        bytes(16),
        16,
    ),
    "digest of the wrong length": lambda ta: (
        "TEE_AsymmetricSignDigest",
        signer(ta),
        None,
        0,
        bytes(20),
        20,
        *out(ta),
    ),
    # Storage
    "id that is too long": lambda ta: ("TEE_OpenPersistentObject", 1, bytes(65), 65, 0, Buffer()),
    "unknown flag": lambda ta: ("TEE_OpenPersistentObject", 1, b"id", 2, 8, Buffer()),
    "WRITE: it did not open": lambda ta: (
        "TEE_WriteObjectData",
        stored(ta, T.DATA_FLAG_ACCESS_READ),
        b"a",
        1,
    ),
    "READ: it did not open": lambda ta: (
        "TEE_ReadObjectData",
        stored(ta, T.DATA_FLAG_ACCESS_WRITE),
        Buffer(),
        4,
        ta.size(),
    ),
    "DELETE: it did not open": lambda ta: (
        "TEE_CloseAndDeletePersistentObject1",
        stored(ta, T.DATA_FLAG_ACCESS_WRITE),
    ),
    "a persistent object for": lambda ta: ("TEE_FreeTransientObject", stored(ta, 0)),
    "a transient object for": lambda ta: ("TEE_SeekObjectData", aes(ta), 0, 0),
    "unknown place": lambda ta: ("TEE_SeekObjectData", stored(ta, 0), 0, 3),
}


@pytest.fixture(scope="module")
def bystander(booted):
    """Another TA of the same tenant, with an operation under way."""
    ta = booted.open(3)
    yield ta, after(ta, digest(ta), "TEE_DigestUpdate", b"abc", 3)
    booted.close_all()


@pytest.mark.parametrize(
    "cause",
    [
        pytest.param(each, marks=pytest.mark.nightly if at % 6 else ())
        for at, each in enumerate(MISUSES)
    ],
)
def test_misuse_ends_only_that_ta(booted, bystander, cause):
    ta, (other, operation) = booted.open(), bystander
    call = MISUSES[cause](ta)
    with ta.panics(cause):
        ta.call(*call)
    with pytest.raises(Failure, match="TARGET_DEAD"):
        ta.call("count_sessions")
    ta.close()
    copy = after(other, digest(other), "TEE_CopyOperation", operation)
    assert other.output("TEE_DigestDoFinal", copy, None, 0).hex().startswith("ba7816bf8f01cfea")


def test_a_handle_means_nothing_in_another_instance(booted, bystander):
    owner, ta = booted.open(), booted.open()
    key, _ = aes(owner), aes(ta)
    with ta.panics("none of its objects"):
        ta.attribute(key, "SECRET_VALUE")
    assert owner.attribute(key, "SECRET_VALUE") == bytes(16)
    owner.close()
    ta.close()


@pytest.mark.nightly
def test_all_that_a_ta_held_comes_back_when_it_ends(booted, bystander):
    counts = []
    for ending in ("close", "panic", "close"):
        ta = booted.open()
        for make in (started, digest, lambda ta: sealing(ta, "GCM"), lambda ta: stored(ta, 0)):
            make(ta)
        counts.append(ta.call("hoard_objects") & WORD)
        with pytest.raises(Failure, match="OUT_OF_MEMORY"):
            booted.open()
        if ending == "panic":
            with ta.panics("a panic"):
                ta.TEE_Panic(1)
        ta.close()
    assert counts[0] > 80
    assert len(set(counts)) == 1, counts
