"""The built-in attacks fit beside a user's rules, and leave those as they were."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.errors import InputError
from bulkhead.experiments.attack import attack_names, find_attack, read_attack
from bulkhead.experiments.experiment import Experiment
from bulkhead.paths import EXAMPLES
from bulkhead.rules import load_rules

GENERAL = [each for each in map(find_attack, attack_names()) if each.is_general]
MIXER = EXAMPLES / "mixer/rules.toml"
SENSORS = EXAMPLES / "sensors/rules.toml"


def own_rules(folder, partition="loop", enclave="step", cpu=(2, 10), linux=(3, 10), more=""):
    (folder / "step.c").write_text("int main(void) { return 0; }")
    (folder / "rules.toml").write_text(
        f"""{more}
        [partition.{partition}]
        cpu = {{ budget = "{cpu[0]}ms", period = "{cpu[1]}ms", priority = 2 }}
        memory = "1MiB"
        [partition.linux]
        cpu = {{ budget = "{linux[0]}ms", period = "{linux[1]}ms", priority = 1 }}
        memory = "1MiB"
        [enclave.{enclave}]
        partition = "{partition}"
        program = "step.c"
        period = "{cpu[1]}ms"
        """
    )
    return folder / "rules.toml"


def fitted(rules, *attacks):
    experiment = Experiment(rules.parent, rules=rules, attacks=attacks).fitted()
    return experiment, experiment.written_rules()


def assert_sound(rules, attack):
    experiment, whole = fitted(rules, attack)
    own = experiment.load()
    assert all(each in whole.partitions for each in own.partitions if each.name != "linux")
    assert set(own.programs) <= set(whole.programs)
    names = [each.name for each in whole.partitions]
    assert names[1 : len(own.partitions) + 1] == [each.name for each in own.partitions]
    [spec] = (each.spec for each in experiment.attacks)
    for check in (spec.onset, *spec.evidence, *spec.property):
        assert check.partition in (None, "linux", names[0], *names[len(own.partitions) + 1 :])
        assert check.program not in [each.name for each in own.programs]
    return whole


@pytest.mark.parametrize("attack", GENERAL, ids=lambda each: each.name)
def test_every_general_attack_fits_beside_the_mixer(attack):
    assert assert_sound(MIXER, attack).partition("linux").budget_us == 3000


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    attack=st.sampled_from(GENERAL),
    partition=st.sampled_from(["safety", "victims", "sentinel", "hostile", "office"]),
    enclave=st.sampled_from(["pulse", "victim", "reader", "witness", "logger"]),
    period_ms=st.sampled_from([10, 20, 50, 100]),
    percent=st.sampled_from([10, 30, 50]),
    policy=st.sampled_from(["fixed-priority", "edf"]),
)
def test_whatever_the_names_and_periods(
    tmp_path_factory, attack, partition, enclave, period_ms, percent, policy
):
    cpu, linux = (period_ms * percent / 100, period_ms), (period_ms / 2, period_ms)
    more = f'scheduler.policy = "{policy}"'
    folder = tmp_path_factory.mktemp("own")
    assert_sound(own_rules(folder, partition, enclave, cpu, linux, more), attack)


def test_linux_gives_way_when_the_whole_core_is_promised(tmp_path):
    _, whole = fitted(own_rules(tmp_path, cpu=(5, 10), linux=(5, 10)), find_attack("heap-drain"))
    budgets = {each.name: each.budget_us for each in whole.partitions}
    assert budgets == {"sentinel": 400, "loop": 5000, "linux": 2000, "victims": 2000}


def test_a_core_with_no_room_is_named(tmp_path):
    with pytest.raises(InputError, match=r"heap-drain brings does not fit.*over 100%"):
        fitted(own_rules(tmp_path, cpu=(9, 10), linux=(1, 10)), find_attack("heap-drain"))


@pytest.mark.parametrize(
    ("name", "changes", "said"),
    [
        ("ipc-block", {"more": 'topic.reply.size = "4B"'}, ":1: ipc-block brings a topic 'reply'"),
        ("wrong-key", {"enclave": "update"}, ":8: wrong-key starts an enclave 'update' too"),
    ],
)
def test_a_name_that_is_in_the_attacks_code_is_refused_where_it_stands(
    tmp_path, name, changes, said
):
    with pytest.raises(InputError, match=said):
        fitted(own_rules(tmp_path, **changes), find_attack(name))


def test_a_line_that_is_taken_is_named(tmp_path):
    rules = own_rules(tmp_path, more='device.pump.line = "aux"')
    rules.write_text(rules.read_text().replace("memory", 'devices = ["pump"]\nmemory', 1))
    with pytest.raises(InputError, match="irq-storm needs the line 'aux' for itself, and 'loop'"):
        fitted(rules, find_attack("irq-storm"))


DRIVER_OVERLAY = """
partition.linux.less.budget = "1ms"
partition.safety.more.memory = "1MiB"
[partition.bus]
cpu = { budget = "0.1ms", period = "2ms", priority = 5 }
memory = "256KiB"
[enclave.sensors]
partition = "bus"
bus.chips.memory = 0x50
[enclave.probe]
partition = "safety"
[enclave.probe.driver]
module = ["regmap-i2c", "faulty"]
bus = "sensors"
address = 0x50
compatible = "acme,probe"
every = "20ms"
[topic.probe]
size = "80B"
publish.safety = "50/s"
"""


@pytest.fixture
def with_driver(tmp_path):
    (tmp_path / "attack/faulty").mkdir(parents=True)
    (tmp_path / "attack/faulty/Kbuild").touch()
    (tmp_path / "attack/driver.toml").write_text(DRIVER_OVERLAY)
    attack = find_attack("cpu-hog")
    payload = attack.spec.payload.model_copy(
        update={"rules": (str(tmp_path / "attack/driver.toml"),)}
    )
    return replace(attack, spec=attack.spec.model_copy(update={"payload": payload}))


def test_a_driver_follows_its_bus_to_a_new_name_and_keeps_its_modules(tmp_path, with_driver):
    whole = assert_sound(own_rules(tmp_path, "bus", "sensors"), with_driver)
    [(name, driver)] = whole.clients_of("sensors-2")
    assert (name, driver.modules) == ("probe", ("regmap-i2c", tmp_path / "attack/faulty"))
    [requests] = (each for each in whole.topics if each.name == "probe-to-bus")
    assert (requests.publishers[0].partition, requests.subscribers) == ("victims", ("bus-2",))
    assert whole.partition("bus-2").cpu_share == Fraction(1, 20)
    assert whole.partition("victims").memory_bytes == 5 << 20


def test_a_driver_is_given_longer_in_a_slower_system(tmp_path, with_driver):
    whole = assert_sound(own_rules(tmp_path, cpu=(30, 100), linux=(30, 100)), with_driver)
    [(_, driver)] = whole.clients_of("sensors")
    times = whole.partition("victims").period_us // 10_000
    assert times > 1
    assert (driver.every_us, driver.watchdog_us) == (times * 20_000, times * 2_000_000)


def test_a_drivers_name_cannot_give_way(tmp_path, with_driver):
    with pytest.raises(InputError, match=":8: cpu-hog brings a driver 'probe' too"):
        fitted(own_rules(tmp_path, enclave="probe"), with_driver)


def test_a_system_with_drivers_keeps_their_topics_under_attack():
    whole = assert_sound(SENSORS, find_attack("cpu-hog"))
    assert set(load_rules(SENSORS).topics) <= set(whole.topics)


def test_attacks_that_share_an_overlay_fit_together():
    experiment, whole = fitted(MIXER, *map(find_attack, ["topic-flood", "topic-spoof", "cpu-hog"]))
    assert {"flooder", "spoofer", "metronome"} <= {each.name for each in whole.programs}
    assert experiment.fitted() is experiment


@pytest.mark.parametrize("attack", GENERAL, ids=lambda each: each.name)
def test_a_run_keeps_the_attack_as_it_was_fitted(tmp_path, attack):
    renamed = attack.renamed({"safety": "victims"}, {"reader": "reader-2"})
    (tmp_path / "attack.toml").write_bytes(renamed.file_content())
    assert read_attack(tmp_path).spec == renamed.spec


def test_as_written_leaves_the_overlays_alone(tmp_path):
    rules, attack = own_rules(tmp_path, partition="safety"), find_attack("heap-drain")
    experiment = replace(Experiment(tmp_path, rules=rules, attacks=(attack,)), as_written=True)
    assert {each.partition for each in experiment.fitted().written_rules().programs} == {"safety"}


def test_long_turns_are_asked_for_only_where_the_system_leaves_them(tmp_path):
    experiment, _ = fitted(own_rules(tmp_path, cpu=(0.2, 1)), find_attack("cpu-hog"))
    [attack] = experiment.attacks
    asked = {each.system: (each.min_us, each.at_least) for each in attack.spec.evidence}
    assert asked == {"bulkhead": (560, 358), "linux": (5000, 40)}
    (tmp_path / "attack.toml").write_bytes(attack.file_content())
    assert read_attack(tmp_path).spec == attack.spec
