"""What a TA has besides objects: memory, time, properties, messages and other TAs."""

import re
import struct
from pathlib import Path
from uuid import UUID

import pytest

from bulkhead.abi import abi

from .remote import CALL, INCLUDE, WORD, Buffer, Failure, Image, Parameters, T, named, uuid_of

HEAP = abi()["BH_TA_HEAP_START"]
OWN, CLIENT, IMPLEMENTATION = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD
NEVER = T.TIMEOUT_INFINITE


def test_each_function_of_the_api_is_called_by_some_test():
    here = Path(__file__).parent
    declared = re.findall(
        r"^\w+ \*?(TEE_\w+)\(", (INCLUDE / "tee_internal_api.h").read_text(), re.M
    )
    code = (here / "probe/probe.c").read_text().partition("#define F(")[0]
    code += "".join(each.read_text() for each in here.glob("*.py"))
    assert len(declared) > 80
    assert set(declared) - set(re.findall(r"TEE_\w+", code)) == set()


def peek(ta, address, size):
    ta.call("TEE_MemMove", out := Buffer(size), address, size)
    return out.data


def test_the_heap_gives_zeros_keeps_contents_and_runs_out(either):
    first = either.call("TEE_Malloc", 20000, 0)
    assert first in range(HEAP, HEAP + 32768, 16)
    either.call("TEE_MemFill", first, 0x1A7, 20000)
    assert either.call("malloc", 20000) == either.call("TEE_Realloc", first, 40000) == 0
    assert either.call("calloc", 1 << 40, 1 << 40) == 0
    shrunk = either.call("TEE_Realloc", first, 10)
    grown = either.call("realloc", shrunk, 100)
    assert peek(either, grown, 100) == b"\xa7" * 10 + bytes(90)
    copy = either.call("strdup", "from musl")
    assert peek(either, copy, 10) == b"from musl\0"
    either.call("free", grown)
    either.call("TEE_Free", copy)
    either.call("TEE_Free", None)
    assert peek(either, either.call("calloc", 32, 1000), 32000) == bytes(32000)


def test_memory_is_compared_and_its_owner_is_known(ta):
    def order(first, second):
        return struct.unpack(
            "<i4x", struct.pack("<Q", ta.call("TEE_MemCompare", first, second, 3))
        )[0]

    assert order(b"abc", b"abc") == 0
    assert order(b"a\x01\xff", b"a\x02\x00") < 0 < order(b"\x80ab", b"\x7fzz")
    read, write, anyone = 1, 2, 4
    own = ta.call("malloc", 64)
    cases = [(write, own), (read, b"client's"), (write | anyone, b"client's"), (read | anyone, 0)]
    results = [ta.TEE_CheckMemoryAccessRights(flags, memory, 8) for flags, memory in cases]
    assert results == ["SUCCESS", "ACCESS_DENIED", "SUCCESS", "ACCESS_DENIED"]


@pytest.mark.nightly
def test_instances_are_apart_unless_the_flags_say_otherwise(machine):
    for number, seen, sessions in ((1, 0, 1), (3, 1234, 2)):
        first, second = machine.open(number), machine.open(number)
        first.call("TEE_SetInstanceData", 1234)
        assert second.call("TEE_GetInstanceData") == seen
        assert second.call("count_sessions") & WORD == sessions
        first.close()
        assert second.call("count_sessions") & WORD == second.call("count_constructed") & WORD == 1


def test_the_c_library_formats_and_sets_errno(ta):
    ta.call("snprintf", out := Buffer(32), 32, "%s %05d %zx", "text", 42, 1 << 40)
    assert out.data.rstrip(b"\0") == b"text 00042 10000000000"
    assert ta.call("strtoul", "9" * 30, None, 10) == (1 << 64) - 1


def test_messages_reach_the_trace_by_their_level(machine):
    for number, debug in ((1, []), (2, ["debug hello"])):
        ta = machine.open(number)
        machine.log()
        ta.call("say", "hello", 7)
        assert machine.log() == ["error hello 7", "info hello", *debug, "printf hello"]


def seconds(ta, name):
    ta.call(name, time := Buffer())
    whole, ms = struct.unpack("<II", time.data)
    assert ms < 1000
    return whole + ms / 1000


@pytest.mark.nightly
def test_one_clock_is_the_secure_worlds_and_the_other_linuxs(machine, ta):
    before = seconds(ta, "TEE_GetSystemTime")
    machine.shell("date -s @1700000000")
    assert seconds(ta, "TEE_GetREETime") == pytest.approx(1_700_000_000.3, abs=0.3)
    began = machine.guest.now_s
    assert ta.TEE_Wait(700) == "SUCCESS"
    assert machine.guest.now_s - began == pytest.approx(0.75, abs=0.05)
    assert seconds(ta, "TEE_GetSystemTime") - before == pytest.approx(1, abs=0.3)


