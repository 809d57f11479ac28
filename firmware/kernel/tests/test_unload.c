/* A tenant's time, its interruption and its end. */
#include <sanitizer/asan_interface.h>

#include "kernel/core/life.h"
#include "kernel/core/restart.h"
#include "kernel/core/tenant.h"
#include "kernel/core/upcall.h"
#include "tenancy.h"

enum { SECRET = 0x5e, STEP_TICKS = 10 };

static uint32_t without_tenants;

static struct task *boot_with_tenant(void)
{
    table->linux_restarts = 1;
    boot_tenancy();
    for (unsigned part = 0; part < BH_LINUX_PARTS; part++)
        table->linux_parts[part].address = linux_page(0);
    without_tenants = used_pages(MISSION);
    return new_tenant(0);
}

static void assert_all_is_back(void)
{
    assert_int_equal(used_pages(MISSION), without_tenants);
    assert_int_equal(partitions[MISSION].server->kept.budget_ticks, 2 * MS);
    assert_int_equal(window_fenced_pages(), 0);
}

static void assert_unloads(void)
{
    unload(0);
    assert_all_is_back();
}

TEST(pages_come_back_in_steps_and_only_once_the_tenant_is_gone)
{
    struct task *tenant = boot_with_tenant();
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
    assert_true(tenant->ending);
    kernel_step();
    for (unsigned retired = host.retired_contexts; retired == host.retired_contexts;) {
        assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
        assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, 0), BH_OK);
        assert_int_equal(window_fenced_pages(), MOST_DONATED);
        assert_null(kernel_step());
    }
    for (uint64_t left = MOST_DONATED; left;) {
        left -= min(left, BH_WIPE_STEP_PAGES);
        assert_int_equal(count_events(LINUX, BH_EVENT_RETURN), 0);
        assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), left);
        assert_int_equal(window_fenced_pages(), left);
    }
    assert_all_is_back();
    for (unsigned event = BH_EVENT_DONATE; event <= BH_EVENT_RETURN; event++) {
        const struct bh_record *record = last_event(LINUX, event);
        assert_true(record->a == 0 && record->b == MOST_DONATED && record->c == window_page(0));
    }
}

static bool pool_holds_secret(void)
{
    uint8_t *pool = arch_virtual(host_board.pool_address);
    ASAN_UNPOISON_MEMORY_REGION(pool, host_board.pool_bytes);
    for (uint64_t at = 0; at < host_board.pool_bytes; at += 16)
        if (is_all(pool + at, SECRET, 16))
            return true;
    return false;
}

TEST(an_unloaded_tenant_leaves_nothing_in_secure_ram)
{
    struct task *tenant = boot_with_tenant();
    int device = CALL(tenant, DEVICE_OPEN, put_name(tenant, "spare"));
    assert_int_equal(CALL(tenant, DEVICE_CONTROL, device, BH_DEVICE_CLAIM), BH_OK);
    memset(view(tenant, SCRATCH), SECRET, PAGE_BYTES);
    assert_int_equal(CALL(tenant, DEVICE_PUSH, device, SCRATCH, 200), 200);
    assert_int_equal(CALL(tenant, GUEST_GIVE, 1, CODE, SCRATCH, BH_READ), BH_OK);
    assert_true(pool_holds_secret());
    assert_unloads();
    assert_false(pool_holds_secret());
}

TEST(a_tenant_is_unloaded_while_it_sleeps_on_its_portal)
{
    struct task *tenant = boot_with_tenant();
    int portal = CALL(tenant, PORTAL_OPEN, 0);
    assert_int_equal(CALL(tenant, PORTAL_GROW, portal), SHARED_PAGES);
    uint64_t ticket = latest_ticket(0);
    assert_int_equal(CALL(linux_task, PORTAL_LEND, ticket, linux_page(20), 2), 2);
    assert_int_equal(CALL(tenant, SET_HANDLER, HANDLER, TRAP_FRAME), BH_OK);
    assert_int_equal(CALL(tenant, WAIT, portal, 1, NEVER), BH_E_TIMEOUT);
    assert_unloads();
    assert_int_equal(CALL(linux_task, PORTAL_WAKE, ticket), BH_E_GONE);
}

TEST(a_tenant_is_unloaded_while_it_sleeps_on_a_futex)
{
    struct task *tenant = boot_with_tenant();
    CALL(tenant, FUTEX_WAIT, DATA + 8, 0, NEVER);
    assert_int_equal(tenant->thread->state, THREAD_WAITING);
    assert_unloads();
}

TEST(a_tenant_is_unloaded_while_a_guest_spins)
{
    struct task *tenant = boot_with_tenant();
    assert_int_equal(CALL(tenant, GUEST_MAP, BH_TENANT_GUESTS, DATA, 5, READ_WRITE), BH_OK);
    assert_true(enter_guest(tenant, BH_TENANT_GUESTS));
    assert_unloads();
}

