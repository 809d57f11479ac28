"""Eva on the shipped C. A proof has no alarm and no warning, and reaches all of its file."""

import pytest

from bulkhead.abi import abi

from .eva import Proof
from .faults import Fault, cases

RING = Proof(
    "lib/ring/ring.c",
    "ring.c",
    ("-eva-split-return-function", "ring_reserve:0,take_seat:0"),
)
PAGES = Proof("kernel/core/page.c", "page.c", ("-eva-split-return", "full"))
HEADER = Proof("services/loader/verify.c", "header.c", ("-eva-split-return", "full"))
PROGRAM = Proof(
    "services/loader/program.c",
    "program.c",
    ("-eva-split-return", "auto", "-eva-slevel-merge-after-loop", "program_parse"),
)

FEWEST_SLOTS, MOST_SLOTS = abi()["BH_RING_MIN_SLOTS"], abi()["BH_RING_MAX_SLOTS"]
MOST_SPARES, MOST_BYTES = abi()["BH_RING_MAX_SPARES"], abi()["BH_MAX_MESSAGE_BYTES"]

QUICK = {
    RING: {"slots": (FEWEST_SLOTS, MOST_SLOTS), "spares": 3, "message_bytes": 17},
    PAGES: {"first_quota": 1, "second_quota": 1},
    HEADER: {},
    PROGRAM: {"file_bytes": (63, 64, 511, 1 << 20)},
}
THOROUGH = {
    RING: {
        "slots": (FEWEST_SLOTS, 64, MOST_SLOTS),
        "spares": (1, MOST_SPARES),
        "message_bytes": (1, 64, MOST_BYTES),
    },
    PAGES: {"first_quota": 1, "second_quota": 2},
    # On either side of each size at which one more header fits, and some large ones.
    PROGRAM: {
        "file_bytes": (
            *(0, 1, 55, 56, 63, 64),
            *(56 * headers - short for headers in range(2, 11) for short in (1, 0)),
            *(4096, 1 << 16, 1 << 24, (1 << 32) - 1),
        )
    },
}

# These have a call of panic, which the proof shows that nothing reaches.
MAY_PANIC = {
    "pages_init",
    "take",
    "refund",
    "pages_reserve",
    "pages_reserve_fenced",
    "pages_take_back",
}


@pytest.mark.parametrize(
    ("proof", "sizes"),
    [
        *(pytest.param(*case, id=case[0].driver) for case in QUICK.items()),
        *(
            pytest.param(*case, id=f"{case[0].driver}-thorough", marks=pytest.mark.nightly)
            for case in THOROUGH.items()
        ),
    ],
)
def test_eva_proves_the_file_safe_and_its_loops_bounded(proof, sizes):
    analysis = proof.analyse(**sizes)
    assert analysis.findings == []
    functions = proof.functions()
    assert functions
    assert functions <= set(analysis.reached), "the driver has to call every function"
    assert {name for name in functions if not analysis.reached[name]} <= MAY_PANIC


FAULTS = {
    "ring-index": Fault(
        RING.source,
        "(buffer >= ring->buffer_count)",
        "(buffer > ring->buffer_count)",
        "out of bounds",
    ),
    "ring-size-read-twice": Fault(
        RING.source,
        "shared + 1, bytes)",
        "shared + 1, shared->bytes)",
        "function memcpy: precondition 'valid_dest'",
    ),
    "ring-endless-commit": Fault(
        RING.source, "attempt < COMMIT_ATTEMPTS;", ";", "assertion 'loop_is_bounded'"
    ),
    "page-quota": Fault(
        PAGES.source,
        "quota->pages - quota->used;",
        "quota->pages;",
        "assertion 'refused_exactly_at_the_quota'",
    ),
    "page-given-twice": Fault(
        PAGES.source, "pool.freed = page->next;", "", "assertion 'a_page_has_one_owner'"
    ),
    "page-not-zeroed": Fault(
        PAGES.source, "    if (page)\n", "    if (false)\n", "assertion 'a_page_comes_zeroed'"
    ),
    "page-not-wiped": Fault(
        PAGES.source, "if (payer->wipes)", "if (false)", "assertion 'a_page_is_left_wiped'"
    ),
    "fenced-page-not-listed": Fault(
        PAGES.source,
        "fenced.freed[fenced.freed_count++]",
        "fenced.freed[0]",
        "precondition 'valid_s'",
    ),
    "grant-not-charged": Fault(
        PAGES.source,
        "charge(donor, to->secure.pages, to->fenced.pages);",
        "charge(donor, to->secure.pages, 0);",
        "assertion 'the_books_agree'",
    ),
    "header-signature": Fault(
        HEADER.source, "return BH_E_SIGNATURE;", "{}", "assertion 'only_a_signed_header_passes'"
    ),
    "elf-headers-beyond-the-file": Fault(
        PROGRAM.source,
        "header.e_phnum * sizeof(Elf64_Phdr), bytes)",
        "sizeof(Elf64_Phdr), bytes)",
        "function memcpy: precondition 'valid_src'",
    ),
}


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_eva_finds_a_planted_fault(fault, tmp_path):
    (proof,) = (each for each in QUICK if each.source == fault.file)
    findings = proof.analyse(fault.plant(tmp_path), **QUICK[proof]).findings
    assert any(fault.symptom in finding for finding in findings), findings
