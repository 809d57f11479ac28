"""Persistent objects, and what Linux can and cannot do to their files."""

import base64
import itertools
import random
import re

import pytest

from bulkhead.build.tenants import TA_FOLDER

from .remote import Buffer, Failure, T, named, uuid_of

READ, WRITE, META, SHARE_READ, SHARE_WRITE, OVERWRITE = 1, 2, 4, 0x10, 0x20, 0x400
ALL = READ | WRITE | META
SET, CURRENT, END = range(3)
MOST_BYTES = 128 << 10
OVERHEAD_BYTES = 136


@pytest.fixture(autouse=True)
def no_files(machine):
    machine.shell("rm -rf /var/lib/bulkhead/tenants/*")


def create(ta, name, data=b"", flags=ALL, key=None):
    return ta.handle("TEE_CreatePersistentObject", 1, name, len(name), flags, key, data, len(data))


def reopen(ta, name, flags=READ):
    return ta.handle("TEE_OpenPersistentObject", 1, name, len(name), flags)


def read(ta, handle, room=100):
    ta.must("TEE_ReadObjectData", handle, out := Buffer(room), room, count := ta.size())
    return out.data[: ta.read_size(count)]


def put(ta, name, data):
    ta.must(
        "TEE_CreatePersistentObject", 1, name, len(name), OVERWRITE, None, data, len(data), None
    )


def get(ta, name, room=100):
    """The data, or the result."""
    try:
        handle = reopen(ta, name)
    except Failure as failure:
        return str(failure)
    data = read(ta, handle, room)
    ta.call("TEE_CloseObject", handle)
    return data


def files(machine, developer="alice"):
    return set(
        machine.shell(f"find {machine.files_of(developer)} -type f 2>/dev/null; true").split()
    )


def put_file(ta, name, data, developer="alice"):
    """Returns the path that the new object has in Linux."""
    before = files(ta.machine, developer)
    put(ta, name, data)
    (path,) = files(ta.machine, developer) - before
    return path


def content(machine, path):
    return base64.b64decode(machine.shell(f"base64 {path}"))


def replace(machine, path, data):
    machine.shell(f"echo {base64.b64encode(data).decode()} | base64 -d >{path}")


def listed(ta):
    each, found = ta.handle("TEE_AllocatePersistentObjectEnumerator"), []
    result = ta.TEE_StartPersistentObjectEnumerator(each, 1)
    while result != "ITEM_NOT_FOUND":
        info, name, size = Buffer(40), Buffer(64), ta.size()
        result = ta.TEE_GetNextPersistentObject(each, info, name, size)
        entry = (name.data[: ta.read_size(size)], ta.read_info(info.data).size)
        found.append(entry if result == "SUCCESS" else result)
    ta.call("TEE_FreePersistentObjectEnumerator", each)
    return sorted(found[:-1], key=str)


@pytest.mark.nightly
def test_a_stream_behaves_as_a_file_does(either):
    draw, ta = random.Random(either.size_bytes), either
    model, at = bytearray(b"first"), 0
    handle = create(ta, b"stream", bytes(model))
    for step in draw.choices(("read", "write", "seek", "truncate"), k=40):
        size = draw.randrange(60)
        if step == "read":
            expected = model[at : at + size]
            assert read(ta, handle, size) == expected
            at += len(expected)
        elif step == "write":
            ta.must("TEE_WriteObjectData", handle, data := draw.randbytes(size), size)
            model = model.ljust(at, b"\0")
            model[at : at + size], at = data, at + size
        elif step == "seek":
            whence, offset = draw.randrange(3), size - 30
            ta.must("TEE_SeekObjectData", handle, offset, whence)
            at = max(0, (0, at, len(model))[whence] + offset)
        else:
            ta.must("TEE_TruncateObjectData", handle, 2 * size)
            model = model.ljust(2 * size, b"\0")[: 2 * size]
    info = ta.info(handle)
    assert (info.type, info.size, info.position) == (T.TYPE_DATA, len(model), at)
    assert info.flags == ALL | T.HANDLE_FLAG_PERSISTENT | T.HANDLE_FLAG_INITIALIZED
    ta.call("TEE_CloseObject", handle)
    assert get(ta, b"stream", 999) == model


