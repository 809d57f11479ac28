"""Each unsound file and its message. LINUX takes lines 1 to 3, so a case begins on line 4."""

from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkhead.errors import InputError
from bulkhead.rules import pack_table


def partition(name="a", budget="4ms", period="10ms", priority=2, memory="1MiB", cpu=""):
    return (
        f"[partition.{name}]\n"
        f'cpu = {{ budget = "{budget}", period = "{period}", priority = {priority}{cpu} }}\n'
        f'memory = "{memory}"\n'
    )


def enclave(name="e"):
    return f'[enclave.{name}]\npartition = "linux"\nprogram = "job.c"\n'


def topic(name="t", size="64B"):
    return f'[topic.{name}]\nsize = "{size}"\n'


def send(device="aux", **rates):
    return f"[device.{device}]\n" + "".join(f'send.{k} = "{v}"\n' for k, v in rates.items())


AUX = 'devices = ["aux"]\n'
LINUX = partition("linux", budget="3ms", priority=1)

BAD = {
    "budgets over 100%": (
        partition(budget="7.5ms"),
        "5: budgets add up to 105%, over 100%: 'linux' 30%, 'a' 75%",
    ),
    "budget over period": (
        partition(budget="11ms"),
        "5: partition 'a' has a budget of 11ms, over its period of 10ms",
    ),
    "no budget": (partition(budget="0ms"), "5: partition.a.cpu.budget: should be longer than zero"),
    "budget missed behind a long one": (
        partition(budget="8ms", period="100ms"),
        "2: partition 'linux' can miss its budget (3ms every 10ms): "
        "behind 'a' (8ms every 100ms) it may need 11ms or more",
    ),
    "budget missed behind two in a row": (
        partition(budget="4ms", period="11ms"),
        "2: partition 'linux' can miss its budget (3ms every 10ms): "
        "behind 'a' (4ms every 11ms) it may need 11ms or more",
    ),
    "equal priorities": (
        partition(priority=1),
        "5: partition 'a' has priority 1, and so has 'linux' at rules.toml:2",
    ),
    "priority of the wrong type": (
        partition(priority="true"),
        "5: partition.a.cpu.priority: should be a whole number, not true",
    ),
    "short period": (
        partition(budget="1us", period="999us"),
        "5: partition.a.cpu.period: 999us is under the limit of 1ms",
    ),
    "long period": (
        partition(period="4295s"),
        "5: partition.a.cpu.period: 4295s is over the limit of 4294.967295s",
    ),
    "unknown unit": (
        partition(memory="1MB"),
        "6: partition.a.memory: unknown unit 'MB' in '1MB'; choose from B, KiB, MiB, GiB",
    ),
    "no unit": (
        partition(budget="40"),
        "5: partition.a.cpu.budget: should be a number and its unit, like \"10ms\", not '40'",
    ),
    "decimal comma": (
        partition(budget="1,5ms"),
        "5: partition.a.cpu.budget: should be a number and its unit, like \"10ms\", not '1,5ms'",
    ),
    "part of a microsecond": (
        partition(budget="1.5us"),
        "5: partition.a.cpu.budget: '1.5us' is not a whole number of microseconds",
    ),
    "part of a page": (
        partition(memory="5KiB"),
        "6: partition.a.memory: 5KiB is not a whole number of 4KiB pages",
    ),
    "memory over both pools": (
        partition(memory="271MiB"),
        "6: memory adds up to 272MiB, over the 271MiB that qemu has: 'linux' 1MiB, 'a' 271MiB",
    ),
    "memory over secure RAM": (
        partition(memory="15MiB") + 'fenced = "0B"',
        "6: secure RAM adds up to 16MiB, over the 15MiB that qemu has: 'a' 15MiB, 'linux' 1MiB",
    ),
    "memory over fenced RAM": (
        partition(memory="260MiB") + 'fenced = "257MiB"',
        "6: fenced RAM adds up to 257MiB, over the 256MiB that qemu has: 'a' 257MiB",
    ),
    "fenced over memory": (
        partition() + 'fenced = "2MiB"',
        "7: partition 'a' has 2MiB fenced, over its memory of 1MiB",
    ),
    "nothing left secure": (
        partition(memory="40MiB") + 'fenced = "40MiB"',
        "7: partition 'a' keeps 0B of secure RAM, "
        "but its rings, device queues and page tables take 80KiB",
    ),
    "fenced RAM for Linux": (
        'fenced = "4KiB"',
        "4: linux takes no 'fenced': its quota is for the kernel's objects, in secure RAM",
    ),
    "memory under rings and queues": (
        partition(memory="12KiB")
        + 'devices = ["aux"]\n'
        + topic()
        + 'publish.a = "5/s"\nsubscribe = ["linux"]',
        "6: partition 'a' has 12KiB of memory, but its rings and device queues take 20KiB",
    ),
    "device given twice": (
        'devices = ["aux"]\n' + partition() + 'devices = ["lidar",\n"aux"]',
        "9: device 'aux' is given to 'a', but already to 'linux' at rules.toml:4",
    ),
    "device listed twice": (
        'devices = ["aux", "aux"]',
        "4: partition.linux.devices: 'aux' is listed twice",
    ),
    "unknown device": ('devices = ["lidr"]', "4: unknown device 'lidr'; did you mean 'lidar'?"),
    "the shell": (
        'devices = ["shell"]',
        "4: device 'shell' is the rig's own line to linux and cannot be named",
    ),
    "unknown right": ('may = ["fly"]', "4: unknown right 'fly'; choose from shutdown"),
    "unknown key": (
        "device = []",
        "4: unknown key 'device' in partition.linux; did you mean 'devices'?",
    ),
    "unknown table": ("[enclaves.e]", "4: unknown key 'enclaves'; did you mean 'enclave'?"),
    "missing key": ("[partition.a]", "4: missing key 'cpu' in partition.a"),
    "capped enclaves": (
        partition(cpu=", capped = true"),
        "5: only linux takes 'capped': partition 'a' never runs beyond its budget",
    ),
    "partition called boot": (
        partition("boot"),
        "4: a partition cannot be called 'boot', which started_by uses",
    ),
    "capital in a name": (
        partition("A"),
        "4: partition name 'A' should be made of a-z, 0-9, '_' and '-'",
    ),
    "long name": (
        topic("t" * 32),
        f"4: topic name '{'t' * 32}' has 32 bytes, over the limit of 31",
    ),
    "absent key": ('key = "k.pem"', "4: cannot read the key HERE/k.pem: No such file or directory"),
    "not a key": ('key = "job.c"', "4: HERE/job.c is not an Ed25519 public key in PEM form"),
    "an enclave in Linux": (enclave(), "5: 'e' cannot be an enclave of linux; use [process.e]"),
    "unknown policy": (
        '[scheduler]\npolicy = "fifo"',
        "5: unknown policy 'fifo'; choose from fixed-priority, edf",
    ),
    "a core that no machine has": (
        partition(cpu=", cores = [4]"),
        "5: partition.a.cpu.cores[0]: should be from 0 to 3, not 4",
    ),
    "a device away from its interrupt": (
        partition(cpu=", cores = [1]") + 'devices = ["aux"]',
        "7: 'a' needs core 0 to own 'aux': the serial interrupt comes there, and would be at the"
        " cost of others",
    ),
    "no core": (partition(cpu=", cores = []"), "5: no core is listed"),
    "budgets over 100% on one core": (
        partition(budget="8ms", cpu=", cores = [1]"),
        "5: budgets on core 1 add up to 110%, over 100%: 'linux' 30%, 'a' 80%",
    ),
    "an enclave off its partition's cores": (
        enclave() + "core = 2",
        "7: 'e' is on core 2, but its partition has 0",
    ),
    "unknown partition": (
        '[enclave.e]\npartition = "linus"',
        "5: unknown partition 'linus'; did you mean 'linux'?",
    ),
    "unknown starter": (
        enclave() + 'started_by = ["x"]',
        "7: unknown starter 'x'; choose from boot, linux",
    ),
    "unknown program": (
        "[process.gatway]",
        "4: unknown program 'gatway': it is not built in, nor at HERE/gatway; "
        "did you mean 'gateway'?",
    ),
    "program not in C": (
        '[process.p]\nprogram = "rules.toml"',
        "5: HERE/rules.toml is neither a .c file nor a folder of them",
    ),
    "process and enclave of one name": (
        enclave() + "[process.e]",
        "7: program 'e' is already defined at rules.toml:4",
    ),
    "deadline over period": (
        enclave() + 'period = "5ms"\ndeadline = "6ms"',
        "8: 'e' has a deadline of 6ms, over its period of 5ms",
    ),
    "deadline without period": (
        enclave() + 'deadline = "6ms"',
        "7: 'e' has a deadline of 6ms but no period",
    ),
    "thread priority": (
        enclave() + "priority = 32",
        "7: enclave.e.priority: should be from 0 to 31, not 32",
    ),
    "no instances": (
        enclave() + "instances = 0",
        "7: enclave.e.instances: should be from 1 to 32, not 0",
    ),
    "too many enclaves alive": (
        enclave() + "instances = 32\n" + enclave("f"),
        "8: with 'f', partition 'linux' could hold 33 enclaves at once, over the limit of 32",
    ),
    "no threads": (
        enclave() + "threads = 0",
        "7: enclave.e.threads: should be from 1 to 32, not 0",
    ),
    "too many threads alive": (
        enclave() + "instances = 5\nthreads = 13",
        "8: with 'e', partition 'linux' could hold 65 threads at once, over the limit of 64",
    ),
    "DMA for enclaves": (
        partition() + "dma = true",
        "7: only linux takes 'dma': enclaves drive no DMA master",
    ),
    "star within a name": (
        topic('"a*b"'),
        "4: pattern 'a*b' should be the start of a name, and then one '*'",
    ),
    "too many patterns": (
        "".join(topic(f'"t{n}*"') for n in range(9)),
        "20: 't8*' makes 9 patterns, over the limit of 8",
    ),
    "limit on a plain topic": (
        topic() + "most_open = 2",
        "6: only a pattern takes 'most_open': 't' does not end in '*'",
    ),
    "too many open": (
        topic('"*"') + "most_open = { linux = 65 }",
        "6: topic.*.most_open: should be from 1 to 64, not 65",
    ),
    "more open than Linux has handles": (
        topic()
        + 'publish.linux = "1/s"\n'
        + "".join(topic(f'"{n}*"') + 'subscribe = ["linux"]\nmost_open = 35\n' for n in "ab"),
        "14: with 'b*', the topics and devices of linux could take 73 handles at once, "
        "over the limit of 72",
    ),
    "limit of the wrong type": (
        topic('"*"') + 'most_open = "4"',
        "6: topic.*.most_open: should be a whole number, or a table of them, not '4'",
    ),
    "limit without a right": (
        topic('"*"') + "most_open.linux = 2",
        "6: 'linux' neither publishes nor subscribes to '*'",
    ),
    "memory under a pattern's rings": (
        partition() + topic('"*"', "4KiB") + 'publish.a = "5/s"\nsubscribe = ["a"]\nmost_open = 64',
        "6: partition 'a' has 1MiB of memory, but its rings and device queues take 1868KiB",
    ),
    "share of an unknown device": (
        send("lidr", linux="1KiB/s"),
        "4: unknown device 'lidr'; did you mean 'lidar'?",
    ),
    "share of the shell": (
        send("shell", linux="1KiB/s"),
        "4: device 'shell' is the rig's own line to linux and cannot be named",
    ),
    "share for an unknown partition": (
        send(x="1KiB/s"),
        "5: unknown partition 'x'; choose from linux",
    ),
    "no sender": ("[device.aux]\nsend = {}", "5: no partition is listed to send on 'aux'"),
    "empty share": (send(linux="0B/s"), "5: device.aux.send.linux: should be more than zero"),
    "share in messages": (
        send(linux="5/s"),
        "5: device.aux.send.linux: unknown unit '/s' in '5/s'; choose from B/s, KiB/s, MiB/s",
    ),
    "share with no owner": (
        send(linux="1KiB/s"),
        "5: device 'aux' has no owner: list it in the 'devices' of one partition",
    ),
    "owner with no share": (
        partition() + AUX + send(linux="1KiB/s"),
        "9: 'a' owns 'aux' at rules.toml:7, so it needs a share too",
    ),
    "shared device that Linux owns": (
        AUX + partition() + send(linux="1KiB/s", a="1KiB/s"),
        "10: 'a' would depend on linux, which owns 'aux' at rules.toml:4: "
        "give the device to another partition, and linux a share",
    ),
    "shares over the line": (
        partition() + AUX + send(a="8KiB/s", linux="3329B/s"),
        "10: shares of 'aux' add up to 11521B/s, over the 11520B/s that its line carries: "
        "'a' 8KiB/s, 'linux' 3329B/s",
    ),
    "shares over the queue": (
        partition(period="200ms") + AUX + send(a="4000B/s", linux="2000B/s"),
        "10: shares of 'aux' can overflow its queue of 4KiB: 1856B in bursts, "
        "and 2400B in the 400ms that its owner 'a' may be away",
    ),
    "topic without size": ("[topic.t]", "4: missing key 'size' in topic.t"),
    "large message": (topic(size="4097B"), "5: topic.t.size: should be from 1B to 4KiB, not 4097B"),
    "unknown publisher": (
        topic() + 'publish.x = "1/s"',
        "6: unknown partition 'x'; choose from linux",
    ),
    "unknown subscriber": (
        topic() + 'subscribe = ["x"]',
        "6: unknown partition 'x'; choose from linux",
    ),
    "no rate": (
        topic() + 'publish.linux = "0/s"',
        "6: topic.t.publish.linux: 0/s is under the limit of one every 4294.967295s",
    ),
    "rate beyond the clock": (
        topic() + 'publish.linux = "1000001/s"',
        "6: topic.t.publish.linux: 1000001/s is over the limit of 1000000/s",
    ),
    "large ring": (
        topic() + 'publish.linux = "200000/s"\nsubscribe = ["linux"]',
        "6: topic 't' needs a ring of 8192 slots, over the limit of 4096: "
        "'linux' sends 200000/s in bursts of 4000, and a subscriber may be away for 20ms",
    ),
    "too many partitions": (
        "".join(partition(f"p{n}", "1us", priority=n + 2) for n in range(8)),
        "25: 'p7' makes 9 partitions, over the limit of 8",
    ),
    "too many programs": (
        "".join(f'[process.p{n}]\nprogram = "job.c"\n' for n in range(65)),
        "132: 'p64' makes 65 programs, over the limit of 64",
    ),
    "too many topics": (
        "".join(topic(f"t{n}") for n in range(65)),
        "132: 't64' makes 65 topics, over the limit of 64",
    ),
}

