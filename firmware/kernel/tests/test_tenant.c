/* A tenant's birth: the zygote, admission and the clone. */
#include "kernel/core/page.h"
#include "kernel/core/tenant.h"
#include "pte.h"
#include "tenancy.h"

static uint32_t host_pages, linux_pages;

static void note_books(void)
{
    host_pages = used_pages(MISSION);
    linux_pages = used_pages(LINUX);
}

static void assert_books_as_noted(void)
{
    assert_int_equal(used_pages(MISSION), host_pages);
    assert_int_equal(used_pages(LINUX), linux_pages);
    assert_int_equal(partitions[MISSION].server->kept.budget_ticks, 2 * MS);
    assert_int_equal(window_fenced_pages(), 0);
}

TEST(only_the_zygote_freezes_and_no_tenant_comes_before_that)
{
    add_tenancy(SURVEY);
    boot();
    start_zygote();
    assert_int_equal(CALL(start(PILOT), FREEZE, CLONE_ENTRY), BH_E_DENIED);
    assert_int_equal(ask_for_tenant(0, window_page(0), MOST_DONATED), BH_E_BUSY);
    assert_int_equal(CALL(zygote, FREEZE, CLONE_ENTRY), BH_OK);
    run_until(5 * PERIOD);
    assert_int_equal(spun_ticks[SURVEY], 0);
    assert_int_equal(CALL(new_tenant(0), FREEZE, CODE), BH_E_DENIED);
    assert_int_equal(new_tenant(1)->thread->context.entry, CLONE_ENTRY);
}

TEST(a_zygote_that_could_put_off_its_clones_end_stops_the_boot)
{
    add_tenancy(SURVEY);
    table->programs[SURVEY].threads = 2;
    assert_stops(boot(), "threads == 1");
    table->programs[SURVEY].threads = 1;
    table->programs[SURVEY].period_us = PERIOD;
    assert_stops(kernel_init(&host_board), "period_us");
}

TEST(a_clone_shares_what_cannot_change_and_has_its_own_copy_of_the_rest)
{
    boot_tenancy();
    struct task *tenants[] = {new_tenant(0), new_tenant(1)};
    for (uint64_t i = 0; i < ARRAY_COUNT(tenants); i++) {
        for (uint64_t at = CODE; at < DATA; at += PAGE_BYTES)
            assert_int_equal(translation(tenants[i], at), translation(zygote, at) | PTE_BORROWED);
        for (uint64_t page = 0; page < DATA_PAGES; page++) {
            uint64_t at = DATA + page * PAGE_BYTES;
            assert_int_equal(translation(tenants[i], at),
                             pte_user_page(window_page(i * MOST_DONATED + page), READ_WRITE, true) |
                                 PTE_NS);
            assert_memory_equal(view(tenants[i], at), view(zygote, at), PAGE_BYTES);
        }
        assert_int_equal(tenants[i]->thread->context.stack, BH_SEED_START);
    }
    assert_int_not_equal(tenants[0]->space->asid, tenants[1]->space->asid);
}

TEST(a_tenant_cannot_change_or_free_what_it_shares_with_the_others)
{
    boot_tenancy();
    struct task *tenant = new_tenant(0);
    for (uint64_t at = CODE; at <= DATA; at += PAGE_BYTES) {
        assert_int_equal(CALL(tenant, PROTECT, at, at < DATA ? READ_WRITE : BH_READ | BH_EXECUTE),
                         BH_E_ADDRESS);
        assert_int_equal(CALL(tenant, MOVE, at, SCRATCH + PAGE_BYTES), BH_E_ADDRESS);
        assert_int_equal(CALL(tenant, GUEST_GIVE, 1, CODE, at, READ_WRITE), BH_E_ADDRESS);
        uint32_t used = tenant->account->secure.used;
        assert_int_equal(CALL(tenant, UNMAP, at), BH_OK);
        assert_int_equal(tenant->account->secure.used, used);
    }
    unload(0);
    assert_int_equal(*(uint64_t *)view(new_tenant(1), CODE), CODE);
}

