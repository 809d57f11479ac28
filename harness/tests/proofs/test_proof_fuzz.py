"""libFuzzer on the loader's checks and on the calls, with fixed seeds and counts of runs."""

import random
import struct
from collections import Counter

import pytest

from bulkhead.abi import abi

from ..firmware.hosted import KERNEL, Suite
from .faults import Fault, cases
from .libfuzzer import build, fuzz

LOADER = Suite(
    "loader",
    ("services/loader/verify.c", "services/loader/program.c", "proofs/fuzz/loader.c"),
    link=("-lsodium",),
)
CALLS = Suite(
    "calls",
    (
        *("kernel/core/*.c", "kernel/arch/host/*.c", "lib/ring/*.c"),
        *("kernel/tests/fixture.c", "kernel/tests/guard.c", "kernel/tests/tenancy.c"),
        *(
            f"proofs/fuzz/{name}.c"
            for name in ("calls", "arguments", "audit", "donations", "system")
        ),
    ),
    # The kernel compares host addresses, which would steer each run differently.
    flags=(*KERNEL.flags, "-fno-sanitize-coverage=trace-cmp"),
    link=(*KERNEL.link, "-Wl,--wrap=task_free,--wrap=arch_boot_linux"),
)

nightly = pytest.mark.nightly


def images():
    """One sound image, but for its hash and signature, with a segment of code and one of data."""
    start, page = abi()["BH_PROGRAM_START"], abi()["BH_PAGE_BYTES"]
    elf = struct.pack("<16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", 2, 183, 1, start, 64, 0, 0, 64, 56, 2)
    elf += struct.pack("<II6Q", 1, 5, 176, start, 0, 8, 8, page)
    elf += struct.pack("<II6Q", 1, 6, 184, start + page, 0, 8, 64, page) + bytes(16)
    header = {
        "magic": abi()["BH_IMAGE_MAGIC"],
        "version": abi()["BH_IMAGE_VERSION"],
        "signature_algorithm": abi()["BH_SIGNATURE_ED25519"],
        "hash_algorithm": abi()["BH_HASH_BLAKE2B_256"],
        "program_bytes": len(elf),
        "settings_bytes": 4,
    }
    return [abi().pack("bh_image_header", header) + elf + bytes(4)]


def moves(seed=1):
    """Long inputs to begin from, which libFuzzer would take many runs to grow."""
    generator = random.Random(seed)
    return [generator.randbytes(2000) for _ in range(200)]


@pytest.mark.parametrize("runs", [5_000, pytest.param(50_000, marks=nightly)])
def test_the_loader_accepts_only_sound_images(runs, tmp_path):
    result = fuzz(build(LOADER), images(), tmp_path, runs)
    assert result.returncode == 0
    assert f"Done {runs} runs" in result.stderr
    assert int(result.stdout.removeprefix("loaded ")) > runs / 200, "few inputs got past the checks"


def fuzz_calls(folder, runs, seed):
    """How often each call succeeded, by its name and by the kind of its caller."""
    result = fuzz(build(CALLS), moves(seed), folder, runs, seed)
    assert result.returncode == 0
    assert f"Done {runs} runs" in result.stderr
    names, successes = abi().enum("bh_call"), Counter()
    for line in result.stdout.splitlines():
        _, caller, number, made, succeeded = line.split()
        assert int(made) or caller == "guest", f"no {caller} made {names[int(number)]}"
        successes.update({caller: int(succeeded), names[int(number)]: int(succeeded)})
        successes["refused to guests"] += int(made) if caller == "guest" else 0
    print(successes)
    return successes


def test_any_calls_leave_every_quota_as_it_was(tmp_path):
    successes = fuzz_calls(tmp_path, 1_000, seed=1)
    assert min(successes[caller] for caller in ("enclave", "loader", "linux")) > 100


@nightly
def test_a_long_search_gets_every_call_to_succeed(tmp_path):
    successes = fuzz_calls(tmp_path, 20_000, seed=2)
    # No partition has the right to shut down, which would end the search, and none has a channel.
    never = {name for name, count in successes.items() if not count}
    assert never == {"BH_CALL_SHUTDOWN", "BH_CALL_CLIENT_RUN", "guest"}


@nightly
@pytest.mark.parametrize(("target", "corpus"), [(LOADER, images), (CALLS, moves)])
def test_a_seed_gives_the_same_search_again(target, corpus, tmp_path):
    first, second = (fuzz(build(target), corpus(), tmp_path / name, 1_500) for name in "ab")
    assert first.stdout == second.stdout != ""


