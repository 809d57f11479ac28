"""The real firmware under Debian's Linux, driven through the proxy from a root shell."""

import random
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi, board
from bulkhead.build.signing import sign_image, signing_key
from bulkhead.build.system import Extras, build_system
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

RULES = load_rules(Path(__file__).with_name("rules.toml"))
STUNT = "/lib/bulkhead/stunt.img"


class Bench:
    """A guest, and its tables from a moment on."""

    def __init__(self, guest, folder):
        self.guest, self.folder, self.since_s = guest, folder, 0.0
        self.shell = guest.shell

    def table(self, name, since_s=None):
        rules, rate = RULES.to_json(), self.guest.window.ticks_per_second
        events = decode(read_trace(self.folder), rules, rate)
        table = derive_tables(events, rules, rate, self.guest.now_s)[name]
        clock = next(
            each for each in ("time_s", "release_s", "start_s") if each in table.schema.names
        )
        return table.filter(pc.field(clock) >= (self.since_s if since_s is None else since_s))

    def rows(self, name, since_s=None, **wanted):
        rows = self.table(name, since_s).to_pylist()
        return [row for row in rows if wanted.items() <= row.items()]

    def log(self, program):
        return [row["text"] for row in self.rows("log", program=program)]

    def stunt(self, name, seconds=0.3):
        command = f"bulkhead-proxy start {STUNT} && usleep 20000 && bulkhead-proxy publish orders"
        assert self.shell(f"{command} {name}") == (0, "")
        self.guest.run_for(seconds)

    def ping(self, text):
        listen = "bulkhead-proxy listen pong 1 2 & usleep 200000"
        return self.shell(f"{listen}; bulkhead-proxy publish ping {text}; wait")

    def used_bytes(self, partition):
        return self.rows("memory", 0, partition=partition)[-1]["used_bytes"]

    def assert_safety_unharmed(self):
        jobs = self.rows("jobs", program="pulse")
        assert jobs
        assert not any(job["missed"] for job in jobs)
        assert self.ping("alive") == (0, "alive")


def forgeries():
    program = build_system(RULES).symbols["programs/stunt"].with_suffix(".stripped").read_bytes()
    rogue, safety = (signing_key(RULES.partition(name)) for name in ("rogue", "safety"))
    genuine = sign_image(rogue, "stunt", "rogue", program)
    name_at = abi().offsetof("bh_image_header", "name")
    return {
        "stranger": sign_image(
            Ed25519PrivateKey.from_private_bytes(bytes(32)), "stunt", "rogue", program
        ),
        "other-partitions-key": sign_image(safety, "stunt", "rogue", program),
        "moved": sign_image(safety, "stunt", "safety", program),
        "not-for-linux": sign_image(safety, "reserved", "safety", program),
        "unlisted": sign_image(rogue, "unlisted", "rogue", program),
        "renamed": genuine[:name_at] + b"S" + genuine[name_at + 1 :],
        "longer": genuine + b"\0",
        "shorter": genuine[:-1],
        "altered": genuine[:-1] + bytes([genuine[-1] ^ 1]),
        "stub": genuine[:40],
        "not-elf": sign_image(rogue, "stunt", "rogue", b"signed, yet not a program" * 9),
    }


@contextmanager
def booted(folder, clock="lockstep", rules=RULES):
    files = {f"forged/{name}": image for name, image in forgeries().items()}
    with boot(build_system(rules, Extras(linux_files=files)), folder, clock) as guest:
        guest.wait_ready()
        yield Bench(guest, folder)


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("kernel")) as bench:
        bench.stunt("nothing")  # leaves what Linux pays once for having shares and topics
        assert bench.ping("hello") == (0, "hello")
        yield bench


@pytest.fixture
def bench(shared_bench):
    shared_bench.since_s = shared_bench.guest.now_s
    return shared_bench


def test_linux_is_debians_own(bench):
    status, output = bench.shell("uname -v")
    assert status == 0
    assert "Debian 6.12" in output


