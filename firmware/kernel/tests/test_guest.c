#include "kernel/core/portal.h"
#include "kernel/core/upcall.h"
#include "pte.h"
#include "tenancy.h"

enum { GUEST = 3, PAGE = 5, SYNDROME = 0x56000000, HEAP = 0x800000 };

static struct task *tenant;

static void boot_with_guest(void)
{
    boot_tenancy();
    new_tenant(0);
    tenant = new_tenant(1);
    assert_int_equal(CALL(tenant, GUEST_MAP, GUEST, HEAP, PAGE, READ_WRITE), BH_OK);
}

static void assert_machine_is_in(const struct space *space)
{
    assert_ptr_equal(tenant->space, space);
    assert_ptr_equal(host.changed_root, space->root);
    assert_int_equal(host.changed_asid, space->asid);
}

/* Goes there and back. */
static const struct space *space_of(uint64_t guest)
{
    assert_true(enter_guest(tenant, guest));
    const struct space *space = tenant->space;
    kernel_fault(tenant->thread, SYNDROME, 0, 0);
    return space;
}

TEST(a_guest_sees_only_the_pages_that_its_tenant_gave_it)
{
    boot_with_guest();
    assert_int_equal(CALL(tenant, GUEST_MAP, GUEST + 1, DATA, 0, BH_READ), BH_OK);
    const struct space *guest = space_of(GUEST), *other = space_of(GUEST + 1);
    assert_int_equal(translation_in(guest, HEAP),
                     pte_user_page(window_page(MOST_DONATED + PAGE), READ_WRITE, true) | PTE_NS);
    assert_int_equal(translation_in(other, DATA),
                     pte_user_page(window_page(MOST_DONATED), BH_READ, true) | PTE_NS);
    for (uint64_t at = CODE; at <= SCRATCH; at += PAGE_BYTES)
        assert_int_equal(translation_in(guest, at), 0);
    assert_true(!translation_in(other, HEAP) && !translation(tenant, HEAP));
    assert_true(guest->asid != other->asid && guest->asid != tenant->space->asid);
}

TEST(a_tenant_maps_only_its_own_donation_and_never_as_code)
{
    boot_with_guest();
    const uint64_t foreign[] = {MOST_DONATED, UINT64_MAX, BIT(32), BIT(52)};
    for (uint64_t guest = 0; guest <= GUEST; guest += GUEST) {
        const uint64_t at = HEAP + PAGE_BYTES;
        for (size_t i = 0; i < ARRAY_COUNT(foreign); i++)
            assert_int_equal(CALL(tenant, GUEST_MAP, guest, at, foreign[i], BH_READ), BH_E_ADDRESS);
        assert_int_equal(CALL(tenant, GUEST_MAP, guest, at, 0, BH_READ | BH_EXECUTE), BH_E_DENIED);
        assert_int_equal(CALL(tenant, GUEST_MAP, guest, at, 0, BH_WRITE), BH_E_INVALID);
        assert_int_equal(CALL(tenant, GUEST_MAP, guest, at + 1, 0, BH_READ), BH_E_ADDRESS);
        assert_int_equal(CALL(tenant, GUEST_MAP, guest, BIT(39), 0, BH_READ), BH_E_ADDRESS);
        assert_int_equal(CALL(tenant, GUEST_MAP, guest, at, MOST_DONATED - 1, BH_READ), BH_OK);
        assert_int_equal(CALL(tenant, GUEST_MAP, guest, at, 0, BH_READ), BH_E_ADDRESS);
    }
}