LOADER_FAULTS = {
    "headers-beyond-the-file": Fault(
        "services/loader/program.c",
        "header.e_phnum * sizeof(Elf64_Phdr), bytes)",
        "sizeof(Elf64_Phdr), bytes)",
        "AddressSanitizer: heap-buffer-overflow",
    ),
    "segment-beyond-the-file": Fault(
        "services/loader/program.c",
        "within(segment->p_offset, segment->p_filesz, file_bytes)",
        "within(segment->p_offset, 0, file_bytes)",
        "broken: a segment is in its file",
    ),
}
CALL_FAULTS = {
    "leaked-page": Fault(
        "kernel/core/space.c",
        "    page_free(space->payer, page);\n",
        "    if (space->table[0])\n        page_free(space->payer, page);\n",  # only at teardown
        "broken: every quota comes back",
    ),
    "unchecked-handle": Fault(
        "kernel/core/task.c",
        "return number < BH_MAX_HANDLES ?",
        "return (uint8_t)number < BH_MAX_HANDLES ?",
        "out of bounds for type 'struct handle *",
    ),
    "budget-not-taken-back": Fault(
        "kernel/core/grant.c",
        "allowance_take_back(grant_allowance(donor, server), &grant->allowance);",
        "",
        "broken: every budget comes back",
    ),
    "grant-outlived-by-its-own": Fault(
        "kernel/core/grant.c",
        "grant->donor = grant_hold(donor);",
        "grant->donor = donor;",
        "the kernel stopped: kernel/core/page.c",
    ),
    "topic-not-put-back": Fault(
        "kernel/core/directory.c",
        "    if (result < 0)\n        release_port(port);\n",
        "",
        "broken: every spare topic comes back",
    ),
    "role-not-checked": Fault(
        "kernel/core/directory.c",
        "!(topic_roles(pattern->rule, partition) & role)",
        "!topic_roles(pattern->rule, partition)",
        "broken: a name opens only as its own rule allows",
    ),
    "name-cut-short": Fault(
        "kernel/core/directory.c",
        "nearest && name_is(name, nearest->name.text)",
        "nearest && names_common_digits(name->text, nearest->name.text) >= BH_NAME_BYTES",
        "broken: a name stands for one topic",
    ),
    "sleeping-thread-not-ended": Fault(
        "kernel/core/life.c", "thread_alert(thread);", "", "broken: no thread or timer outlives"
    ),
    "fenced-page-listed-twice": Fault(
        "kernel/core/page.c",
        "fenced.freed[--fenced.freed_count]",
        "fenced.freed[--fenced.freed_count / 2]",
        "broken: a page is free only once",
    ),
    "lent-beyond-linux": Fault(
        "kernel/core/portal.c",
        "linux_memory(address, pages * PAGE_BYTES)",
        "linux_memory(address, PAGE_BYTES)",
        "the fence: a page is mapped before it is fenced",  # The window comes next.
    ),
    "portal-not-revoked": Fault(
        "kernel/core/portal.c",
        "revoke(portal, portal->tables[step % TABLES]);",
        "{}",
        "broken: a new Linux has all its memory to itself",
    ),
    "blank-page-kept": Fault(
        "kernel/core/portal.c",
        "    page_free(task->account, portal->blank);\n",
        "",
        "broken: every quota comes back",
    ),
    "unchecked-linux-address": Fault(
        "kernel/core/task.c",
        "    if (pieces->first_bytes < bytes)\n",
        "    if (pieces->first && pieces->first_bytes < bytes && task->kind == TASK_LINUX)\n"
        "        pieces->second = pieces->first + pieces->first_bytes;\n"
        "    else if (pieces->first_bytes < bytes)\n",
        "AddressSanitizer: use-after-poison",  # in the window
    ),
    "donations-overlap": Fault(
        "kernel/core/tenant.c",
        "tenant->address < request->address + request->pages * PAGE_BYTES",
        "tenant->address <= request->address",
        "broken: a page is donated to one tenant",
    ),
    "guest-beyond-the-donation": Fault(
        "kernel/core/tenant.h",
        "index < tenant->pages ?",
        "index < tenant->pages || (!tenant->number && index < 2 * tenant->pages) ?",
        "broken: a tenant maps only its own donation",
    ),
    "guest-left-behind": Fault(
        "kernel/core/tenant.c",
        "unsigned guest = 1;",
        "unsigned guest = 2;",
        "the kernel stopped: ",  # at the fence, or at the grant's return
    ),
    "tenant-not-woken": Fault(
        "kernel/core/tenant.c",
        "    thread_interrupt(tenant->task->thread);",
        "",
        "broken: nothing holds up a restart of Linux",
    ),
}


@pytest.mark.parametrize("fault", cases(LOADER_FAULTS))
def test_the_loader_fuzzer_finds_a_planted_fault(fault, tmp_path):
    result = fuzz(build(LOADER, fault.plant(tmp_path)), images(), tmp_path, 100_000)
    assert result.returncode != 0
    assert fault.symptom in result.stderr


@pytest.mark.parametrize("fault", cases(CALL_FAULTS))
def test_the_call_fuzzer_finds_a_planted_fault(fault, tmp_path):
    result = fuzz(build(CALLS, fault.plant(tmp_path)), moves(), tmp_path, 30_000)
    assert result.returncode != 0
    assert fault.symptom in result.stderr
