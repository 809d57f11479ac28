"""OP-TEE's example TAs and clients, built unchanged from the folder that the environment names."""

import hashlib
import hmac
import os
import re
from pathlib import Path

import pytest

from bulkhead.build.system import build_system
from bulkhead.rig.guest import boot
from bulkhead.rules import load_rules

VARIABLE = "BULKHEAD_TA_EXAMPLES"
EXAMPLES = ("hello_world", "aes", "hotp", "random", "secure_storage")
FURTHER = ("sha", "ecdsa", "ecdh", "acipher", "sign_verify")  # which older releases lack

pytestmark = pytest.mark.peer_tas


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Gives a client's output, once it has ended with that status."""
    examples, folder = Path(os.environ.get(VARIABLE, "")).resolve(), tmp_path_factory.mktemp("peer")
    if not (examples / EXAMPLES[0] / "ta").is_dir():
        pytest.fail(f"set {VARIABLE} to a folder of OP-TEE's examples", pytrace=False)
    present = [*EXAMPLES, *(name for name in FURTHER if (examples / name).is_dir())]
    text = (Path(__file__).parent / "rules.toml").read_text().partition("[tenants.client")[0]
    for name in present:
        key, home = name.replace("_", "-"), examples / name
        text += f'[tenants.ta.{key}]\nsource = "{home}/ta"\ndeveloper = "examples"\n'
        text += f'[tenants.client.x-{key}]\nsource = "{home}/host"\n'
        text += f'include = ["{home}/ta/include"]\n'
    (folder / "rules.toml").write_text(text)

    with boot(build_system(load_rules(folder / "rules.toml")), folder) as guest:

        def client(name, arguments="", status=0):
            if name not in present:
                pytest.skip(f"{examples} has no {name}")
            ending, output = guest.shell(f"x-{name.replace('_', '-')} {arguments} 2>&1", 1800)
            assert ending == status, output
            return output

        yield client


def test_hello_world(run):
    assert run("hello_world").splitlines() == [
        "Invoking TA to increment 42",
        "TA incremented value to 43",
    ]


@pytest.mark.parametrize("mode", ["", "ECB", "CBC", "CTR", "CCM", "GCM"])
def test_aes(run, mode):
    verdict = run("aes", mode and f"TA_AES_ALGO_{mode}").splitlines()[-1]
    assert verdict.endswith("successful!" if mode in ("CCM", "GCM") else "decoded text match")


def test_hotp(run):
    def hotp(count):
        mac = hmac.digest(b"12345678901234567890", count.to_bytes(8, "big"), "sha1")
        return (int.from_bytes(mac[mac[-1] & 15 :][:4], "big") & 0x7FFFFFFF) % 1_000_000

    values = [int(each) for each in re.findall(r"HOTP: (\d+)", run("hotp"))]
    assert values == [hotp(count) for count in range(10)]
    assert values[0] == 755224  # RFC 4226


def test_random(run):
    drawn = {re.search(r"value = 0x([0-9a-f]{24,32})$", run("random"))[1] for _ in range(4)}
    assert len(drawn) == 4


def test_secure_storage(run):
    """Each run is in a new tenant, and finds what the last one left."""
    outputs = [run("secure_storage") for _ in range(3)]
    assert all("Read back the object" in each and "We're done" in each for each in outputs)
    found = [re.search(r"Object (not found|found) in TA", each)[1] for each in outputs]
    assert found == ["not found", "found", "not found"]


@pytest.mark.parametrize("name", ["SHA1", "SHA224", "SHA256", "SHA384", "SHA512"])
def test_sha(run, name):
    assert f"digest: {hashlib.new(name, b'text').hexdigest()}" in run("sha", f"text {name}")
    assert "MAC successfully matching" in run("sha", f"text HMAC_{name}")


def test_sha_with_cmac_and_without_sha3(run):
    assert "MAC successfully matching" in run("sha", "text AES_CMAC")
    assert "0xffff000a" in run("sha", "text SHA3_256", status=1)


@pytest.mark.parametrize("name", ["SHA1", "SHA224", "SHA256", "SHA384", "SHA512"])
def test_ecdsa(run, name):
    assert "verify signature successfully" in run("ecdsa", f"ECDSA_{name}")


def test_ecdh(run):
    assert re.search(r"ECDH shared secret \(\d\d bytes\).*\n[0-9a-f]{48}", run("ecdh"))


@pytest.mark.parametrize("arguments", ["2048 text", "1024 text TA_ALG_OAEP_MGF1_SHA256"])
def test_acipher(run, arguments):
    assert "message is matching successfully" in run("acipher", arguments)


@pytest.mark.parametrize("arguments", ["", "2048 PKCS1_PSS_MGF1_SHA256"])
def test_sign_verify(run, arguments):
    assert "successful. Signature length: 256 bytes" in run("sign_verify", arguments)