@pytest.mark.parametrize(
    ("stunt", "exception_class", "address"),
    [
        ("write-code", 0x24, abi()["BH_PROGRAM_START"]),
        ("run-data", 0x20, None),
        ("pass-stack", 0x24, abi()["BH_STACK_START"] - 1),
        ("read-kernel", 0x24, 0xFFFFFF800E000000 - 2**64),
        ("write-incoming", 0x24, abi()["BH_RINGS_START"]),
        ("use-unmapped", 0x24, abi()["BH_RINGS_END"]),
        ("write-protected", 0x24, abi()["BH_RINGS_END"]),
        ("mask-interrupts", 0x18, 0),
        ("halt-core", 0x01, 0),
    ],
)
def test_an_enclave_that_faults_dies_alone_and_is_reported(bench, stunt, exception_class, address):
    before = bench.used_bytes("rogue")
    bench.stunt(stunt)
    [fault] = bench.rows("events", event="fault")
    assert (fault["program"], fault["a"] >> 26) == ("stunt", exception_class)
    assert address is None or fault["c"] == address
    assert bench.log("stunt")[-1] == "[ended: fault]"
    assert bench.used_bytes("rogue") == before
    bench.assert_safety_unharmed()


@pytest.mark.parametrize(
    ("stunt", "answer"),
    [
        ("map-write-execute", "invalid argument"),
        ("eavesdrop", "the rules forbid it"),
        ("take-device", "the rules forbid it"),
        ("start-reserved", "the rules forbid it"),
        ("shut-down", "the rules forbid it"),
    ],
)
def test_the_rules_bind_an_enclave(bench, stunt, answer):
    bench.stunt(stunt, seconds=0.5)
    assert f"{stunt}: {answer}" in bench.log("stunt")


def test_faults_in_mid_publish_leave_the_topic_to_the_partition(bench):
    for _ in range(3):  # more than the ring has spares
        bench.stunt("publish-stray")
    bench.stunt("publish-sound")
    assert len(bench.rows("events", event="fault")) == 3
    assert "publish-sound: success" in bench.log("stunt")
    assert len(bench.rows("messages", topic="ping")) == 1


def test_memory_is_resized_and_moved_with_its_contents(bench):
    bench.stunt("resize")
    assert "resize: success" in bench.log("stunt")


def test_an_enclave_gets_its_quota_and_no_more(bench):
    before = bench.used_bytes("rogue")
    bench.stunt("hog-pages")
    assert "hog-pages: the paying partition is out of memory" in bench.log("stunt")
    assert max(row["used_bytes"] for row in bench.rows("memory", partition="rogue")) == 1 << 20
    assert bench.used_bytes("rogue") == before


def test_a_hog_of_the_highest_priority_gets_its_budget_and_no_more(bench):
    bench.stunt("hog-core", seconds=1.3)
    [ordered] = bench.rows("events", event="message", topic="orders")
    start_s = round(ordered["time_s"] + 0.1, 2)
    turns = [t for t in bench.rows("turns", partition="rogue") if 0 <= t["start_s"] - start_s < 0.5]
    assert sum(turn["end_s"] - turn["start_s"] for turn in turns) == pytest.approx(0.1, rel=0.01)
    bench.assert_safety_unharmed()


def test_floating_point_registers_stay_with_their_owner(bench):
    bench.stunt("hog-core", seconds=0)
    assert bench.ping("meanwhile") == (0, "meanwhile")
    bench.guest.run_for(1)
    bench.stunt("nothing")
    assert "hog-core: success" in bench.log("stunt")
    assert "inherited registers" not in bench.log("stunt")
    bench.assert_safety_unharmed()


def test_a_flood_is_cut_to_its_rate_and_stamped_with_its_true_sender(bench):
    bench.stunt("flood", seconds=1.3)
    received = bench.rows("messages", topic="ping")
    assert 10 <= len(received) <= 10 + 2  # a second's worth, and the burst
    assert {row["sender"] for row in received} == {"rogue"}
    assert len(bench.rows("events", event="denied", status="rate")) > 500


def test_a_full_size_message_goes_there_and_back_and_wakes_its_sleeper(bench):
    text = "".join(random.Random(1).choices("abcdef", k=1024))
    assert bench.shell(f"echo {text} >/tmp/t")[0] == 0
    assert bench.ping("$(cat /tmp/t)" * 4) == (0, text * 4)
    [received] = bench.rows("messages", topic="ping")
    assert received["sender"] == "linux"
    assert received["latency_s"] < 200e-6


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("listen private 1 1", "private: the rules forbid it"),
        ("listen ping 1 1", "ping: the rules forbid it"),
        ("publish pong forged", "pong: the rules forbid it"),
        ("publish unheard-of x", "unheard-of: the rules forbid it"),
        (f"publish orders {'x' * 33}", "orders: wrong size"),
        ("listen pong 1 0.1", "pong: timed out"),
        ("start /missing", "/missing: no such name"),
    ],
)
def test_the_proxy_names_what_it_was_refused(bench, command, complaint):
    assert bench.shell(f"bulkhead-proxy {command}") == (1, f"bulkhead-proxy: {complaint}")