BASE = LINUX + enclave() + topic() + 'publish.linux = "5/s"\nsubscribe = ["linux"]\n'
BASE += topic('"*"') + 'subscribe = ["linux"]\n'
ONLY_ADD = "an overlay may only add publishers and subscribers to it"

BAD_OVERLAYS = {
    "partition": (
        LINUX,
        "2: partition 'linux' is already defined at rules.toml:1; "
        "an overlay may only add 'devices', 'dma' and 'restarts' to it, or give it 'less'",
    ),
    "more of nothing": (
        '[partition.a]\nmore.budget = "1ms"',
        "2: 'more' stands alone, in an overlay's table for a partition that is already defined",
    ),
    "enclave": (enclave(), "1: program 'e' is already defined at rules.toml:4"),
    "size": (topic(), f"2: topic 't' is already defined at rules.toml:7; {ONLY_ADD}"),
    "timed": (
        "[topic.t]\ntimed = false",
        f"2: topic 't' is already defined at rules.toml:7; {ONLY_ADD}",
    ),
    "publisher": (
        '[topic.t]\npublish.linux = "9/s"',
        "2: 'linux' publishes 9/s to 't' here, but already 5/s at rules.toml:9",
    ),
    "subscriber": (
        '[topic.t]\nsubscribe = ["linux"]',
        "2: 'linux' already subscribes to 't' at rules.toml:10",
    ),
    "limit for all": (
        '[topic."*"]\nmost_open = 9',
        f"2: topic '*' is already defined at rules.toml:11; {ONLY_ADD}",
    ),
    "limit for one": (
        '[topic."*"]\nmost_open.linux = 9',
        "2: 'linux' may already have 4 of '*' open, by rules.toml:11",
    ),
    "priority": (
        partition(priority=1),
        "2: partition 'a' has priority 1, and so has 'linux' at rules.toml:2",
    ),
}


