"""The tables `driver` and `bus`: what they come to, and each way in which they can be unsound."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkhead.abi import abi
from bulkhead.build.drivers import (
    module_sizes,
    pack_bus_settings,
    pack_driver_settings,
    pack_payload,
)
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.paths import EXAMPLES
from bulkhead.rules import as_linux_processes, pack_table
from bulkhead.rules.checks import warnings
from bulkhead.rules.drivers import BUS, NATIVE_DRIVER, RUNTIME
from bulkhead.rules.rings import bucket, rings_of

from .test_rules_errors import JUNK
from .test_rules_sharing import partitions

# The partitions take lines 1 to 13.
PARTITIONS = partitions("1MiB", "1MiB", "1MiB", more='devices = ["can0", "aux"]\n')
CHIP = """\
[enclave.i2c]
partition = "p0"
[enclave.i2c.bus]
chips = { mma8451 = 0x1c, memory = [0x50, 0x51] }
[enclave.accel]
partition = "p1"
[enclave.accel.driver]
module = "mma8452"
bus = "i2c"
address = 0x1c
compatible = "fsl,mma8451"
interrupt = true
set = { in_accel_sampling_frequency = 800 }
share = ["in_accel_z_raw", "in_accel_scale"]
writable = ["in_accel_scale"]
[topic.accel]
size = "80B"
publish = { p1 = "800/s" }
subscribe = ["p2"]
"""
CARD = """\
[enclave.can]
partition = "p2"
[enclave.can.driver]
module = ["sja1000", "kvaser_pci"]
device = "can0"
sends = "can-out"
masks_interrupts = true
[topic.can]
size = "24B"
publish = { p2 = "100/s" }
[topic.can-out]
size = "32B"
subscribe = ["p2", "p0"]
"""
RULES = PARTITIONS + CHIP + CARD


def edited(*changes):
    text = RULES
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def native(name, address=0x50):
    return (
        f'[process.{name}]\ndriver = {{ module = "m", bus = "i2c", address = {address}, '
        f'compatible = "c", every = "1s", topic = "slow" }}\n'
    )


def program(rules, name):
    return next(each for each in rules.programs if each.name == name)


def routes(rules):
    return {
        each.name: ([it.partition for it in each.publishers], list(each.subscribers))
        for each in rules.topics
    }


def text_of(characters):
    return b"".join(characters).rstrip(b"\0").decode()


SLOW = '[topic.slow]\nsize = "80B"\npublish = { linux = "1/s" }\n'
IN_DRIVER, IN_ENCLAVE = "interrupt = true", 'partition = "p1"'
NINE = ", ".join(f'"f{n}"' for n in range(9))
UNSOUND = {
    "20: the driver needs a [topic.accel], which": edited("[topic.accel]", '[topic."acc*"]'),
    "25: the driver needs a [topic.raw]": edited(IN_DRIVER, 'topic = "raw"'),
    "30: topic 'accel' carries 64B, but a sample of the driver 'accel' at rules.toml:18 takes 80": (
        edited('"80B"', '"64B"')
    ),
    "41: topic 'can' carries 16B, but a frame": edited('"24B"', '"16B"'),
    "44: topic 'can-out' carries 8B, but a frame": edited('"32B"', '"8B"'),
    "31: 'p1' may not publish to 'accel', as its driver": edited("{ p1 =", "{ p2 ="),
    "31: 'p1' may publish 799/s to 'accel', but its driver 'accel' samples 800/s by rules.toml": (
        edited("800/s", "799/s")
    ),
    "31: 'p1' may publish 800/s to 'accel', but its driver 'accel' samples 1000/s": edited(
        IN_DRIVER, 'every = "1ms"'
    ),
    "19: the driver 'accel' is in partition 'p0', and so is the bus 'i2c' at rules.toml:14": edited(
        IN_ENCLAVE, 'partition = "p0"'
    ),
    "34: the driver 'can' is in partition 'p1', and so is the driver 'accel'": edited(
        'partition = "p2"', IN_ENCLAVE
    ),
    "47: 'twin' drives 0x1c on 'i2c', and so does 'accel' at rules.toml:23": (
        RULES + native("twin", 0x1C) + SLOW
    ),
    "59: 'n6' makes 8 drivers on 'i2c', over the limit of 7": (
        RULES + "".join(native(f"n{n}", 0x50 + n) for n in range(7)) + SLOW
    ),
    "22: unknown bus 'i2d'; did you mean 'i2c'?": edited('"i2c"', '"i2d"'),
    "22: unknown bus 'i2c'; no enclave has a 'bus' table": edited(
        "[enclave.i2c.bus]\nchips", 'program = "job.c"\n#'
    ),
    f"18: the driver '{'a' * 21}' needs a topic '{'a' * 21}-from-linux', whose name has 32 bytes": (
        RULES.replace(".accel", f".{'a' * 21}")
    ),
    "46: topic 'accel-to-bus' belongs to the driver 'accel' at rules.toml:18": (
        RULES + '[topic.accel-to-bus]\nsize = "8B"\n'
    ),
    "35: 'can-to-linux' of the driver 'can' makes 65 topics": (
        RULES + "".join(f'[topic.t{n}]\nsize = "8B"\n' for n in range(56))
    ),
    "17: 'i2c' needs the device 'aux': list it in the 'devices' of 'p0'": edited(
        "chips =", 'feed = "aux"\nchips ='
    ),
    "17: unknown device 'auz'; did you mean 'aux'?": edited("chips =", 'feed = "auz"\nchips ='),
    "18: a feed is a serial device, which 'can1' is not": edited(
        "chips =", 'feed = "can1"\nchips =', "[partition.p1]", 'devices = ["can1"]\n[partition.p1]'
    ),
    "37: 'can' needs the device 'can1'": edited('device = "can0"', 'device = "can1"'),
    "37: 'aux' has no registers": edited('device = "can0"', 'device = "aux"'),
    "38: 'can' would send every frame that it receives": edited('"can-out"', '"can"'),
    "45: 'p2' does not subscribe to 'can-out'": edited('["p2", "p0"]', '["p0"]'),
    "28: 'in_accel_x_raw' is writable, but not in 'share'": edited(
        '["in_accel_scale"]', '["in_accel_x_raw"]'
    ),
    "26: a driver samples either at its chip's 'interrupt' or 'every'": edited(
        IN_DRIVER, f'{IN_DRIVER}\nevery = "1s"'
    ),
    "25: a driver has either a 'bus', for a chip, or a 'device'": edited(
        IN_DRIVER, 'device = "can1"'
    ),
    "20: a driver has either a 'bus'": edited('bus = "i2c"', ""),
    "20: missing key 'address'": edited("address = 0x1c", ""),
    "20: missing key 'compatible'": edited("compatible =", "#"),
    "20: missing key 'module'": edited("module =", "#"),
    "25: only a driver with a 'device' takes 'sends'": edited(IN_DRIVER, 'sends = "can-out"'),
    "39: only a driver with a 'bus' takes 'every'": edited("masks_interrupts =", 'every = "1s" #'),
    "23: enclave.accel.driver.address: should be from 0x08 to 0x77, not 0x80": edited(
        "address = 0x1c", "address = 0x80"
    ),
    "25: unknown key 'interupt' in enclave.accel.driver; did you mean 'interrupt'?": edited(
        IN_DRIVER, "interupt = true"
    ),
    "25: enclave.accel.driver.unanswered: should be 'fail' or 'proceed'": edited(
        IN_DRIVER, 'unanswered = "wait"'
    ),
    "25: enclave.accel.driver.heap: should be from 4KiB to 16MiB, not 0B": edited(
        IN_DRIVER, 'heap = "0B"'
    ),
    "25: 9 channels are over the limit of 8": edited(IN_DRIVER, f"channels = [{NINE}]"),
    "27: enclave.accel.driver.share[0]: '$(x)' should be made of": edited("in_accel_z_raw", "$(x)"),
    f"24: enclave.accel.driver.compatible: '{'c' * 64}' has 64 bytes": edited(
        "fsl,mma8451", "c" * 64
    ),
    "26: enclave.accel.driver.set.in_accel_sampling_frequency: should be text": edited(
        "= 800", "= 12.5"
    ),
    "21: no module is listed": edited('"mma8452"', "[]"),
    "21: 9 modules are over the limit of 4": edited('"mma8452"', f"[{NINE}]"),
    "21: cannot read HERE/gone.ko: No such file": edited('"mma8452"', '"gone.ko"'),
    "21: HERE/job.c is not a .ko or .ko.xz file, nor a folder": edited('"mma8452"', '"job.c"'),
    "19: a program has either 'driver' or 'program'": edited(
        IN_ENCLAVE, f'program = "job.c"\n{IN_ENCLAVE}'
    ),
    "19: a program has either 'driver' or 'bus'": edited(IN_ENCLAVE, f"bus = {{}}\n{IN_ENCLAVE}"),
    "19: a driver runs below its watchdog's": edited(IN_ENCLAVE, f"threads = 1\n{IN_ENCLAVE}"),
    "19: a driver has one instance, not 2": edited(IN_ENCLAVE, f"instances = 2\n{IN_ENCLAVE}"),
    "17: unknown chip 'mma8452'; did you mean 'mma8451'?": edited("mma8451 =", "mma8452 ="),
    "17: 'memory' is at 0x1c, and so is 'mma8451'": edited("0x51", "0x1c"),
    "17: 9 chips are over the limit of 8": edited("0x51", "8, 9, 10, 11, 12, 13, 14"),
}


@pytest.mark.parametrize("said", UNSOUND, ids=lambda said: said[:48])
def test_unsound_rules_are_refused_at_their_line(load, said):
    with pytest.raises(InputError) as refusal:
        load(UNSOUND[said])
    assert str(refusal.value).replace(str(Path.cwd()), "HERE").startswith(f"rules.toml:{said}")


def test_two_native_drivers_cannot_have_one_card(load):
    card = '[process.{}]\ndriver = {{ module = "m", device = "can1", topic = "slow" }}\n'
    overlay = 'partition.linux.devices = ["can1"]\n' + card.format("a") + card.format("b") + SLOW
    with pytest.raises(InputError, match=r":5: 'b' drives 'can1', and so does 'a' at overlay1"):
        load(RULES, overlay)


def test_no_overlay_can_join_a_drivers_own_topic(load):
    with pytest.raises(InputError, match=r"^overlay1\.toml:1: "):
        load(RULES, '[topic.accel-to-bus]\npublish = { linux = "1/s" }')


def test_each_topic_of_a_driver_has_one_sender_and_one_receiver(load):
    assert dict(list(routes(load(RULES + native("n") + SLOW)).items())[4:]) == {
        "accel-to-bus": (["p1"], ["p0"]),
        "accel-from-bus": (["p0"], ["p1"]),
        "accel-to-linux": (["p1"], ["linux"]),
        "accel-from-linux": (["linux"], ["p1"]),
        "accel-shared": (["p1"], ["linux"]),
        "can-to-linux": (["p2"], ["linux"]),
        "can-from-linux": (["linux"], ["p2"]),
        "n-to-bus": (["linux"], ["p0"]),
        "n-from-bus": (["p0"], ["linux"]),
    }


@pytest.mark.parametrize("period", ["5ms", "200ms"])
def test_the_bus_carries_a_fast_sensor_and_a_probe_in_rings_of_one_page(load, period):
    rules = load(RULES.replace("20ms", period))
    for topic in (each for each in rules.topics if each.name.endswith("-bus")):
        limit = bucket(rules, topic, topic.publishers[0])
        assert limit.interval_us < 1e6 / (4 * 800)
        assert limit.burst >= 64
        assert [each.pages for each in rings_of(rules, topic)] == [1, 1]


def test_a_driver_has_defaults_of_its_own_which_the_rules_can_change(load):
    accel = program(load(RULES), "accel")
    assert (accel.source, accel.threads, accel.priority, accel.restarts) == (RUNTIME, 2, 1, 10)
    said = f'{IN_ENCLAVE}\nrestarts = 0\nstarted_by = ["linux"]'
    accel = program(load(edited(IN_ENCLAVE, said)), "accel")
    assert (accel.restarts, accel.started_by) == (0, ("linux",))


def test_a_module_is_debians_unless_it_is_a_path_or_a_folder_beside_the_rules(load):
    Path("own").mkdir()
    for name in ("own/Kbuild", "a.ko.xz", "mag3110"):
        Path(name).touch()
    rules = load(edited('"mma8452"', '["own", "a.ko.xz", "mag3110"]'))
    here = Path.cwd()
    assert program(rules, "accel").driver.modules == (here / "own", here / "a.ko.xz", "mag3110")


def test_the_unprotected_system_has_native_drivers_and_no_twins(load):
    rules = as_linux_processes(load(edited('"p0"\n', '"p0"\nstarted_by = ["p1"]\n')))
    assert [each.source for each in rules.programs] == [BUS, NATIVE_DRIVER, NATIVE_DRIVER]
    assert list(routes(rules)) == ["accel", "can", "can-out", "accel-to-bus", "accel-from-bus"]
    assert routes(rules)["accel-to-bus"] == (["linux"], ["linux"])
    assert "can0" in rules.partition("linux").devices


def test_the_unprotected_system_leaves_out_a_driver_that_linux_starts(load):
    rules = as_linux_processes(load(edited(IN_ENCLAVE, f'{IN_ENCLAVE}\nstarted_by = ["linux"]')))
    assert not rules.clients_of("i2c")
    assert list(routes(rules)) == ["accel", "can", "can-out"]


TO_LINUX = ('subscribe = ["p2"]', 'subscribe = ["linux"]')
WARNED = {
    "linux subscribes to 'accel', and so gets every channel": edited(*TO_LINUX),
    "'accel' drives 0x1d on 'i2c', which has no such chip": edited("ss = 0x1c", "ss = 0x1d"),
    "publishes no samples": edited(IN_DRIVER, ""),
    "is a process, so linux can read": edited(
        'enclave.i2c]\npartition = "p0"\n[enclave', "process"
    ),
}


@pytest.mark.parametrize("said", WARNED)
def test_rules_that_are_unlikely_to_be_meant_get_a_warning(load, said):
    [warning] = warnings(load(WARNED[said]))
    assert said in warning


def test_there_is_no_warning_where_nothing_is_kept_from_linux(load):
    assert not warnings(load(RULES))
    assert not warnings(load(edited(*TO_LINUX, "share =", "#", "writable =", "#")))
    assert not warnings(load(edited(*TO_LINUX, "share =", 'channels = ["in_accel_z"]\nshare =')))


def test_a_drivers_settings_say_all_that_its_table_does(load):
    more = 'every = "5ms"\nchannels = ["b", "a"]\nunanswered = "proceed"\ntimeout = "7ms"'
    rules = load(edited(IN_DRIVER, more, IN_ENCLAVE, f"{IN_ENCLAVE}\npriority = 9"))
    accel, can = program(rules, "accel"), program(rules, "can")
    packed = pack_driver_settings(accel, accel.driver, [11, 22])
    it = abi().view("bh_driver_settings", packed)
    assert module_sizes(packed) == [11, 22]
    assert (it.flags, it.address, it.priority) == (abi()["BH_DRIVER_PROCEEDS"], 0x1C, 9)
    assert (it.every_us, it.timeout_us, it.watchdog_us) == (5000, 7000, 2_000_000)
    assert (it.heap_bytes, text_of(it.compatible)) == (65536, "fsl,mma8451")
    assert list(map(text_of, it.channels))[:3] == ["b", "a", ""]
    assert (text_of(it.presets[0].field)[-9:], text_of(it.presets[0].text)) == ("frequency", "800")
    shared = [(text_of(each.field), each.is_writable) for each in it.shared]
    assert shared[:3] == [("in_accel_z_raw", 0), ("in_accel_scale", 1), ("", 0)]

    it = abi().view("bh_driver_settings", pack_driver_settings(can, can.driver, [1]))
    texts = [text_of(each) for each in (it.name, it.topic, it.sends, it.device)]
    assert texts == ["can", "can", "can-out", "can0"]
    assert it.flags == abi()["BH_DRIVER_MASKS_INTERRUPTS"]


def test_a_bus_is_told_its_chips_and_each_drivers_address(load):
    rules = load(RULES + native("n", 0x51) + SLOW)
    bus = replace(program(rules, "i2c").bus, feed="aux")
    it = abi().view("bh_i2c_settings", pack_bus_settings(bus, rules.clients_of("i2c")))
    clients = [(text_of(each.name), each.address) for each in it.clients][: it.client_count]
    chips = [(each.model, each.address) for each in it.chips][: it.chip_count]
    memory = abi()["BH_CHIP_MEMORY"]
    assert (clients, text_of(it.feed)) == ([("accel", 0x1C), ("n", 0x51)], "aux")
    assert chips == [(abi()["BH_CHIP_MMA8451"], 0x1C), (memory, 0x50), (memory, 0x51)]


def test_each_module_of_a_payload_is_aligned():
    assert pack_payload([b"a" * 9, b"b" * 8, b"c"]) == b"a" * 9 + bytes(7) + b"b" * 8 + b"c"


def test_the_example_is_sound_and_has_no_warning(capsys):
    for options in ([], ["--json"]):
        assert main(["rules", "check", str(EXAMPLES / "sensors/rules.toml"), *options]) == 0
        said = capsys.readouterr()
        assert "barometer-to-bus" in said.out
        assert not said.err


LINES = RULES.splitlines()
VALUES = [n for n, line in enumerate(LINES) if " = " in line and n >= PARTITIONS.count("\n")]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(VALUES), JUNK | st.sampled_from([LINES[n].split(" = ", 1)[1] for n in VALUES])
)
def test_any_value_is_refused_with_its_line_or_can_be_packed(load, line, junk):
    changed = f"{LINES[line].split()[0]} = {junk}"
    try:
        rules = load("\n".join([*LINES[:line], changed, *LINES[line + 1 :]]))
    except InputError as error:
        refused_at = error.line
    else:
        warnings(rules)
        assert pack_table(as_linux_processes(rules), {}, {}, b"")
        assert all(pack_driver_settings(it, it.driver, [1]) for it in rules.programs if it.driver)
        return
    assert 1 <= refused_at <= len(LINES)
