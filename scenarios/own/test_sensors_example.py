"""examples/sensors, from a folder of the user's own."""

import difflib
import re
import shutil

import pytest

from bulkhead.build.system import build_system
from bulkhead.debug.backtrace import faults_of
from bulkhead.paths import EXAMPLES, FIRMWARE
from bulkhead.reproduce.replay import replay
from bulkhead.rig.guest import boot
from bulkhead.rules import load_rules

pytestmark = pytest.mark.nightly

# What the chips sense with no feed, in IIO's units, as far as each has it to within 1%.
AT_REST = {
    "accel": [0, 0, 9.81],
    "compass": [0.2, 0, -0.44],
    "barometer": [101.325, 15],
    "light": [400],
}


@pytest.fixture
def sensors(tmp_path):
    return shutil.copytree(EXAMPLES / "sensors", tmp_path / "my sensors") / "rules.toml"


def reports(log, sensor):
    """Each as its count of samples, its count of lost ones, and its values."""
    found = re.findall(rf"logger: {sensor}: (\d+) samples, (\d+) lost:(.*)", log)
    return [(int(count), int(lost), list(map(float, rest.split()))) for count, lost, rest in found]


def assert_sensed(run):
    log = (run.folder / "programs.log").read_text()
    for sensor, expected in AT_REST.items():
        _, lost, values = reports(log, sensor)[-1]
        assert (lost, values[: len(expected)]) == (0, pytest.approx(expected, rel=0.01))
    return log


@pytest.mark.parametrize("system", ["bulkhead", "linux"])
def test_the_logger_reads_every_sensor_and_the_run_replays(rig, sensors, system, tmp_path):
    run = rig.run(rules=sensors, system=system, bench_s=4)
    assert_sensed(run)
    assert replay(run, tmp_path / "again").record.digest == run.record.digest


def test_the_readings_go_on_when_linux_has_crashed(rig, sensors):
    run = rig.run(rules=sensors, attacks="linux-crash", bench_s=4)
    assert run.record.verdict == "held"
    *_, (before, _, _), (after, _, _) = reports(assert_sensed(run), "accel")
    assert after - before == pytest.approx(800, abs=1)


def test_linux_can_start_a_driver_where_the_rules_allow(sensors, tmp_path):
    own = 'partition = "barometer"\n'
    sensors.write_text(sensors.read_text().replace(own, f'{own}started_by = ["linux"]\n'))
    twins = "sleep 2; cat /sys/bus/iio/devices/iio*/name"
    with boot(build_system(load_rules(sensors)), tmp_path) as guest:
        assert "mpl3115" not in guest.shell(twins)[1]
        assert guest.shell("bulkhead-proxy start /lib/bulkhead/barometer.img")[0] == 0
        assert "mpl3115" in guest.shell(twins)[1]


def test_a_patch_reaches_the_runtime_and_a_fault_there_has_its_line(rig, sensors, tmp_path):
    name, start = "firmware/services/driver/main.c", "int main(void)\n{\n"
    sound = (FIRMWARE.parent / name).read_text()
    broken = sound.replace(start, f"{start}    *(volatile int *)0 = 1;\n")
    lines = (each.splitlines(keepends=True) for each in (sound, broken))
    patch = tmp_path / "clumsy.patch"
    patch.write_text("".join(difflib.unified_diff(*lines, f"a/{name}", f"b/{name}")))
    run = rig.run(rules=sensors, patches=(patch,))
    frame = next(it for it in faults_of(run.folder) if it.program == "accel").frames[0]
    assert frame.file.endswith(name)
    assert (frame.function, frame.line) == ("main", sound[: sound.index(start)].count("\n") + 3)