TEST(the_whole_donation_is_fenced_in_steps_before_any_of_it_is_used)
{
    boot_tenancy();
    assert_int_equal(ask_for_tenant(0, window_page(3), MOST_DONATED), 0);
    struct task *loader = loader_in(LINUX);
    assert_int_equal(window_fenced_pages(), 0);
    assert_int_equal(CALL(loader, LOAD_CLONE, DATA), BH_E_BUSY);
    assert_int_equal(window_fenced_pages(), BH_FENCE_STEP_PAGES);
    assert_int_equal(CALL(loader, LOAD_FINISH, 0), BH_E_INVALID);
    assert_int_equal(CALL(loader, LOAD_SEED, SCRATCH, SCRATCH + 128), BH_E_INVALID);
    assert_int_equal(clone_zygote(loader), BH_OK);
    for (uint64_t page = 0; page < WINDOW_PAGES; page++)
        assert_int_equal(window_is_fenced(window_page(page)), page - 3 < MOST_DONATED);
    assert_int_equal(CALL(loader, LOAD_CLONE, DATA), BH_E_INVALID);
    assert_int_equal(CALL(loader, LOAD_FINISH, 0), BH_E_INVALID);
}

TEST(the_loader_is_told_whose_tenant_it_makes_and_a_new_count_each_time)
{
    boot_tenancy();
    new_tenant(0);
    for (uint64_t load = 0; load < 2; load++) {
        assert_int_equal(ask_for_tenant(7, window_page(MOST_DONATED), 5), 1);
        struct task *loader = loader_in(LINUX);
        assert_int_equal(clone_pages(loader), BH_OK);
        assert_int_equal(CALL(loader, LOAD_SEED, SCRATCH, 0), BH_E_ADDRESS);
        assert_int_equal(CALL(loader, LOAD_SEED, SCRATCH, SCRATCH + 128), BH_OK);
        struct bh_tenant_birth due = {"device", {[BH_KEY_BYTES - 1] = 7}, 1, 5, DATA_PAGES};
        assert_memory_equal(view(loader, SCRATCH + 128), &due, sizeof due);
        assert_int_equal(((struct bh_seed_source *)view(loader, SCRATCH))->earlier_starts, load);
        end(loader, BH_E_FAULT);
        unload(1);
    }
}

TEST(the_loader_of_an_image_gets_no_device_key_and_a_tenants_loader_no_image)
{
    boot_tenancy();
    struct task *loader = linux_begins_load();
    assert_int_equal(CALL(loader, LOAD_CLONE, CODE), BH_E_FORMAT);
    assert_int_equal(admit(loader, PILOT), BH_OK);
    assert_int_equal(CALL(loader, LOAD_CLONE, CODE), BH_E_FORMAT);
    assert_int_equal(CALL(loader, LOAD_SEED, SCRATCH + 2048, SCRATCH + 3072), BH_OK);
    assert_true(is_all(view(loader, SCRATCH + 3072), 0, sizeof(struct bh_tenant_birth)));
    end(loader, BH_E_FAULT);

    assert_int_equal(ask_for_tenant(0, window_page(0), MOST_DONATED), 0);
    loader = loader_in(LINUX);
    assert_int_equal(CALL(loader, LOAD_READ, 0, SCRATCH, 1), BH_E_SIZE);
    assert_int_equal(admit(loader, PILOT), BH_E_DENIED);
}

TEST(a_donation_lies_in_the_window_and_within_the_rules)
{
    boot_tenancy();
    note_books();
    const struct bh_extent outside[] = {
        {window_page(0) - PAGE_BYTES, 2},
        {window_page(WINDOW_PAGES - 1), 2},
        {window_page(WINDOW_PAGES), 1},
        {window_page(0) + 1, 2},
        {window_page(0), 0},
        {window_page(1), UINT64_MAX},
        {window_page(0), BIT(32) + 2},
        {window_page(0), BIT(52) + 2},
        {window_page(0) + BIT(44), 2},
        {host_board.pool_address, 2},
    };
    for (size_t i = 0; i < ARRAY_COUNT(outside); i++)
        assert_int_equal(ask_for_tenant(0, outside[i].address, outside[i].pages), BH_E_ADDRESS);
    assert_int_equal(ask_for_tenant(0, window_page(0), MOST_DONATED + 1), BH_E_QUOTA);
    assert_int_equal(CALL(linux_task, TENANT_LOAD, window_page(0) - 8), BH_E_ADDRESS);
    assert_books_as_noted();
    assert_int_equal(count_events(LINUX, BH_EVENT_DONATE), 0);
    assert_int_equal(ask_for_tenant(0, window_page(WINDOW_PAGES - 2), 2), 0);
}