def refusal(load, *texts):
    with pytest.raises(InputError) as caught:
        load(*texts)
    return str(caught.value).replace(str(Path.cwd()), "HERE")


@pytest.mark.parametrize(("text", "message"), BAD.values(), ids=BAD)
def test_bad_rules(load, text, message):
    assert refusal(load, LINUX + text) == f"rules.toml:{message}"


@pytest.mark.parametrize(("text", "message"), BAD_OVERLAYS.values(), ids=BAD_OVERLAYS)
def test_bad_overlay(load, text, message):
    assert refusal(load, BASE, text) == f"overlay1.toml:{message}"


def test_an_overlay_cannot_overrule_what_was_said_of_linux(load):
    assert refusal(load, LINUX + "dma = false", "[partition.linux]\ndma = true") == (
        "overlay1.toml:2: 'dma' is already given for linux at rules.toml:4"
    )


def test_an_overlay_cannot_give_linux_a_device_that_has_an_owner(load):
    overlay = '[partition.linux]\ndevices = ["aux"]'
    assert refusal(load, LINUX + 'devices = ["aux"]', overlay) == (
        "overlay1.toml:2: device 'aux' is given to 'linux', but already to 'linux' at rules.toml:4"
    )


def test_an_overlay_cannot_change_a_share(load):
    assert refusal(load, LINUX + AUX + send(linux="1KiB/s"), send(linux="2KiB/s")) == (
        "overlay1.toml:2: 'linux' sends 2KiB/s on 'aux' here, but already 1KiB/s at rules.toml:6"
    )