def test_data_and_keys_outlast_their_tenant(machine, ta):
    data, secret = random.Random(0).randbytes(MOST_BYTES), bytes(range(32))
    put(ta, bytes(64), data)
    handle = create(ta, b"", b"with a key", key=ta.secret("HMAC_SHA256", secret))
    ta.must("TEE_RestrictObjectUsage1", handle, T.USAGE_MAC)
    mac = ta.operation("HMAC_SHA256", "MAC", 256, handle)
    ta.call("TEE_MACInit", mac, None, 0)
    expected = ta.output("TEE_MACComputeFinal", mac, b"text", 4)
    ta.close()
    assert machine.tenants() == []

    ta = machine.open()
    assert get(ta, bytes(64), MOST_BYTES + 1) == data
    info = ta.info(handle := reopen(ta, b""))
    assert (info.type, info.bits, info.usage) == (T.TYPE_HMAC_SHA256, 256, T.USAGE_MAC)
    assert read(ta, handle) == b"with a key"
    ta.call("TEE_MACInit", mac := ta.operation("HMAC_SHA256", "MAC", 256, handle), None, 0)
    ta.must("TEE_MACCompareFinal", mac, b"text", 4, expected, 32)
    with ta.panics("not extractable"):
        ta.attribute(handle, "SECRET_VALUE")


@pytest.mark.nightly
def test_objects_are_created_renamed_listed_and_deleted(machine, either):
    ta = either
    assert (listed(ta), get(ta, b"one")) == ([], "ITEM_NOT_FOUND")
    put(machine.open(3), b"another TA's", b"")
    put(ta, b"two", b"22")
    handle = create(ta, b"one", b"1")
    for name, flags in ((b"two", 0), (b"one", OVERWRITE)):
        with pytest.raises(Failure, match="ACCESS_CONFLICT"):
            create(ta, name, flags=flags)
    assert ta.TEE_RenamePersistentObject(handle, b"two", 3) == "ACCESS_CONFLICT"
    ta.must("TEE_RenamePersistentObject", handle, b"three", 5)
    ta.must("TEE_WriteObjectData", handle, b"333", 3)
    assert listed(ta) == [(b"three", 3), (b"two", 2)]
    ta.must("TEE_CloseAndDeletePersistentObject1", handle)
    assert listed(ta) == [(b"two", 2)]
    each = ta.handle("TEE_AllocatePersistentObjectEnumerator")
    ta.must("TEE_StartPersistentObjectEnumerator", each, 1)
    ta.call("TEE_ResetPersistentObjectEnumerator", each)
    assert ta.TEE_GetNextPersistentObject(each, None, Buffer(64), ta.size()) == "ITEM_NOT_FOUND"
    assert ta.TEE_OpenPersistentObject(0x80000100, b"two", 3, READ, Buffer()) == "ITEM_NOT_FOUND"
    ta.call("TEE_CloseAndDeletePersistentObject", reopen(ta, b"two", META))
    assert len(files(machine)) == 1


@pytest.mark.nightly
def test_instances_share_an_object_as_their_flags_allow(machine, ta):
    other = machine.open()
    put(ta, b"shared", b"")
    rights, shares = (0, READ, WRITE, READ | WRITE, META), (0, SHARE_READ, SHARE_READ | SHARE_WRITE)
    choices = [right | share for right, share in itertools.product(rights, shares)]
    for first in choices:
        held = reopen(ta, b"shared", first)
        for second in choices:
            used, allowed = (first | second) & ALL, (first & second) >> 4
            result = named(
                other.call("TEE_OpenPersistentObject", 1, b"shared", 6, second, got := Buffer())
            )
            assert result == ("ACCESS_CONFLICT" if used & ~allowed else "SUCCESS"), (first, second)
            other.call("TEE_CloseObject", got.value)
        ta.call("TEE_CloseObject", held)


def test_one_instance_reads_what_another_writes_and_an_ended_one_lets_go(machine, ta):
    other, shared = machine.open(), SHARE_READ | SHARE_WRITE
    writer, reader = create(ta, b"id", b"", WRITE | shared), reopen(other, b"id", READ | shared)
    ta.must("TEE_WriteObjectData", writer, b"news", 4)
    assert read(other, reader) == b"news"
    other.call("TEE_CloseObject", reader)
    assert get(other, b"id") == "ACCESS_CONFLICT"
    with ta.panics("a panic"):
        ta.TEE_Panic(1)
    assert get(other, b"id") == b"news"


@pytest.mark.nightly
def test_a_write_that_cannot_be_kept_changes_nothing(machine, ta):
    handle = create(ta, b"id", b"kept")
    assert ta.TEE_TruncateObjectData(handle, MOST_BYTES + 1) == "STORAGE_NO_SPACE"
    assert ta.TEE_SeekObjectData(handle, 1 << 32, SET) == "OVERFLOW"
    assert ta.TEE_SeekObjectData(handle, (1 << 63) - 1, END) == "OVERFLOW"
    ta.must("TEE_SeekObjectData", handle, T.DATA_MAX_POSITION, CURRENT)
    assert ta.TEE_WriteObjectData(handle, b"a", 1) == "OVERFLOW"
    ta.must("TEE_SeekObjectData", handle, 0, SET)
    filler = f"{machine.files_of('alice')}/00"
    machine.shell(f"head -c 1000000 /dev/zero >{filler}")
    assert ta.TEE_WriteObjectData(handle, bytes(90000), 90000) == "STORAGE_NO_SPACE"
    with pytest.raises(Failure, match="STORAGE_NO_SPACE"):
        create(ta, b"new", bytes(90000))
    assert read(ta, handle) == b"kept"
    ta.call("TEE_CloseObject", handle)
    assert listed(ta) == [(b"id", 4)]


