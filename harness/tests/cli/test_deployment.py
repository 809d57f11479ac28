"""Keys, signed images and releases, through the commands that a deployment uses."""

import hashlib
import shutil
import sys
from pathlib import Path

import pexpect
import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi
from bulkhead.build import keys
from bulkhead.build.files import write_together
from bulkhead.build.keyring import Keyring
from bulkhead.build.signing import sign_image, signing_key
from bulkhead.build.system import Extras, build_system
from bulkhead.build.verifying import Image
from bulkhead.errors import InputError
from bulkhead.experiments.deployed import settings_for
from bulkhead.experiments.experiment import DEMO_FLIGHT, DRONE_RULES
from bulkhead.paths import DATASETS
from bulkhead.rig.guest import boot
from bulkhead.rules import load_rules

RULES = """\
[partition.safety]
cpu = { budget = "3ms", period = "10ms", priority = 3 }
memory = "1MiB"
key = "safety.pub"

[partition.cabin]
cpu = { budget = "2ms", period = "10ms", priority = 2 }
memory = "1MiB"
key = "cabin.pub"

[partition.linux]
cpu = { budget = "3ms", period = "10ms", priority = 1 }
memory = "1MiB"

[enclave.beat]
partition = "safety"
program = "say.c"
period = "10ms"
started_by = ["linux"]

[enclave.planner]
partition = "cabin"
program = "say.c"
period = "10ms"

[topic.said]
size = "8B"
publish = { safety = "100/s" }
subscribe = ["linux"]
"""
SAY = """\
#include <bulkhead.h>

int main(void)
{
    struct bh_topic said;
    if (bh_advertise(&said, "said") < 0)
        return 0;
    while (bh_next_period() == BH_OK)
        bh_publish(&said, "first", 5);
    return 1;
}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my robot").mkdir()
    (folder / "rules.toml").write_text(RULES)
    (folder / "say.c").write_text(SAY)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("BULKHEAD_KEYS", str(folder / "keys"))
    monkeypatch.delenv("BULKHEAD_PASSPHRASE", raising=False)


@pytest.fixture
def teams(bulkhead):
    """Each keeps its key to itself, outside the key folder."""
    return {
        name: bulkhead(f"key new {name} --private {name}.pem")["fingerprint"]
        for name in ("safety", "cabin")
    }


def edit_rules(old, new=""):
    text = Path("rules.toml").read_text()
    assert old in text
    Path("rules.toml").write_text(text.replace(old, new))


def rules():
    return load_rules(Path("rules.toml"))


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_a_new_key_is_private_and_its_line_works_in_the_rules(bulkhead):
    bulkhead("key new cabin")
    made = bulkhead("key new safety --public public/s.pub")
    edit_rules('key = "safety.pub"', made["line"])
    public = Keyring().private(rules().partition("safety")).public_key()
    assert made["fingerprint"] == hashlib.sha256(public.public_bytes_raw()).hexdigest()[:32]
    assert Path("keys/safety.pem").stat().st_mode & 0o777 == 0o600
    assert Path("keys").stat().st_mode & 0o077 == 0
    assert bulkhead("key list")["keys"][1]["fingerprint"] == made["fingerprint"]
    for name in ("safety", "public/s.pub", "keys/safety.pem"):
        assert bulkhead(f"key show {name}")["public"] == Path("public/s.pub").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("safety --private other.pem", "safety.pub: it exists"),
        ("safety --private safety.pem --public other.pub", "safety.pem: it exists"),
        ("linux --private same --public same", "a file each"),
        ("linux --private new.pem --public say.c/linux.pub", "cannot write the key"),
        ("safty", "no partition 'safty'"),
        ("../safety", "a partition's name"),
        ("linux --encrypt", "no terminal"),
        ("linux --passphrase-file /dev/null", "a passphrase has 1 to"),
        ("linux --passphrase secret", "unrecognized arguments"),
    ],
)
def test_a_key_that_is_refused_changes_nothing(bulkhead, teams, line, cause):
    before = everything()
    assert cause in bulkhead(f"key new {line}", 2)
    assert everything() == before


def test_an_encrypted_key_is_listed_without_its_passphrase_and_signs_with_it(bulkhead, monkeypatch):
    Path("right").write_text("two words\n")
    made = bulkhead("key new safety --passphrase-file right")
    bulkhead("key new cabin")
    pem.load_pem_private_key(Path("keys/safety.pem").read_bytes(), b"two words")
    listed = bulkhead("key list")["keys"][1]
    assert (listed["encrypted"], listed["fingerprint"]) == (True, made["fingerprint"])
    assert "a passphrase is needed" in bulkhead("sign beat", 2)
    monkeypatch.setenv("BULKHEAD_PASSPHRASE", "wrong")
    assert "the passphrase is wrong" in bulkhead("sign beat", 2)
    bulkhead("sign beat --passphrase-file right")
    monkeypatch.setenv("BULKHEAD_PASSPHRASE", "two words")
    assert Image.read(Path("signed/beat.img")).is_signed_by(
        Keyring().private(rules().partition("safety")).public_key()
    )


def test_a_key_that_another_tool_encrypted_signs(bulkhead, monkeypatch):
    key, cipher = Ed25519PrivateKey.generate(), pem.BestAvailableEncryption(b"words")
    Path("own.pem").write_bytes(
        key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, cipher)
    )
    monkeypatch.setenv("BULKHEAD_PASSPHRASE", "words")
    Path("safety.pub").write_text(bulkhead("key show own.pem")["public"])
    bulkhead("key new cabin")
    found = Keyring([Path("own.pem")]).private(rules().partition("safety"))
    assert found.public_key() == key.public_key()


@pytest.mark.nightly
@pytest.mark.parametrize(("again", "status"), [("hidden words", 0), ("others", 2)])
def test_the_prompt_asks_twice_and_does_not_echo(again, status):
    words = ["-m", "bulkhead", "key", "new", "safety", "--encrypt"]
    with pexpect.spawn(sys.executable, words, timeout=120) as child:
        for prompt, answer in (("Passphrase for .*: ", "hidden words"), ("again: ", again)):
            child.expect(prompt)
            assert b"hidden" not in child.before
            child.sendline(answer)
        child.expect(pexpect.EOF)
    assert (child.exitstatus, Path("keys/safety.pem").exists()) == (status, status == 0)


def test_a_key_that_others_can_read_is_warned_of(teams, caplog):
    Keyring([Path("safety.pem")]).private(rules().partition("safety"))
    assert not caplog.text
    Path("safety.pem").chmod(0o644)
    Keyring([Path("safety.pem")]).private(rules().partition("safety"))
    assert "chmod 600" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("beat", "rules.toml:4: to sign for safety"),
        ("beat --key cabin.pem", "rules.toml:4: to sign for safety"),
        ("beat --key safety.pem --key cabin.pem", "cabin.pem: the rules name this key for none"),
        ("beat --key safety.pub", "this is a public key"),
        ("beat --key say.c", "not an Ed25519 key"),
        ("bet", "no enclave 'bet'"),
        ("beat planner --output one.img", "need a folder"),
        ("beat --key safety.pem --output card.img", "not replaced"),
        ("beat --key safety.pem --fence say.c", "none of the drone's programs"),
    ],
)
def test_signing_that_is_refused_changes_nothing(bulkhead, teams, line, cause):
    Path("card.img").write_text("a disk's image")
    before = everything()
    assert cause in bulkhead(f"sign {line}", 2)
    assert everything() == before


def test_verify_says_what_an_image_holds_or_why_it_is_refused(bulkhead, teams):
    bulkhead("sign beat --key safety.pem --output beat.img")
    [facts] = bulkhead("verify beat.img")["images"]
    assert (facts["enclave"], facts["partition"]) == ("beat", "safety")
    assert (facts["fingerprint"], facts["started_by"]) == (teams["safety"], ["linux"])
    image = Image.read(Path("beat.img"))
    assert facts["program_bytes"] == len(image.content) - abi().sizeof("bh_image_header")

    safety, cabin = (keys.KeyFile.read(Path(f"{name}.pem")).unlock() for name in teams)
    forgeries = {
        "not signed by the key of safety": sign_image(cabin, "beat", "safety", image.program),
        "no enclave 'beat' in cabin": sign_image(cabin, "beat", "cabin", image.program),
        r"no partition '\x1b[2J'": sign_image(cabin, "beat", "\x1b[2J", image.program),
        "no development key here": sign_image(cabin, "beat", "linux", image.program),
        "have changed": image.content[:-1] + bytes([image.content[-1] ^ 1]),
        "were signed": image.content + b"\0",
        "no AArch64 program": sign_image(safety, "beat", "safety", b"text"),
    }
    for reason, content in forgeries.items():
        Path("forged.img").write_bytes(content)
        assert reason in bulkhead("verify beat.img forged.img", 1)["images"][1]["reason"]
    assert "not an enclave's image" in bulkhead("verify say.c", 2)
    assert not Path("keys").exists()


def refused_release(bulkhead, options=""):
    before = everything()
    said = bulkhead(f"build --release {options or '--rules rules.toml'}", 2)
    assert everything() == before
    return said


def test_a_release_names_each_partition_that_has_no_key_and_makes_none(bulkhead):
    edit_rules("key = ", "# key = ")
    _, safety, cabin = refused_release(bulkhead).splitlines()
    assert safety.startswith("  rules.toml:1: safety names no key")
    assert cabin.startswith("  rules.toml:6: cabin names no key")
    assert "`bulkhead key new cabin`" in cabin


def test_a_release_refuses_a_development_key_that_the_rules_name(bulkhead, teams):
    public = keys.development_key("any").public_key()
    Path("cabin.pub").write_bytes(keys.public_pem(public))
    assert "rules.toml:9: the key of cabin" in refused_release(bulkhead)

    Path("cabin.pub").write_text(bulkhead("key show any")["public"])
    shutil.rmtree("keys")  # as on another machine
    assert "is a development key" in refused_release(bulkhead)


def test_a_release_refuses_a_shared_key(bulkhead, teams):
    shutil.copy("safety.pub", "cabin.pub")
    assert "rules.toml:9: cabin has the same key as safety" in refused_release(bulkhead)


def test_a_release_refuses_the_demos_mission(bulkhead):
    said = refused_release(bulkhead, "--platform rpi4")
    assert "would have the demo's mission" in said
    assert "the built-in rules name no keys" in said
    shutil.copy(DEMO_FLIGHT.mission, "own.plan")
    assert "mission. Give" not in refused_release(bulkhead, "--mission own.plan")


def test_only_the_drones_own_programs_get_its_settings_unasked(teams):
    assert settings_for(rules()) == {}
    assert list(settings_for(rules(), DEMO_FLIGHT.mission)) == ["planner"]
    assert {"planner", "gateway"} <= settings_for(load_rules(DRONE_RULES)).keys()


def test_a_release_of_images_signed_elsewhere_needs_no_private_key(bulkhead, teams):
    bulkhead("sign beat --key safety.pem --output from-safety")
    assert "to sign for cabin" in refused_release(
        bulkhead, "--rules rules.toml --signed from-safety"
    )
    bulkhead("sign planner --key cabin.pem --output from-cabin")
    for name in teams:
        Path(f"{name}.pem").unlink()
    Path("say.c").write_text("#error The builder compiles neither.\n")
    made = bulkhead("build --rules rules.toml --release --signed from-safety --signed from-cabin")
    assert (made["keys"], made["development_keys"]) == (teams, [])
    assert any("seed of its random numbers is public" in each for each in made["cautions"])
    firmware = Path("build/firmware.bin").read_bytes()
    assert Path("from-safety/beat.img").read_bytes() in firmware
    assert Path("from-cabin/planner.img").read_bytes() in firmware
    assert not Path("keys").exists()


def test_the_build_refuses_an_image_of_another_key_or_mission(bulkhead, teams):
    shutil.copy(DATASETS / "missions/demo.plan", "own.plan")
    bulkhead("sign planner --key cabin.pem --mission own.plan")
    options = "--rules rules.toml --signed signed --key safety.pem"
    assert "other rules or another mission" in refused_release(bulkhead, options)
    Path("cabin.pub").unlink()
    bulkhead("key new cabin")
    assert "planner.img: its header is not signed by" in refused_release(bulkhead, options)


@pytest.mark.nightly
def test_a_static_image_is_taken_only_under_the_rules_that_it_was_signed_with(bulkhead, teams):
    Path("tool.c").write_text("int main(void) { return 0; }\n")
    edit_rules('program = "say.c"\nperiod = "10ms"\nstarted', 'static = "tool.c"\nstarted')
    edit_rules('memory = "1MiB"', 'memory = "3MiB"')
    bulkhead("sign beat --key safety.pem")
    options = "--rules rules.toml --signed signed --key cabin.pem"
    bulkhead(f"build --release {options}")
    assert Path("signed/beat.img").read_bytes() in Path("build/initramfs.cpio").read_bytes()
    edit_rules('static = "tool.c"', 'static = "tool.c"\narguments = ["--other"]')
    assert "signed with other rules" in refused_release(bulkhead, options)


def test_experiments_do_without_the_named_keys_but_a_release_may_not(bulkhead, teams):
    assert "to sign for safety" in refused_release(bulkhead)
    key = signing_key(rules().partition("safety"))
    assert key.public_key() == keys.development_key("safety").public_key()


def test_output_that_cannot_all_be_written_leaves_the_old():
    before = everything()
    with pytest.raises(InputError, match="cannot write here"):
        write_together({Path("say.c"): b"new", Path("rules.toml/below"): b"new"})
    assert everything() == before


@pytest.mark.nightly
def test_the_loader_takes_a_signed_update_and_refuses_another_keys(bulkhead, teams, tmp_path):
    bulkhead("sign beat planner --key safety.pem --key cabin.pem")
    Path("say.c").write_text(SAY.replace("first", "newer"))
    bulkhead("sign beat --key safety.pem --output update.img")
    Path("other.toml").write_text(RULES.replace("safety.pub", "other.pub"))
    bulkhead("key new safety --rules other.toml --private other.pem")
    bulkhead("sign beat --rules other.toml --key other.pem --output stranger.img")
    bulkhead("verify update.img")
    bulkhead("verify stranger.img", 1)

    signed = {name: Image.read(Path(f"signed/{name}.img")) for name in ("beat", "planner")}
    files = {name: Path(name).read_bytes() for name in ("update.img", "stranger.img")}
    with boot(
        build_system(rules(), Extras(linux_files=files, signed=signed, keyring=Keyring())), tmp_path
    ) as guest:
        status, said = guest.shell("bulkhead-proxy start /stranger.img")
        assert (status, "signature" in said) == (1, True), said
        assert guest.shell("bulkhead-proxy start /update.img")[0] == 0
        assert guest.shell("bulkhead-proxy listen said 1 2") == (0, "newer")
