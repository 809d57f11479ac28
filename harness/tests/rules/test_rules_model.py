import argparse
import ctypes
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from bulkhead.abi import abi
from bulkhead.build.tools import run
from bulkhead.cli import rules as rules_command
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.rules import QEMU, as_linux_processes, fixed_pages, load_rules, pack_table
from bulkhead.rules.rings import Ring, all_rings

RULES = """
[partition.linux]
cpu = { budget = "3ms", period = "20ms", priority = 1 }
memory = "1MiB"

[partition.safety]
cpu = { budget = "4ms", period = "10ms", priority = 3 }
memory = "4MiB"
devices = ["autopilot", "lidar"]
may = ["shutdown"]

[partition.mission]
cpu = { budget = "0.5 ms", period = "10ms", priority = 2 }
memory = "512KiB"

[enclave.gateway]
partition = "safety"
period = "100ms"
priority = 4

[enclave.job]
partition = "mission"
program = "job.c"
instances = 3
started_by = ["linux", "safety"]

[process.camera]
program = "job.c"
period = "50ms"
deadline = "40ms"

[topic.objectives]
size = "60B"
publish = { linux = "5/s", mission = "300/s" }
subscribe = ["linux", "safety"]
timed = true

[topic.inside]
size = "4KiB"
publish = { safety = "6/min" }
subscribe = ["safety"]

[topic.status]
size = "8B"
publish = { mission = "100/s" }
subscribe = ["linux"]
"""


def test_defaults_and_order(load):
    rules = load(RULES)
    assert [each.name for each in rules.partitions] == ["safety", "mission", "linux"]
    assert [each.takes_idle for each in rules.partitions] == [False, False, True]
    gateway, job, camera = rules.programs
    assert gateway.source == FIRMWARE / "drone/gateway"
    assert (gateway.deadline_us, gateway.started_by, gateway.instances) == (100_000, ("boot",), 1)
    assert (job.source, job.period_us) == (Path.cwd() / "job.c", 0)
    assert (camera.is_process, camera.partition, camera.deadline_us) == (True, "linux", 40_000)
    assert str(job.place.error("no main")) == "rules.toml:21: no main"


def test_linux_can_be_capped(load):
    rules = load(RULES.replace("priority = 1", "priority = 1, capped = true"))
    assert not rules.partition("linux").takes_idle


def test_an_overlay_adds_and_finds_its_files_beside_itself(load):
    load(RULES)
    folder = Path.cwd() / "attack"
    (folder / "payload").mkdir(parents=True)
    (folder / "payload/main.c").touch()
    key = Ed25519PrivateKey.generate().public_key()
    (folder / "k.pem").write_bytes(
        key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    )
    (folder / "more.toml").write_text("""
        [partition.hostile]
        cpu = { budget = "1ms", period = "10ms", priority = 9 }
        memory = "1MiB"
        key = "k.pem"
        [enclave.payload]
        partition = "hostile"
        [topic.status]
        publish = { hostile = "1/s" }
        subscribe = ["hostile"]
    """)
    rules = load_rules(Path("rules.toml"), folder / "more.toml")
    assert rules.partitions[0].key == folder / "k.pem"
    assert rules.programs_in("hostile")[0].source == folder / "payload"
    status = rules.topics[-1]
    assert [each.partition for each in status.publishers] == ["mission", "hostile"]
    assert (status.subscribers, status.message_bytes) == (("linux", "hostile"), 8)


def test_an_overlay_gives_linux_dma_and_restarts(load):
    rules = load(RULES, "[partition.linux]\ndma = true", "[partition.linux]\nrestarts = 2")
    assert rules.partition("linux") == replace(load(RULES).partition("linux"), dma=True, restarts=2)
    table = abi().view("bh_rules", pack_table(rules, {}, {}, b""))
    has_dma = [bool(each.flags & abi()["BH_PARTITION_HAS_DMA"]) for each in table.partitions[0:3]]
    assert has_dma == [False, False, True]


def test_an_overlay_enlarges_a_partition_and_gives_linux_a_device(load):
    before = load(RULES).partition("mission")
    more = '[partition.mission]\nmore = { budget = "0.1ms", memory = "8KiB" }'
    rules = load(RULES, more, more, '[partition.linux]\ndevices = ["aux"]')
    after = rules.partition("mission")
    assert after.budget_us - before.budget_us == 200
    assert after.memory_bytes - before.memory_bytes == 16 << 10
    assert set(rules.devices_of("linux")) == {"aux", "shell"}


def test_each_thread_has_a_spare_buffer(load):
    rules = load(RULES.replace("instances = 3", "instances = 3\nthreads = 4"))
    table = abi().view("bh_rules", pack_table(rules, {}, {}, b""))
    assert [each.threads for each in table.programs[0:3]] == [1, 4, 1]
    assert table.topics[0].publishers[1].spares == 12


def test_rings_and_who_pays(load):
    rules = load(RULES)
    assert all_rings(rules) == [
        # The gateway may be away for 200 ms: 1 + 2 messages from Linux, 61 + 6 from the mission.
        Ring("objectives", "linux", None, 4, 8, 60),
        Ring("objectives", "mission", "mission", 128, 3, 60),
        Ring("objectives", None, "safety", 128, 1, 60),
        Ring("inside", "safety", "safety", 4, 2, 4096),
        # The camera may be away for 100 ms: 10 + 2 messages.
        Ring("status", "mission", "mission", 16, 3, 8),
        Ring("status", None, "mission", 16, 1, 8),
    ]
    assert [fixed_pages(rules, each) for each in rules.partitions] == [
        3 + 7 + 4 + 1,
        3 + 1 + 1 + 1,
        2 + 1,
    ]