@pytest.mark.nightly
def test_a_rename_that_cannot_remove_the_old_file_keeps_the_new(machine, ta):
    path = put_file(ta, b"old", b"data")
    handle = reopen(ta, b"old", ALL)
    machine.shell(f"rm {path} && mkdir {path}")
    assert ta.TEE_RenamePersistentObject(handle, b"new", 3) == "STORAGE_NOT_AVAILABLE"
    ta.must("TEE_WriteObjectData", handle, b"D", 1)
    ta.call("TEE_CloseObject", handle)
    assert get(ta, b"new") == b"Data"


def test_with_no_place_for_a_handle_a_transient_key_becomes_the_object_since_1_3(either):
    key, converts = either.secret("AES", bytes(range(16))), either.size_bytes == 8
    either.must("TEE_CreatePersistentObject", 1, b"id", 2, READ, key, b"data", 4, None)
    assert bool(either.info(key).flags & T.HANDLE_FLAG_PERSISTENT) == converts
    assert either.attribute(key, "SECRET_VALUE") == bytes(range(16))
    assert get(either, b"id") == ("ACCESS_CONFLICT" if converts else b"data")
    either.call("TEE_CloseObject", key)
    assert get(either, b"id") == b"data"


def test_linux_sees_neither_id_nor_data_nor_a_repeat(machine, ta):
    name, data = b"a telling name", b"a telling secret"
    path = put_file(ta, name, data)
    first = content(machine, path)
    put(ta, name, data)
    second = content(machine, path)
    assert re.fullmatch("[0-9a-f]{72}", path.rpartition("/")[2])
    assert name.hex()[:8] not in path
    assert (first[:8], len(first)) == (b"BHSO\1\0\0\0", OVERHEAD_BYTES + len(data))
    assert b"telling" not in first
    assert sum(a == b for a, b in zip(first[8:], second[8:], strict=True)) < 8


@pytest.mark.nightly
def test_a_changed_file_is_refused(machine, ta):
    path = put_file(ta, b"id", b"data")
    put(ta, b"whole", b"")
    good = content(machine, path)
    flips = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (0, 8, 32, 121, 139)]
    for bad in (*flips, good[:-1], good + b"\0", b""):
        replace(machine, path, bad)
        assert get(ta, b"id") == "CORRUPT_OBJECT"
    machine.shell(f"head -c 500000 /dev/zero >{path}")
    assert listed(ta) == [(b"whole", 0), "CORRUPT_OBJECT"]
    replace(machine, path, good[:4] + b"\2" + good[5:])
    assert get(ta, b"id") == "STORAGE_NOT_AVAILABLE"
    replace(machine, path, good)
    assert get(ta, b"id") == b"data"


def test_a_file_of_another_object_or_ta_is_refused(machine, ta):
    path = put_file(ta, b"id", b"mine")
    for other in (put_file(ta, b"other", b"evil"), put_file(machine.open(3), b"id", b"evil")):
        machine.shell(f"cp {other} {path}")
        assert get(ta, b"id") == "CORRUPT_OBJECT"
    put(ta, b"id", b"anew")
    assert get(ta, b"id") == b"anew"


@pytest.mark.nightly
def test_another_tenants_file_is_refused_even_with_the_same_uuid_and_id(machine, ta):
    alices, installed = put_file(ta, b"id", b"alice's"), f"/{TA_FOLDER}/{uuid_of(1)}.ta"
    ta.close()
    machine.shell(f"cp {installed} /alices-first.ta && cp /bobs-first.ta {installed}")
    try:
        bob = machine.open()
        bobs = put_file(bob, b"id", b"bob's", "bob")
        machine.shell(f"cp {alices} {machine.files_of('bob')}/")
        assert listed(bob) == [(b"id", 5)]
        machine.shell(f"cp {alices} {bobs}")
        assert get(bob, b"id") == "CORRUPT_OBJECT"
    finally:
        machine.shell(f"mv /alices-first.ta {installed}")


def test_linux_can_roll_an_object_back_remove_it_and_bring_it_back(machine, ta):
    """The documented limit."""
    path = put_file(ta, b"tries left", b"3")
    old = content(machine, path)
    put(ta, b"tries left", b"0")
    replace(machine, path, old)
    assert get(ta, b"tries left") == b"3"
    machine.shell(f"rm {path}")
    assert get(ta, b"tries left") == "ITEM_NOT_FOUND"
    replace(machine, path, old)
    assert get(ta, b"tries left") == b"3"
