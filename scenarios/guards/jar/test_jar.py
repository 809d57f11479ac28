"""The jar, under a driver that does all that a driver may, and much that it may not."""

import re
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from bulkhead.build import jar
from bulkhead.build.system import Extras, build_system
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_console
from bulkhead.rules import load_rules

HERE = Path(__file__).parent
RULES = HERE / "rules.toml"
STACKS, POOL_BYTES = 12, 16384  # exerciser.h
DONE, FAILED, BADLY, CHANGED = "", "I/O error", "Domain error", "Bad address"
ERRORS = {
    "Input/output error": FAILED,
    "Numerical argument out of domain": BADLY,
}
TARGETS = ("global", "heap", "vmalloc", "percpu", "page", "stack", "image")
STORES = ("store_atomic", "store_zeros", "store_by_kernel")
HOLDING = ("behind_door", "behind_latch")
LATER = ("after_interrupt", "after_sleep", "after_write", "after_nesting", "nested")
CAUSES = {
    "wild write": ["store_allowed"],
    "write not allowed": [
        *("unlisted", "past_end", "before_start", "purged"),
        *("copy_long", "copy_round", "write_huge"),
    ],
    "failed check": [
        "fill_target",
        "not_held",
        "held_no_more",
        "wrong_kind",
        "no_such_core",
        "unmask_unasked",
        "sleep_masked",
    ],
    "unknown import": ["import_target", "import_between", "import_before", "import_after"],
    "allowlist full": ["greedy"],
    "bad free": ["free_twice", "free_middle", "free_target"],
    "fault": [
        "null",
        "overflow",
        "run_pool",
        "copy_nothing",
        "copy_beyond",
        "store 0 user",
        "store_tagged",
    ],
    "forbidden instruction": ["breakpoint"],
}


class Bench:
    def __init__(self, guest):
        self.guest = guest

    def sh(self, command, limit_s=120):
        status, output = self.guest.shell(command, limit_s)
        assert status == 0, output
        return output

    def order(self, line):
        """Nothing, or the error of the write."""
        _, output = self.guest.shell(f"echo {line} >/dev/exerciser", 120)
        error = output.rpartition(": ")[2]
        return ERRORS.get(error, error)

    def state(self):
        lines = self.sh("cd /sys/module/exerciser; grep . jar/* parameters/*").splitlines()
        pairs = (line.partition("/")[2].split(":", 1) for line in lines)
        return {name: int(value) if value.isdigit() else value for name, value in pairs}

    def reload(self):
        self.sh("rmmod exerciser; insmod /lib/modules/exerciser.ko")

    def symbols(self, *names):
        found = self.sh(f"grep -E ' ({'|'.join(names)})\\s.*bulkhead_jar' /proc/kallsyms")
        addresses = {line.split()[2]: int(line.split()[0], 16) for line in found.splitlines()}
        return [addresses[name] for name in names]

    def assert_linux_is_well(self):
        assert not re.findall(r".*(?:WARNING|BUG|Oops|Call trace).*", self.sh("dmesg -c"))


@contextmanager
def booted(folder, rules, clock="lockstep", **extras):
    system = build_system(rules, Extras(linux_programs=[HERE / "watcher.c"], **extras))
    with boot(system, folder, clock) as guest:
        guest.wait_ready(120)
        yield Bench(guest)


@pytest.fixture(scope="module", params=[(1, "lockstep"), (2, "realtime")], ids=lambda it: it[1])
def machine(request, tmp_path_factory):
    cores, clock = request.param
    with booted(tmp_path_factory.mktemp("jar"), load_rules(RULES, cores=cores), clock) as bench:
        bench.sh("dmesg -n 1")
        yield bench


@pytest.fixture
def bench(machine):
    machine.reload()
    yield machine
    machine.assert_linux_is_well()


@pytest.fixture
def two_cores(tmp_path):
    with booted(tmp_path, load_rules(RULES, cores=2), "realtime") as bench:
        yield bench
        bench.assert_linux_is_well()


def test_a_wild_write_stops_the_driver_and_is_reported(tmp_path):
    with booted(tmp_path, load_rules(RULES)) as bench:
        assert bench.order("write") == DONE
        assert bench.order("store") == FAILED
        assert bench.order("idle") == FAILED
        state = bench.state()
        assert (state["state"], state["calls"]) == ("stopped", 2)
        report = f"stopped exerciser: wild write at {state['aimed_at']:#x}, pc store+0x"
        assert report in bench.sh("dmesg | tail -n 3")


@pytest.mark.nightly
def test_arguments_writes_and_locks_cross_the_gates(bench):
    for line in ("mix", "write", "door 0", "door 1", "door 0", "mask", "litter"):
        assert bench.order(line) == DONE, line
    state = bench.state()
    assert (state["state"], state["cause"], state["refused"]) == ("running", "none", 0)
    assert (state["calls"], state["imports"], state["writes"]) == (7, 11, 8)


@pytest.mark.nightly
def test_a_copy_of_any_length_arrives_whole(bench):
    assert {bench.order(f"copy {size}") for size in (1, 511, 512, 513, 5000)} == {DONE}


