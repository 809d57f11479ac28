"""Driver enclaves' twins, as a user of Linux meets them."""

import struct
from pathlib import Path

import pytest

from bulkhead.rules import load_rules

RULES = load_rules(Path(__file__).with_name("rules.toml"))
DRIVERS = {each.name: each.driver for each in RULES.programs if each.driver}
TWINS = "/sys/class/bulkhead-twin"
IIO_OWN = {
    *("buffer", "buffer0", "current_timestamp_clock", "dev", "label", "name", "of_node"),
    *("power", "scan_elements", "subsystem", "uevent", "waiting_for_supplier"),
}
NAMES = {"compass": "mag3110", "light": "isl29018", "puppet": "puppet"}


def device(driver):
    return f"{TWINS}/{driver}/iio:device*"


@pytest.fixture(scope="module")
def linux(booted):
    with booted(RULES) as linux:
        for driver in NAMES:
            linux.wait_for(device(driver))
        linux.until(lambda: all(map(linux.samples, DRIVERS)))
        linux.run("mount -t debugfs debug /sys/kernel/debug")
        yield linux
        assert linux.complaints() == ""


def read(linux, driver, field):
    return linux.run(f"cat {device(driver)}/{field}")


def order(linux, text):
    return int(linux.run(f"cd {device('puppet')} && echo '{text}' > order && cat order"))


def is_on(linux, regulator):
    named = f"$(grep -lx {regulator} /sys/class/regulator/*/name | sed s/name$/state/)"
    return {"enabled": True, "disabled": False}[linux.run(f"cat {named}")]


def stream(linux, driver, elements, layout, scans):
    enable = "; ".join(f"echo 1 > scan_elements/{each}_en" for each in elements)
    said = linux.run(
        f"cd {device(driver)}; echo monotonic_raw > current_timestamp_clock; {enable};"
        " echo 64 > buffer/length; echo 1 > buffer/enable;"
        f" dd if=/dev/${{PWD##*/}} bs={struct.calcsize(layout)} count={scans} 2>/dev/null"
        " | od -An -v -tx1; echo 0 > buffer/enable;"
        " for each in scan_elements/*_en; do echo 0 > $each; done"
    )
    return list(struct.iter_unpack(layout, bytes.fromhex(said)))


@pytest.mark.parametrize("driver", NAMES)
def test_the_files_are_the_shared_fields_and_no_others(linux, driver):
    listed = linux.run(f"cd {device(driver)}; busybox stat -c '%n %a' *").splitlines()
    modes = {name: mode for name, mode in map(str.split, listed) if name not in IIO_OWN}
    rules = DRIVERS[driver]
    assert modes == {each: "644" if each in rules.writable else "444" for each in rules.share}
    assert (read(linux, driver, "name"), read(linux, driver, "label")) == (NAMES[driver], driver)


def test_a_driver_that_shares_nothing_has_no_device_but_is_served(linux):
    assert linux.run("cat /sys/bus/iio/devices/*/label").split().count("accel") == 0
    assert is_on(linux, "accel-rail")
    assert linux.run(f"cat {TWINS}/accel/power/runtime_status") == "active"


def test_values_are_those_of_the_topic(linux):
    sample = linux.samples("compass")[-1]
    raw, scale = (
        int(read(linux, "compass", "in_magn_z_raw")),
        read(linux, "compass", "in_magn_scale"),
    )
    assert (raw, int(read(linux, "compass", "in_temp_raw"))) == tuple(sample.raw[2:])
    assert raw * float(scale) == pytest.approx(sample.value[2]) != 0
    assert read(linux, "compass", "sampling_frequency_available").endswith(" 40.000000 80.000000")


