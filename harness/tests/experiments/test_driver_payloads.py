"""What attacks on drivers need of attack.toml: symbols, images of modules, logs and values."""

from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa
import pytest

from bulkhead.errors import InputError
from bulkhead.experiments.attack import read_attack
from bulkhead.experiments.checks import Match
from bulkhead.experiments.experiment import BENCH_RULES
from bulkhead.experiments.images import attack_images
from bulkhead.experiments.matches import match_times_s
from bulkhead.experiments.symbols import symbol_files
from bulkhead.paths import ATTACKS
from bulkhead.rules import QEMU, load_rules


def edited(folder, name, old, new):
    text = (ATTACKS / name / "attack.toml").read_text()
    assert old in text
    (folder / "attack.toml").write_text(text.replace(old, new))
    return replace(read_attack(folder), folder=ATTACKS / name)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("driver-unsigned", 'module = "impostor", ', "", "either a program or a module"),
        ("driver-unsigned", "{ module", '{ program = "a.c", module', "either a program or a"),
        ("driver-rop", "kernel = [", "loader = [", "kernel"),
        ("driver-rop", '"^event "', '"(event"', "not a regular expression"),
        ("driver-rop", "log = ", 'event = "log"\nlog = ', "name either an event or"),
        ("driver-rop", 'event = "fault"', 'event = "fault"\nvalue = 1', "needs the note event"),
        ("driver-rop", "at_most = 0", "at_most = 0\ndefended_only = true", "defended_only"),
        ("driver-hang", "at_least = 1\n", "at_least = 1\ndefended_only = true\n", "no evidence"),
        ("sensor-theft", "value = 1\n", f"value = {2**63}\n", "value"),
    ],
)
def test_in_the_file(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=rf"attack\.toml:\d+: .*{message}"):
        edited(tmp_path, name, old, new)


def test_a_symbol_that_the_firmware_lacks_is_named(tmp_path):
    attack = edited(tmp_path, "driver-rop", '["panic"]', '["picnic"]')
    with pytest.raises(InputError, match="the kernel has 0 symbols called 'picnic'"):
        symbol_files([attack], QEMU, ())


def test_an_image_with_a_module_needs_a_driver_of_its_name(tmp_path):
    attack = edited(tmp_path, "driver-unsigned", 'name = "faulty"', 'name = "pulse"')
    with pytest.raises(InputError, match="the rules have no driver enclave 'pulse'"):
        attack_images([attack], load_rules(BENCH_RULES, *attack.overlays))


def test_a_logged_line_counts_for_its_own_program():
    texts = ["event 1", "event 2", "no event 3"]
    log = pa.table({"time_s": [1, 2, 3], "program": ["a", "b", "a"], "text": texts})
    run = SimpleNamespace(table={"log": log}.get)
    assert list(match_times_s(run, None, Match(log="^event"))) == [1, 2]
    assert list(match_times_s(run, None, Match(log="event", program="a"))) == [1, 3]


def test_a_value_of_zero_narrows_too():
    events = pa.table({"time_s": [1, 2, 3], "event": ["note"] * 3, "a": [7, 7, 8], "b": [0, 1, 0]})
    assert list(match_times_s(None, events, Match(event="note", tag=7, value=0))) == [1]
