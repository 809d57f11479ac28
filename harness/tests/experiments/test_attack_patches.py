"""Most controls are built only at night, so a change that breaks one's patch is caught here."""

import re
import shutil
import subprocess

import pytest

from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.paths import FIRMWARE

PATCHED = [name for name in attack_names() if find_attack(name).spec.control.patch]


@pytest.mark.parametrize("name", PATCHED)
def test_a_control_applies_with_no_fuzz(tmp_path, name):
    attack = find_attack(name)
    patches = attack.paths((attack.spec.payload.instrument, attack.spec.control.patch))
    text = "".join(each.read_text() for each in patches)
    for changed in re.findall(r"^--- a/(\S+)", text, re.MULTILINE):
        (tmp_path / changed).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(FIRMWARE.parent / changed, tmp_path / changed)
    for patch in patches:
        words = ["patch", "--batch", "--forward", "--fuzz=0", "-p1", "--input", patch]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