def test_a_write_to_a_writable_field_takes_effect(linux):
    before = linux.samples("light")[-1].raw
    assert int(read(linux, "light", "in_illuminance0_input")) == before[1]
    linux.run(f"cd {device('light')}; echo 2.5 > in_illuminance0_calibscale")
    assert read(linux, "light", "in_illuminance0_calibscale") == "2.500000"
    linux.until(lambda: linux.samples("light")[-1].raw != before)
    assert linux.samples("light")[-1].raw == [before[0], pytest.approx(2.5 * before[1], abs=3)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo 0.062500 > in_illuminance0_scale", "Permission denied"),
        ("echo 0.005630 > in_illuminance0_integration_time", "Permission denied"),
        ("cat in_intensity_ir_raw", "No such file"),
        ("echo bright > in_illuminance0_calibscale", "Invalid argument"),
        ("printf %0300d 1 > in_illuminance0_calibscale", ""),
    ],
)
def test_anything_else_is_refused(linux, command, cause):
    fields = f"cat {device('light')}/in_illuminance0_*scale"
    before = linux.run(fields)
    assert cause in linux.refusal(f"cd {device('light')}; {command}")
    assert linux.run(fields) == before


def test_the_buffer_has_only_the_shared_channels(linux):
    elements = linux.run(f"cd {device('compass')}/scan_elements; ls *_en").split()
    assert elements == ["in_magn_z_en", "in_temp_en", "in_timestamp_en"]
    raw = linux.samples("compass")[-1].raw
    assert stream(linux, "compass", ["in_temp", "in_magn_z"], "<ii", 2) == [tuple(raw[2:])] * 2
    assert stream(linux, "compass", ["in_temp"], "<i", 2) == [(raw[3],)] * 2


def test_it_streams_each_sample_with_the_time_of_its_taking(linux):
    scans = stream(linux, "puppet", ["in_voltage1", "in_timestamp"], "<i4xq", 8)
    taken_ns = {each.raw[1]: each.time_ns for each in linux.samples("puppet")}
    assert [raw for raw, _ in scans] == [scans[0][0] - 7 * step for step in range(8)]
    offsets_ns = [taken_ns[raw] - time_ns for raw, time_ns in scans]
    assert max(offsets_ns) - min(offsets_ns) < 2000  # between the two clocks' starts
    uptime_s = float(linux.run("cat /proc/uptime").split()[0])
    assert offsets_ns[0] / 1e9 == pytest.approx(linux.guest.now_s - uptime_s, abs=0.1)


def test_a_supply_is_linuxs_regulator(linux):
    assert (order(linux, "voltage"), is_on(linux, "rail")) == (1_800_000, False)
    steps = ("supply on", "supply on", "supply off", "supply off")
    seen = [(order(linux, each), is_on(linux, "rail")) for each in steps]
    assert seen == [(0, True), (0, True), (0, True), (0, False)]


def test_a_clock_is_linuxs(linux):
    count = "cat /sys/kernel/debug/clk/crystal/clk_enable_count"
    assert (order(linux, "get other clock"), order(linux, "get clock")) == (-2, 0)
    assert (order(linux, "rate"), linux.run(count)) == (24_576_000, "0")
    assert (order(linux, "clock on"), linux.run(count)) == (0, "1")
    assert (order(linux, "clock off"), linux.run(count)) == (0, "0")


def test_runtime_power_follows_the_driver(linux):
    status = f"cat {TWINS}/puppet/power/runtime_status"
    assert linux.run(status) == "active"  # as it is sampled, and here the driver gives that up
    assert (order(linux, "power off"), linux.run(status)) == (0, "suspended")
    assert (order(linux, "power on"), linux.run(status)) == (0, "active")


@pytest.mark.parametrize("mishap", ["crash", "hang"])
def test_the_twin_goes_on_after_its_driver_restarts(linux, mishap):
    def starts():
        return [each.sequence for each in linux.samples("puppet")].count(0)

    path, before = linux.wait_for(device("puppet")), starts()
    assert order(linux, "supply on") == 0
    assert "timed out" in linux.refusal(f"echo {mishap} > {path}/order")
    linux.until(lambda: starts() == before + 1)
    assert linux.wait_for(device("puppet")) == path
    [(raw,)] = stream(linux, "puppet", ["in_voltage1"], "<i", 1)
    assert raw in [each.raw[1] for each in linux.samples("puppet")[-10:]]
    assert (order(linux, "supply on"), is_on(linux, "rail")) == (0, True)
    assert (order(linux, "supply off"), is_on(linux, "rail")) == (0, False)
