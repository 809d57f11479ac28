"""Breaks one defence at a time in a copy of the sources. A named unit test has to notice."""

import re
import shutil
from dataclasses import dataclass

import pytest

from bulkhead.paths import FIRMWARE

from .hosted import KERNEL, LOADER, Suite


@dataclass(frozen=True)
class Mutation:
    file: str
    sound: str
    broken: str
    suite: Suite
    case: str


MUTATIONS = {
    "budget": Mutation(
        "kernel/core/sched.c",
        "spend(turn->server, (int64_t)(boundary - since));",
        "",
        KERNEL,
        "a_hog_gets_exactly_its_budget",
    ),
    "quota": Mutation(
        "kernel/core/page.c",
        "return fits(&payer->secure, count);",
        "return true;",
        KERNEL,
        "a_partition_is_refused_at_its_quota",
    ),
    "listing": Mutation(
        "kernel/core/directory.c",
        "&partitions[rules->linux_partition]) & BH_SUBSCRIBER",
        "&partitions[rules->linux_partition]) | BH_SUBSCRIBER",
        KERNEL,
        "linux_is_told_only_of_live_topics_that_it_may_read",
    ),
    "lent-range": Mutation(
        "kernel/core/portal.c",
        "linux_memory(address, pages * PAGE_BYTES)",
        "linux_memory(address, PAGE_BYTES)",
        KERNEL,
        "linux_can_lend_only_its_own_pages",
    ),
    "lent-non-secure": Mutation(
        "kernel/core/portal.c",
        ", true) | PTE_NS);",
        ", true));",
        KERNEL,
        "lent_pages_follow_each_other_and_are_non_secure_data",
    ),
    "stale-ticket": Mutation(
        "kernel/core/portal.c",
        " && portal->ticket == ticket;",
        ";",
        KERNEL,
        "closing_drops_the_translations_and_kills_the_ticket",
    ),
    "closed-translations": Mutation(
        "kernel/core/portal.c",
        "        arch_forget_space(portal->asid);\n",
        "",
        KERNEL,
        "closing_drops_the_translations_and_kills_the_ticket",
    ),
    "revocation": Mutation(
        "kernel/core/portal.c",
        "revoke(portal, portal->tables[step % TABLES]);",
        "revoke(portal, portal->tables[0]);",
        KERNEL,
        "after_a_restart_a_portal_reaches_nothing_of_the_new_linuxs",
    ),
    "portal-address": Mutation(
        "kernel/core/space.c",
        "!pte_valid(*entry) || pte_borrowed(*entry))\n            return NULL;",
        "!pte_valid(*entry))\n            return NULL;",
        KERNEL,
        "no_call_takes_an_address_in_a_portal",
    ),
    "frame-access": Mutation(
        "kernel/core/upcall.c",
        "handler.frame}, BH_WRITE);",
        "handler.frame}, BH_READ);",
        KERNEL,
        "a_frame_that_has_become_code_is_not_written",
    ),
    "frame-end": Mutation(
        "kernel/core/upcall.c",
        "PAGE_BYTES - sizeof(struct bh_trap_frame)",
        "PAGE_BYTES",
        KERNEL,
        "a_frame_lies_within_one_page_that_the_enclave_can_write",
    ),
    "fault-in-handler": Mutation(
        "kernel/core/upcall.c",
        " && !handler->is_running ?",
        " ?",
        KERNEL,
        "a_fault_in_the_handler_ends_the_enclave",
    ),
    "bus-lengths": Mutation(
        "kernel/drivers/bus.c",
        " || request->read_bytes > BH_BUS_BYTES",
        "",
        KERNEL,
        "the_kernel_does_not_believe_a_requests_lengths",
    ),
    "bus-interrupt": Mutation(
        "kernel/drivers/bus.c",
        "gic_set_enabled(bus->interrupt, false);\n    if",
        "if",
        KERNEL,
        "a_bus_waits_silently_for_its_owners_turn",
    ),
    "header-signature": Mutation(
        "services/loader/verify.c",
        "return BH_E_SIGNATURE;",
        "{}",
        LOADER,
        "the_signature_covers_every_byte_of_the_header",
    ),
    "header-size": Mutation(
        "services/loader/verify.c",
        "if (offered_bytes != ",
        "if (offered_bytes < ",
        LOADER,
        "an_authentic_header_on_an_image_of_another_size_is_refused",
    ),
}


@pytest.mark.parametrize("mutation", MUTATIONS.values(), ids=MUTATIONS)
def test_a_broken_defence_fails_its_test(mutation, tmp_path):
    tree = shutil.copytree(FIRMWARE, tmp_path / "firmware", copy_function=shutil.copyfile)
    text = (tree / mutation.file).read_text()
    assert text.count(mutation.sound) == 1, f"the mutation no longer applies to {mutation.file}"
    (tree / mutation.file).write_text(text.replace(mutation.sound, mutation.broken))

    assert mutation.suite.run(mutation.case).returncode == 0
    result = mutation.suite.run(mutation.case, tree)
    assert result.returncode == 1, result.stdout
    # cmocka gives a line only for an assertion: not for a crash, a panic or a sanitizer's report.
    assert re.search(r"tests/test_\w+\.c:\d+: error: Failure!", result.stdout), result.stdout