TEST(only_a_tenant_has_guests_and_only_so_many)
{
    boot_with_guest();
    struct task *others[] = {start(PILOT), zygote, linux_task, linux_begins_load()};
    const uint64_t beyond[] = {BH_TENANT_GUESTS + 1, BIT(32) + GUEST, UINT64_MAX};
    for (unsigned call = BH_CALL_GUEST_MAP; call <= BH_CALL_GUEST_DESTROY; call++) {
        for (size_t i = 0; i < ARRAY_COUNT(others); i++)
            assert_int_equal(make_call(others[i], call, (uint64_t[4]){1}), BH_E_DENIED);
        for (size_t i = 0; i < ARRAY_COUNT(beyond); i++) {
            assert_int_equal(make_call(tenant, call, (uint64_t[4]){beyond[i]}), BH_E_INVALID);
            assert_false(enter_guest(tenant, beyond[i]));
        }
    }
    assert_false(enter_guest(tenant, GUEST + 1));
    assert_int_equal(CALL(tenant, GUEST_DESTROY, 0), BH_E_INVALID);
    assert_int_equal(CALL(tenant, GUEST_GIVE, 0, CODE, SCRATCH, BH_READ), BH_E_INVALID);
}

TEST(a_page_of_code_is_published_and_leaves_the_tenants_own_space)
{
    boot_with_guest();
    const void *page = view(tenant, SCRATCH);
    assert_int_equal(CALL(tenant, GUEST_GIVE, GUEST, CODE, SCRATCH, READ_WRITE | BH_EXECUTE),
                     BH_E_INVALID);
    assert_int_equal(CALL(tenant, GUEST_GIVE, GUEST, CODE, SCRATCH, BH_READ | BH_EXECUTE), BH_OK);
    assert_ptr_equal(host.published_code, page);
    assert_true(host.forgotten_asid == tenant->space->asid && host.forgotten_address == SCRATCH);
    assert_int_equal(translation(tenant, SCRATCH), 0);
    assert_int_equal(translation_in(space_of(GUEST), CODE),
                     pte_user_page(arch_physical(page), BH_READ | BH_EXECUTE, false));
    uint32_t used = tenant->account->secure.used;
    assert_int_equal(CALL(tenant, GUEST_UNMAP, GUEST, CODE), BH_OK);
    assert_int_equal(tenant->account->secure.used, used - 1);
}

TEST(unmapping_drops_the_guests_own_translation)
{
    boot_with_guest();
    const struct space *guest = space_of(GUEST);
    assert_int_equal(CALL(tenant, GUEST_UNMAP, GUEST, HEAP), BH_OK);
    assert_true(host.forgotten_asid == guest->asid && host.forgotten_address == HEAP);
    assert_int_equal(translation_in(guest, HEAP), 0);
    assert_int_equal(CALL(tenant, GUEST_UNMAP, GUEST, HEAP), BH_E_ADDRESS);
}

TEST(a_guest_that_is_being_destroyed_can_be_neither_changed_nor_run)
{
    boot_with_guest();
    uint32_t used = tenant->account->secure.used;
    uint16_t asid = space_of(GUEST)->asid;
    assert_int_equal(CALL(tenant, GUEST_DESTROY, GUEST), BH_E_BUSY);
    assert_true(host.forgotten_asid == asid && host.forgotten_address == NEVER);
    assert_int_equal(CALL(tenant, GUEST_MAP, GUEST, DATA, 0, BH_READ), BH_E_BUSY);
    assert_int_equal(CALL(tenant, GUEST_UNMAP, GUEST, HEAP), BH_E_BUSY);
    assert_int_equal(CALL(tenant, GUEST_GIVE, GUEST, CODE, SCRATCH, BH_READ), BH_E_BUSY);
    assert_false(enter_guest(tenant, GUEST));
    while (CALL(tenant, GUEST_DESTROY, GUEST) == BH_E_BUSY)
        ;
    assert_int_equal(tenant->account->secure.used, used - SPACE_LEVELS);
    assert_int_equal(CALL(tenant, GUEST_MAP, GUEST, DATA, 0, BH_READ), BH_OK);
    assert_int_equal(translation_in(space_of(GUEST), HEAP), 0);
}

TEST(guests_tables_come_out_of_their_tenants_quota)
{
    boot_with_guest();
    uint32_t used = used_pages(MISSION);
    int status = BH_OK;
    for (uint64_t guest = 1; guest <= BH_TENANT_GUESTS; guest++)
        status = CALL(tenant, GUEST_MAP, guest, DATA, 0, BH_READ);
    assert_int_equal(status, BH_E_QUOTA);
    assert_false(enter_guest(tenant, BH_TENANT_GUESTS));
    assert_int_equal(tenant->account->secure.used, TENANT_PAGES);
    assert_int_equal(used_pages(MISSION), used);
}