TEST(a_tenant_is_unloaded_with_a_guest_half_destroyed_and_its_quota_full)
{
    struct task *tenant = boot_with_tenant();
    for (uint64_t at = 0; CALL(tenant, GUEST_MAP, 1 + at % 2, DATA + (at << 21), 5, BH_READ) == 0;)
        at++;
    assert_int_equal(tenant->account->secure.used, TENANT_PAGES);
    for (unsigned step = 0; step < 9; step++)
        assert_int_equal(CALL(tenant, GUEST_DESTROY, 2), BH_E_BUSY);
    assert_unloads();
}

TEST(a_tenant_whose_budget_is_spent_ends_in_its_next_period)
{
    boot_with_tenant();
    run_until(2 * MS);
    assert_unloads();
    assert_in_range(host.now_ticks, PERIOD, PERIOD + MS);
}

TEST(a_tenant_that_crashes_stays_fenced_and_is_not_restarted)
{
    table->programs[SURVEY].restarts = 1;
    kernel_fault(boot_with_tenant()->thread, 0, 0, 0);
    run_until(PERIOD);
    assert_null(ready_task(MISSION, TASK_LOADER));
    assert_int_equal(window_fenced_pages(), MOST_DONATED);
    assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, 0), BH_OK);
    assert_unloads();
}

TEST(an_unloading_waits_for_the_loader_at_each_of_its_steps)
{
    boot_with_tenant();
    assert_unloads();
    assert_int_equal(ask_for_tenant(0, window_page(0), MOST_DONATED), 0);
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
    struct task *loader = loader_in(LINUX);
    assert_int_equal(clone_pages(loader), BH_OK);
    assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, 0), BH_OK);
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
    assert_int_equal(CALL(loader, LOAD_FINISH, 0), BH_OK);
    /* The tenant can be gone before its loader is. */
    end(ready_task(MISSION, TASK_ENCLAVE), 0);
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
    end(loader, BH_OK);
    assert_unloads();
}

TEST(a_tenant_cannot_claim_to_be_busy_when_it_is_unloaded)
{
    struct task *tenant = boot_with_tenant();
    struct bh_thread_request request = {0, 0, SCRATCH, SCRATCH, BH_INHERIT, BH_INHERIT};
    CALL(tenant, THREAD_START, put(tenant, &request, sizeof request));
    memset(view(tenant, SCRATCH), 1, PAGE_BYTES);
    assert_int_equal(CALL(tenant, GUEST_MAP, 0, 0, 5, READ_WRITE), BH_E_ADDRESS);
    assert_int_equal(CALL(tenant, NEXT_PERIOD, 0), BH_E_INVALID);
    assert_unloads();
}

TEST(unloading_one_tenant_leaves_the_others)
{
    struct task *first = boot_with_tenant();
    new_tenant(1);
    struct task *third = new_tenant(2);
    unload(1);
    assert_false(first->ending || third->ending);
    for (uint64_t page = 0; page < WINDOW_PAGES; page++)
        assert_int_equal(window_is_fenced(window_page(page)), page / MOST_DONATED % 2 == 0);
    assert_int_equal(*(uint64_t *)view(third, DATA), DATA);
}

static void on_second_core(void)
{
    table->core_count = 2;
    table->partitions[MISSION].cores = BIT(1);
    table->programs[SURVEY].core = 1;
}

static struct task *running_on_second_core(void)
{
    host_core = 1;
    struct task *task = running();
    host_core = 0;
    return task;
}

TEST(an_unloading_takes_the_core_from_a_tenant_that_runs_on_another)
{
    on_second_core();
    struct task *tenant = boot_with_tenant();
    host.now_ticks = PERIOD;
    assert_ptr_equal(running_on_second_core(), tenant);
    unsigned kicks = host.kicks[1];
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
    assert_int_equal(host.kicks[1], kicks + 1);
    /* Before the kick arrives it goes to sleep, twice, as the first wait ends at once. */
    host_core = 1;
    CALL(tenant, SET_HANDLER, HANDLER, TRAP_FRAME);
    CALL(tenant, WAIT, 0, 0, NEVER);
    CALL(tenant, WAIT, 0, 0, NEVER);
    assert_null(running_on_second_core());
    assert_int_equal(CALL(linux_task, TENANT_UNLOAD, 0), BH_E_BUSY);
    assert_null(running_on_second_core());
    assert_unloads();
}

TEST(interrupting_a_tenant_that_awaits_its_turn_does_not_disturb_the_one_that_runs)
{
    on_second_core();
    boot_with_tenant();
    struct task *second = new_tenant(1);
    host.now_ticks = PERIOD;
    const struct task *runs = running_on_second_core();
    unsigned kicks = host.kicks[1];
    assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, runs != second), BH_OK);
    assert_int_equal(host.kicks[1], kicks);
}