def test_ring_sizes_agree_with_the_firmware(tmp_path):
    class Shape(ctypes.Structure):
        _fields_ = [(name, ctypes.c_uint32) for name in ("slots", "spares", "message_bytes")]

    library = tmp_path / "ring.so"
    run(["gcc", "-shared", "-fPIC", "-I", FIRMWARE, FIRMWARE / "lib/ring/ring.c", "-o", library])
    ring_bytes = ctypes.CDLL(library).ring_bytes
    for shape in (4, 1, 1), (8, 2, 16), (128, 8, 17), (4096, 32, 4096):
        assert Ring("", None, None, *shape).size_bytes == ring_bytes(Shape(*shape))


def fields(struct, names):
    return tuple(getattr(struct, name) for name in names.split())


def test_the_table(load):
    key, images = bytes(range(32)), {"gateway": b"first image", "job": b"second"}
    blob = pack_table(load(RULES), {"mission": key}, images, b"the loader")
    table = abi().view("bh_rules", blob)
    assert fields(table, "partition_count program_count topic_count linux_partition") == (
        3,
        3,
        3,
        2,
    )
    assert table.loader_offset % 4096 == 0
    assert blob[table.loader_offset :][: table.loader_bytes] == b"the loader"

    safety, mission, linux = table.partitions[0:3]
    names = "budget_us period_us quota_pages flags devices"
    assert fields(safety, names) == (4000, 10_000, 1024, abi()["BH_PARTITION_MAY_SHUTDOWN"], 0b11)
    assert fields(linux, names) == (3000, 20_000, 256, abi()["BH_PARTITION_TAKES_IDLE"], 0b1000)
    assert (bytes(safety.key), bytes(mission.key)) == (bytes(32), key)
    assert b"".join(mission.name) == b"mission".ljust(32, b"\0")

    gateway, job, camera = table.programs[0:3]
    names = "partition priority period_us deadline_us starters instances image_bytes"
    assert fields(gateway, names) == (0, 4, 100_000, 100_000, abi()["BH_STARTER_BOOT"], 1, 11)
    assert fields(job, names) == (1, 0, 0, 0, 0b101, 3, 6)
    assert fields(camera, names) == (2, 0, 50_000, 40_000, 0, 1, 0)
    for entry, image in zip((gateway, job), images.values(), strict=True):
        assert entry.image_offset % 16 == 0
        assert blob.startswith(image, entry.image_offset)

    names = "message_bytes subscribers slots payer flags"
    assert [fields(topic, names) for topic in table.topics[0:3]] == [
        (60, 0b101, 128, 0, abi()["BH_TOPIC_TIMED"]),
        (4096, 0b001, 0, 0, 0),
        (8, 0b100, 16, 1, 0),
    ]
    publishers = table.topics[0].publishers[0:3]
    assert [fields(each, "interval_us burst slots spares") for each in publishers] == [
        (0, 0, 0, 0),
        (3333, 6, 128, 3),
        (200_000, 2, 4, 8),
    ]


@pytest.mark.parametrize(
    ("keys", "images", "cause"),
    [({"safety": b"short"}, {}, "5 bytes"), ({}, {"stray": b"x"}, "no stray")],
)
def test_the_table_takes_nothing_that_does_not_belong(load, keys, images, cause):
    with pytest.raises(ValueError, match=cause):
        pack_table(load(RULES), keys, images, b"")


def test_the_platform_fits_the_table():
    assert len(QEMU.devices) <= abi()["BH_MAX_DEVICES"]


def test_the_unprotected_system(load):
    protected = load(RULES)
    rules = as_linux_processes(protected)
    [linux] = rules.partitions
    assert (linux.name, linux.cpu_share, linux.devices) == ("linux", 1, QEMU.devices[:4])
    gateway, _, camera = protected.programs
    process = replace(gateway, is_process=True, partition="linux", started_by=())
    assert rules.programs == (process, camera)
    [publisher] = rules.topics[0].publishers
    assert (publisher.partition, publisher.rate_per_s) == ("linux", 305)
    table = abi().view("bh_rules", pack_table(rules, {}, {}, b""))
    assert [fields(topic, "subscribers slots") for topic in table.topics[0:3]] == [(1, 0)] * 3


def check(*words):
    parser = argparse.ArgumentParser()
    rules_command.add_parser(parser.add_subparsers())
    args = parser.parse_args(["rules", "check", *words])
    return args.run(args)


def test_check_prints_json(load, capsys):
    load(RULES)
    assert check("rules.toml", "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["partitions"][1]["budget_us"] == 500
    assert summary["topics"][1]["publishers"] == [{"partition": "safety", "rate_per_s": 0.1}]
    assert (summary["rings"][2]["pages"], summary["fixed_pages"]["safety"]) == (3, 15)


@pytest.mark.parametrize("dma", [False, True])
def test_check_warns_of_dma(load, capsys, dma):
    load(RULES.replace('"1MiB"', f'"1MiB"\ndma = {json.dumps(dma)}'))
    assert check("rules.toml", "--json") == 0
    out, err = capsys.readouterr()
    warnings = json.loads(out)["warnings"]
    assert ["secure RAM holds" in each for each in warnings] == [True] * dma
    assert err == "".join(f"rules.toml: warning: {each}\n" for each in warnings)


def test_the_manual_shows_what_check_prints(load, capsys):
    manual = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    load(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert check("rules.toml") == 0
    assert f"$ bulkhead rules check rules.toml\n{capsys.readouterr().out}```" in manual