TEST(no_two_tenants_have_one_page_or_one_key)
{
    boot_tenancy();
    new_tenant(1);
    const uint64_t first = MOST_DONATED, beyond = 2 * first;
    assert_int_equal(ask_for_tenant(2, window_page(first - 2), 3), BH_E_ADDRESS);
    assert_int_equal(ask_for_tenant(2, window_page(beyond - 1), 3), BH_E_ADDRESS);
    assert_int_equal(ask_for_tenant(2, window_page(first + 5), 3), BH_E_ADDRESS);
    assert_int_equal(ask_for_tenant(1, window_page(0), 3), BH_E_DENIED);
    new_tenant(0);
    new_tenant(2);
    assert_int_equal(ask_for_tenant(3, window_page(3 * first), 3), BH_E_LIMIT);
}

TEST(a_donation_is_taken_until_its_last_page_is_back)
{
    boot_tenancy();
    end(new_tenant(0), 0);
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), MOST_DONATED - BH_WIPE_STEP_PAGES);
    assert_int_equal(ask_for_tenant(1, window_page(0), 3), BH_E_ADDRESS);
    assert_int_equal(ask_for_tenant(0, window_page(MOST_DONATED), 3), BH_E_DENIED);
    unload(0);
    assert_int_equal(new_tenant(0)->tenant->number, 0);
}

TEST(no_other_call_takes_an_address_in_the_window)
{
    boot_tenancy();
    struct task *tenant = new_tenant(0);
    assert_int_equal(CALL(tenant, PORTAL_GROW, CALL(tenant, PORTAL_OPEN, 0)), SHARED_PAGES);
    for (uint64_t page = 0; page < WINDOW_PAGES; page += MOST_DONATED) {
        assert_int_equal(share_pages(LINUX_PAGES + page, 1), BH_E_ADDRESS);
        assert_int_equal(CALL(linux_task, PORTAL_LEND, latest_ticket(0), window_page(page), 1),
                         BH_E_ADDRESS);
        assert_int_equal(CALL(linux_task, LOG, window_page(page), 8), BH_E_ADDRESS);
        assert_int_equal(CALL(linux_task, PORTAL_NEWS, window_page(page)), BH_E_ADDRESS);
    }
    assert_int_equal(share_pages(LINUX_PAGES - 1, 2), BH_E_ADDRESS);
}

TEST(linux_has_one_load_at_a_time)
{
    boot_tenancy();
    struct task *loader = linux_begins_load();
    assert_int_equal(ask_for_tenant(0, window_page(0), 3), BH_E_BUSY);
    end(loader, BH_E_FAULT);
    assert_int_equal(ask_for_tenant(0, window_page(0), 3), 0);
    assert_int_equal(ask_for_tenant(1, window_page(3), 3), BH_E_BUSY);
    assert_int_equal(CALL(linux_task, START_SHARED, image_share, IMAGE_BYTES), BH_E_BUSY);
    assert_int_equal(CALL(linux_task, START_RESULT, 0), BH_E_BUSY);
    loader = loader_in(LINUX);
    end(loader, clone_zygote(loader));
    assert_int_equal(CALL(linux_task, START_RESULT, 0), BH_OK);
}

TEST(only_linux_loads_interrupts_and_unloads)
{
    boot_tenancy();
    struct task *callers[] = {new_tenant(0), start(PILOT), linux_begins_load()};
    for (size_t i = 0; i < ARRAY_COUNT(callers); i++)
        for (unsigned call = BH_CALL_TENANT_LOAD; call <= BH_CALL_TENANT_UNLOAD; call++)
            assert_int_equal(make_call(callers[i], call, (uint64_t[4]){0}), BH_E_DENIED);
    const uint64_t vacant[] = {1, TENANTS, BH_MAX_TENANTS, BIT(32), UINT64_MAX};
    for (size_t i = 0; i < ARRAY_COUNT(vacant); i++) {
        assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, vacant[i]), BH_E_NOT_FOUND);
        assert_int_equal(CALL(linux_task, TENANT_UNLOAD, vacant[i]), BH_E_NOT_FOUND);
    }
    assert_false(callers[0]->ending);
}

