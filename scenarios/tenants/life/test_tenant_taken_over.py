"""The driver against a tenant's OS that says whatever it likes."""

import errno

import pytest

from bulkhead.build.tee_linux import patience_ms

pytestmark = pytest.mark.nightly

PAGE, PIECE = 4096, 16384
CAP_KIB = "/sys/module/bulkhead_tee/parameters/storage_kib"


@pytest.fixture(scope="module")
def booted(boot_tenants):
    with boot_tenants(os="rogue.c") as machine:
        # It would serve a tenant's portal too, if it were offered one.
        assert "bulkhead-proxy serve" in machine.shell("ps")
        yield machine
        machine.shell("test ! -e /var/lib/bulkhead/tenants/draft")


@pytest.fixture
def serve(machine):
    def errors(developer, *services):
        steps = " ".join(f"serve={each}" for each in services)
        _, *answers = machine.succeed(f"open={developer} {steps}")
        return [errno.errorcode.get(each.a, each.then[0] if each.then else 0) for each in answers]

    machine.shell(f"rm -rf /var/lib/bulkhead; echo 32 >{CAP_KIB}")
    return errors


def test_a_developers_key_is_its_own_and_lasts_but_no_seed_comes_twice(machine):
    looks = " ".join(f"open={each} call=SECRET call=SEED close" for each in ("alice", "bob") * 2)
    seen = [(each.a, each.b) for each in machine.succeed(looks) if each.step == "call"]
    secrets, seeds = seen[::2], seen[1::2]
    assert secrets[:2] == secrets[2:]
    assert len({*secrets, *seeds, (0, 0)}) == 2 + 4 + 1


def test_it_has_files_of_its_own_in_order(machine, serve):
    stored = ("DRAFT,0,10", "DRAFT,10,5", "COMMIT:b0", "DRAFT", "COMMIT:0a", "DRAFT", "COMMIT:c")
    assert serve("alice", *stored, "REMOVE:c", "DRAFT,0,1") == [0] * 9
    assert serve("alice", "NEXT", "NEXT:0a", "NEXT:b0") == ["0a", "b0", "ENOENT"]
    assert machine.succeed("open=alice serve=READ,0,100:b0")[-1].b == 15
    assert machine.shell(f"ls {machine.files_of('alice')} | cat").split() == ["0a", "b0"]
    assert serve("bob", "NEXT", "READ,0,1:b0", "REMOVE:b0") == ["ENOENT"] * 3


def test_it_can_name_nothing_else(machine, serve):
    assert serve("bob", "DRAFT,0,10", "COMMIT:b0") == serve("alice", "DRAFT", "COMMIT:a") == [0, 0]
    for name in (f"../{machine.key_of('bob')}/b0", "/init", "..", "draft", "B0", "", "a" * 80):
        asked = ("DRAFT", f"READ,0,1:{name}", f"COMMIT:{name}", f"REMOVE:{name}")
        assert serve("alice", *asked) == [0, "EINVAL", "EINVAL", "EINVAL"], name
    machine.shell(f"ln -s /init {machine.files_of('alice')}/11")
    own, others = (f"READ_TA,0,1:{machine.uuid_of(each).hex}" for each in ("alice2", "bob"))
    assert serve("alice", "READ,0,1:11", own, others) == ["ELOOP", 0, "ENOENT"]


def test_its_sizes_and_its_order_are_checked(serve):
    asked = ("COMMIT:a", "DRAFT,1,1", f"DRAFT,0,{PIECE + 1}", f"READ,0,{PIECE + 1}:a", "0:a", "8:a")
    assert serve("alice", "DRAFT", "COMMIT:a", *asked)[2:] == ["EINVAL"] * len(asked)
    assert serve("alice", "DRAFT,0,1", "DRAFT,2,1", "DRAFT,4294967295,2")[1:] == [
        "EINVAL",
        "ENOSPC",
    ]


def test_its_storage_is_capped_in_bytes_and_in_files(serve):
    whole = (f"DRAFT,0,{PIECE}", f"DRAFT,{PIECE},{PIECE}")
    assert serve("alice", *whole, f"DRAFT,{2 * PIECE},1") == [0, 0, "ENOSPC"]
    assert serve("alice", *whole, "COMMIT:a", *whole, "COMMIT:a") == [0] * 6
    assert serve("alice", "DRAFT", "COMMIT:b", "REMOVE:a", "COMMIT:b") == [0, "ENOSPC", 0, 0]
    empty = [step for name in range(9) for step in ("DRAFT", f"COMMIT:{name}")]
    assert serve("bob", *empty)[1::2] == [0] * 8 + ["ENOSPC"]


def test_a_size_beyond_the_buffer_copies_nothing(machine):
    _, lied = machine.probe("open=alice mirror=ALLOCATED,64,64")
    assert (lied.a, lied.b) == (2**32 - 1, 0)


def test_an_output_that_it_leaves_alone_has_nothing_of_an_earlier_client(machine):
    *_, peeked = machine.probe("open=alice mirror=ALLOCATED,9000,0 open=alice peek=9000")
    assert (peeked.outcome, peeked.a, peeked.b) == ("SUCCESS from ta", 9000, 0)


@pytest.mark.parametrize("command", ["SILENCE", "PESTER"])
def test_one_that_ignores_a_cancellation_is_unloaded_by_force(machine, command):
    *_, cancelled, other_session, other_tenant, again = machine.probe(
        f"open=bob open=alice open=alice cancel=50 call={command} {machine.LIST}"
        " use=1 call=ADD use=0 call=ADD open=alice"
    )
    assert cancelled.outcome == other_session.outcome == "TARGET_DEAD from os"
    assert 0 < cancelled.ms - patience_ms(machine.rules, machine.rules.tenancy) < 200
    assert machine.counts(cancelled.then) == {"bob": (1, 0)}
    assert other_tenant.result == again.result == "SUCCESS"
    assert machine.complaints() == [
        "tenant 1 is unloaded by force: it does not answer a cancelled call"
    ]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("EXIT", "its OS has ended, or closed its portal"),
        ("REOPEN", "its OS has ended, or closed its portal"),
        ("RING", "it rings for nothing"),
    ],
)
def test_one_that_leaves_or_rings_on_goes_even_if_it_is_held(machine, command, reason):
    assert machine.write("load", "alice") == ""
    _, call, after = machine.probe(f"open=alice call={command} sleep=300 {machine.LIST} call=ADD")
    assert (call.then, after.result) == ([], "TARGET_DEAD")
    assert machine.complaints() == [f"tenant 0 is unloaded by force: {reason}"]


def test_random_services_and_answers_touch_only_its_own_folder(machine, serve):
    assert serve("bob", "DRAFT,0,10", "COMMIT:a") == [0, 0]
    own = machine.files_of("alice")
    others = f"busybox find / -xdev -type f ! -path '{own}/*' | busybox xargs busybox md5sum"
    before = machine.shell(others)
    _, *answers = machine.probe("open=alice" + "".join(f" call=BABBLE,{n},300" for n in range(10)))
    assert {each.origin for each in answers} == {"os"}
    assert machine.shell(others) == before
    assert 0 < len(machine.shell(f"ls {own} | cat").split()) <= 8
