"""Upcalls and portals on the real firmware, through raw calls and with no library in between."""

import re
from pathlib import Path

import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

HERE = Path(__file__).parent
LEASE_PAGES, NOTE_LENT_AT, NOTE_WRITTEN = 576, 1, 2  # as in lender/lease.h
NS_PER_INSTRUCTION = 16

# The proxy would lend pages of its own.
ALONE = "killall -STOP bulkhead-proxy"
LEND = "usleep 100000 && insmod /lib/modules/lender.ko"


class Story:
    """Linux lends, restarts, looks at the same pages, and lends again."""

    def __init__(self, folder, patches=()):
        self.folder, self.rules = folder, load_rules(HERE / "traps.toml")
        extras = Extras(patches=patches, linux_modules=[HERE / "lender"])
        with boot(build_system(self.rules, extras), folder) as self.guest:
            self.guest.wait_ready()
            self.rate = self.guest.window.ticks_per_second
            self.run("bulkhead-proxy start /lib/bulkhead/trapper.img && usleep 500000")
            self.run(f"{ALONE}; bulkhead-proxy start /lib/bulkhead/lodger.img && {LEND}")
            [address] = self.notes(NOTE_LENT_AT)
            self.guest.send("shell", b"reboot -f\n")
            self.guest.run_for(1)
            self.run(f"insmod /lib/modules/lender.ko at={address} && rmmod lender")
            self.run(f"{ALONE}; bulkhead-proxy publish orders again && {LEND}")

    def run(self, command):
        assert self.guest.shell(command) == (0, "")

    def rows(self, table, **wanted):
        rules, rate = self.rules.to_json(), self.rate
        events = decode(read_trace(self.folder), rules, rate)
        rows = derive_tables(events, rules, rate, events["time_s"][-1].as_py())[table].to_pylist()
        return [row for row in rows if wanted.items() <= row.items()]

    def notes(self, tag):
        return [row["b"] for row in self.rows("events", event="note", a=tag)]

    def log(self, program):
        return [row["text"] for row in self.rows("log", program=program)]


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("traps"))


@pytest.fixture(scope="module")
def trapper(story):
    return story.log("trapper")


def test_a_linux_call_and_a_fault_come_back_with_every_register(trapper):
    assert {
        "call: whole, class 15, pc +4, pstate 90000380, address 0",
        "load: whole, class 24, pc +0, pstate 90000380, address 606060605",
        "breakpoint: whole, class 3c, pc +0, pstate 380, address 0",
        "flags: in 90000000, out 60000380",
    } <= set(trapper)


def test_a_forged_state_gives_the_condition_flags_and_nothing_else(trapper):
    assert "forged as EL1: whole, class 0, pc +0, pstate 380, address 0" in trapper
    assert "forged throughout: whole, class 0, pc +0, pstate f0000380, address 0" in trapper


def test_an_upcall_and_its_return_are_short(trapper):
    [round_trip_ns] = re.findall(r"round trip: (\d+) ns", "\n".join(trapper))
    print(f"{int(round_trip_ns) // NS_PER_INSTRUCTION} instructions")
    assert 0 < int(round_trip_ns) / NS_PER_INSTRUCTION < 1000


@pytest.mark.parametrize("core", [0, 1])
def test_each_interruption_reaches_a_thread_that_spins_or_waits(trapper, core):
    lines = [line for line in trapper if line.startswith(("core", "interrupt"))]
    lines = lines[7 * core :][:7]
    # On another core the answer can come before the line that announces it.
    assert [set(lines[at : at + 2]) for at in (0, 2, 4)] == [
        {"interrupt: success", f"core {core}, {outcome}"}
        for outcome in (
            "spinning: spun, syndrome 0",
            "waiting: timed out, pc +4, syndrome 0",
            "waiting in the handler: timed out",
        )
    ]
    assert lines[6] == "interrupt: no such name"


def test_only_a_fault_in_the_handler_ends_the_enclave(story, trapper):
    [fault] = story.rows("events", event="fault")
    assert (fault["program"], fault["a"] >> 26) == ("trapper", 0x3C)
    assert trapper[-1] == "[ended: fault]"


def test_a_portal_outlives_linux_and_leaves_the_new_ones_memory_alone(story):
    assert story.notes(NOTE_WRITTEN) == [LEASE_PAGES, 0, LEASE_PAGES]
    assert story.log("lodger") == [
        "[started]",
        "success: many pages",
        "Linux has left the portal: one page",
        "success: many pages",
    ]


@pytest.mark.nightly
def test_a_table_that_is_not_revoked_is_noticed(tmp_path):
    story = Story(tmp_path, [HERE / "half-revoked.patch"])
    assert story.notes(NOTE_WRITTEN)[1] > 0