TEST(a_tenant_starts_no_loader_and_no_thread)
{
    boot_tenancy();
    struct task *tenant = new_tenant(0);
    assert_int_equal(CALL(tenant, START_STORED, put_name(tenant, "survey")), BH_E_DENIED);
    assert_null(ready_task(MISSION, TASK_LOADER));
    struct bh_thread_request request = {.priority = BH_INHERIT, .core = BH_INHERIT};
    assert_int_equal(CALL(tenant, THREAD_START, put(tenant, &request, sizeof request)), BH_E_LIMIT);
}

TEST(a_portal_says_whose_it_is)
{
    boot_tenancy();
    new_tenant(0);
    assert_true(CALL(new_tenant(1), PORTAL_OPEN, 0) >= 0);
    assert_int_equal(CALL(linux_task, PORTAL_INFO, 0, linux_page(20)), BH_OK);
    assert_int_equal(((struct bh_portal_info *)view(linux_task, linux_page(20)))->tenant, 1 + 1);
}

/* Whatever comes of it, Linux then unloads. */
static int load_and_unload(uint64_t pages)
{
    int status = ask_for_tenant(0, window_page(0), pages);
    if (status >= 0) {
        struct task *loader = ready_task(LINUX, TASK_LOADER);
        end(loader, loader->thread->state == THREAD_DYING ? 0 : clone_zygote(loader));
        status = CALL(linux_task, START_RESULT, 0);
        unload(0);
    }
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_NOT_FOUND);
    assert_books_as_noted();
    return status;
}

/* A page more each time, so that every allocation on the way is once the one that fails. */
static void assert_fails_cleanly_until_it_fits(uint32_t *quota, uint32_t from, unsigned least)
{
    note_books();
    int status;
    for (*quota = from; (status = load_and_unload(MOST_DONATED)) < 0; ++*quota)
        assert_int_equal(status, BH_E_QUOTA);
    assert_true(*quota - from >= least);
}

TEST(a_load_that_linux_cannot_pay_for_leaks_nothing)
{
    boot_tenancy();
    assert_fails_cleanly_until_it_fits(&partitions[LINUX].account.secure.pages, used_pages(LINUX),
                                       8);
}

TEST(a_load_that_the_partition_cannot_pay_for_leaks_nothing)
{
    boot_tenancy();
    assert_fails_cleanly_until_it_fits(&partitions[MISSION].account.secure.pages,
                                       used_pages(MISSION), TENANT_PAGES);
}

TEST(a_load_that_the_tenant_cannot_pay_for_leaks_nothing)
{
    boot_tenancy();
    assert_fails_cleanly_until_it_fits(&table->tenancy.quota_pages, 0, 7);
}

TEST(a_donation_too_small_for_the_zygotes_data_leaks_nothing)
{
    boot_tenancy();
    note_books();
    assert_int_equal(load_and_unload(DATA_PAGES - 1), BH_E_QUOTA);
    assert_int_equal(load_and_unload(DATA_PAGES), BH_OK);
}

TEST(a_budget_that_the_partition_cannot_spare_is_refused)
{
    boot_tenancy();
    note_books();
    table->tenancy.budget_us = 2 * MS - BH_LEAST_GRANT_US + 1;
    assert_int_equal(load_and_unload(MOST_DONATED), BH_E_BUDGET);
}

TEST(a_loader_that_crashes_at_any_step_leaks_nothing)
{
    enum { FENCE_STEPS = 2, STEPS = FENCE_STEPS + 1 + 2 + DATA_PAGES };
    boot_tenancy();
    note_books();
    for (unsigned steps = 0; steps <= STEPS; steps++) {
        assert_int_equal(ask_for_tenant(0, window_page(0), MOST_DONATED), 0);
        struct task *loader = loader_in(LINUX);
        for (uint64_t step = 0, at = CODE; step < steps; step++)
            at += CALL(loader, LOAD_CLONE, at) < 0 ? 0 : PAGE_BYTES;
        kernel_fault(loader->thread, 0, 0, 0);
        unload(0);
        assert_int_equal(CALL(linux_task, START_RESULT, 0), BH_E_FAULT);
        assert_books_as_noted();
    }
}

TEST(a_thousand_loads_and_unloads_leak_nothing)
{
    boot_tenancy();
    note_books();
    for (unsigned round = 0; round < 1000; round++) {
        struct task *tenant = new_tenant((uint8_t)round);
        for (uint64_t guest = 1; guest <= 2; guest++)
            assert_int_equal(CALL(tenant, GUEST_MAP, guest, DATA, guest, READ_WRITE), BH_OK);
        unload(0);
        assert_books_as_noted();
    }
}
