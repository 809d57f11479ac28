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
    # cmocka gives a line only for an assertion: not for a crash, a panic or a sanitizer's report.
    symptom: str = r"tests/test_\w+\.c:\d+: error: Failure!"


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
        "linux_partition()) & BH_SUBSCRIBER",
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
    "exchange-range": Mutation(
        "kernel/core/channel.c",
        "linux_memory(address, BH_EXCHANGE_PAGES * PAGE_BYTES)",
        "linux_memory(address, PAGE_BYTES)",
        KERNEL,
        "the_exchange_is_linuxs_own_memory_and_stays_where_it_is",
    ),
    "lent-non-secure": Mutation(
        "kernel/core/portal.c",
        ", true) | PTE_NS;",
        ", true);",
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
TENANT_MUTATIONS = {
    "donation-overlap": Mutation(
        "kernel/core/tenant.c",
        "tenant->address < request->address + request->pages * PAGE_BYTES",
        "tenant->address <= request->address",
        KERNEL,
        "no_two_tenants_have_one_page_or_one_key",
    ),
    "donation-range": Mutation(
        "kernel/core/tenant.c",
        "request->pages - 1 < window - first",
        "request->pages - 1 < window",
        KERNEL,
        "a_donation_lies_in_the_window_and_within_the_rules",
    ),
    "donation-half-fenced": Mutation(
        "kernel/core/tenant.c",
        "tenant->fenced_pages += pages;\n    return pages;",
        "tenant->fenced_pages += pages;\n    return false;",
        KERNEL,
        "a_tenant_maps_only_its_own_donation_and_never_as_code",
        "the fence: a page is mapped before it is fenced",
    ),
    "donation-not-zeroed": Mutation(
        "kernel/core/tenant.c",
        "        arch_zero_page(page);\n",
        "",
        KERNEL,
        "a_tenant_is_unloaded_while_a_guest_spins",
        "the fence: a page is opened unwiped",
    ),
    "donation-zeroed-in-cache": Mutation(
        "kernel/core/tenant.c",
        "arch_publish_code(page);",
        "",
        KERNEL,
        "a_tenant_is_unloaded_while_a_guest_spins",
        "the fence: a page is opened unwiped",
    ),
    "donation-back-early": Mutation(
        "kernel/core/tenant.c",
        "        disturb(tenant, true);\n        return BH_E_BUSY;\n",
        "        disturb(tenant, true);\n",
        KERNEL,
        "a_tenant_is_unloaded_while_a_guest_spins",
        "the fence: a page is opened while it is mapped",
    ),
    "donation-as-code": Mutation(
        "kernel/core/space.c",
        "access & BH_EXECUTE ? BH_E_DENIED : ",
        "",
        KERNEL,
        "a_tenant_maps_only_its_own_donation_and_never_as_code",
    ),
    "clone-shares-data": Mutation(
        "kernel/core/space.c",
        "if (!pte_writable(*original)) {",
        "if (original) {",
        KERNEL,
        "a_clone_shares_what_cannot_change_and_has_its_own_copy_of_the_rest",
    ),
    "tenant-residue": Mutation(
        "kernel/core/tenant.c",
        "account.wipes = true;",
        "account.wipes = false;",
        KERNEL,
        "an_unloaded_tenant_leaves_nothing_in_secure_ram",
    ),
    "tenant-loader": Mutation(
        "kernel/core/load.c",
        "    if (requester->tenant)\n        return BH_E_DENIED;\n",
        "",
        KERNEL,
        "a_tenant_starts_no_loader_and_no_thread",
    ),
    "tenant-debt": Mutation(
        "kernel/core/thread.c",
        "if (runs || thread->state == THREAD_WAITING)",
        "if (runs || thread->state <= THREAD_WAITING)",
        KERNEL,
        "a_restart_of_linux_does_not_keep_a_spent_tenant_in_debt",
    ),
    "tenant-outlives-linux": Mutation(
        "kernel/core/restart.c",
        "tenants_unload_step() || ",
        "",
        KERNEL,
        "a_restart_of_linux_unloads_every_tenant_first",
    ),
    "guest-calls": Mutation(
        "kernel/core/guest.c",
        "number ? TASK_GUEST : TASK_ENCLAVE",
        "TASK_ENCLAVE",
        KERNEL,
        "a_guest_can_make_no_call_and_cannot_resume",
    ),
    "guest-half-destroyed": Mutation(
        "kernel/core/guest.c",
        "space && !space->table[0]",
        "space",
        KERNEL,
        "a_guest_that_is_being_destroyed_can_be_neither_changed_nor_run",
    ),
    "device-stray-input": Mutation(
        "kernel/core/device.c",
        "    if (device->received.count)\n        return BH_E_BUSY;\n",
        "",
        KERNEL,
        "what_was_typed_for_another_or_for_nobody_is_thrown_away",
    ),
    "device-queue": Mutation(
        "kernel/core/device.c",
        "now < device->next_user_ticks",
        "false",
        KERNEL,
        "the_first_to_be_refused_goes_next",
    ),
    "device-payer": Mutation(
        "kernel/core/device.c",
        "next->payer ? pump_for_tenant : pump",
        "false ? pump_for_tenant : pump",
        KERNEL,
        "the_tenant_that_has_the_device_pays_for_its_transfers",
    ),
    "device-release-payer": Mutation(
        "kernel/core/device.c",
        "listen(device); /*",
        "request_pump(device); /*",
        KERNEL,
        "a_tenant_pays_for_taking_and_leaving_the_device",
    ),
}
QUICK = {*MUTATIONS, "donation-half-fenced", "donation-back-early"}


@pytest.mark.parametrize(
    "mutation",
    [
        pytest.param(mutation, id=name, marks=[] if name in QUICK else [pytest.mark.nightly])
        for name, mutation in (MUTATIONS | TENANT_MUTATIONS).items()
    ],
)
def test_a_broken_defence_fails_its_test(mutation, tmp_path):
    tree = shutil.copytree(FIRMWARE, tmp_path / "firmware", copy_function=shutil.copyfile)
    text = (tree / mutation.file).read_text()
    assert text.count(mutation.sound) == 1, f"the mutation no longer applies to {mutation.file}"
    (tree / mutation.file).write_text(text.replace(mutation.sound, mutation.broken))

    assert mutation.suite.run(mutation.case).returncode == 0
    result = mutation.suite.run(mutation.case, tree)
    assert result.returncode, result.stdout
    assert re.search(mutation.symptom, result.stdout), result.stdout
