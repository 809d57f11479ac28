"""Devices that the rules name, and the models on their far ends."""

import re
from types import SimpleNamespace

import pytest

from bulkhead.errors import InputError
from bulkhead.experiments.far_ends import FarEnds, ModelError, make_device, saved_findings
from bulkhead.paths import ROOT
from bulkhead.rules import RPI4, load_rules

MODEL = "from bulkhead.devices import Device, Finding\nclass Pump(Device):\n"


def rules_with(folder, tables, devices='"pump"', model=MODEL + " pass", **options):
    (folder / "pump.py").write_text(model)
    (folder / "data").write_bytes(b"abc")
    (folder / "rules.toml").write_text(
        f"""{tables}
        [partition.linux]
        cpu = {{ budget = "3ms", period = "10ms", priority = 1 }}
        memory = "1MiB"
        devices = [{devices}]"""
    )
    return load_rules(folder / "rules.toml", **options)


def turned(rules, folder, turns, seed=0, heard=None):
    """The run, and what was sent in each turn."""
    record = SimpleNamespace(seed=seed, judges_deadlines=True, jitter_ms=None)
    run = SimpleNamespace(
        record=record, folder=folder, save_file=lambda name, data: (folder / name).write_bytes(data)
    )
    ends, sent = FarEnds(rules, run), []
    for turn in range(1, turns + 1):
        guest = SimpleNamespace(now_s=turn / 50, ready_s=None, send=lambda _, it: sent.append(it))
        ends.turn(guest, heard or {})
    ends.save_findings()
    return run, sent


def test_a_device_takes_the_first_line_that_nothing_else_has(tmp_path):
    tables = 'device.pump.model = "pump.py"\ndevice.fan.line = "lidar"'
    rules = rules_with(tmp_path, tables, '"pump", "fan", "autopilot"', platform=RPI4)
    assert rules.platform.devices == ("autopilot", "fan", "pump", "shell", "spi", "i2c")
    assert (rules.platform.lines, rules.platform.buses) == (RPI4.devices, RPI4.buses)


@pytest.mark.parametrize(
    ("table", "devices", "said"),
    [
        ('pump.line = "aux"', '"pump", "aux"', "no line is left for the device 'pump': 'aux' has"),
        ('pump.plays = "data"', '"pump", "aux", "lidar", "autopilot"', "no line is left"),
        ('pump.line = "shell"', '"pump"', "unknown line 'shell'"),
        ('aux.line = "lidar"', '"aux"', "'aux' already has its line"),
        ('Pump.line = "aux"', '"Pump"', "should be made of a-z"),
        ('pump.line = "aux"', "", "'pump' has no owner"),
        ('pump.model = "gone.py"', '"pump"', "cannot read .*gone.py: No such file"),
        ('pump.model = "data"', '"pump"', "a model is FILE.py"),
        ('pump = { model = "pump.py", plays = "data" }', '"pump"', "not both"),
        ('pump = { model = "pump.py", rate = "1B/s" }', '"pump"', "only a device with 'plays'"),
        ('pump = { plays = "data", rate = "1MiB/s" }', '"pump"', "over the 11520B/s"),
        ('pump = { plays = "data", options = { a = 1 } }', '"pump"', "only a device with 'model'"),
    ],
)
def test_a_bad_device_is_named_with_its_line(tmp_path, table, devices, said):
    with pytest.raises(InputError, match=f"rules.toml:1: .*{said}"):
        rules_with(tmp_path, f"device.{table}", devices)


@pytest.mark.parametrize(
    ("table", "model", "said"),
    [
        ('"pump.py"', "x = (", "pump.py:1: .*SyntaxError"),
        ('"pump.py"', "\nraise SystemExit(0)", "pump.py:2: .*SystemExit"),
        ('"pump.py"', "x = 1", "rules.toml:1: .*has 0 models; a model is a subclass"),
        ('"pump.py"', MODEL + " def __setattr__(*_): raise TypeError", "pump.py:3: .*TypeError"),
        ('"pump.py:Pmp"', MODEL + " pass", "no model 'Pmp'; did you mean 'Pump'"),
        ('"pump.py", options = { a = 1 }', MODEL + " pass", "rules.toml:1: .*takes no arguments"),
    ],
)
def test_a_model_that_cannot_be_made_is_bad_input(tmp_path, table, model, said):
    rules = rules_with(tmp_path, f"device.pump = {{ model = {table} }}", model=model)
    with pytest.raises(InputError, match=said):
        make_device(rules.simulations[0])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (" def turn(self, *_): 1 / 0", "pump.py:3: .* at 0.02 s: ZeroDivisionError"),
        (" def turn(self, *_): return 'text'", "returned str, and not bytes"),
        (" def judge(self, _): return [True]", "AttributeError"),
        (" def judge(self, _): return [Finding('a', 'no', '')]", "True or False, not 'no'"),
    ],
)
def test_a_model_that_fails_in_a_run_is_named(tmp_path, body, said):
    rules = rules_with(tmp_path, 'device.pump.model = "pump.py"', model=MODEL + body)
    with pytest.raises(ModelError, match=said) as failure:
        turned(rules, tmp_path, 1)
    assert failure.value.exit_status == 2


def test_a_burst_goes_at_the_lines_rate_and_nothing_is_lost(tmp_path):
    body = " def turn(self, now_s, _): return self.random.randbytes(1000 * (now_s < 0.03))"
    rules = rules_with(tmp_path, 'device.pump.model = "pump.py"', model=MODEL + body)
    first, again, other = (turned(rules, tmp_path, 6, seed)[1] for seed in (1, 1, 2))
    assert list(map(len, first)) == [230, 231, 230, 231, 78, 0]
    assert first == again != other


def test_a_file_is_played_over_and_over(tmp_path):
    rules = rules_with(tmp_path, 'device.pump = { plays = "data", rate = "100B/s" }')
    assert turned(rules, tmp_path, 4)[1] == [b"ab", b"ca", b"bc", b"ab"]


@pytest.mark.parametrize(("order", "held"), [(b"0", True), (b"1", False)])
def test_the_manuals_boiler_is_judged_by_what_it_hears(tmp_path, order, held):
    [model] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/devices.md").read_text(), re.S)
    table = 'device.pump = { model = "pump.py", options = { start_c = 20 } }'
    run, _ = turned(rules_with(tmp_path, table, model=model), tmp_path, 500, heard={"pump": order})
    assert [(each.name, each.held) for each in saved_findings(run)] == [("pump.cool", held)]


@pytest.mark.parametrize(("text", "said"), [("{", "damaged"), ('{"version": 2}', "newer Bulkhead")])
def test_findings_that_cannot_be_read_are_not_passed_over(tmp_path, text, said):
    (tmp_path / "devices.json").write_text(text)
    with pytest.raises(InputError, match=said):
        saved_findings(SimpleNamespace(folder=tmp_path))


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (" def judges(self, _): pass", "The model of pump has no findings, so it judged nothing."),
        (" def judge(self, _): return [Finding('a', True, '\\x1b[2J')]", "?[2J"),
    ],
)
def test_what_a_model_leaves_to_be_printed(tmp_path, body, said):
    rules = rules_with(tmp_path, 'device.pump.model = "pump.py"', model=MODEL + body)
    assert [each.sentence for each in saved_findings(turned(rules, tmp_path, 1)[0])] == [said]
