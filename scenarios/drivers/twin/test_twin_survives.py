"""The twin of a driver that is not up, and then hangs, lies and sends noise."""

from pathlib import Path

import pytest

from bulkhead.build import compiler, debian
from bulkhead.paths import FIRMWARE
from bulkhead.rules import load_rules

pytestmark = pytest.mark.nightly

TIMEOUT_MS = 200
DEVICE = "/sys/class/bulkhead-twin/liar/iio:device*"


@pytest.fixture(scope="module")
def linux(booted):
    modules = debian.modules_with_dependencies(["kfifo_buf"])
    files = {f"{name}.ko": each for name, each in modules.items()}
    files["twin.ko"] = compiler.compile_module(FIRMWARE, FIRMWARE / "linux/twin")
    with booted(load_rules(Path(__file__).with_name("liar.toml")), files) as linux:
        linux.run("; ".join(f"insmod /{name}.ko" for name in modules))
        linux.run(f"insmod /twin.ko drivers=stranger:1:1,nonsense,liar:{TIMEOUT_MS}:1")
        linux.guest.run_for(2)
        linux.refusal(f"ls {DEVICE}")
        linux.run("bulkhead-proxy start /lib/bulkhead/liar.img")
        linux.run(f"test -d {linux.wait_for(DEVICE)}")
        yield linux


def test_one_that_cannot_be_made_is_named_and_leaves_the_others(linux):
    said = linux.run("dmesg")
    assert "no twin for stranger:1:1: -EACCES" in said
    assert "no twin for nonsense: -EINVAL" in said


def test_no_wrong_description_makes_a_device(linux):
    assert [each for each in linux.log("liar") if each in ("lie", "truth")] == [
        *["lie"] * 6,
        "truth",
    ]
    assert linux.run("dmesg | grep -c 'cannot show the driver.s fields: -EPROTO'") == "1"
    assert linux.complaints() == ""


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        *((each, "timed out") for each in ("silent", "late", "overlong")),
        *((each, "Input/output error") for each in ("no_type", "over_zero", "restarts")),
    ],
)
def test_a_wrong_answer_fails_its_own_read_and_no_other(linux, field, cause):
    began_s = linux.guest.now_s
    said = linux.run(f"cd {DEVICE}; cat {field}; cat good")
    assert cause in said.splitlines()[0]
    assert said.splitlines()[1:] == ["42"]
    assert linux.guest.now_s - began_s < 1


def test_noise_does_no_harm_and_reaches_no_reader(linux):
    linux.run(f"cd {DEVICE}; echo 1 > scan_elements/in_voltage_en; echo 1 > buffer/enable")
    linux.run(f"cd {DEVICE}; echo go > noise")
    linux.until(lambda: "noise over" in linux.log("liar"))
    assert linux.run(f"cat {DEVICE}/buffer/data_available") == "1"
    assert linux.run("od -An -td4 -N4 /dev/iio:device*").split() == ["42"]
    assert linux.run(f"cat {DEVICE}/good") == "42"
    assert "using dummy regulator" in linux.run("dmesg"), "no call got as far as being served"
    assert linux.complaints() == ""