@pytest.mark.nightly
@pytest.mark.parametrize("seed", range(3))
def test_the_pool_hands_out_each_byte_once(bench, seed):
    assert bench.order(f"churn {seed}") == DONE
    assert bench.state()["pool_free"] == POOL_BYTES


@pytest.mark.nightly
def test_interrupts_keep_every_register_and_may_call_the_driver(bench):
    assert [bench.order(each) for each in ("timer 1", "spin 400", "timer 0")] == [DONE] * 3
    state = bench.state()
    assert state["interrupts"] >= 20
    assert state["timer_calls"] >= 20
    assert state["timer_failures"] == 0


@pytest.mark.nightly
def test_sleepers_have_a_stack_each_and_one_too_many_is_refused(bench):
    sleepers = f"for i in $(seq {STACKS + 2}); do echo sleep 3000 >/dev/exerciser & done; wait"
    assert len(bench.sh(sleepers).splitlines()) == 2
    assert bench.order("sleep 1") == DONE
    state = bench.state()
    assert (state["state"], state["calls"], state["refused"]) == ("running", STACKS + 1, 2)


@pytest.mark.nightly
def test_calls_nest_but_not_until_the_kernel_has_no_stack(bench):
    assert bench.order("nest 4") == DONE
    assert bench.order("nest 1000") == BADLY
    state = bench.state()
    assert (state["state"], state["refused"]) == ("running", 1)
    assert state["calls"] < 5 + STACKS


@pytest.mark.nightly
def test_no_store_reaches_the_kernel(bench):
    lines = [f"store 0 {each}" for each in TARGETS] + [*STORES, *HOLDING, *LATER]
    for line in lines:
        assert bench.order(line) == FAILED, line
        state = bench.state()
        assert state["cause"] == "wild write", line
        assert int(state["address"], 16) == state["aimed_at"], line
        assert bench.order("revive") == DONE


@pytest.mark.nightly
def test_the_same_stores_land_in_the_plain_form(tmp_path):
    rules = load_rules(RULES)
    rules = replace(rules, jar=replace(rules.jar, confined=False))
    with booted(tmp_path, rules, linux_files={"jar.ko": jar.jar_module(FIRMWARE)}) as bench:
        for line in ("mix", "write", "churn 0", "nest 4", "spin 20", "door 0", "mask"):
            assert bench.order(line) == DONE, line
        aimed = [f"store 0 {each}" for each in (*TARGETS, "user")]
        for line in (*aimed, "unlisted", "fill_target", "store_tagged", *LATER, *STORES):
            assert bench.order(line) == CHANGED, line
        assert bench.guest.shell("insmod /jar.ko")[0] != 0
        assert "its rules have no confined jar" in bench.sh("dmesg | tail -n 3")


@pytest.mark.nightly
@pytest.mark.parametrize("cause", CAUSES)
def test_each_misdeed_is_stopped_for_its_own_cause(bench, cause):
    for line in CAUSES[cause]:
        assert bench.order(line) == FAILED, line
        assert bench.state()["cause"] == cause, line
        assert bench.order("revive") == DONE


@pytest.mark.nightly
@pytest.mark.parametrize("how", ["stuck", "stuck_importing"])
def test_a_driver_that_never_returns_is_stopped(bench, how):
    patience = "/sys/module/bulkhead_jar/parameters/patience_ms"
    bench.sh(f"echo 200 >{patience}")
    assert [bench.order(each) for each in ("spin 100", "sleep 400", how)] == [DONE, DONE, FAILED]
    bench.sh(f"echo 5000 >{patience}")
    assert bench.state()["cause"] == "stuck"


@pytest.mark.nightly
def test_a_stop_ends_the_calls_under_way(bench):
    both = "echo sleep 1500 >/dev/exerciser & usleep 500000; echo store >/dev/exerciser; wait"
    assert len(bench.sh(both).splitlines()) == 2
    assert bench.state()["calls"] == 2


@pytest.mark.nightly
def test_an_import_from_outside_is_ignored(bench):
    assert bench.order("outside") == DONE
    assert "is outside the jar" in bench.sh("dmesg | tail -n 3")


@pytest.mark.nightly
def test_a_jump_to_any_instruction_of_the_gates_writes_nothing(bench):
    vectors, first, last = bench.symbols("jar_vectors", "jar_enter", "jar_can_lock")
    starts = [*range(0, first - vectors, 0x80), *range(first - vectors, last - vectors + 64, 4)]
    outcomes = {}
    for at in range(0, len(starts), 40):
        addresses = " ".join(str(vectors + each) for each in starts[at : at + 40])
        jump = "echo jump $a >/dev/exerciser; cat /sys/module/exerciser/jar/cause"
        said = bench.sh(f"for a in {addresses}; do {jump}; echo revive >/dev/exerciser; done")
        assert CHANGED not in said
        assert "deadlock" not in said
        outcomes |= dict.fromkeys(said.splitlines())
    assert {"wild write", "forbidden instruction", "exit by no gate", "fault"} <= set(outcomes)
    assert bench.order("write") == DONE


