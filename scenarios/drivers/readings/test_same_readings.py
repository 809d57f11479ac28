"""Each of Debian's four drivers reads the same in an enclave as in Linux, and reads what is fed."""

import runpy
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.nightly

HERE = Path(__file__).parent
MODEL = runpy.run_path(str(HERE / "plateaus.py"))
SCENES, PLATEAU_S = MODEL["SCENES"], MODEL["PLATEAU_S"]
SETTLED_S = 0.6  # the feed's lag, and the light sensor's four conversions for one sample
G = 9.80665


def fed(sensor, scene):
    """For each channel: what it was fed, in IIO's units and within its range, and the tolerance."""

    def within(value, least, most, step):
        return float(np.clip(value, least, most)), step

    if sensor == "accel":  # Half a count, and what the driver's scale loses by its four digits.
        return [within(it, -4 * G, 4 * G - G / 2048, 0.006) for it in scene.acceleration_m_s2]
    if sensor == "compass":
        gauss = [within(it / 100, -10, 10, 0.0006) for it in scene.field_ut]
        return [*gauss, within(1000 * scene.temperature_c, -128_000, 127_000, 500)]
    if sensor == "barometer":  # This driver gives degrees, and not IIO's thousandths.
        kilopascals = within(scene.pressure_pa / 1000, 0, 262.14375, 0.0002)
        return [kilopascals, within(scene.temperature_c, -128, 127.9375, 0.04)]
    # The driver takes the ambient infrared off a count that may have been at its limit.
    counts = np.array([scene.infrared_lux, scene.infrared_lux + scene.reflected_lux]) * 65.536
    ambient, lit = counts.clip(max=65_535)
    return [within(scene.light_lux, 0, 1000, 1.1), (ambient, 0.5), (lit - ambient, 1)]


def readings(run):
    """By sensor and plateau, each distinct sample: a place, a count and a value a channel."""
    found = defaultdict(lambda: defaultdict(set))
    for row in run.table("log").to_pylist():
        if row["program"] != "recorder" or row["text"] == "[started]":
            continue
        sensor, time_ms, *channels = row["text"].split()
        plateau, into_s = divmod(int(time_ms) / 1000, PLATEAU_S)
        if into_s > SETTLED_S:
            found[sensor][int(plateau) % len(SCENES)].add(
                tuple(
                    (int(place), int(raw), *struct.unpack(">f", bytes.fromhex(bits)))
                    for place, raw, bits in (each.split(":") for each in channels)
                )
            )
    return found


@pytest.fixture(scope="module")
def systems(rig):
    setting = {"rules": HERE / "rules.toml", "bench_s": (len(SCENES) + 1) * PLATEAU_S}
    runs = {system: rig.run(system=system, **setting) for system in ("bulkhead", "linux")}
    for system, run in runs.items():
        drivers = [each for each in run.record.rules["programs"] if each["driver"]]
        assert [each["is_process"] for each in drivers] == [system == "linux"] * 4
    return {system: readings(run) for system, run in runs.items()}


@pytest.mark.parametrize("sensor", ["accel", "compass", "barometer", "light"])
def test_an_enclave_reads_what_linux_reads_and_what_was_fed(systems, sensor):
    enclave, native = systems["bulkhead"][sensor], systems["linux"][sensor]
    assert sorted(enclave) == list(range(len(SCENES)))
    assert enclave == native
    for plateau, scene in enumerate(SCENES):
        [sample] = enclave[plateau]
        expected = [pytest.approx(value, abs=step) for value, step in fed(sensor, scene)]
        assert [value for _, _, value in sample] == expected, scene
