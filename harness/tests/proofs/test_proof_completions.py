"""libFuzzer on the I/O library, against a Linux that writes what it likes into the rings."""

import random

import pytest

from ..firmware.hosted import Suite
from .faults import Fault, cases
from .libfuzzer import build, fuzz

_LIBRARY = ("arena", "connection", "listener", "operations", "process", "promise", "rings")
COMPLETIONS = Suite(
    "completions",
    (
        *(f"lib/io/{name}.c" for name in (*_LIBRARY, "stream", "translate", "wait")),
        *("proofs/fuzz/completions.c", "proofs/fuzz/hostile_linux.c"),
    ),
    flags=("-Ilib/include", "-fno-sanitize-coverage=trace-cmp"),
)


def moves():
    generator = random.Random(1)
    return [generator.randbytes(generator.choice((200, 2000))) for _ in range(100)]


@pytest.mark.parametrize(
    "runs",
    [
        2_000,
        pytest.param(30_000, marks=pytest.mark.nightly),
        pytest.param(300_000, marks=pytest.mark.campaign),
    ],
)
def test_a_hostile_ring_neither_blocks_nor_corrupts_the_enclave(runs, tmp_path):
    result = fuzz(build(COMPLETIONS), moves(), tmp_path, runs)
    assert result.returncode == 0
    assert f"Done {runs} runs" in result.stderr
    reached = dict(line.split() for line in result.stdout.splitlines())
    print(reached)
    assert len(reached) == 8
    assert all(int(count) > runs / 100 for count in reached.values())


FAULTS = {
    "tag-not-compared": Fault(
        "lib/io/promise.c",
        "slot->tag != tag || ",
        "",
        "broken: a stale or forged completion is dropped",
    ),
    "answer-from-the-other-ring": Fault(
        "lib/io/promise.c",
        " || slot->is_call != is_answer",
        "",
        "broken: a stale or forged completion is dropped",
    ),
    "count-believed": Fault(
        "lib/io/promise.c",
        "return result <= slot->most;",
        "return result <= slot->most + slot->is_call;",
        "AddressSanitizer: stack-buffer-overflow",
    ),
    "descriptor-believed": Fault(
        "lib/io/promise.c",
        "result < BH_PROXY_DESCRIPTORS",
        "result <= BH_PROXY_DESCRIPTORS",
        "broken: a result is one that can be",
    ),
    "pages-reused-in-flight": Fault(
        "lib/io/promise.c",
        "    slots[promise->pending - 1].promise = NULL;\n",
        "    free_slot(&slots[promise->pending - 1]);\n",
        "broken: pages in flight are not given out again",
    ),
    "overflow-unseen": Fault(
        "lib/io/rings.c",
        "if (LOAD(header()->submission_flags) & BH_URING_OVERFLOW)",
        "if (0)",
        "broken: an overflow is seen though the ring is empty",
    ),
    "late-return": Fault(
        "lib/io/wait.c",
        "io_port_sleep(handle, deadline_ns)",
        "io_port_sleep(handle, deadline_ns + BH_MS)",
        "broken: a call returns at its deadline",
    ),
    "pages-believed": Fault(
        "lib/io/connection.c",
        "io.lent_pages = (uint32_t)pages;",
        "io.lent_pages = io.wanted_pages > (uint32_t)pages ? io.wanted_pages : (uint32_t)pages;",
        "AddressSanitizer: use-after-poison",
    ),
}


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_the_completion_fuzzer_finds_a_planted_fault(fault, tmp_path):
    result = fuzz(build(COMPLETIONS, fault.plant(tmp_path)), moves(), tmp_path, 30_000)
    assert result.returncode != 0
    assert fault.symptom in result.stderr
