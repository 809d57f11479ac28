"""Each algorithm in a real tenant, against Python's `cryptography` and hashlib."""

import hashlib
import hmac
import random
import struct
from functools import cache
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives import cmac, hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes

from .remote import NUMBERS, Buffer, Failure, T

SHAS = ("SHA1", "SHA224", "SHA256", "SHA384", "SHA512")
CURVES = {192: ec.SECP192R1, 224: ec.SECP224R1, 256: ec.SECP256R1, 384: ec.SECP384R1}
CURVES[521] = ec.SECP521R1
RSA_PARTS = ("MODULUS", "PUBLIC_EXPONENT", "PRIVATE_EXPONENT", "PRIME1", "PRIME2")
RSA_PARTS += ("EXPONENT1", "EXPONENT2", "COEFFICIENT")
nightly = pytest.mark.nightly


def quick_for(chosen, every):
    return [pytest.param(each, marks=() if each == chosen else nightly) for each in every]


@pytest.fixture
def draw(request):
    return random.Random(request.node.name)


def pieces(draw, data, count=4):
    cuts = sorted(draw.randrange(len(data) + 1) for _ in range(count - 1))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]


def sized(data):
    return data, len(data)


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def copied(ta, operation, *allocation):
    """Goes on in a copy, once the first is gone."""
    copy = ta.operation(*allocation)
    ta.call("TEE_CopyOperation", copy, operation)
    ta.call("TEE_FreeOperation", operation)
    return copy


@pytest.mark.nightly
def test_digests(either, draw):
    for name in ("MD5", *SHAS):
        data, operation = draw.randbytes(1000), either.operation(name, "DIGEST")
        expected, (*first, last) = hashlib.new(name, data).digest(), pieces(draw, data, 3)
        either.call("TEE_DigestUpdate", operation, *sized(b"forgotten"))
        either.call("TEE_ResetOperation", operation)
        for piece in first:
            either.call("TEE_DigestUpdate", operation, *sized(piece))
        operation = copied(either, operation, name, "DIGEST")
        final = ("TEE_DigestDoFinal", operation, *sized(last))
        assert either.needs(*final, room=len(expected) - 1) == len(expected)
        assert either.output(*final) == expected
        assert either.output("TEE_DigestDoFinal", operation, None, 0) == hashlib.new(name).digest()


def mac_of(algorithm, key, data):
    if algorithm != "AES_CMAC":
        return hmac.digest(key, data, algorithm.removeprefix("HMAC_"))
    (mac := cmac.CMAC(algorithms.AES(key))).update(data)
    return mac.finalize()


@pytest.mark.nightly
def test_macs(ta, draw):
    sizes = {"HMAC_MD5": 8, "HMAC_SHA1": 64, "HMAC_SHA224": 14, "HMAC_SHA256": 128}
    for name, size in (sizes | {"HMAC_SHA384": 33, "HMAC_SHA512": 128, "AES_CMAC": 24}).items():
        secret, data = draw.randbytes(size), draw.randbytes(200)
        key, allocation = ta.secret(name.removesuffix("_CMAC"), secret), (name, "MAC", 8 * size)
        operation, expected = ta.operation(*allocation, key), mac_of(name, secret, data)
        ta.call("TEE_FreeTransientObject", key)
        first, last = pieces(draw, data, 2)
        ta.call("TEE_MACInit", operation, None, 0)
        ta.call("TEE_MACUpdate", operation, *sized(first))
        operation = copied(ta, operation, *allocation)
        assert ta.needs("TEE_MACComputeFinal", operation, *sized(last), room=3) == len(expected)
        assert ta.output("TEE_MACComputeFinal", operation, *sized(last)) == expected
        for mac in (expected, flipped(expected), expected[:-1]):
            ta.call("TEE_MACInit", operation, None, 0)
            result = ta.TEE_MACCompareFinal(operation, *sized(data), *sized(mac))
            assert result == ("SUCCESS" if mac == expected else "MAC_INVALID")


