"""PSCI and the SMC calling convention, as Linux's kernel meets them."""

from pathlib import Path

import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.rig.guest import boot
from bulkhead.rules import load_rules

pytestmark = pytest.mark.nightly

RULES = """
[partition.linux]
cpu = { budget = "9ms", period = "10ms", priority = 1 }
memory = "2MiB"
restarts = 1
"""
SMC32, SMC64 = 0x84000000, 0xC4000000
VERSION, CPU_SUSPEND, CPU_OFF, CPU_ON, AFFINITY_INFO = range(5)
SYSTEM_OFF, SYSTEM_RESET, FEATURES, SYSTEM_SUSPEND = 8, 9, 10, 14
NOT_SUPPORTED, INVALID_PARAMETERS, DENIED, ALREADY_ON = -1, -2, -3, -4
HIGH = 1 << 32

ANSWERS = {
    "the version": ((SMC32 + VERSION,), 0x10000),
    "an id's high word": ((HIGH + SMC32 + VERSION,), 0x10000),
    "another owner": ((0x82000000,), NOT_SUPPORTED),
    "a function that is not offered": ((SMC64 + SYSTEM_SUSPEND,), NOT_SUPPORTED),
    "a version of 64 bits": ((SMC64 + VERSION,), NOT_SUPPORTED),
    "a power-off of 64 bits": ((SMC64 + SYSTEM_OFF,), NOT_SUPPORTED),
    "a reset of 64 bits": ((SMC64 + SYSTEM_RESET,), NOT_SUPPORTED),
    "a feature": ((SMC32 + FEATURES, SMC64 + CPU_ON), 0),
    "a feature of the wrong width": ((SMC32 + FEATURES, SMC64 + SYSTEM_OFF), NOT_SUPPORTED),
    "a standby": ((SMC64 + CPU_SUSPEND, 1), 0),
    "a state with reserved bits": ((SMC64 + CPU_SUSPEND, 1 << 31), INVALID_PARAMETERS),
    "a core that is on": ((SMC64 + AFFINITY_INFO, 1, 0), 0),
    "a cluster": ((SMC64 + AFFINITY_INFO, 1, 1), INVALID_PARAMETERS),
    "a core that is not there": ((SMC64 + AFFINITY_INFO, HIGH + 1, 0), INVALID_PARAMETERS),
    "an argument's high word": ((SMC32 + AFFINITY_INFO, HIGH + 1, 0), 0),
    "a second start": ((SMC64 + CPU_ON, 1), ALREADY_ON),
    "the first core's end": ((SMC32 + CPU_OFF,), DENIED),
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("psci")
    (folder / "rules.toml").write_text(RULES)
    extras = Extras(linux_modules=[Path(__file__).with_name("asker")])
    system = build_system(load_rules(folder / "rules.toml", cores=2), extras)
    with boot(system, folder, "realtime") as booted:
        booted.wait_ready(300)
        yield booted


def test_each_call_has_its_answer(guest):
    def answer(registers):
        call = f"taskset 1 insmod /lib/modules/asker.ko x={','.join(map(str, registers))}"
        return int(guest.shell(f"{call}; cat /sys/module/asker/parameters/result; rmmod asker")[1])

    assert {name: answer(registers) for name, (registers, _) in ANSWERS.items()} == {
        name: due for name, (_, due) in ANSWERS.items()
    }


def test_a_core_that_was_stopped_in_an_interrupt_takes_the_next_linuxs(guest):
    """A panic stops it so, and no enclave's interrupt comes there to set the GIC right."""
    guest.send("shell", b"taskset 1 sh -c 'echo c >/proc/sysrq-trigger'\n")
    heard, until_s = b"", guest.now_s + 120
    while b"bulkhead: ready" not in heard:
        assert guest.now_s < until_s
        heard += guest.step().get("shell", b"")
    assert guest.shell("taskset 2 sh -c 'usleep 50000; echo woken'") == (0, "woken")
