"""The runtime's functions against Linux's own, and what becomes of a driver's bugs."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

RULES = Path(__file__).with_name("rules.toml")

FIELDS = {
    "in_voltage3_raw": "-7",
    "in_voltage3_offset": "-3.500000000",
    "in_voltage3_calibbias": "-6",
    "in_voltage3_calibbias_available": "[-8 2 8]",
    "scale": "-0.125000",
    "scale_available": "0.250000 1.000000 -0.000005 -2.500000",
    "in_mount_matrix": "1, 0, 0; 0, 1, 0; 0, 0, 1",
}
TROUBLES = {
    "bug": r"a fault at bug\+",
    "write_code": r"a fault at fill\S*\+",
    "write_constant": r"a fault at fill\S*\+",
    "call_data": r"the gate stopped a branch to 0x56",
    "call_midway": r"the gate stopped a branch to warn\+0x8",
    "call_past_text": r"the gate stopped a branch to 0x44",
    "tail_call_midway": r"the gate stopped a branch to warn\+0xc",
    "jump_out": r"the gate stopped a branch to 0x10000",
    "smash_stack": r"overrun a buffer on its stack",
    "overrun_heap": r"overrun a block of its heap",
    "free_twice": r"freed 0x\w+, which it does not hold",
    "deadlock": r"waits for a mutex that it holds",
}


def folders(guest):
    """Of the twin, and of the native device."""
    guest.run_for(2)
    _, listed = guest.shell("ls -l /sys/bus/iio/devices | grep iio:device | sed 's/.*-> //'")
    paths = sorted(listed.split(), key=lambda path: "i2c" in path)
    assert len(paths) == 2, listed
    return [f"/sys/bus/iio/devices/{Path(path).name}" for path in paths]


def results(lines):
    return [found[1] for line in lines if (found := re.search(r"result: (.*)", line))]


@pytest.mark.guest(rules=RULES)
def test_a_module_gets_the_same_answers_in_an_enclave_as_in_linux(guest, console):
    twin, native = folders(guest)
    in_linux = results(guest.shell("dmesg | grep result:")[1].splitlines())
    assert results(console.lines("secure")) == in_linux
    assert in_linux[-4:] == ["heap 0 1 1", "branches 17 7 -10 4, bits 466", "waits 1 1 1", "done"]
    for name, text in FIELDS.items():
        assert guest.shell(f"cat {twin}/{name} {native}/{name}") == (0, f"{text}\n{text}"), name
    firsts = {line.split(",")[0] for line in console.lines("reader")}
    assert {"secure: -7 1.3125", "native: -7 1.3125"} <= firsts


@pytest.mark.nightly
@pytest.mark.guest(rules=RULES)
def test_each_bug_is_named_and_the_driver_restarts_while_its_neighbour_goes_on(guest, console):
    twin, _ = folders(guest)
    console.expect("result: done", program="secure")
    assert guest.shell(f"echo warn > {twin}/trouble")[0] == 0
    console.expect(r"a warning at warn\+", program="secure")
    console.expect("went on", program="secure")
    for name, said in TROUBLES.items():
        assert guest.shell(f"echo {name} > {twin}/trouble")[0] != 0, name
        console.expect(said, program="secure")
        console.expect("result: done", program="secure")
        guest.run_for(0.5)
        assert guest.shell(f"cat {twin}/in_voltage3_raw") == (0, "-7"), name
    lines = [line for line in console.lines("reader") if line.startswith("barometer")]
    numbers = [int(line.split()[-1]) for line in lines]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert len(numbers) >= 2 * (guest.now_s - guest.ready_s) - 2


@pytest.mark.nightly
@pytest.mark.guest(rules=RULES.with_name("polled.toml"))
def test_a_slowly_polled_chip_needs_linux_neither_to_start_nor_to_go_on(guest, console):
    guest.shell("(sleep 1; echo o > /proc/sysrq-trigger) &")
    guest.run_for(12)
    samples = [line.split() for line in console.lines("listener") if " at " in line]
    assert [each[:2] for each in samples] == [[str(n), "9.8"] for n in range(len(samples))]
    times_ms = [int(each[-1]) for each in samples]
    assert times_ms[0] < 1000 * guest.ready_s
    assert len(samples) >= 5
    assert all(abs(later - earlier - 3000) < 50 for earlier, later in pairwise(times_ms))
