"""Each test boots the system on QEMU. Bulkhead's pytest plugin gives the fixtures."""

import tomllib
from pathlib import Path

import pytest

from bulkhead.rig.guest import Guest
from bulkhead.testing.console import Console
from bulkhead.testing.rig import Rig

RULES = Path(__file__).with_name("rules.toml")
OPTIONS = tomllib.loads(RULES.read_text(encoding="utf-8"))["device"]["heater"]["options"]


@pytest.mark.guest(rules=RULES)
def test_it_keeps_the_temperature_and_tells_linux(guest: Guest, console: Console) -> None:
    guest.run_for(2)
    status, output = guest.shell("bulkhead-proxy listen temperature 10 2")
    assert status == 0, output
    wanted = pytest.approx(OPTIONS["wanted_c"], abs=OPTIONS["tolerance_c"])
    assert [int(line) for line in output.splitlines()] == [wanted] * 10
    console.expect(r"^\d+ C, heater (on|off)$", program="NAME")


def test_it_survives_cpu_hog(rig: Rig) -> None:
    pair = rig.attack("cpu-hog", rules=RULES)
    assert pair.outcome == "held", pair.sentence
    # The control runs the same source as a Linux process, and loses the temperature.
    failed = {clause.name for clause in pair.control.record.clauses if not clause.held}
    assert "heater.temperature" in failed
