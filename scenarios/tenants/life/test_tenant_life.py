"""Tenants over many lives, across a restart of Linux, and on other machines."""

from collections import Counter

import pytest

from bulkhead.rig.machine import READY
from bulkhead.rig.raspi import WIRING, LocalPi
from bulkhead.rules import RPI4

pytestmark = pytest.mark.nightly

TOUR = (
    "open=alice open=bob add=50 mirror=REGISTERED,5000,5000,9 call=RANDOM call=PUT,1,2 call=GET,1"
)
# What Linux's own count of objects and pages may wander by, and far less than one a round.
SLAB_NOISE, PAGE_NOISE = 100, 100


def linux_use(machine):
    """With its caches emptied, and once RCU has let go of what it had."""
    for _ in range(2):
        machine.shell(
            "echo 3 >/proc/sys/vm/drop_caches; sleep 1; echo 1 >/proc/sys/vm/compact_memory;"
            " for each in /sys/kernel/slab/*/shrink; do echo 1 >$each; done;"
            " echo 1 >/proc/sys/vm/stat_refresh"
        )
    rows = map(str.split, machine.shell("cat /proc/slabinfo").splitlines()[2:])
    objects = Counter({name: int(active) for name, active, *_ in rows})
    on_cores = machine.shell("grep ' count:' /proc/zoneinfo").split()[1::2]  # free, but kept ready
    free = machine.meminfo_kib("MemFree") // 4 + sum(map(int, on_cores))
    return objects, free, machine.meminfo_kib("CmaFree") // 4


def test_a_thousand_loads_and_unloads_leak_nothing(boot_tenants):
    with boot_tenants() as machine:
        at_boot = machine.quotas()
        machine.cycle(20)
        objects, free, free_cma = linux_use(machine)
        machine.cycle(1000)
        objects_after, free_after, free_cma_after = linux_use(machine)
        print(objects_after - objects, free - free_after, free_cma - free_cma_after)
        assert machine.quotas() == at_boot
        assert at_boot.keys() == {"linux", "tenants"}
        assert len(machine.events("donate")) == len(machine.events("return")) == 1020
        assert max((objects_after - objects).values(), default=0) < SLAB_NOISE
        assert abs(free - free_after) < PAGE_NOISE
        assert abs(free_cma - free_cma_after) < PAGE_NOISE
        assert machine.complaints() == []


@pytest.mark.parametrize(
    ("cap", "greed"),
    [
        ('memory = "160KiB"', "open=alice2 " * 6),  # for each instance's code and tables
        ('donation = "256KiB"', "mirror=ALLOCATED,120000,120000"),
    ],
    ids=["secure", "donated"],
)
def test_a_tenant_that_has_used_up_its_memory_says_so_and_goes_on(boot_tenants, cap, greed):
    with boot_tenants({"count = 3": f"count = 3\n{cap}"}) as machine:
        *_, refused, own, other = machine.probe(f"open=alice {greed} use=0 call=ADD open=bob")
        assert refused.outcome == "OUT_OF_MEMORY from os"
        assert own.result == other.result == "SUCCESS"


def test_a_restart_of_linux_unloads_its_tenants(boot_tenants):
    with boot_tenants({'memory = "1MiB"': 'memory = "1MiB"\nrestarts = 1'}) as machine:
        guest, at_boot = machine.guest, machine.quotas()
        [*_, first] = machine.succeed("open=alice call=RANDOM")
        assert machine.write("load", "alice") == ""
        for script in ("open=bob call=SPIN", "open=carol call=WAIT,60000"):
            machine.shell(f"{machine.command(script)} >/dev/null &")
        guest.run_for(0.5)
        assert machine.counts() == {"alice": (0, 1), "bob": (1, 0), "carol": (1, 0)}
        guest.ready_s = guest.now_s
        guest.send("shell", b"echo c >/proc/sysrq-trigger\n")
        for _ in range(60):
            if (machine.folder / "console.log").read_text().count(READY) < 2:
                guest.run_for(1)
        assert len(machine.events("donate")) == len(machine.events("return")) == 4
        assert (machine.loaded(), machine.quotas()) == ([], at_boot)
        _, again, *_ = machine.succeed("open=alice call=RANDOM open=bob open=carol")
        assert (again.a, again.b) != (first.a, first.b)
        assert machine.events("fence") == []


def crowd(machine, rounds):
    """Clients that load, use and unload the same tenants, and others, all at once."""
    scripts = [f"cycle=alice2,1,{rounds}"] * 2 + [f"cycle=bob,1,{rounds}", "open=carol add=500"]
    scripts += ["open=carol add=500", "open=alice2 cancel=100 call=POLL"]
    jobs = "".join(f"{machine.command(it)} >/tmp/{at} & " for at, it in enumerate(scripts))
    output = machine.shell(f"{jobs} wait; cat /tmp/[0-9]", limit_s=300)
    *answers, cancelled = machine.answers(output)
    assert {each.result for each in answers} == {"SUCCESS"}, output
    assert [each.a for each in answers[:3]] == [rounds] * 3
    assert cancelled.result == "CANCEL"
    assert machine.loaded() == machine.complaints() == machine.events("fence", "fault") == []


def test_tenants_that_rank_below_linux_on_a_small_budget(boot_tenants):
    slow = {'"6ms", period = "10ms", priority = 2': '"15ms", period = "100ms", priority = 0'}
    with boot_tenants(slow) as machine:
        machine.succeed(TOUR)
        crowd(machine, 2)


@pytest.mark.parametrize("core", [0, 1])
def test_two_cores_in_real_time(boot_tenants, core):
    edits = {
        "priority = 2": f"priority = 2, cores = [{core}]",
        'grace = "200ms"': 'grace = "5s"',
    }
    with boot_tenants(edits, loading={"cores": 2}, clock="realtime") as machine:
        assert machine.shell("grep -c ^processor /proc/cpuinfo") == "2"
        at_boot = machine.quotas()
        machine.succeed(TOUR)
        crowd(machine, 30)
        assert machine.quotas() == at_boot


def test_the_pi_port(boot_tenants):
    on_the_pi = {"wiring": WIRING, "loading": {"platform": RPI4}, "target": LocalPi()}
    with boot_tenants({'grace = "200ms"': 'grace = "5s"'}, **on_the_pi) as machine:
        assert machine.succeed(TOUR)[-1].b == 2
        crowd(machine, 3)


def test_a_run_repeats_bit_for_bit(boot_tenants):
    def run():
        with boot_tenants() as machine:
            answers = machine.succeed(TOUR)
            crowd(machine, 2)
            return answers, machine.guest.recorder.digest

    assert run() == run()