def test_random_numbers_fill_the_buffer_and_never_repeat(machine):
    drawn = []
    for number in (1, 1, 4):
        machine.open(number).call("TEE_GenerateRandom", out := Buffer(4100), 4096)
        assert len(set(out.data)) == 256
        assert out.data[4096:] == bytes(4)
        drawn += [out.data[at : at + 16] for at in range(0, 4096, 16)]
    assert len(set(drawn)) == len(drawn)


def test_cancellation_is_masked_at_each_entry(ta):
    assert ta.call("watch_cancellation", 50) & WORD == 0b0010
    assert ta.call("watch_cancellation", 50, cancel_ms=10) & WORD == 0b0110
    assert named(ta.call("wait_unmasked", NEVER, cancel_ms=10)) == "CANCEL"


def text_of(ta, where, name):
    return ta.output("TEE_GetPropertyAsString", where, name).decode().removesuffix("\0")


def test_properties_have_their_types(machine, either):
    def get(kind, where, name, size):
        either.must(f"TEE_GetPropertyAs{kind}", where, name, out := Buffer(size))
        return out

    uuid = uuid_of(1 if either.size_bytes == 8 else 2)
    assert get("UUID", OWN, "gpd.ta.appID", 16).data == uuid.bytes_le
    assert get("U32", OWN, "gpd.ta.dataSize", 4).value == 32768
    assert get("U64", OWN, "gpd.ta.stackSize", 8).value == 4096
    assert get("U64", OWN, "probe.wide", 8).value == 0x123456789ABCDEF0
    assert get("Bool", IMPLEMENTATION, "gpd.tee.cryptography.ecc", 1).value == 1
    assert get("Identity", CLIENT, "gpd.client.identity", 20).value == 0
    assert (
        either.output("TEE_GetPropertyAsBinaryBlock", OWN, "probe.block") == b"\0\1\xfe\xffblock!"
    )
    assert either.needs("TEE_GetPropertyAsBinaryBlock", OWN, "probe.block", room=9) == 10
    assert either.needs("TEE_GetPropertyAsString", OWN, "gpd.ta.version", room=3) == 4
    assert either.TEE_GetPropertyAsU32(OWN, "probe.wide", Buffer()) == "BAD_FORMAT"
    assert either.TEE_GetPropertyAsBool(CLIENT, "gpd.ta.multiSession", Buffer()) == "ITEM_NOT_FOUND"
    assert either.TEE_GetPropertyAsUUID(OWN, "gpd.ta.version", Buffer(16)) == "BAD_FORMAT"
    assert either.TEE_GetPropertyAsU64(OWN, "absent", Buffer()) == "ITEM_NOT_FOUND"


def test_a_client_in_linux_has_the_identity_that_it_logged_in_with(machine):
    ta = machine.open(login=T.LOGIN_USER)
    login, uuid = text_of(ta, CLIENT, "gpd.client.identity").split(":")
    ta.must("TEE_GetPropertyAsIdentity", CLIENT, "gpd.client.identity", identity := Buffer(20))
    assert (login, UUID(uuid).version) == ("1", 5)
    assert identity.data == b"\1\0\0\0" + UUID(uuid).bytes_le


@pytest.mark.nightly
def test_properties_are_enumerated(machine):
    ta = machine.open(3)
    each, found, result = ta.handle("TEE_AllocatePropertyEnumerator"), {}, "SUCCESS"
    ta.call("TEE_StartPropertyEnumerator", each, OWN)
    while result == "SUCCESS":
        found[ta.output("TEE_GetPropertyName", each)[:-1].decode()] = text_of(ta, each, None)
        result = ta.TEE_GetNextProperty(each)
    assert found == {
        "gpd.ta.appID": str(uuid_of(3)),
        "gpd.ta.singleInstance": "true",
        "gpd.ta.multiSession": "true",
        "gpd.ta.instanceKeepAlive": "false",
        "gpd.ta.dataSize": "32768",
        "gpd.ta.stackSize": "4096",
        "gpd.ta.version": "2.5",
        "gpd.ta.description": "Calls what it is told to",
        "probe.block": "AAH+/2Jsb2NrIQ==",
        "probe.wide": str(0x123456789ABCDEF0),
    }
    ta.call("TEE_StartPropertyEnumerator", each, CLIENT)
    ta.call("TEE_ResetPropertyEnumerator", each)
    assert ta.TEE_GetNextProperty(each) == result == "ITEM_NOT_FOUND"
    ta.call("TEE_FreePropertyEnumerator", each)
    with ta.panics("no enumerator of properties"):
        ta.TEE_GetNextProperty(each)