def test_linux_is_required(load):
    assert refusal(load, "") == "rules.toml:1: there is no [partition.linux], which all rules need"


def test_a_key_of_another_algorithm_is_refused(load):
    key = X25519PrivateKey.generate().public_key()
    Path("k.pem").write_bytes(key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    assert "is not an Ed25519 public key" in refusal(load, LINUX + 'key = "k.pem"')


FULL = BASE + partition() + 'devices = ["aux"]\n[process.p]\nprogram = "job.c"\nperiod = "5ms"\n'
FULL += send(a="1KiB/s") + partition("b", "1ms", priority=3) + 'fenced = "4KiB"\n'
JUNK = st.one_of(
    st.sampled_from(["[]", "{}", "-1", "nan", "true", "2020-01-01", r'"\u0000"', '["a"]', '"a"']),
    st.sampled_from(["''", "'.'", f"'{'x' * 300}'", "{ a = 1 }", "[[1]]"]),
    st.builds(
        '"{}{}"'.format, st.integers(0, 2**33), st.sampled_from(["us", "s", "B", "/s", "B/s"])
    ),
)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from([n for n, part in enumerate(FULL.split('"')) if n % 2]), JUNK)
def test_any_value_is_refused_with_its_line_or_fits_the_table(load, position, junk):
    parts = FULL.split('"')
    text = '"'.join(parts[:position]) + junk + '"'.join(parts[position + 1 :])
    try:
        rules = load(text)
    except InputError as error:
        refused_at = error.line
    else:
        assert pack_table(rules, {}, {}, b"").startswith(b"BHRL")
        return
    assert 1 <= refused_at <= text.count("\n")