TEST(a_guest_can_make_no_call_and_cannot_resume)
{
    boot_with_guest();
    /* Even with the tenant's frame in its own space, and at the same address. */
    assert_int_equal(CALL(tenant, GUEST_MAP, GUEST, DATA, 0, READ_WRITE), BH_OK);
    assert_true(enter_guest(tenant, GUEST));
    for (unsigned call = 0; call < BH_CALL_COUNT; call++)
        assert_int_equal(make_call(tenant, call, (uint64_t[4]){0}), BH_E_DENIED);
    ((struct bh_trap_frame *)view(tenant, TRAP_FRAME))->syndrome = 0;
    assert_false(upcall_resume(tenant->thread));
    assert_int_equal(tenant->kind, TASK_GUEST);
}

static void assert_comes_back(const struct space *own, uint64_t syndrome)
{
    assert_machine_is_in(own);
    assert_int_equal(tenant->thread->context.entry, HANDLER);
    const struct bh_trap_frame *frame = view(tenant, TRAP_FRAME);
    assert_true(frame->pc == CODE + 4 && frame->syndrome == syndrome);
    assert_int_equal(CALL(tenant, NULL, 0), BH_OK);
}

TEST(a_guests_fault_goes_to_the_frame_in_its_tenants_space)
{
    boot_with_guest();
    const struct space *own = tenant->space;
    assert_int_equal(CALL(tenant, GUEST_MAP, GUEST, DATA, PAGE, READ_WRITE), BH_OK);
    assert_true(enter_guest(tenant, GUEST));
    assert_ptr_not_equal(tenant->space, own);
    assert_machine_is_in(tenant->space);
    const void *guests_page = view(tenant, DATA);
    tenant->thread->context.entry += 4;
    kernel_fault(tenant->thread, SYNDROME, 0, 0);
    assert_comes_back(own, SYNDROME);
    assert_true(is_all(guests_page, WINDOW_LEFTOVER, PAGE_BYTES));
    assert_int_equal(count_events(MISSION, BH_EVENT_FAULT), 0);
}

TEST(an_interruption_brings_back_a_guest_that_never_would)
{
    boot_with_guest();
    const struct space *own = tenant->space;
    assert_true(enter_guest(tenant, GUEST));
    tenant->thread->context.entry += 4;
    run_until_running(tenant);
    assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, 1), BH_OK);
    assert_true(this_core()->must_choose);
    assert_ptr_equal(running(), tenant);
    assert_comes_back(own, 0);
}

TEST(an_interruption_that_comes_just_before_a_guest_is_entered_is_not_lost)
{
    boot_with_guest();
    const struct space *own = tenant->space;
    assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, 1), BH_OK);
    assert_true(enter_guest(tenant, GUEST));
    assert_machine_is_in(own);
    assert_int_equal(tenant->thread->context.entry, HANDLER);
}

TEST(a_guest_has_no_part_in_its_tenants_portal)
{
    boot_with_guest();
    assert_int_equal(CALL(tenant, PORTAL_GROW, CALL(tenant, PORTAL_OPEN, 0)), SHARED_PAGES);
    assert_int_equal(CALL(linux_task, PORTAL_LEND, latest_ticket(0), linux_page(20), 1), 1);
    assert_int_equal(CALL(tenant, GUEST_GIVE, GUEST, CODE, PORTAL_START, BH_READ), BH_E_ADDRESS);
    assert_int_equal(CALL(tenant, GUEST_MAP, 0, PORTAL_START + PAGE_BYTES, 0, BH_READ),
                     BH_E_ADDRESS);
    assert_true(enter_guest(tenant, GUEST));
    assert_int_equal(translation(tenant, PORTAL_START), 0);
    assert_false(portal_mend(tenant, (user_addr){PORTAL_START}));
}
