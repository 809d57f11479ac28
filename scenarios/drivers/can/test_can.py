"""Debian's CAN driver on QEMU's two cards, in an enclave and in Linux."""

import random

import pytest

from bulkhead.abi import abi, board
from bulkhead.build.system import build_system
from bulkhead.paths import ROOT
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rig.snapshot_store import SETTING
from bulkhead.rules import QEMU, as_linux_processes, load_rules

from .bench import (
    ENCLAVE,
    ERROR,
    EXTENDED,
    FIFO_FRAMES,
    HERE,
    NATIVE,
    REMOTE,
    Frame,
    booted,
    rules_with,
    texts,
)

nightly = pytest.mark.nightly

SIGBUS_STATUS = 135
VERSION_REGISTER = 2 * abi()["BH_CARD_BAR_BYTES"] + 7


def series(seed):
    """Every kind at every length. QEMU's chip loses its place after a remote frame that has one."""
    chance = random.Random(seed)
    frames = []
    for flag, bits in ((0, 11), (EXTENDED, 29)):
        for identifier in (0, (1 << bits) - 1, *(chance.getrandbits(bits) for _ in range(4))):
            frames.append(Frame(flag | REMOTE | identifier, 0))
            frames += [Frame(flag | identifier, size, chance.randbytes(size)) for size in range(9)]
    chance.shuffle(frames)
    return frames


SERIES = series(1)
MALFORMED = [Frame(1, 9), Frame(2, 1 << 8), Frame(3, 0, published_bytes=16)]
LONGEST = [Frame(EXTENDED | number, 8, bytes(range(8))) for number in range(12)]
POISON = [Frame(0x666, 0)]
FRAMES = [*SERIES, *MALFORMED, *LONGEST, *POISON]


def assert_both_ways(bench, **options):
    for card in (0, 1):
        assert bench.play(card, SERIES, **options) == texts(SERIES)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    with booted(folder, rules_with(folder, ENCLAVE, NATIVE), FRAMES) as bench:
        bench.await_starts(2)
        yield bench


def test_frames_pass_both_ways_between_an_enclave_and_linux(mixed):
    assert_both_ways(mixed)
    enclave, linux = mixed.bit_timings()
    assert enclave == linux == "BTR0=0x00 BTR1=0x1c"
    interrupts = mixed.guest.shell("grep 'bulkhead-card ' /proc/interrupts")[1]
    assert int(interrupts.split()[1]) >= len(SERIES)


def test_a_message_that_is_no_frame_is_dropped(mixed):
    for card in (0, 1):
        assert mixed.play(card, [*MALFORMED, LONGEST[0]], limit_s=0.2) == texts(LONGEST[:1])
        assert sum("is no CAN frame" in line for line in mixed.log(f"driver{card}")) == 1


def test_linux_reaches_only_the_registers_of_its_own_card(mixed):
    at, page = board(), abi()["BH_PAGE_BYTES"]
    version = at["BOARD_CARD_PAGES"] + VERSION_REGISTER
    slots = (at["BOARD_UART_SLOT"], at["BOARD_CARD_SLOT"], at["BOARD_CARD_SLOT"] + 1)
    configurations = [at["BOARD_PCI_ECAM"] + (slot << 15) for slot in slots]
    foreign = [version, version + 2 * page, at["BOARD_PCI_IO"], *configurations]
    for address in foreign:
        assert mixed.guest.shell(f"devmem {address} 8")[0] == SIGBUS_STATUS, hex(address)
    assert len(mixed.events("fence")) == len(foreign)


@nightly
def test_an_enclave_reaches_only_the_registers_of_its_own_card(tmp_path):
    stride = abi()["BH_CARD_STRIDE_BYTES"]
    start = (abi()["BH_CARDS_START_GIB"] << 30) + QEMU.devices.index("can1") * stride
    version, page = start + VERSION_REGISTER, abi()["BH_PAGE_BYTES"]
    strays = {
        "other-card": version - stride,
        "page-before": version - page,
        "page-after": start + page,
        "execute": start,
    }
    more = '[partition.next-door]\nmemory = "1MiB"\ndevices = ["can1"]\n'
    more += 'cpu = { budget = "2ms", period = "10ms", priority = 2 }\n'
    for name in strays:
        more += f'[enclave.{name}]\npartition = "next-door"\nprogram = "{HERE}/neighbour.c"\n'
    settings = {name: name.encode() + bytes(1) for name in strays}
    with booted(
        tmp_path, rules_with(tmp_path, ENCLAVE, more=more), FRAMES, settings=settings
    ) as bench:
        bench.guest.run_for(1.5)
        for name in strays:
            assert "version 13; can0: the rules forbid it" in bench.log(name)
        assert {row["program"]: row["c"] for row in bench.events("fault").to_pylist()} == strays


@nightly
@pytest.mark.parametrize("system", ["bulkhead", "linux"])
def test_frames_pass_between_two_enclaves_and_within_linux(tmp_path, system):
    rules = rules_with(tmp_path, ENCLAVE, ENCLAVE)
    with booted(
        tmp_path, as_linux_processes(rules) if system == "linux" else rules, FRAMES
    ) as bench:
        bench.await_starts(2)
        assert_both_ways(bench)


