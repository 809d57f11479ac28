"""Clients on Debian's libteec, the driver, and real tenants, in one guest."""

import hashlib
from uuid import UUID

import pytest

from bulkhead.build.tee_linux import patience_ms

PAGE = 4096
LOGIN_USER, LOGIN_GROUP, LOGIN_APPLICATION = 1, 2, 4
LINUX_CLIENTS = UUID("58ac9ca0-2086-4683-a1b8-ec4bc08e01b6")  # the TEE subsystem's name space


@pytest.fixture(scope="module")
def booted(boot_tenants):
    with boot_tenants() as machine:
        yield machine


def outcomes(answers):
    return [each.outcome for each in answers]


def test_each_session_reaches_its_own_developers_tenant(machine):
    answers = machine.succeed(
        "open=alice call=ADD,1 open=bob call=ADD,20 open=alice call=ADD,300 open=alice2"
        f" call=ADD,4000 use=1 call=ADD,50000 {machine.LIST}"
    )
    assert [each.a for each in answers if each.step == "call"] == [1, 20, 301, 4000, 50020]
    alice, bob = machine.loaded(answers[-1].then)
    assert (alice.developer, alice.sessions, bob.developer, bob.sessions) == ("alice", 3, "bob", 1)
    assert alice.address != bob.address
    assert alice.address in machine.window
    assert bob.address in machine.window


def test_a_few_loads_and_unloads_give_back_every_page(machine):
    def free_pages():
        machine.shell("echo 1 >/proc/sys/vm/compact_memory; echo 1 >/proc/sys/vm/stat_refresh")
        return machine.meminfo_kib("CmaFree") * 1024 // PAGE

    quotas, free, earlier = machine.quotas(), free_pages(), len(machine.events("return"))
    machine.cycle(8)
    assert machine.quotas() == quotas
    assert len(machine.events("donate")) == len(machine.events("return")) == earlier + 8
    assert free - free_pages() < machine.rules.tenancy.donation_bytes // PAGE // 2


def test_dev_mem_does_not_lead_root_into_a_donation(machine):
    assert machine.write("load", "alice") == ""
    [alice] = machine.loaded()
    assert "not permitted" in machine.guest.shell(f"devmem {alice.address:#x}")[1]
    assert machine.write("unload", "alice") == ""


def test_a_ta_can_call_only_its_own_developers(machine):
    answers = machine.probe("open=alice call=VISIT,alice2 call=VISIT,bob")
    assert [each.result for each in answers] == ["SUCCESS", "SUCCESS", "ITEM_NOT_FOUND"]


def test_a_tenant_lives_while_a_session_or_a_hold_does(machine):
    def add():
        return machine.succeed("open=alice call=ADD,1")[-1].a

    assert [add(), add()] == [1, 1]
    assert machine.write("load", "alice") == machine.write("load", machine.uuid_of("alice2")) == ""
    assert [add(), add()] == [1, 2]
    assert machine.counts() == {"alice": (0, 2)}
    assert machine.write("unload", "alice") == ""
    unload = f"'sh:echo {machine.key_of('alice')} >/sys/class/tee/tee0/unload'"
    _, third, closed = machine.succeed(
        f"open=alice {unload} call=ADD,1 {machine.LIST} close {machine.LIST}"
    )
    assert (third.a, machine.counts(third.then), closed.then) == (3, {"alice": (1, 0)}, [])


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("unload", "alice", "No such process"),
        ("load", "alic", "Invalid argument"),
        ("load", "g" * 64, "Invalid argument"),
        ("load", "0" * 65, "Invalid argument"),
        ("load", UUID(int=1), "No such file or directory"),
    ],
)
def test_a_bad_hold_is_refused(machine, name, text, error):
    assert machine.write(name, text) == error


@pytest.mark.parametrize("kind", ["TEMPORARY", "ALLOCATED", "REGISTERED"])
def test_memory_goes_both_ways_and_no_further_than_its_size(machine, kind):
    cases = [(0, 0, 0), (1, 1, 0), (64, 100, 4090), (3 * PAGE + 5, 4 * PAGE, 77), (100, 99, 0)]
    steps = " ".join(f"mirror={kind},{size},{room},{offset}" for size, room, offset in cases)
    _, *answers = machine.probe(f"open=alice {steps}")
    assert [(each.a, each.b) for each in answers] == [(size, 0) for size, _, _ in cases]
    assert outcomes(answers) == ["SUCCESS from ta"] * 4 + ["SHORT_BUFFER from ta"]


def test_a_null_reference_asks_for_the_size(machine):
    _, asked = machine.probe("open=alice mirror=NULL_OUTPUT,500,0")
    assert (asked.outcome, asked.a, asked.b) == ("SHORT_BUFFER from ta", 500, 0)


