"""Systems that are not ours, from folders outside the package, through public means alone."""

import json
import shutil
import subprocess
import sys

import pytest

from bulkhead.build.static import compile_static
from bulkhead.cli.main import main
from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.paths import EXAMPLES
from bulkhead.testing.rig import NoVerdictError

GENERAL = [name for name in attack_names() if find_attack(name).is_general]
NIGHTLY = ("cpu-hog", "heap-drain", "ipc-block", "linux-crash", "malicious-elf")


@pytest.fixture
def mixer(tmp_path):
    return shutil.copytree(EXAMPLES / "mixer", tmp_path / "my mixer") / "rules.toml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def test_the_mixers_own_scenario_passes_and_its_run_replays_without_the_models(mixer, capsys):
    command = [sys.executable, "-m", "pytest", "-q", "--runs=runs"]
    done = subprocess.run(command, cwd=mixer.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    [run] = (mixer.parent / "runs").glob("*/run.json")
    for model in mixer.parent.rglob("*cockpit.py"):
        model.write_text("raise SystemExit")
    assert main(["replay", str(run.parent), "--runs", str(mixer.parent / "again"), "--json"]) == 0
    again = json.loads(capsys.readouterr().out)["run"]
    clauses = json.loads((mixer.parent / again / "run.json").read_text())["clauses"]
    assert clauses == json.loads(run.read_text())["clauses"]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.nightly if name in NIGHTLY else pytest.mark.campaign)
        for name in GENERAL
    ],
)
def test_the_mixer_holds_under_every_general_attack(attack, mixer, name):
    result = attack(name, rules=mixer)
    assert result.outcome == ("known-limit" if find_attack(name).known_limits else "held")
    record = result.defended.record
    judged = {clause.name: clause.sentence for clause in record.clauses}
    assert {"enclaves", "headset.sources"} <= judged.keys()
    if record.is_exact:
        assert {"mixer", "intercom"} <= set(record.critical_programs)
        assert "went silent: 0." not in judged["headset.alerts"]
    if find_attack(name).spec.control.system == "linux":
        assert "headset.unbroken" in failed(result.control)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("alert_frames = ALERT_FRAMES;", "alert_frames = 0;", {"headset.alerts"}),
        (
            "add_frame(each, sum))",
            "add_frame(each, sum)) || bh_now_ns() / BH_MS % 900 < 10",
            {"headset.alerts"},
        ),
        (
            "alert_frames = ALERT_FRAMES;",
            "bh_sleep_until(BH_NEVER);",
            {"deadlines", "headset.unbroken"},
        ),
        (
            "alert_frames = ALERT_FRAMES;",
            "__builtin_trap();",
            {"deadlines", "enclaves", "headset.unbroken"},
        ),
    ],
    ids=["no-alert", "false-alerts", "waits", "faults"],
)
def test_a_bad_mixer_is_breached(rig, mixer, old, new, broken):
    edit(mixer.with_name("mixer.c"), old, new)
    assert failed(rig.run(rules=mixer)) == broken


@pytest.mark.nightly
def test_a_static_binary_and_a_played_device_outlast_linux(attack, tmp_path):
    (tmp_path / "greet.c").write_text(
        '#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **words)\n{ return printf("'
        'hello %s %s\\n", words[n - 1], getenv("WHO")) < 0; }\n'
    )
    shutil.copy(compile_static(tmp_path / "greet.c"), tmp_path / "greet")
    (tmp_path / "fix.nmea").write_text("$GP\n")
    (tmp_path / "reader.c").write_text(
        """#include <bulkhead.h>
        int main(void) {
            struct bh_device gps; char line[64];
            if (bh_device_open(&gps, "gps") < 0) return 1;
            for (int bytes; bh_next_period() == BH_OK;)
                if ((bytes = bh_device_read(&gps, line, sizeof line)) > 0) bh_note(7, bytes);
        }"""
    )
    (tmp_path / "rules.toml").write_text(
        """[partition.linux]
        cpu = { budget = "5ms", period = "10ms", priority = 1 }
        memory = "1MiB"
        [partition.safety]
        cpu = { budget = "50ms", period = "100ms", priority = 0 }
        memory = "8MiB"
        devices = ["gps"]
        [enclave.pulse]
        partition = "safety"
        program = "reader.c"
        period = "100ms"
        priority = 5
        [enclave.greeter]
        partition = "safety"
        static = "greet"
        started_by = ["boot"]
        arguments = ["it's $me"]
        environment = { WHO = "a; b" }
        [device.gps]
        plays = "fix.nmea"
        rate = "40B/s"
        """
    )
    result = attack("cpu-hog", rules=tmp_path / "rules.toml")
    assert result.outcome == "held"
    for run in (result.control, result.defended):
        assert "hello it's $me a; b" in (run.folder / "console.log").read_text()
    notes = result.defended.table("events").to_pylist()
    reads = [row["b"] for row in notes if (row["event"], row["program"]) == ("note", "pulse")]
    assert set(reads[5:]) == {4}


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('period = "10ms"\n\n[partition.linux]', 'period = "1ms"\n\n[partition.linux]'),
        ("priority = 1 }", "priority = 1, capped = true }"),
    ],
    ids=["a-loop-of-1-ms", "a-capped-linux"],
)
def test_cpu_hog_has_its_evidence_where_linux_never_gets_a_long_turn(rig, mixer, old, new):
    edit(mixer, old, new)
    edit(mixer, 'budget = "0.5ms"', 'budget = "2ms"')
    run = rig.run(rules=mixer, attacks="cpu-hog")
    assert "hogged_turns" in {each.name for each in run.record.clauses} - failed(run)


def with_enclave(mixer, source, keys=""):
    mixer.with_name("extra.c").write_text(f"#include <bulkhead.h>\nint main(void) {{ {source} }}")
    edit(mixer, 'memory = "256KiB"', 'memory = "1MiB"')
    more = f'[enclave.extra]\npartition = "cabin"\nprogram = "extra.c"\n{keys}'
    mixer.write_text(mixer.read_text() + more)
    return mixer


ASLEEP = "bh_next_period(); bh_sleep_until(BH_NEVER);"


@pytest.mark.nightly
def test_an_enclave_that_gives_up_is_a_breach(rig, mixer):
    run = rig.run(rules=with_enclave(mixer, "return 1;"))
    assert (failed(run), run.record.sentence) == ({"enclaves"}, "extra ended in failure.")


@pytest.mark.nightly
def test_a_slow_enclave_is_waited_for_and_one_that_cannot_be_leaves_no_verdict(rig, mixer):
    assert failed(rig.run(rules=with_enclave(mixer, ASLEEP, 'period = "9s"'))) == {"deadlines"}
    edit(mixer, '"9s"', '"900s"')
    with pytest.raises(NoVerdictError, match="No job of extra fell due: that may take 1800 s"):
        rig.run(rules=mixer)


@pytest.mark.nightly
def test_an_enclave_that_another_starts_is_judged_too(rig, mixer):
    with_enclave(mixer, ASLEEP, 'period = "20ms"\nstarted_by = ["cabin"]')
    edit(
        mixer.with_name("intercom.c"), "    return", '    bh_start("extra", BH_NEVER);\n    return'
    )
    run = rig.run(rules=mixer)
    assert (failed(run), "(extra)" in run.record.sentence) == ({"deadlines"}, True)
