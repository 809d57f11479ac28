"""TAs, developers' keys and the device key, through the commands that a deployment uses."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.build import device_key
from bulkhead.build.keyring import ExperimentKeyring, Keyring
from bulkhead.build.keys import fingerprint
from bulkhead.build.ta import compile_ta, properties_of, sign_ta
from bulkhead.build.ta_file import TaFile
from bulkhead.build.tenants import developer_key, tenant_files
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.paths import EXAMPLES, FIRMWARE
from bulkhead.rules import load_rules

UUID = "7a11e70b-5c2d-4e8f-9a41-6d0c3be25718"
SOURCE = 'source = "ta"\ndeveloper = "alice"'
KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "wallet", tmp_path / "my wallet"))
    monkeypatch.setenv("BULKHEAD_KEYS", str(tmp_path / "keys"))
    monkeypatch.delenv("BULKHEAD_PASSPHRASE", raising=False)


@pytest.fixture(scope="module")
def program():
    return compile_ta(FIRMWARE, EXAMPLES / "wallet/ta").stripped


def edit(old, new, path=Path("rules.toml")):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_developers_name_signs_as_the_rules_do(bulkhead, capsys):
    built = bulkhead("ta build ta --developer alice")
    assert (built["file"], built["uuid"], built["development"]) == (f"{UUID}.ta", UUID, True)
    assert built["fingerprint"] == fingerprint(developer_key("alice").public_key())
    assert (built["flags"], built["heap_bytes"]) == (["single-instance", "multi-session"], 16384)
    assert bulkhead(f"ta show {UUID}.ta") == built
    assert main(["ta", "show", built["file"]]) == 0
    assert f"a development key {built['fingerprint']}" in capsys.readouterr().out


def test_a_key_that_others_can_read_draws_a_warning(bulkhead, caplog):
    Path(bulkhead("key developer alice")["private"]).chmod(0o644)
    bulkhead("ta build ta --key alice --output w.ta")
    assert "Other users can read the key" in caplog.text


def test_an_encrypted_key_signs_by_its_name(bulkhead, monkeypatch):
    monkeypatch.setenv("BULKHEAD_PASSPHRASE", "right")
    made = bulkhead("key developer alice --encrypt")
    assert "never replaced" in bulkhead("key developer alice", 2)
    built = bulkhead("ta build ta --key alice --output w.ta")
    assert (built["fingerprint"], built["development"]) == (made["fingerprint"], False)
    monkeypatch.setenv("BULKHEAD_PASSPHRASE", "wrong")
    assert "passphrase is wrong" in bulkhead("ta build ta --key alice", 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("build ta", "--key --developer is required"),
        ("build ta --developer ../x", "a developer's name"),
        ("build ta --key nobody", "cannot read the key"),
        ("build host --developer a", "no user_ta_header_defines.h"),
        ("build ta --developer a --output rules.toml", "so it is not replaced"),
        ("show rules.toml", "not a TA"),
        ("show ta", "cannot read the file"),
    ],
)
def test_bad_input_is_named(bulkhead, line, cause):
    assert cause in bulkhead(f"ta {line}", 2)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(at=st.integers(0, 400), bit=st.integers(0, 7), cuts=st.booleans())
def test_any_damage_is_refused(program, at, bit, cuts):
    content = bytearray(sign_ta(KEY, properties_of(program), program))
    content[at] ^= 1 << bit
    with pytest.raises(InputError):
        TaFile.parse(bytes(content[:at] if cuts else content), Path("x.ta"))


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(changes=st.dictionaries(st.integers(0, 240), st.integers(0, 255), min_size=1))
def test_a_signed_program_that_is_junk_is_read_or_refused(program, changes):
    junk = bytes(changes.get(at, byte) for at, byte in enumerate(program[:256])) + program[256:]
    with suppress(InputError):
        TaFile.parse(sign_ta(KEY, properties_of(program), junk), Path("x.ta"))


@pytest.mark.parametrize(
    ("old", "new", "heap_bytes", "cause"),
    [
        ("count = 2", 'memory = "112KiB"', 0, r"15: .*needs a 'memory' of \d+KiB, and has 112KiB"),
        ("", "", 1 << 20, r"15: .*needs a 'donation' of \d+KiB, and has 1MiB"),
        ("[device", '[tenants.ta.twin]\nfile = "w.ta"\n[device', 0, "22: .*and so has 'wallet'"),
        ("client.wallet", "client.sh", 0, "18: Linux has a /bin/sh already"),
    ],
)
def test_the_build_refuses_what_could_not_run(program, old, new, heap_bytes, cause):
    properties = replace(properties_of(program), heap_bytes=heap_bytes)
    Path("w.ta").write_bytes(sign_ta(KEY, properties, program))
    edit(SOURCE, 'file = "w.ta"')
    edit(old, new)
    rules = load_rules(Path("rules.toml"))
    with pytest.raises(InputError, match=f"^rules.toml:{cause}"):
        tenant_files(FIRMWARE, rules, rules.tenancy, 0, ())


def test_a_real_device_key_goes_only_with_a_real_signing_key_and_never_to_an_experiment(bulkhead):
    def taken(keyring):
        return keyring.device_key(load_rules(Path("rules.toml")).partition("tenants"))

    development = taken(Keyring())
    path = Path(bulkhead("key device")["device_key"])
    assert path.stat().st_mode & 0o777 == 0o600
    assert "never replaced" in bulkhead("key device", 2)
    assert taken(Keyring()) == development
    assert taken(Keyring(device_key=path)).path == path
    edit("devices =", f"{bulkhead('key new tenants')['line']}\ndevices =")
    assert (taken(Keyring()).path, taken(Keyring()).is_development) == (path, False)
    assert taken(ExperimentKeyring()) == development


def test_a_release_refuses_each_kind_of_development_key(bulkhead):
    def refusal(more=""):
        return bulkhead(f"build --rules rules.toml --release {more}", 2)

    assert "there is no device key" in refusal()
    assert "a development key would sign ta 'wallet'" in refusal()
    bulkhead("ta build ta --developer alice --output w.ta")
    edit(SOURCE, 'file = "w.ta"')
    assert "a development key signed ta 'wallet'" in refusal()
    texts = {
        device_key.development_device_key().secret.hex().upper(): "a development device key",
        "00" * 32: "not random",
        "secret": "64 hexadecimal digits",
    }
    for text, cause in texts.items():
        Path("given.key").write_text(text)
        assert cause in refusal("--device-key given.key")


@pytest.mark.nightly
def test_a_release_holds_the_given_device_key_and_does_not_print_it(bulkhead):
    edit("devices =", f"{bulkhead('key new tenants')['line']}\ndevices =")
    bulkhead("key developer alice")
    bulkhead("ta build ta --key alice --output w.ta")
    edit(SOURCE, 'file = "w.ta"')
    bulkhead("key device --output robot.key")
    bulkhead("sign zygote")
    built = bulkhead("build --rules rules.toml --release --device-key robot.key --signed signed")
    secret = Path("robot.key").read_text().strip()
    assert secret not in json.dumps(built)
    assert bytes.fromhex(secret) in Path("build/firmware.bin").read_bytes()
    assert Path("w.ta").read_bytes() in Path("build/initramfs.cpio").read_bytes()
