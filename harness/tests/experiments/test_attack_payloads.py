"""Floods and images that an attack describes wrongly."""

import shutil
from dataclasses import replace

import pytest

from bulkhead.errors import InputError
from bulkhead.experiments.attack import find_attack, read_attack
from bulkhead.experiments.experiment import BENCH_RULES, Experiment, build
from bulkhead.experiments.images import attack_images
from bulkhead.paths import ATTACKS
from bulkhead.rules import load_rules


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("irq-storm", 'rate = "bytes_per_s"', 'rate = "baud"', "must name a parameter"),
        ("irq-storm", "min = 200000", "min = -1", "0 or more"),
        ("irq-storm", "flood = {", "# {", "a command or a flood"),
        ("heap-drain", '"victim_starts"', '"victim_refusals"', "two checks have the metric"),
        ("wrong-key", 'name = "update"', f'name = "{"x" * 32}"', "name"),
    ],
)
def test_in_the_file(tmp_path, name, old, new, message):
    text = (ATTACKS / name / "attack.toml").read_text()
    (tmp_path / "attack.toml").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=rf"attack\.toml:\d+: .*{message}"):
        read_attack(tmp_path)


@pytest.mark.parametrize(
    ("name", "wire", "message"),
    [
        ("irq-storm", "shell", "unknown wire 'shell'"),
        ("withheld-completion", "auks", "the wire auks, which the rules do not have; choose from"),
    ],
)
def test_a_wire_must_be_one_of_the_rules(tmp_path, name, wire, message):
    text = (ATTACKS / name / "attack.toml").read_text()
    (tmp_path / "attack.toml").write_text(text.replace('wire = "aux"', f'wire = "{wire}"'))
    attack = replace(read_attack(tmp_path), folder=ATTACKS / name)
    with pytest.raises(InputError, match=rf"attack\.toml: .*{message}"):
        build(Experiment(tmp_path, attacks=(attack,)))


def test_an_image_needs_its_signer_in_the_rules():
    with pytest.raises(InputError, match="signed by hostile, which the rules do not have"):
        attack_images([find_attack("wrong-key")], load_rules(BENCH_RULES))


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("wiretap.c", None, "there is no .*wiretap.c"),
        ("wiretap.c", "int main(", "wiretap.c cannot be used: .*error"),
        (
            "control.patch",
            "--- a/firmware/gone.c\n+++ b/firmware/gone.c\n@@ -1 +1 @@\n-a\n+b\n",
            "control.patch cannot",
        ),
    ],
)
def test_a_users_payload_that_does_not_build_is_bad_input(tmp_path, file, text, message):
    folder = shutil.copytree(ATTACKS / "device-theft", tmp_path / "mine")
    (folder / file).write_text(text) if text else (folder / file).unlink()
    with pytest.raises(InputError, match=rf"(?s)attack\.toml: {message}"):
        build(Experiment(tmp_path, attacks=(read_attack(folder),)))