@pytest.mark.parametrize("bits", quick_for(128, (128, 192, 256)))
@pytest.mark.parametrize("name", ["ECB_NOPAD", "CBC_NOPAD", "CTR"])
def test_ciphers(ta, draw, name, bits):
    # The counter carries out of its low word.
    secret, iv = draw.randbytes(bits // 8), draw.randbytes(8) + b"\xff" * 7 + b"\xfd"
    mode = {"ECB": modes.ECB(), "CBC": modes.CBC(iv), "CTR": modes.CTR(iv)}[name[:3]]
    plain = draw.randbytes(331 if name == "CTR" else 320)
    secret_text = Cipher(algorithms.AES(secret), mode).encryptor().update(plain)
    key = ta.secret("AES", secret)
    for way, given, expected in (("ENCRYPT", plain, secret_text), ("DECRYPT", secret_text, plain)):
        allocation, (*first, last) = (f"AES_{name}", way, bits), pieces(draw, given, 5)
        operation = ta.operation(*allocation, key)
        ta.call("TEE_CipherInit", operation, *sized(iv))
        assert ta.needs("TEE_CipherUpdate", operation, *sized(given[:32]), room=31) == 32
        made = b"".join(ta.output("TEE_CipherUpdate", operation, *sized(each)) for each in first)
        operation = copied(ta, operation, *allocation)
        assert made + ta.output("TEE_CipherDoFinal", operation, *sized(last)) == expected


@pytest.mark.nightly
def test_input_and_output_may_overlap(either, draw):
    secret, plain = draw.randbytes(16), draw.randbytes(96)
    expected = Cipher(algorithms.AES(secret), modes.CBC(bytes(16))).encryptor().update(plain)
    operation = either.operation("AES_CBC_NOPAD", "ENCRYPT", 128, either.secret("AES", secret))
    for offset in (0, 7, 20, 33):
        either.call("TEE_CipherInit", operation, bytes(16), 16)
        assert either.output("TEE_CipherUpdate", operation, plain[:5], 5) == b""
        both = Buffer(bytes(20) + plain[5:] + bytes(40))
        either.must("TEE_CipherDoFinal", operation, both + 20, 91, both + offset, either.size(96))
        assert both.data[offset : offset + 96] == expected


def sealed(name, secret, nonce, aad, plain, tag_bytes):
    if name == "CCM":
        return aead.AESCCM(secret, tag_bytes).encrypt(nonce, plain, aad)
    return aead.AESGCM(secret).encrypt(nonce, plain, aad)[: len(plain) + tag_bytes]


def begin_sealing(ta, draw, allocation, key, nonce, aad, text, tag_bytes):
    """Returns the operation, its output so far, and the rest of the input."""
    operation, (*first, last) = ta.operation(*allocation, key), pieces(draw, text, 3)
    ta.must("TEE_AEInit", operation, *sized(nonce), 8 * tag_bytes, len(aad), len(text))
    for piece in pieces(draw, aad, 2):
        ta.call("TEE_AEUpdateAAD", operation, *sized(piece))
        operation = copied(ta, operation, *allocation)
    made = b"".join(ta.output("TEE_AEUpdate", operation, *sized(each)) for each in first)
    return copied(ta, operation, *allocation), made, last


@pytest.mark.parametrize(
    ("name", "bits", "nonce_bytes", "aad_bytes", "text_bytes", "tag_bytes"),
    [
        ("GCM", 256, 12, 37, 333, 16),
        ("CCM", 128, 13, 30, 333, 8),
        pytest.param("GCM", 128, 61, 0, 0, 12, marks=nightly),
        pytest.param("GCM", 192, 8, 9000, 16, 13, marks=nightly),
        pytest.param("CCM", 192, 7, 0, 32, 4, marks=nightly),
        pytest.param("CCM", 256, 12, 14, 0, 16, marks=nightly),
        pytest.param("CCM", 256, 11, 0xFEFF, 1, 10, marks=nightly),
        pytest.param("CCM", 256, 11, 0xFF00, 500, 10, marks=nightly),
    ],
)
def test_authenticated_ciphers(
    either, draw, name, bits, nonce_bytes, aad_bytes, text_bytes, tag_bytes
):
    ta, sizes = either, (bits // 8, nonce_bytes, aad_bytes, text_bytes)
    secret, nonce, aad, plain = map(draw.randbytes, sizes)
    expected, key = sealed(name, secret, nonce, aad, plain, tag_bytes), ta.secret("AES", secret)
    text, tag = expected[:text_bytes], expected[text_bytes:]

    allocation = (f"AES_{name}", "ENCRYPT", bits)
    operation, made, last = begin_sealing(ta, draw, allocation, key, nonce, aad, plain, tag_bytes)
    final = ("TEE_AEEncryptFinal", operation, *sized(last), out := Buffer(600))
    assert ta.needs(*final, ta.size(600), room=tag_bytes - 1) == tag_bytes
    assert ta.output(*final, size := ta.size(600)) == tag
    assert made + out.data[: ta.read_size(size)] == text

    allocation = (f"AES_{name}", "DECRYPT", bits)
    for given in (tag, flipped(tag), tag[:-1]):
        operation, made, last = begin_sealing(
            ta, draw, allocation, key, nonce, aad, text, tag_bytes
        )
        out, size = Buffer(600), ta.size(600)
        result = ta.TEE_AEDecryptFinal(operation, *sized(last), out, size, *sized(given))
        if given == tag:
            assert (result, made + out.data[: ta.read_size(size)]) == ("SUCCESS", plain)
        else:
            assert (result, out.data) == ("MAC_INVALID", bytes(600))


@pytest.mark.nightly
def test_what_is_not_supported_is_refused(ta):
    for algorithm, mode, bits in (
        (T.ALG_AES_XTS, T.MODE_ENCRYPT, 128),
        (T.ALG_SHA3_256, T.MODE_DIGEST, 0),
        (T.ALG_AES_CTR, T.MODE_SIGN, 128),
        (T.ALG_AES_CTR, T.MODE_ENCRYPT, 160),
        (T.ALG_HMAC_SHA256, T.MODE_MAC, 128),
        (T.ALG_ECDSA_SHA256, T.MODE_SIGN, 255),
        (T.ALG_RSAES_PKCS1_V1_5, T.MODE_DECRYPT, 8192),
    ):
        handle = Buffer(b"not null")
        assert ta.TEE_AllocateOperation(handle, algorithm, mode, bits) == "NOT_SUPPORTED"
        assert handle.value == 0
    assert ta.TEE_AllocateTransientObject(T.TYPE_DES3, 192, Buffer()) == "NOT_SUPPORTED"
    gcm = ta.operation("AES_GCM", "ENCRYPT", 128, ta.secret("AES", bytes(16)))
    assert ta.TEE_AEInit(gcm, bytes(12), 12, 64, 0, 0) == "NOT_SUPPORTED"
    asked = [
        (T.ALG_AES_GCM, 0),
        (T.ALG_ECDSA_SHA256, 3),
        (T.ALG_ECDSA_SHA256, 6),
        (T.ALG_X25519, 0),
    ]
    supported = [ta.TEE_IsAlgorithmSupported(*each) == "SUCCESS" for each in asked]
    assert supported == [True, True, False, False]


@pytest.mark.nightly
def test_an_operation_reports_its_state(either):
    def state():
        either.call("TEE_GetOperationInfo", operation, info := Buffer(32))
        *fixed, bits, usage, flags = struct.unpack("<8I", info.data)
        assert fixed == [T.ALG_HMAC_SHA1, T.OPERATION_MAC, T.MODE_MAC, 20, 512]
        more = struct.unpack("<10I", either.output("TEE_GetOperationInfoMultiple", operation))
        assert (*more[:6], *more[7:]) == (*fixed, flags, 1, bits, T.USAGE_MAC)
        assert usage == (T.USAGE_MAC)
        return bits, flags, more[6]

    operation, keyed = either.operation("HMAC_SHA1", "MAC", 512), T.HANDLE_FLAG_KEY_SET
    assert either.needs("TEE_GetOperationInfoMultiple", operation, room=39) == 40
    assert state() == (0, 0, T.OPERATION_STATE_INITIAL)
    either.must("TEE_SetOperationKey", operation, either.secret("HMAC_SHA1", bytes(20)))
    either.call("TEE_MACInit", operation, None, 0)
    assert state() == (160, keyed | T.HANDLE_FLAG_INITIALIZED, T.OPERATION_STATE_ACTIVE)
    either.call("TEE_ResetOperation", operation)
    assert state() == (160, keyed, T.OPERATION_STATE_INITIAL)
    either.must("TEE_SetOperationKey", operation, None)
    assert state() == (0, 0, T.OPERATION_STATE_INITIAL)


def test_an_object_is_filled_copied_restricted_and_reset(either):
    ta, key = either, either.empty("AES", 256)
    assert tuple(vars(ta.info(key)).values()) == (T.TYPE_AES, 0, 256, 0xFFFFFFFF, 0, 0, 0)
    ta.call("TEE_InitRefAttribute", attribute := Buffer(24), T.ATTR_SECRET_VALUE, 0x1234, 20)
    assert struct.unpack("<I4xQI4x", attribute.data) == (T.ATTR_SECRET_VALUE, 0x1234, 20)
    ta.call("TEE_InitValueAttribute", attribute, T.ATTR_ECC_CURVE, 3, 4)
    assert struct.unpack("<I4xII8x", attribute.data) == (T.ATTR_ECC_CURVE, 3, 4)
    odd = [(T.ATTR_SECRET_VALUE, bytes(20))]
    assert ta.TEE_PopulateTransientObject(key, odd, 1) == "BAD_PARAMETERS"
    ta.must("TEE_GenerateKey", key, 192, None, 0)
    secret = ta.attribute(key, "SECRET_VALUE")
    assert ta.needs("TEE_GetObjectBufferAttribute", key, T.ATTR_SECRET_VALUE, room=23) == 24
    assert ta.TEE_GetObjectValueAttribute(key, T.ATTR_ECC_CURVE, None, None) == "ITEM_NOT_FOUND"

    ta.call("TEE_RestrictObjectUsage", key, T.USAGE_EXTRACTABLE | T.USAGE_MAC | T.USAGE_ENCRYPT)
    ta.must("TEE_RestrictObjectUsage1", key, T.USAGE_EXTRACTABLE | T.USAGE_MAC | T.USAGE_DECRYPT)
    ta.call("TEE_CopyObjectAttributes", copy := ta.empty("AES", 192), key)
    info = ta.info(copy, "TEE_GetObjectInfo")
    assert (info.bits, info.flags) == (192, T.HANDLE_FLAG_INITIALIZED)
    assert info.usage == T.USAGE_EXTRACTABLE | T.USAGE_MAC
    ta.call("TEE_ResetTransientObject", key)
    assert (ta.info(key).bits, ta.info(key).usage) == (0, 0xFFFFFFFF)
    ta.must("TEE_GenerateKey", key, 192, None, 0)
    assert ta.attribute(copy, "SECRET_VALUE") == secret != ta.attribute(key, "SECRET_VALUE")


def big(number, size=None):
    return number.to_bytes(size or (number.bit_length() + 7) // 8, "big")


def number_in(ta, key, name):
    return int.from_bytes(ta.attribute(key, name), "big")


def curve_attribute(bits):
    return T.ATTR_ECC_CURVE, (NUMBERS[f"ECC_CURVE_NIST_P{bits}"], 0)


def point_attributes(public):
    numbers = public.public_numbers()
    return [
        (T.ATTR_ECC_PUBLIC_VALUE_X, big(numbers.x, 70)),
        (T.ATTR_ECC_PUBLIC_VALUE_Y, big(numbers.y)),
    ]


def generated_on_curve(ta, kind, bits):
    key = ta.empty(f"{kind}_KEYPAIR", bits)
    ta.must("TEE_GenerateKey", key, bits, [curve_attribute(bits)], 1)
    ta.must("TEE_GetObjectValueAttribute", key, T.ATTR_ECC_CURVE, curve := Buffer(4), None)
    assert curve.value == NUMBERS[f"ECC_CURVE_NIST_P{bits}"]
    x, y = (number_in(ta, key, f"ECC_PUBLIC_VALUE_{each}") for each in "XY")
    public = ec.EllipticCurvePublicNumbers(x, y, CURVES[bits]())
    private = ec.EllipticCurvePrivateNumbers(number_in(ta, key, "ECC_PRIVATE_VALUE"), public)
    return key, private.private_key()  # which checks that the halves belong together


@pytest.mark.parametrize("bits", quick_for(256, CURVES))
def test_ecdsa(ta, draw, bits):
    name, size = SHAS[list(CURVES).index(bits)], (bits + 7) // 8
    key, private = generated_on_curve(ta, "ECDSA", bits)
    digest = hashlib.new(name, draw.randbytes(9)).digest()
    scheme = ec.ECDSA(utils.Prehashed(getattr(hashes, name)()), deterministic_signing=True)

    def raw(signature):
        return b"".join(big(each, size) for each in utils.decode_dss_signature(signature))

    sign = ("TEE_AsymmetricSignDigest", ta.operation(f"ECDSA_{name}", "SIGN", bits, key), None, 0)
    assert ta.needs(*sign, *sized(digest), room=size) == 2 * size
    assert ta.output(*sign, *sized(digest)) == raw(private.sign(digest, scheme))

    other = ec.derive_private_key(draw.getrandbits(180), CURVES[bits]())
    attributes = [*point_attributes(other.public_key()), curve_attribute(bits)]
    public = ta.key("ECDSA_PUBLIC_KEY", 521, attributes)
    verify, good = (
        ta.operation(f"ECDSA_{name}", "VERIFY", bits, public),
        raw(other.sign(digest, scheme)),
    )
    for signature in (good, flipped(good), good[1:], bytes(2 * size)):
        result = ta.TEE_AsymmetricVerifyDigest(verify, None, 0, *sized(digest), *sized(signature))
        assert result == ("SUCCESS" if signature == good else "SIGNATURE_INVALID")
    attributes[0] = (attributes[0][0], flipped(attributes[0][1]))
    with pytest.raises(Failure, match="BAD_PARAMETERS"):
        ta.key("ECDSA_PUBLIC_KEY", bits, attributes)


@pytest.mark.parametrize("bits", quick_for(192, CURVES))
def test_ecdh(ta, draw, bits):
    key, private = generated_on_curve(ta, "ECDH", bits)
    other = ec.derive_private_key(draw.getrandbits(180), CURVES[bits]()).public_key()
    operation, point = (
        ta.operation("ECDH_DERIVE_SHARED_SECRET", "DERIVE", bits, key),
        point_attributes(other),
    )
    ta.call("TEE_DeriveKey", operation, point, 2, derived := ta.empty("GENERIC_SECRET", 528))
    assert ta.attribute(derived, "SECRET_VALUE") == private.exchange(ec.ECDH(), other)
    point[1], derived = (point[1][0], flipped(point[1][1])), ta.empty("GENERIC_SECRET", 528)
    with ta.panics("not on the curve"):
        ta.call("TEE_DeriveKey", operation, point, 2, derived)


@cache
def rsa_key(bits):
    return rsa.generate_private_key(65537, bits)


def rsa_parts(private):
    own = private.private_numbers()
    public = own.public_numbers
    return [public.n, public.e, own.d, own.p, own.q, own.dmp1, own.dmq1, own.iqmp]


def rsa_attributes(private):
    parts = zip(RSA_PARTS, rsa_parts(private), strict=True)
    return [(NUMBERS[f"ATTR_RSA_{name}"], big(part)) for name, part in parts]


def rsa_halves(ta, private, count=8):
    pair = ta.key("RSA_KEYPAIR", private.key_size, rsa_attributes(private)[:count])
    ta.must("TEE_CopyObjectAttributes1", public := ta.empty("RSA_PUBLIC_KEY", 4096), pair)
    with pytest.raises(Failure, match="ITEM_NOT_FOUND"):
        ta.attribute(public, "RSA_PRIVATE_EXPONENT")
    return pair, public


@pytest.mark.parametrize("name", quick_for("SHA256", ("MD5", *SHAS)))
def test_rsa_signatures(ta, draw, name):
    bits = {"SHA256": 1024, "SHA512": 4096}.get(name, 2048)
    private, digest = rsa_key(bits), hashlib.new(name, draw.randbytes(9)).digest()
    (pair, public), hashing = rsa_halves(ta, private), getattr(hashes, name)()
    cases = [(f"V1_5_{name}", padding.PKCS1v15(), [])]
    if name != "MD5":
        salted = [(T.ATTR_RSA_PSS_SALT_LENGTH, (5, 0))]
        cases.append((f"PSS_MGF1_{name}", padding.PSS(padding.MGF1(hashing), len(digest)), []))
        cases.append((f"PSS_MGF1_{name}", padding.PSS(padding.MGF1(hashing), 5), salted))
    for algorithm, scheme, attributes in cases:
        sign = ta.operation(f"RSASSA_PKCS1_{algorithm}", "SIGN", bits, pair)
        verify = ta.operation(f"RSASSA_PKCS1_{algorithm}", "VERIFY", bits, public)
        given = (*sized(attributes), *sized(digest))
        assert ta.needs("TEE_AsymmetricSignDigest", sign, *given, room=100) == bits // 8
        made = ta.output("TEE_AsymmetricSignDigest", sign, *given)
        private.public_key().verify(made, digest, scheme, utils.Prehashed(hashing))
        good = private.sign(digest, scheme, utils.Prehashed(hashing))
        for signature in (good, flipped(good), b"\xff" * len(good)):
            result = ta.TEE_AsymmetricVerifyDigest(verify, *given, *sized(signature))
            assert result == ("SUCCESS" if signature == good else "SIGNATURE_INVALID")


@pytest.mark.parametrize("name", quick_for("SHA1", ("V1_5", *SHAS)))
def test_rsa_encryption(ta, draw, name):
    bits = 1024 if name in ("V1_5", "SHA1") else 2048
    private, plain = rsa_key(bits), draw.randbytes(40)
    pair, public = rsa_halves(ta, private, count=3 if name == "V1_5" else 8)
    algorithm, scheme, label = "RSAES_PKCS1_V1_5", padding.PKCS1v15(), sized([])
    if name != "V1_5":
        hashing, algorithm = getattr(hashes, name)(), f"RSAES_PKCS1_OAEP_MGF1_{name}"
        scheme = padding.OAEP(padding.MGF1(hashing), hashing, b"label")
        label = sized([(T.ATTR_RSA_OAEP_LABEL, b"label")])
    encrypt = ("TEE_AsymmetricEncrypt", ta.operation(algorithm, "ENCRYPT", bits, public), *label)
    decrypt = ("TEE_AsymmetricDecrypt", ta.operation(algorithm, "DECRYPT", bits, pair), *label)
    assert private.decrypt(ta.output(*encrypt, *sized(plain)), scheme) == plain
    text = private.public_key().encrypt(plain, scheme)
    assert ta.needs(*decrypt, *sized(text), room=39) == 40
    assert ta.output(*decrypt, *sized(text), room=40) == plain
    for call, given, result in (
        (encrypt, bytes(bits // 8 - 5), "BAD_PARAMETERS"),
        (decrypt, text[1:], "BAD_PARAMETERS"),
        (decrypt, big(1, bits // 8), "CIPHERTEXT_INVALID"),
    ):
        with pytest.raises(Failure, match=result):
            ta.output(*call, *sized(given))


def test_an_rsa_key_whose_parts_do_not_agree_is_refused(ta):
    attributes = rsa_attributes(rsa_key(1024))
    attributes[3] = T.ATTR_RSA_PRIME1, attributes[4][1]
    with pytest.raises(Failure, match="BAD_PARAMETERS"):
        ta.key("RSA_KEYPAIR", 1024, attributes)


@pytest.mark.parametrize(("bits", "exponent"), [(512, 17), pytest.param(1536, None, marks=nightly)])
@pytest.mark.nightly
def test_rsa_keys_are_generated(ta, bits, exponent):
    key = ta.empty("RSA_KEYPAIR", bits)
    even = [(T.ATTR_RSA_PUBLIC_EXPONENT, b"\4")]
    assert ta.TEE_GenerateKey(key, bits, even, 1) == "BAD_PARAMETERS"
    chosen = [(T.ATTR_RSA_PUBLIC_EXPONENT, big(exponent, 4))] if exponent else []
    ta.must("TEE_GenerateKey", key, bits, *sized(chosen))
    n, e, d, p, q, *rest = (number_in(ta, key, f"RSA_{name}") for name in RSA_PARTS)
    assert (n.bit_length(), e) == (bits, exponent or 65537)
    rsa.RSAPrivateNumbers(p, q, d, *rest, rsa.RSAPublicNumbers(e, n)).private_key()


@nightly
def test_a_client_can_cancel_the_search_for_an_rsa_key(machine, ta):
    other, key, began = machine.open(3), ta.empty("RSA_KEYPAIR", 2048), machine.guest.now_s
    other.call("TEE_SetInstanceData", 77)
    with pytest.raises(Failure, match="CANCEL from 3"):
        ta.call("TEE_GenerateKey", key, 2048, None, 0, cancel_ms=20)
    assert machine.guest.now_s - began < 1
    assert other.call("TEE_GetInstanceData") == 77