@pytest.mark.parametrize(
    ("image", "status"),
    [
        ("stranger", "signature"),
        ("other-partitions-key", "signature"),
        ("moved", "denied"),
        ("not-for-linux", "denied"),
        ("unlisted", "not-found"),
        ("renamed", "signature"),
        ("longer", "size"),
        ("shorter", "size"),
        ("altered", "hash"),
        ("stub", "format"),
        ("not-elf", "format"),
    ],
)
def test_a_bad_image_is_refused_at_linuxs_cost_alone(bench, image, status):
    before = bench.used_bytes("linux")
    assert bench.shell(f"bulkhead-proxy start /forged/{image}")[0] == 1
    [load] = bench.rows("loads")
    assert (load["status"], load["payer"]) == (status, "linux")
    assert {row["partition"] for row in bench.rows("memory")} == {"linux"}
    assert not bench.rows("turns", partition="rogue")
    assert bench.used_bytes("linux") == before


@pytest.mark.parametrize(
    "address",
    [
        *(board()[f"BOARD_{name}"] for name in ("KERNEL", "POOL", "RULES", "SECURE_UART")),
        *(board()[f"BOARD_{name}"] for name in ("FENCE", "LINK", "TRACE", "PCI_ECAM")),
        0x09020000,  # fw_cfg, a DMA master
        0x0A000000,  # virtio
    ],
    ids=hex,
)
def test_the_fence_turns_a_forbidden_access_into_an_abort(bench, address):
    for access in ("32", "32 1"):
        assert bench.shell(f"devmem {address:#x} {access}")[0] == 128 + 7  # SIGBUS
    assert len(bench.rows("events", event="fence")) == 2


def test_the_fence_lets_linux_reach_what_is_its_own(bench):
    peripheral_id = board()["BOARD_GICD"] + 0xFE0
    assert bench.shell(f"devmem {peripheral_id:#x}") == (0, "0x00000090")


def echoed(guest, data):
    guest.send("aux", data)
    answer, until_s = b"", guest.now_s + 60
    while len(answer) < len(data) and guest.now_s < until_s:
        answer += guest.step().get("aux", b"")
    return answer


def test_a_serial_device_loses_nothing_when_its_queues_overflow(bench):
    data = random.Random(2).randbytes(50_000)
    assert echoed(bench.guest, data) == data


def test_in_real_time_the_same_binaries_run_over_uarts(tmp_path):
    with booted(tmp_path, "realtime") as bench:
        data = random.Random(3).randbytes(10_000)
        assert echoed(bench.guest, data) == data
        assert bench.shell(f"bulkhead-proxy start {STUNT}") == (0, "")
        assert bench.rows("events", event="start", program="stunt")


def test_linux_powers_off_alone(tmp_path):
    with booted(tmp_path) as bench:
        bench.guest.send("shell", b"poweroff -f\n")
        bench.guest.run_for(2)
        [request] = bench.rows("events", event="power")
        assert (request["partition"], request["a"]) == ("linux", 0)
        bench.since_s = request["time_s"] + 0.001
        assert not bench.rows("turns", partition="linux")
        assert len([job for job in bench.rows("jobs") if not job["missed"]]) > 50
        assert echoed(bench.guest, b"still here") == b"still here"


def test_linux_is_restarted_from_a_pristine_copy_with_its_topics_working_again(tmp_path):
    *others, linux = RULES.partitions
    rules = replace(RULES, partitions=(*others, replace(linux, restarts=2)))
    with booted(tmp_path, rules=rules) as bench:
        assert bench.ping("before") == (0, "before")
        pages = bench.used_bytes("linux")
        for life, ending in enumerate(["echo c >/proc/sysrq-trigger", "reboot -f"], start=1):
            bench.guest.send("shell", f"rm /bin/bulkhead-proxy; {ending}\n".encode())
            bench.guest.run_for(1)
            assert bench.ping("again") == (0, "again")
            assert len(bench.rows("events", event="start", program="linux")) == life
            assert bench.used_bytes("linux") == pages
        bench.assert_safety_unharmed()
        assert bench.log("echo").count("[started]") == 1


def test_a_partition_with_the_right_powers_the_machine_off(tmp_path):
    with booted(tmp_path) as bench:
        bench.guest.send("shell", b"bulkhead-proxy publish ping off\n")
        bench.guest.run_for(1)
        assert bench.guest.powered_off
        assert bench.log("echo")[-1] == "[asked to power off or reset: granted]"