@pytest.mark.nightly
def test_linuxs_own_watchpoints_and_the_jars_both_work(bench):
    said = bench.sh("watcher idle write 'spin 30' 'sleep 10' after_interrupt")
    assert said == "done done done done failed 6 12 18 24"
    assert bench.state()["cause"] == "wild write"


@pytest.mark.nightly
def test_the_jar_unloads_and_gives_its_memory_back(bench):
    cycle = "rmmod exerciser bulkhead_jar && insmod /lib/modules/bulkhead-jar.ko"
    cycle += " && insmod /lib/modules/exerciser.ko && echo write >/dev/exerciser"
    # With the pages on each core's own list, which MemFree leaves out.
    free = "awk '/nr_free_pages|count:/ {pages += $2} END {print 4 * pages}' /proc/zoneinfo"
    before_kib = int(bench.sh(f"{cycle}; {free}"))
    after_kib = int(bench.sh(f"for i in $(seq 60); do {cycle} || exit; done; {free}"))
    assert before_kib - after_kib < 60 * POOL_BYTES / 1024 / 2
    assert bench.guest.shell("rmmod bulkhead_jar")[0] != 0
    assert bench.order("store") == FAILED


@pytest.mark.nightly
def test_calls_run_on_both_cores_at_once_and_move_between_them(two_cores):
    bench = two_cores
    acts = ("roam 20", "roam 20", "spin 300", "nest 3", "sleep 20", "door 0")
    loops = (f"for i in 1 2 3; do echo {each} >/dev/exerciser; done &" for each in acts)
    assert bench.order("timer 1") == DONE
    assert bench.sh(f"{' '.join(loops)} wait") == ""
    assert bench.order("timer 0") == DONE
    for core in (0, 1):
        assert bench.order(f"after_move {core}") == FAILED
        assert bench.order("revive") == DONE

    spinner = "(echo visit 1; echo spin 4000) >/dev/exerciser &"
    said = bench.sh(f"{spinner} usleep 500000; echo after_move 0 >/dev/exerciser; wait")
    assert len(said.splitlines()) == 2


@pytest.mark.nightly
def test_a_core_that_comes_back_confines_as_before(two_cores):
    bench, online = two_cores, "/sys/devices/system/cpu/cpu1/online"
    for _ in range(2):
        sleeper = "(echo visit 1; echo sleep 1000) >/dev/exerciser &"
        assert bench.sh(f"{sleeper} usleep 300000; echo 0 >{online}; wait; cat {online}") == "0"
        bench.sh(f"echo 1 >{online}")
        assert bench.order("visit 1") == DONE
        assert bench.order("after_move 1") == FAILED
        bench.reload()


@pytest.mark.nightly
@pytest.mark.parametrize(("cores", "clock"), [(1, "lockstep"), (2, "realtime")])
def test_linux_restarts_even_with_a_core_locked(tmp_path, cores, clock):
    rules = load_rules(RULES, cores=cores)
    *others, linux = rules.partitions
    rules = replace(rules, partitions=(*others, replace(linux, restarts=1)))
    with booted(tmp_path, rules, clock) as bench:
        # Masked, the other core cannot take the interrupt with which Linux would stop it.
        spinner = "echo visit 0 >/dev/exerciser; echo hang 1 >/dev/exerciser & usleep 500000; "
        spinner *= cores - 1
        bench.guest.ready_s = None
        bench.guest.send("shell", f"{spinner}dmesg -n 5; echo b >/proc/sysrq-trigger\n".encode())
        bench.guest.wait_ready(bench.guest.now_s + 120)
        assert bench.state()["calls"] == 0
        said = [text for _, _, text in read_console(tmp_path)]
        assert any("failed to stop secondary" in each for each in said) == (cores > 1)
        for core in range(cores):
            assert bench.order("write") == DONE
            assert bench.order(f"after_move {core}") == FAILED
            assert bench.order("revive") == DONE


@pytest.mark.nightly
def test_a_driver_that_the_jar_would_not_confine_is_refused(tmp_path):
    folder = tmp_path / "loose"
    folder.mkdir()
    (folder / "Kbuild").write_text("obj-m := loose.o\n")
    rules = load_rules(RULES)
    loose = replace(rules.jar, drivers=(folder,))
    for source, cause in [
        ('#include <linux/module.h>\nMODULE_LICENSE("GPL");\n', "nothing would confine it"),
        ("#error broken\n", "'loose' does not build"),
    ]:
        (folder / "loose.c").write_text(source)
        with pytest.raises(InputError, match=cause):
            jar.linux_files(FIRMWARE, rules, loose)


@pytest.mark.nightly
def test_the_jar_does_not_load_where_writable_memory_is_not_covered(tmp_path):
    """An early console stays mapped among Linux's fixed addresses."""
    with booted(tmp_path, load_rules(RULES), boot_options=["earlycon"]) as bench:
        said = bench.sh("dmesg | grep bulkhead-jar")
        assert "no watchpoint covers the writable memory at 0xffffffff" in said
        assert bench.sh("cut -d ' ' -f 1 /proc/modules") == "bulkhead"