def test_there_is_no_trusted_device_unless_the_rules_name_one(ta):
    assert ta.bh_trusted_claim(0) == "NOT_SUPPORTED"
    assert ta.bh_trusted_write(b"text", 4) == "ACCESS_CONFLICT"


def open_another(ta, number, types=0, parameters=None):
    session, origin = Buffer(), Buffer(4)
    result = ta.TEE_OpenTASession(
        uuid_of(number).bytes_le, NEVER, types, parameters, session, origin
    )
    return result, origin.value, session.value


def call_through(ta, session, name, *arguments, timeout_ms=NEVER):
    """The outcome, its origin, and what the function in the other TA returned."""
    image, origin = Image(name, arguments), Buffer(4)
    parameters = Parameters(memory := Buffer(image.memory))
    result = ta.TEE_InvokeTACommand(
        session, timeout_ms, 0, T.PARAM_TYPE_MEMREF_INOUT, parameters, origin
    )
    return result, origin.value, image.take(memory.data)


def test_a_ta_calls_another_with_values_and_memory(machine, either):
    values = Parameters((40, 2))
    *outcome, session = open_another(either, 3, T.PARAM_TYPE_VALUE_INOUT, values)
    assert outcome == ["SUCCESS", T.ORIGIN_TRUSTED_APP]
    assert struct.unpack_from("<II", values.data) == (42, 2)
    values = Parameters((WORD, 8))
    either.must("TEE_InvokeTACommand", session, NEVER, 1, T.PARAM_TYPE_VALUE_INOUT, values, None)
    assert struct.unpack_from("<II", values.data) == (7, 8)

    text = bytes(range(256)) * 80
    call_through(either, session, "TEE_MemMove", copy := Buffer(len(text)), text, len(text))
    assert copy.data == text
    short = Parameters(Buffer(5))
    result = either.TEE_InvokeTACommand(session, NEVER, 0, T.PARAM_TYPE_MEMREF_INOUT, short, None)
    assert (result, struct.unpack_from("<8xI", short.data)[0]) == ("SHORT_BUFFER", CALL.size)

    who = Buffer(20)
    call_through(either, session, "TEE_GetPropertyAsIdentity", CLIENT, "gpd.client.identity", who)
    caller = uuid_of(1 if either.size_bytes == 8 else 2)
    assert who.data == struct.pack("<I", T.LOGIN_TRUSTED_APP) + caller.bytes_le
    same = machine.open(3)
    assert same.call("count_sessions") & WORD == 2
    either.call("TEE_CloseTASession", session)
    assert same.call("count_sessions") & WORD == 1


def test_a_ta_cannot_open_what_is_absent_anothers_busy_or_unwilling(machine, ta):
    machine.open(4)
    assert open_another(ta, 9) == open_another(ta, 4) == ("ITEM_NOT_FOUND", T.ORIGIN_TEE, 0)
    assert open_another(machine.open(3), 3) == ("BUSY", T.ORIGIN_TEE, 0)
    refused = open_another(ta, 3, T.PARAM_TYPE_VALUE_INOUT, Parameters((1, 0)))
    assert refused == ("NO_DATA", T.ORIGIN_TRUSTED_APP, 0)


def test_a_dead_target_stays_dead_and_its_caller_lives(ta):
    session = open_another(ta, 3)[2]
    dead = ("TARGET_DEAD", T.ORIGIN_TEE, 0)
    assert call_through(ta, session, "TEE_Panic", 5) == dead
    assert call_through(ta, session, "count_sessions") == dead
    ta.call("TEE_CloseTASession", session)
    assert call_through(ta, open_another(ta, 3)[2], "count_sessions")[::2] == ("SUCCESS", 1)


def test_a_dead_callers_sessions_are_closed(machine, ta):
    open_another(ta, 3)
    same = machine.open(3)
    with pytest.raises(Failure):
        ta.TEE_Panic(1)
    assert same.call("count_sessions") & WORD == 1


def test_a_timeout_cancels_the_call(machine, ta):
    session, began = open_another(ta, 3)[2], machine.guest.now_s
    assert named(call_through(ta, session, "wait_unmasked", NEVER, timeout_ms=300)[2]) == "CANCEL"
    assert machine.guest.now_s - began == pytest.approx(0.4, abs=0.1)
    assert named(call_through(ta, session, "wait_unmasked", 20, timeout_ms=300)[2]) == "SUCCESS"