@nightly
@pytest.mark.parametrize("receiver", [ENCLAVE, NATIVE])
def test_an_overrun_is_reported_as_an_error_frame(tmp_path, receiver):
    """The sender's priority is the higher, so its whole burst is out before any is read."""
    overrun = Frame(ERROR | 0x204, 8, bytes([0, 1, 0, 0, 0, 0, 0, 0]))
    with booted(tmp_path, rules_with(tmp_path, ENCLAVE, receiver), FRAMES) as bench:
        bench.await_starts(2)
        assert bench.play(0, LONGEST, len(LONGEST)) == texts([*LONGEST[:FIFO_FRAMES], overrun])
        assert bench.play(0, SERIES) == texts(SERIES)


@nightly
@pytest.mark.parametrize("sender", [ENCLAVE, NATIVE])
def test_a_burst_waits_for_the_senders_queue(tmp_path, sender):
    with booted(tmp_path, rules_with(tmp_path, ENCLAVE, sender), FRAMES) as bench:
        bench.await_starts(2)
        assert bench.play(1, LONGEST, len(LONGEST)) == texts(LONGEST)


@nightly
def test_a_run_repeats_bit_for_bit_from_a_boot_and_from_a_snapshot(tmp_path, monkeypatch):
    rules, traces, resumed = rules_with(tmp_path, ENCLAVE, NATIVE), [], []
    monkeypatch.delenv(SETTING, raising=False)
    for number in range(3):
        if number == 2:
            monkeypatch.setenv(SETTING, "0")
        with booted(tmp_path / str(number), rules, FRAMES) as bench:
            bench.await_starts(2)
            assert_both_ways(bench)
            resumed.append(bench.guest.machine.metrics().get("from_snapshot", 0))
        traces.append(read_trace(tmp_path / str(number) / "run"))
    assert resumed[1:] == [1, 0]
    assert traces[0] == traces[1] == traces[2]


@nightly
def test_a_driver_that_crashes_in_its_interrupt_restarts_and_goes_on(tmp_path):
    rules = rules_with(tmp_path, ENCLAVE, ENCLAVE)
    with booted(tmp_path, rules, FRAMES, patches=[HERE / "poison.patch"]) as bench:
        bench.await_starts(2)
        for crashes, sender in enumerate((0, 1, 0), start=1):
            assert bench.play(sender, POISON, limit_s=0.2) == []
            bench.await_starts(2 + crashes)
            assert_both_ways(bench)
        assert bench.events("fault")["program"].to_pylist() == ["driver1", "driver0", "driver1"]


@nightly
def test_linux_drives_its_card_again_after_a_restart(tmp_path):
    rules = rules_with(tmp_path, ENCLAVE, NATIVE, for_linux="restarts = 1")
    with booted(tmp_path, rules, FRAMES) as bench:
        bench.await_starts(2)
        bench.guest.send("shell", b"echo c >/proc/sysrq-trigger\n")
        bench.await_starts(3)
        bench.guest.run_for(1)
        assert_both_ways(bench)


@nightly
def test_frames_pass_in_real_time(tmp_path):
    with booted(tmp_path, rules_with(tmp_path, ENCLAVE, NATIVE), FRAMES, "realtime") as bench:
        bench.await_starts(2)
        for card in (0, 1):  # no more at once than the FIFO holds, as the host may stall
            frames = SERIES[:FIFO_FRAMES]
            assert bench.play(card, frames, limit_s=30) == texts(frames)


@nightly
@pytest.mark.parametrize("bitrate", [10_000, 33_333, 83_333, 125_000, 615_000, 800_000, 1_000_000])
def test_the_bit_timing_is_linuxs(tmp_path, bitrate):
    rules = rules_with(tmp_path, ENCLAVE, NATIVE, presets=f'bitrate = "{bitrate}"')
    with booted(tmp_path, rules, FRAMES) as bench:
        bench.await_starts(2)
        enclave, linux = bench.bit_timings()
        assert enclave == linux


@nightly
@pytest.mark.parametrize(
    ("presets", "cause"),
    [
        ("", "needs a bitrate"),
        ('bitrate = "fast"', "fast is not a number"),
        ('bitrate = "3000"', "cannot run at 3000 bit/s"),
        ('bitrate = "500000", loopback = "1"', "cannot set loopback"),
    ],
)
def test_both_sides_name_a_bad_preset(tmp_path, presets, cause):
    with booted(tmp_path, rules_with(tmp_path, ENCLAVE, NATIVE, presets=presets), FRAMES) as bench:
        bench.guest.wait_ready()
        bench.guest.run_for(1)
        for card in (0, 1):
            assert cause in "\n".join(bench.log(f"driver{card}"))


@nightly
def test_a_card_with_no_driver_in_the_rules_is_an_interface_of_linuxs(tmp_path):
    (tmp_path / "rules.toml").write_text(
        '[partition.linux]\ncpu = { budget = "3ms", period = "10ms", priority = 1 }\n'
        'memory = "1MiB"\ndevices = ["can1"]\n'
    )
    with boot(build_system(load_rules(tmp_path / "rules.toml")), tmp_path) as guest:
        found = guest.shell("ls -d /sys/devices/can*/*/*/net/*")
        assert found == (0, "/sys/devices/can1/pci0000:00/0000:00:00.0/net/can0")
        # /dev/mem refuses what a driver holds, so that has to let go first.
        version = board()["BOARD_CARD_PAGES"] + abi()["BH_PAGE_BYTES"] + VERSION_REGISTER
        assert guest.shell(f"rmmod kvaser_pci; devmem {version} 8") == (0, "0xD0")


@nightly
@pytest.mark.guest(rules=ROOT / "examples/can/rules.toml")
def test_the_example(console):
    speed = int(console.expect(r"the motor runs at (\d+)", program="controller")[1])
    console.expect(f"the motor runs at {speed + 1}$", 1, program="controller")
