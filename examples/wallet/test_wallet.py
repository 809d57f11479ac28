"""The wallet signs what its owner approves, and nothing else."""

import re
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.hashes import SHA256

RULES = Path(__file__).with_name("rules.toml")


def public_key(said):
    point = bytes.fromhex("04" + said.removeprefix("Key: "))
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def verified(key, said):
    """The order, if the signature is this key's of it."""
    order, r, s = re.fullmatch(r"(.*)\nSignature: (\w{64})(\w{64})", said).groups()
    signature = utils.encode_dss_signature(int(r, 16), int(s, 16))
    key.verify(signature, order.encode(), ec.ECDSA(SHA256()))
    return order


def test_it_signs_for_its_owner_and_locks_out_a_thief(rig):
    with rig.boot(rules=RULES) as console:

        def wallet(words, status=0):
            """Each command has a tenant of its own, so only storage can link them."""
            before = len(console.lines("linux"))
            found, said = console.guest.shell(f"wallet {words}")
            assert found == status, said
            assert ("Signature" in said) == (status == 0 and words.startswith("pay"))
            console.expect(r"pages of tenant \d back", program="linux")
            assert "[donated" in console.lines("linux")[before]
            return said

        assert "there is no wallet" in wallet("pay 5 bob", 1)
        created = wallet("create")
        key = public_key(created)
        assert "a wallet already" in wallet("create", 1)
        assert wallet("key") == created
        assert verified(key, wallet("pay 5 bob")) == "Order 1: pay 5 to bob"

        assert "refused" in wallet("pay 900 eve", 1)
        assert "a payee is" in wallet(r"pay 900 $(printf 'eve\b\b\bbob')", 1)
        for _ in range(2):
            assert "PIN was wrong" in wallet("pay 900 mallory", 1)
        assert verified(key, wallet("pay 12 carol")) == "Order 2: pay 12 to carol"
        for _ in range(3):
            assert "PIN was wrong" in wallet("pay 900 mallory", 1)
        assert "locked" in wallet("pay 5 bob", 1)