def test_buffers_may_fill_the_portal_and_no_more(machine):
    half = (machine.rules.tenancy.shared_bytes - 5 * PAGE) // 2
    _, full, over, after = machine.probe(
        f"open=alice mirror=ALLOCATED,{half},{half} mirror=ALLOCATED,{half},{half + 1} call=ADD"
    )
    assert (full.result, full.b) == ("SUCCESS", 0)
    assert (over.outcome, over.b, after.result) == ("EXCESS_DATA from driver", 0, "SUCCESS")


def test_a_call_that_no_ta_saw_gives_back_nothing_of_an_earlier_one(machine):
    *_, dead = machine.probe(
        "open=alice mirror=ALLOCATED,64,64 open=alice2 call=FAULT mirror=ALLOCATED,64,64"
    )
    assert (dead.outcome, dead.b) == ("TARGET_DEAD from os", 0)


def test_the_ta_learns_who_logged_in(machine):
    def identity(name):
        digest = hashlib.sha1(LINUX_CLIENTS.bytes + name.encode()).digest()
        return UUID(bytes=digest[:16], version=5).int >> 64

    ask = "call=ADD call=IDENTITY"
    _, as_user, user, _, as_group, group, *refused = machine.probe(
        f"demote=26 open=alice,0,{LOGIN_USER} {ask} open=alice,0,{LOGIN_GROUP},26 {ask}"
        f" open=alice,0,{LOGIN_GROUP},27 open=alice,0,{LOGIN_APPLICATION}"
    )
    assert (as_user.b, user.a << 32 | user.b) == (LOGIN_USER, identity("uid=1a"))
    assert (as_group.b, group.a << 32 | group.b) == (LOGIN_GROUP, identity("gid=1a"))
    assert outcomes(refused) == ["ACCESS_DENIED from driver", "NOT_SUPPORTED from driver"]


def test_a_client_cannot_name_the_session_of_another(machine):
    inner = machine.command("forge=1 call=ADD,5")
    _, forged, own = machine.probe(f"open=alice 'sh:{inner}' call=ADD,1")
    assert (forged.result, own.a) == ("BAD_PARAMETERS", 1)


def test_a_missing_or_damaged_ta_is_named_so(machine):
    path = f"/lib/bulkhead/ta/{machine.uuid_of('dave')}.ta"
    machine.shell(f"mv {path} /tmp/dave")
    results = machine.probe("open=dave")
    for damage in ("head -c 100 /tmp/dave", "cat /bin/probe", "head -c 1000 /tmp/dave"):
        machine.shell(f"{damage} >{path}")
        results += machine.probe("open=dave")
    machine.shell(f"mv /tmp/dave {path}")
    assert outcomes(results) == [
        "ITEM_NOT_FOUND from driver",
        *["BAD_FORMAT from driver"] * 2,
        "BAD_FORMAT from os",
    ]
    assert machine.complaints() == [f"{path} is not a signed TA of version 1"] * 2


def test_the_cap_on_their_number_is_named_and_frees_up(machine):
    answers = machine.probe("open=alice open=bob open=carol open=dave use=1 close open=dave")
    assert outcomes(answers[2:4]) == ["SUCCESS from ta", "BUSY from driver"]
    assert answers[-1].result == "SUCCESS"
    assert machine.complaints() == ["cannot load a tenant: as many are loaded as the rules allow"]


@pytest.mark.nightly
def test_with_no_tenant_linux_uses_the_window_and_moves_out_for_one(machine):
    """Memory that a client has registered must not stay pinned there."""
    frames = f"{machine.window.start // PAGE},{machine.window.stop // PAGE}"
    pages = len(machine.window) // PAGE * 7 // 8
    tenants = f"open=alice open=bob open=carol count={frames}"
    before, *_, after = machine.succeed(f"fill={frames},{pages} count={frames} {tenants}", 60)
    assert (before.a, before.b, after.a) == (pages, pages, pages)
    assert after.b <= (len(machine.window) - 3 * machine.rules.tenancy.donation_bytes) // PAGE
    *_, pinned = machine.succeed(f"fill={frames},{pages} pin {tenants}", 60)
    assert (pinned.a, pinned.b) == (pages, 0)


@pytest.mark.nightly
def test_a_window_that_linux_cannot_leave_is_named(machine):
    frames = f"{machine.window.start // PAGE},{machine.window.stop // PAGE}"
    pages = len(machine.window) // PAGE * 7 // 8
    [refused] = machine.probe(f"fill={frames},{pages} splice open=bob", 60)
    assert refused.outcome == "OUT_OF_MEMORY from driver"
    assert machine.complaints() == ["Linux cannot move its pages out of the window"]
    machine.succeed("open=bob")


