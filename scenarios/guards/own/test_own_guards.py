"""A channel and a jar in a user's project, outside the checkout: from its keys to its boot."""

import json
import shutil
from pathlib import Path

import pytest

from bulkhead.build import guards
from bulkhead.build.keyring import Keyring
from bulkhead.build.system import Extras, build_system
from bulkhead.build.verifying import Image
from bulkhead.cli.main import main
from bulkhead.paths import FIRMWARE
from bulkhead.rig.guest import boot
from bulkhead.rig.snapshot_store import Store
from bulkhead.rules import load_rules

pytestmark = pytest.mark.nightly

RULES = Path("rules.toml")
ANSWER = 42
THROUGH_THE_JAR = "echo kept >/dev/own-char; head -c 4 /dev/own-char"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "project", tmp_path / "my robot"))
    monkeypatch.setenv("BULKHEAD_KEYS", str(tmp_path / "keys"))
    Path("own-char").mkdir()
    for file in (FIRMWARE / "linux/jar-char").iterdir():
        text = file.read_text().replace("jar-char", "own-char").replace("jar_char", "own_char")
        Path("own-char", file.name.replace("jar_char", "own_char")).write_text(text)


@pytest.fixture
def bulkhead(capsys):
    def run(line, status=0):
        found = main([*line.split(), "--json"])
        said = json.loads(capsys.readouterr().out)
        assert found == status, said
        return said.get("error", said)

    return run


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.mark.parametrize("system", ["bulkhead", "linux"])
def test_init_runs_the_client_on_either_system(rig, aside, system):
    run = rig.run(rules=RULES.resolve(), system=system, runs=aside, bench_s=2)
    assert run.record.verdict == "held", run.record.sentence
    said = [(row["program"], row["text"]) for row in run.table("log").to_pylist()]
    assert ("asker", f"the answer is {ANSWER}") in said


def test_a_built_in_attack_fits_beside_them(rig, aside):
    run = rig.run(rules=RULES.resolve(), attacks="linux-crash", runs=aside)
    assert run.record.verdict == "held", run.record.sentence


def test_only_the_key_of_the_enclaves_partition_makes_a_client(bulkhead, tmp_path):
    edit(RULES, "[channel.sums]\n", "[channel.sums]\nat_boot = false\n")
    bulkhead("sign asker --output stranger.img")
    line = bulkhead("key new safety --private team.pem")["line"]
    edit(RULES, "[partition.safety]\n", f"[partition.safety]\n{line}\n")
    bulkhead("verify stranger.img", 1)

    bulkhead("sign doubler --key team.pem")
    assert "private" in bulkhead("build --rules rules.toml --release --signed signed", 2)
    bulkhead("sign asker --key team.pem")
    [facts] = bulkhead("verify signed/asker.img")["images"]
    assert (facts["partition"], facts["started_by"]) == ("safety", ["linux"])
    bulkhead("build --rules rules.toml --release --signed signed")

    signed = {name: Image.read(Path(f"signed/{name}.img")) for name in ("asker", "doubler")}
    files = {"stranger.img": Path("stranger.img").read_bytes()}
    extras = Extras(linux_files=files, signed=signed, keyring=Keyring())
    with boot(build_system(load_rules(RULES), extras), tmp_path / "run") as guest:
        assert guest.shell("asker")[0] == ANSWER
        status, said = guest.shell("cp /stranger.img /lib/bulkhead/asker.img; asker")
        assert (status, "signature" in said) == (126, True), said


def test_a_run_from_a_snapshot_is_the_run_from_a_cold_boot(tmp_path, monkeypatch):
    store = Store(tmp_path / "snapshots", 1 << 30)
    monkeypatch.setattr(Store, "configured", lambda: store)
    system = build_system(load_rules(RULES))

    def work():
        with boot(system, tmp_path / "run") as guest:
            assert guest.shell(f"sleep 1; {THROUGH_THE_JAR}") == (0, "kept")
            assert guest.shell("asker")[0] == ANSWER
            digest = guest.recorder.digest
        return bool(guest.machine.metrics().get("from_snapshot")), digest

    cold, resumed = work(), work()
    assert (cold[0], resumed) == (False, (True, cold[1]))


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        (RULES, 'asker]\nprogram = "asker.c"\n\n[channel.sums]\nclient = "asker"',
         'cat]\nprogram = "asker.c"\n\n[channel.sums]\nclient = "cat"',
         "rules.toml:18: Linux has a /bin/cat already"),
        (RULES, '1 }\nmemory = "1MiB"', '1 }\nmemory = "48KiB"',
         "rules.toml:7: linux has 48 KiB of secure RAM, but needs at least"),
        ("asker.c", "return number", "return numbre", "rules.toml:15: asker does not build"),
        ("own-char/own_char.c", "return error", "return eror", "rules.toml:22: "),
    ],
    ids=["name", "memory", "client", "driver"],
)  # fmt: skip
def test_what_cannot_be_built_is_blamed_on_its_line(bulkhead, path, old, new, cause):
    edit(path, old, new)
    assert cause in bulkhead("build --rules rules.toml", 2)


def test_without_them_in_the_rules_linux_has_nothing_of_either():
    files = map(Path, guards.linux_files(FIRMWARE, load_rules(RULES), None))
    modules = {each.stem for each in files if each.suffix == ".ko"}
    assert modules == {"bulkhead-client", "bulkhead-jar", "own-char"}
    RULES.write_text(RULES.read_text().partition("[enclave.doubler]")[0])
    assert not guards.linux_files(FIRMWARE, load_rules(RULES), None)