TEST(an_interruption_ends_one_wait_of_that_tenant_alone)
{
    struct task *tenants[] = {boot_with_tenant(), new_tenant(1)};
    for (size_t i = 0; i < ARRAY_COUNT(tenants); i++) {
        assert_int_equal(CALL(tenants[i], SET_HANDLER, HANDLER, TRAP_FRAME), BH_OK);
        CALL(tenants[i], WAIT, 0, 0, NEVER);
    }
    assert_int_equal(CALL(linux_task, TENANT_INTERRUPT, 1), BH_OK);
    assert_ptr_equal(running(), tenants[1]);
    CALL(tenants[1], WAIT, 0, 0, NEVER);
    assert_ptr_equal(running(), linux_task);
}

static void count_ticks(struct task *const tenants[], uint64_t ticks[], uint64_t until_ticks)
{
    for (; host.now_ticks < until_ticks; host.now_ticks += STEP_TICKS) {
        const struct task *task = running();
        for (unsigned i = 0; i < TENANTS; i++)
            ticks[i] += task == tenants[i] ? STEP_TICKS : 0;
    }
}

TEST(each_tenant_gets_its_budget_and_no_more_from_its_first_period)
{
    struct task *tenants[] = {boot_with_tenant(), new_tenant(1), new_tenant(2)};
    uint64_t ticks[TENANTS] = {0};
    count_ticks(tenants, ticks, 10 * PERIOD);
    for (unsigned i = 0; i < TENANTS; i++)
        assert_int_equal(ticks[i], 10 * TENANT_TICKS);
}

TEST(loads_and_unloads_take_no_time_from_a_tenant_that_stays)
{
    struct task *tenants[TENANTS] = {boot_with_tenant()};
    uint64_t ticks[TENANTS] = {0};
    for (uint64_t round = 1; host.now_ticks < 10 * PERIOD; round++) {
        tenants[1] = new_tenant(1);
        count_ticks(tenants, ticks, round * MS / 2);
        running(); /* so that the last step is billed before this ends out of turn */
        end(tenants[1], 0);
        unload(1);
    }
    assert_int_equal(ticks[0], 10 * TENANT_TICKS);
    assert_in_range(ticks[1], 10 * STEP_TICKS, 10 * (2 * MS - TENANT_TICKS - BH_LEAST_GRANT_US));
}

TEST(a_tenant_that_fills_its_quota_takes_no_page_from_the_next)
{
    struct task *tenant = boot_with_tenant();
    for (uint64_t at = SCRATCH + PAGE_BYTES; CALL(tenant, MAP, at, READ_WRITE) == BH_OK;)
        at += PAGE_BYTES;
    assert_int_equal(tenant->account->secure.used, TENANT_PAGES);
    uint32_t safety = used_pages(SAFETY), linux_pages = used_pages(LINUX);
    new_tenant(1);
    new_tenant(2);
    assert_true(used_pages(SAFETY) == safety && used_pages(LINUX) == linux_pages);
}

/* Here the kernel's steps take time, or there would be nobody to bill for them. */
static void assert_restarts(void)
{
    assert_true(restart_begin(linux_task));
    for (uint64_t until = host.now_ticks + 20 * PERIOD; !host.linux_boots; host.now_ticks++) {
        assert_true(host.now_ticks < until);
        struct thread *thread = kernel_step();
        if (thread && thread->task->kind == TASK_LOADER)
            CALL(thread->task, EXIT, clone_zygote(thread->task));
    }
    assert_all_is_back();
}

TEST(a_restart_of_linux_unloads_every_tenant_first)
{
    CALL(boot_with_tenant(), WAIT, 0, 0, NEVER);
    end(new_tenant(1), 0);
    assert_true(CALL(linux_task, TENANT_UNLOAD, 1) > 0);
    assert_int_equal(ask_for_tenant(2, window_page(WINDOW_PAGES - 3), 3), 2);
    assert_restarts();
    for (unsigned developer = 0; developer < TENANTS; developer++)
        new_tenant((uint8_t)developer);
}

TEST(a_restart_of_linux_does_not_keep_a_spent_tenant_in_debt)
{
    boot_with_tenant();
    run_until(2 * MS);
    assert_restarts();
}

TEST(a_tenant_that_is_slow_to_end_does_not_put_off_the_end_of_the_others)
{
    boot_with_tenant();
    run_until(2 * MS);
    CALL(new_tenant(1), WAIT, 0, 0, NEVER);
    assert_true(restart_begin(linux_task));
    run_until(PERIOD - MS);
    assert_int_equal(window_fenced_pages(), MOST_DONATED);
    assert_true(window_is_fenced(window_page(0)));
}
