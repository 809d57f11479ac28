"""The key `static`: which binaries it takes, what of them is signed, and the keys beside it."""

import contextlib
import io
import struct
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.abi import abi
from bulkhead.build.static import pack_settings
from bulkhead.errors import InputError
from bulkhead.rules import as_linux_processes
from bulkhead.rules.executable import HOW_TO_BUILD, payload_of

from .test_rules_sharing import partitions

LOAD, DYNAMIC, INTERP = 1, 2, 3
RX, RW, RWX = 5, 6, 7
BASE, PAGE = 0x400000, 0x1000
CODE = (LOAD, RX, 0, BASE, 0x200, 0x200)  # kind, flags, offset, address, size in file and in memory
RULES = partitions("4MiB") + '[enclave.e]\npartition = "p0"\nstatic = "tool"\n'
STATIC_LINE = 9


def elf(*segments, kind=2, machine=183, entry=BASE + 0x100, size=0x200, ident=b"\2\1\1"):
    """Each byte after the tables has its page's number plus one."""
    segments = segments or (CODE,)
    head = (b"\x7fELF" + ident).ljust(16, b"\0")
    head += struct.pack("<HHIQQQIHHH6x", kind, machine, 1, entry, 64, 0, 0, 64, 56, len(segments))
    for what, flags, offset, address, *sizes in segments:
        head += struct.pack("<IIQQQQQQ", what, flags, offset, address, address, *sizes, PAGE)
    pages = (bytes([page % 255 + 1]) * PAGE for page in range(size // PAGE + 1))
    return head + b"".join(pages)[len(head) : size]


def loaded(file):
    segments = ELFFile(io.BytesIO(file)).iter_segments("PT_LOAD")
    return [(each["p_vaddr"], each["p_memsz"], each["p_flags"], each.data()) for each in segments]


UNFIT = {
    "is empty": b"",
    "is a script": b"#!/bin/sh\n",
    "is not an ELF file": b"MZ" + bytes(100),
    "is cut short within its header": elf()[:63],
    "is cut short within its table": elf()[:100],
    "is cut short: it has 511 of 512 bytes": elf()[:-1],
    "is for x86-64, not arm64": elf(machine=62),
    "is for 32-bit ARM, not arm64": elf(machine=40, ident=b"\1\1\1"),
    "is for another machine": elf(ident=b"\2\2\1"),
    "is not a linked executable": elf(kind=1),
    "is dynamically linked": elf(CODE, (INTERP, 4, 0x180, 0, 8, 8)),
    "is dynamically linked;": elf(CODE, (DYNAMIC, RW, 0x200, 0, 16, 16)) + struct.pack("<qQ", 1, 0),
    "both writable and executable": elf((LOAD, RWX, 0, BASE, 0x200, 0x200)),
    "that Linux could not map either": elf((LOAD, RX, 0, BASE + 1, 0x200, 0x200)),
    "at 0x10000, outside the addresses": elf((LOAD, RX, 0, 0x10000, 0x200, 0x200)),
    "at 0x400000, outside the addresses": elf((LOAD, RX, 0, BASE, 0x200, 64 << 30)),
    "share the page of 0x400300": elf(CODE, (LOAD, RW, 0x300, BASE + 0x300, 0, 8)),
    "has 17 segments": elf(*((LOAD, RX, 0, BASE + n * PAGE, 8, 8) for n in range(17)), size=PAGE),
    "has no entry point": elf(entry=BASE + 0x200),
    "6148 KiB, over the limit of 6MiB": elf((LOAD, RX, 0, BASE, 0x600001, 0x600001), size=0x600001),
}


@pytest.fixture
def tool(load):
    Path("tool").write_bytes(elf())


@pytest.mark.parametrize("cause", UNFIT)
def test_a_binary_that_cannot_run_is_refused_at_its_line(load, cause):
    Path("tool").write_bytes(UNFIT[cause])
    with pytest.raises(InputError, match=rf"^rules\.toml:{STATIC_LINE}: ") as refusal:
        load(RULES)
    assert cause in str(refusal.value)
    assert HOW_TO_BUILD in str(refusal.value)


def test_the_payload_has_what_is_loaded_and_no_other_page():
    data = (LOAD, RW, 5 * PAGE + 0x800, BASE + 16 * PAGE + 0x800, PAGE, 3 * PAGE)
    file = elf(CODE, data, size=20 * PAGE)
    payload = payload_of(file)
    assert len(payload) == 2 * PAGE + 0x800
    assert loaded(payload)[1:] == loaded(file)[1:]
    assert payload[0x100:0x200] == file[0x100:0x200]
    assert payload_of(payload) == payload


@settings(max_examples=300, deadline=None)
@given(st.dictionaries(st.integers(4, 64 + 2 * 56 - 1), st.integers(0, 255), max_size=4))
def test_a_damaged_header_is_accepted_or_refused_with_a_cause(damage):
    file = bytearray(elf(CODE, (LOAD, RW, 3 * PAGE, BASE + 3 * PAGE, 8, 8), size=4 * PAGE))
    for at, value in damage.items():
        file[at] = value
    with contextlib.suppress(ValueError):
        assert len(payload_of(bytes(file))) <= len(file)


@pytest.mark.usefixtures("tool")
def test_the_defaults_leave_arguments_to_whoever_starts_it(load):
    rules = load(RULES)
    [program] = rules.programs
    assert (program.threads, program.priority, program.shared_bytes) == (9, 1, 4 << 20)
    assert program.started_by == ("linux",)
    packed = pack_settings(rules, program, program.static)
    fields = abi().view("bh_static_settings", packed)
    assert (fields.flags, fields.timeout_ns) == (0, 0)
    assert (fields.read_ahead_bytes, fields.write_behind_bytes) == (128 << 10, 128 << 10)
    assert packed[abi().sizeof("bh_static_settings") :] == b"tool\0"


@pytest.mark.usefixtures("tool")
def test_what_the_rules_give_is_in_the_signed_settings(load):
    rules = load(
        RULES + 'arguments = ["-x", "", "é"]\nenvironment = { TZ = "a=b" }\ntimeout = "2s"\n'
        'timeouts = { read = "30ms" }\nread_ahead = "0B"\n'
    )
    packed = pack_settings(rules, rules.programs[0], rules.programs[0].static)
    fields = abi().view("bh_static_settings", packed)
    assert (fields.flags, fields.timeout_ns, fields.read_ahead_bytes) == (3, 2 * 10**9, 0)
    rest = struct.pack("<QQ", 63, 30 * 10**6) + "tool\0-x\0\0é\0TZ=a=b\0".encode()
    assert packed[abi().sizeof("bh_static_settings") :] == rest


@pytest.mark.usefixtures("tool")
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (RULES.replace("tool", "absent"), 9, "cannot read the program: No such file"),
        (RULES.replace("tool", "absent.c"), 9, "cannot read the file: No such file"),
        (RULES.replace("tool", "."), 9, "is not a regular file"),
        (RULES + 'program = "job.c"', 9, "either 'program' or 'static', not both"),
        (RULES + 'shared = "0B"', 10, "needs 'shared' memory"),
        (RULES + "threads = 1", 10, "needs 2 threads or more"),
        (RULES + "priority = 0", 10, "a priority of 1 or more"),
        (RULES + 'timeouts = { raed = "1s" }', 10, "has no call 'raed'.*'read'"),
        (RULES + 'arguments = ["a\\u0000"]', 10, "holds a zero byte"),
        (RULES + 'environment = { "A=B" = "c" }', 10, "is not a variable's name"),
        (RULES + 'write_behind = "1GiB"', 10, "1GiB is over the limit"),
        (RULES + f'arguments = ["{"x" * (256 << 10)}"]', 7, "bytes, over 256KiB"),
        (RULES.replace('static = "tool', 'timeout = "1s'), 9, "only an enclave with 'static'"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_keys_that_cannot_work_are_refused_at_their_line(load, text, line, cause):
    with pytest.raises(InputError, match=rf"^rules\.toml:{line}: .*{cause}"):
        load(text)


@pytest.mark.usefixtures("tool")
def test_the_unprotected_system_runs_one_that_starts_at_boot_as_a_process(load):
    [program] = as_linux_processes(load(RULES + 'started_by = ["boot"]')).programs
    assert program.is_process
    assert program.static.name == "tool"