def test_a_ta_that_heeds_a_cancellation_lives_on(machine):
    _, _, polled, waited, after = machine.probe(
        "open=alice call=ADD,7 cancel=50 call=POLL cancel=50 call=WAIT,60000,1 call=ADD"
    )
    assert outcomes([polled, waited]) == ["CANCEL from ta"] * 2
    assert 50 <= polled.ms < 150
    assert 50 <= waited.ms < 150
    assert after.a == 7


@pytest.mark.parametrize("call", ["SPIN", "WAIT,60000"])
def test_one_that_does_not_is_ended_after_the_grace_and_alone(machine, call):
    *_, cancelled, dead, other = machine.probe(
        f"open=alice call=ADD,7 open=alice2 cancel=50 call={call} call=ADD use=0 call=ADD"
    )
    assert outcomes([cancelled, dead]) == ["CANCEL from os", "TARGET_DEAD from os"]
    assert 250 <= cancelled.ms < 400
    assert other.a == 7


def test_an_opening_can_be_cancelled(machine):
    [opened] = machine.probe("cancel=200 open=alice,POLL")
    assert opened.outcome == "CANCEL from ta"


def test_a_client_that_is_killed_takes_its_call_and_its_tenant_with_it(machine):
    status, _ = machine.guest.shell(machine.command("open=alice die=50 call=SPIN"), limit_s=1)
    assert status == 128 + 14  # SIGALRM
    assert machine.complaints() == []


def test_a_ta_that_never_closes_does_not_hold_its_client(machine):
    machine.succeed("open=alice call=AT_CLOSE,SPIN", limit_s=1.5)
    assert machine.counts() == {"alice": (1, 0)}
    machine.guest.run_for(1)
    assert machine.complaints() == []


def test_nor_its_tenant_when_the_client_waits_for_it(machine):
    *_, closed, other = machine.succeed(
        "open=alice call=ADD,7 open=alice2 call=AT_CLOSE,SPIN close use=0 call=ADD"
    )
    tenancy = machine.rules.tenancy
    assert 0 < closed.ms - patience_ms(machine.rules, tenancy) - tenancy.grace_us / 1000 < 100
    assert other.a == 7


def test_a_long_call_holds_up_its_own_tenant_alone(machine):
    long_call = machine.command("open=alice2 call=WAIT,600")
    _, _, other, queued, served = machine.probe(
        f"open=alice open=bob 'sh:{long_call} >/tmp/long &' sleep=300 add=20"
        " use=0 cancel=50 call=ADD,1 call=ADD,2"
    )
    assert (other.a, other.ms < 50) == (20, True)
    assert (queued.outcome, queued.ms < 100) == ("CANCEL from driver", True)
    assert (served.a, served.ms > 100) == (2, True)
    machine.guest.run_for(0.2)
    assert outcomes(machine.answers(machine.shell("cat /tmp/long"))) == ["SUCCESS from ta"] * 2


def test_a_fault_ends_only_that_ta(machine):
    *_, fault, own, other, again = machine.probe(
        "open=alice call=ADD,1 open=bob call=ADD,2 open=alice2 call=FAULT"
        " use=0 call=ADD use=1 call=ADD open=alice2"
    )
    assert fault.outcome == "TARGET_DEAD from os"
    assert (own.a, other.a, again.result) == (1, 2, "SUCCESS")


def test_no_two_clones_share_a_random_stream(machine):
    draws = " ".join(f"open={each} call=RANDOM call=RANDOM close" for each in ("alice", "bob") * 2)
    words = [word for it in machine.succeed(draws) if it.step == "call" for word in (it.a, it.b)]
    assert len(set(words)) == len(words) == 16


def test_stored_objects_outlast_their_tenant_and_suit_no_other(machine):
    """The client may write no file, and has gone by the time that the TA stores the second."""
    machine.succeed("demote=26 open=alice call=PUT,1,111 call=AT_CLOSE,PUT,2")
    assert [each.b for each in machine.succeed("open=alice call=GET,1 call=GET,2")[1:]] == [111, 2]
    machine.shell(f"cp -r {machine.files_of('alice')} {machine.files_of('bob')}")
    path = f"/lib/bulkhead/ta/{machine.uuid_of('alice')}.ta"
    machine.shell(f"mv {path} /tmp/alice; cp /alice-by-bob.ta {path}")
    _, stolen = machine.probe(f"open=alice call=GET,1 {machine.LIST}")
    machine.shell(f"mv /tmp/alice {path}")
    assert (stolen.result, machine.counts(stolen.then)) == ("ITEM_NOT_FOUND", {"bob": (1, 0)})
