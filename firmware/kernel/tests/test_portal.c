#include "fixture.h"
#include "kernel/core/portal.h"
#include "kernel/core/restart.h"
#include "pte.h"

enum { TABLE = BH_PORTAL_TABLE_PAGES, MOST = 2 * TABLE + 8, STEP = BH_PORTAL_STEP_PAGES };

/* LOGGER's two instances have portals 0 and 1, and SURVEY's 2 and 3. */
enum { SURVEYS_PORTAL = 2, PORTALS = 4 };

static struct task *logger;
static int handle;
static uint64_t ticket;

static uint64_t portal_page(uint64_t page)
{
    return PORTAL_START + page * PAGE_BYTES;
}

static uint64_t news(void)
{
    assert_int_equal(CALL(linux_task, PORTAL_NEWS, linux_page(0)), BH_OK);
    return *(uint64_t *)view(linux_task, linux_page(0));
}

static struct bh_portal_info info(unsigned number)
{
    assert_int_equal(CALL(linux_task, PORTAL_INFO, number, linux_page(0)), BH_OK);
    return *(struct bh_portal_info *)view(linux_task, linux_page(0));
}

static void boot_with_portals(void)
{
    table->programs[LOGGER].shared_pages = table->programs[SURVEY].shared_pages = MOST;
    table->programs[LOGGER].threads = 2;
    table->linux_restarts = 2;
    boot();
    for (unsigned part = 0; part < BH_LINUX_PARTS; part++)
        table->linux_parts[part].address = linux_page(0);
    logger = start(LOGGER);
}

static void open_portal(void)
{
    handle = CALL(logger, PORTAL_OPEN, 0);
    assert_true(handle >= 0);
    ticket = info(0).ticket;
}

static void boot_with_room(void)
{
    boot_with_portals();
    open_portal();
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), TABLE);
}

static int lend(uint64_t address, uint64_t pages)
{
    return CALL(linux_task, PORTAL_LEND, ticket, address, pages);
}

static void fill(void)
{
    while (CALL(logger, PORTAL_GROW, handle) > 0)
        ;
    while (lend(linux_page(8), 8) > 0)
        ;
    assert_int_equal(CALL(logger, PORTAL_LENT, handle), MOST);
}

static void restart_linux(void)
{
    assert_true(restart_begin(linux_task));
    while (linux_task->thread->state == THREAD_RESTARTING)
        restart_step(linux_task);
}

static void assert_space_forgotten(void)
{
    assert_int_equal(host.forgotten_asid, logger->space->asid);
    assert_int_equal(host.forgotten_address, NEVER);
}

TEST(only_an_enclave_whose_rule_says_so_has_a_portal_and_only_one)
{
    boot_with_portals();
    assert_int_equal(CALL(start(PILOT), PORTAL_OPEN, 0), BH_E_DENIED);
    open_portal();
    assert_int_equal(CALL(logger, PORTAL_OPEN, 0), BH_E_LIMIT);
    assert_int_equal(CALL(start(LOGGER), PORTAL_OPEN, 0), 0);
    assert_int_equal(CALL(start(SURVEY), PORTAL_OPEN, 0), 0);
    assert_int_equal(news(), BIT(0) | BIT(1) | BIT(SURVEYS_PORTAL));
    assert_string_equal(info(1).program, "logger");
    assert_string_equal(info(SURVEYS_PORTAL).program, "survey");
    assert_int_equal(CALL(linux_task, PORTAL_INFO, PORTALS - 1, linux_page(0)), BH_E_GONE);
    assert_int_equal(CALL(linux_task, PORTAL_INFO, PORTALS, linux_page(0)), BH_E_NOT_FOUND);
    assert_int_equal(CALL(linux_task, PORTAL_WAKE, PORTALS), BH_E_INVALID);
    assert_int_equal(CALL(linux_task, PORTAL_LEND, PORTALS, linux_page(0), 1), BH_E_INVALID);
    int device = CALL(logger, DEVICE_OPEN, put_name(logger, "autopilot"));
    assert_int_equal(CALL(logger, PORTAL_GROW, device), BH_E_INVALID);
    assert_int_equal(CALL(logger, DEVICE_PENDING, handle), BH_E_INVALID);
}

TEST(nine_portals_take_one_page_at_boot_as_the_rules_reckon)
{
    table->programs[LOGGER].shared_pages = 1;
    table->programs[LOGGER].instances = 9;
    table->programs[SURVEY].shared_pages = 1;
    table->programs[SURVEY].instances = 10;
    table->topic_count = 0;
    boot();
    assert_int_equal(used_pages(SAFETY), BH_DEVICE_QUEUE_PAGES + 1);
    assert_int_equal(used_pages(MISSION), 2);
}

TEST(lent_pages_follow_each_other_and_are_non_secure_data)
{
    boot_with_room();
    assert_int_equal(lend(linux_page(40), 2), 2);
    assert_int_equal(lend(linux_page(10), 1), 3);
    const uint64_t pages[] = {40, 41, 10};
    for (size_t i = 0; i < ARRAY_COUNT(pages); i++) {
        uint64_t entry = translation(logger, portal_page(i));
        assert_int_equal(pte_address(entry), linux_page(pages[i]));
        assert_true(entry & PTE_NS && entry & PTE_UXN && entry & PTE_PXN && pte_writable(entry));
    }
    assert_int_equal(translation(logger, portal_page(3)), 0);
    assert_false(portal_mend(logger, (user_addr){portal_page(3)}));
    assert_int_equal(CALL(logger, PORTAL_LENT, handle), 3);
    const struct bh_record *record = last_event(LINUX, BH_EVENT_LEND);
    assert_true(record->a == LOGGER && record->b == 1 && record->c == linux_page(10));
}

TEST(linux_can_lend_only_its_own_pages)
{
    boot_with_room();
    const uint64_t foreign[] = {
        board->pool_address, arch_physical(logger->space->root), linux_page(0) - PAGE_BYTES,
        linux_page(1) + 8,   linux_page(LINUX_PAGES - 1),        linux_page(0) | PTE_UXN,
        -PAGE_BYTES,
    };
    for (size_t i = 0; i < ARRAY_COUNT(foreign); i++)
        assert_int_equal(lend(foreign[i], 2), BH_E_ADDRESS);
    const uint64_t counts[] = {0, STEP + 1, BIT(32) + 1, BIT(52) + 1};
    for (size_t i = 0; i < ARRAY_COUNT(counts); i++)
        assert_int_equal(lend(linux_page(0), counts[i]), BH_E_INVALID);
    assert_int_equal(translation(logger, portal_page(0)), 0);
    assert_int_equal(lend(linux_page(LINUX_PAGES - STEP), STEP), STEP);
}

TEST(linux_lends_only_into_room_that_the_enclave_has_paid_for)
{
    boot_with_portals();
    uint32_t before = used_pages(SAFETY), linuxs = used_pages(LINUX);
    open_portal();
    assert_int_equal(lend(linux_page(0), 1), BH_E_QUOTA);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), TABLE);
    assert_int_equal(lend(linux_page(0), 1), 1);
    while (lend(linux_page(0), STEP) > 0)
        ;
    assert_int_equal(info(0).lent_pages, TABLE - STEP + 1);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), 2 * TABLE);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), MOST);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), BH_E_LIMIT);
    while (lend(linux_page(5), 1) > 0)
        ;
    struct bh_portal_info said = info(0);
    assert_true(said.lent_pages == MOST && said.room_pages == MOST && said.most_pages == MOST);
    assert_int_equal(pte_address(translation(logger, portal_page(MOST - 1))), linux_page(5));
    /* Three tables, the one above them, and the blank page. */
    assert_int_equal(used_pages(SAFETY), before + 5);
    assert_int_equal(used_pages(LINUX), linuxs);
}

TEST(a_portal_that_finds_no_memory_fails_cleanly)
{
    boot_with_portals();
    struct quota *quota = &logger->account->secure;
    uint32_t before = quota->used;
    quota->pages = before;
    while (slab_alloc(logger->account, sizeof(struct handle)))
        ;
    for (; quota->pages < before + 2; quota->pages++) {
        assert_int_equal(CALL(logger, PORTAL_OPEN, 0), BH_E_QUOTA);
        assert_int_equal(quota->used, before);
        assert_int_equal(CALL(linux_task, PORTAL_INFO, 0, linux_page(0)), BH_E_GONE);
    }
    open_portal();
    for (; quota->pages < before + 4; quota->pages++) {
        assert_int_equal(CALL(logger, PORTAL_GROW, handle), BH_E_QUOTA);
        assert_int_equal(quota->used, before + 2);
    }
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), TABLE);
}

TEST(no_call_takes_an_address_in_a_portal)
{
    boot_with_room();
    assert_int_equal(lend(linux_page(8), 1), 1);
    for (uint64_t page = 0; page < 2; page++) {
        uint64_t address = portal_page(page);
        assert_int_equal(CALL(logger, LOG, address, 8), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, UNMAP, address), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, MAP, address, READ_WRITE), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, PROTECT, address, BH_READ | BH_EXECUTE), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, MOVE, address, SCRATCH + PAGE_BYTES), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, MOVE, SCRATCH, address), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, FUTEX_WAIT, address, 0, NEVER), BH_E_ADDRESS);
        assert_int_equal(CALL(logger, SET_HANDLER, BH_PROGRAM_START, address), BH_E_ADDRESS);
    }
}

TEST(a_portal_does_not_grow_over_the_enclaves_own_pages)
{
    boot_with_room();
    assert_int_equal(CALL(logger, MAP, portal_page(TABLE + 7), READ_WRITE), BH_OK);
    uint32_t before = used_pages(SAFETY);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), BH_E_ADDRESS);
    assert_int_equal(used_pages(SAFETY), before);
    assert_int_equal(CALL(logger, CLOSE, handle), BH_OK);
    assert_non_null(view(logger, portal_page(TABLE + 7)));
}

TEST(closing_drops_the_translations_and_kills_the_ticket)
{
    boot_with_room();
    fill();
    news();
    host.forgotten_asid = 0;
    assert_int_equal(CALL(logger, CLOSE, handle), BH_OK);
    assert_space_forgotten();
    for (uint64_t page = 0; page < MOST; page++)
        assert_int_equal(translation(logger, portal_page(page)), 0);
    assert_false(portal_mend(logger, (user_addr){portal_page(0)}));
    assert_int_equal(news(), BIT(0));
    assert_int_equal(CALL(linux_task, PORTAL_WAKE, ticket), BH_E_GONE);

    assert_int_equal(CALL(logger, PORTAL_OPEN, 0), handle);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), TABLE);
    assert_int_equal(lend(linux_page(8), 1), BH_E_GONE);
    assert_int_equal(CALL(linux_task, PORTAL_WAKE, ticket, true), BH_E_GONE);
    assert_int_equal(CALL(logger, PORTAL_LENT, handle), 0);
}

TEST(an_enclave_that_ends_gives_back_its_tables_and_none_of_linuxs_pages)
{
    boot_with_portals();
    end(logger, 0);
    uint32_t before = used_pages(SAFETY);
    logger = start(LOGGER);
    open_portal();
    fill();
    memset(view(linux_task, linux_page(8)), 7, 8 * PAGE_BYTES);
    news();
    end(logger, 0);
    assert_int_equal(used_pages(SAFETY), before);
    assert_true(is_all(view(linux_task, linux_page(8)), 7, 8 * PAGE_BYTES));
    assert_int_equal(news(), BIT(0));
    assert_int_equal(lend(linux_page(8), 1), BH_E_GONE);
}

TEST(a_portal_of_an_enclave_on_a_grant_is_paid_from_that_grant)
{
    boot_with_portals();
    uint32_t before = used_pages(SAFETY);
    struct bh_grant terms = {MS, 20, 0};
    assert_int_equal(
        CALL(logger, START_STORED, put_name(logger, "logger"), put(logger, &terms, sizeof terms)),
        BH_OK);
    struct task *loader = loader_in(SAFETY);
    assert_int_equal(admit(loader, LOGGER), BH_OK);
    assert_int_equal(CALL(loader, LOAD_FINISH, BH_PROGRAM_START, 0), BH_OK);
    end(loader, BH_OK);
    logger = ready_task(SAFETY, TASK_ENCLAVE);
    assert_non_null(logger->grant);
    uint32_t partitions_use = used_pages(SAFETY), grants_use = logger->account->secure.used;
    open_portal();
    fill();
    assert_int_equal(used_pages(SAFETY), partitions_use);
    assert_int_equal(logger->account->secure.used, grants_use + 5);
    end(logger, 0);
    assert_int_equal(used_pages(SAFETY), before);
}

TEST(linux_is_rung_once_until_it_takes_the_news)
{
    boot_with_room();
    CALL(logger, WAIT, 0, 0, NEVER);
    running();
    assert_int_equal(news(), BIT(0));
    host.doorbells = 0;
    for (unsigned round = 1; round <= 2; round++) {
        for (unsigned ring = 0; ring < 5; ring++) {
            assert_int_equal(CALL(logger, PORTAL_RING, handle), BH_OK);
            running();
        }
        assert_int_equal(host.doorbells, round);
        assert_int_equal(CALL(linux_task, PORTAL_NEWS, board->pool_address), BH_E_ADDRESS);
        assert_int_equal(news(), BIT(0));
        assert_int_equal(news(), 0);
    }
}

TEST(linux_wakes_a_sleeper_and_its_leaving_takes_no_page_away)
{
    boot_with_room();
    assert_int_equal(lend(linux_page(8), 1), 1);
    for (int leaves = 0; leaves < 2; leaves++) {
        assert_int_equal(CALL(logger, WAIT, handle, 1, NEVER), BH_E_TIMEOUT);
        assert_ptr_equal(running(), linux_task);
        assert_int_equal(CALL(linux_task, PORTAL_WAKE, ticket, leaves), BH_OK);
        assert_ptr_equal(running(), logger);
        assert_int_equal(logger->thread->context.result, BH_OK);
        assert_int_equal(CALL(logger, PORTAL_LENT, handle), leaves ? BH_E_GONE : 1);
        assert_int_equal(info(0).is_left, leaves);
    }
    assert_int_equal(lend(linux_page(9), 1), BH_E_QUOTA);
    assert_int_equal(pte_address(translation(logger, portal_page(0))), linux_page(8));
}

TEST(a_thread_can_wake_another_through_the_portal_without_linux)
{
    boot_with_room();
    news();
    struct thread *second = add_thread(logger, BH_INHERIT);
    assert_int_equal(CALL_FROM(second, WAIT, handle, 1, NEVER), BH_E_TIMEOUT);
    assert_int_equal(CALL(logger, PORTAL_RING, handle, true), BH_OK);
    running();
    assert_int_equal(second->state, THREAD_READY);
    assert_int_equal(news(), 0);
}

TEST(closing_a_portal_wakes_a_thread_that_sleeps_on_it)
{
    boot_with_room();
    struct thread *second = add_thread(logger, BH_INHERIT);
    assert_int_equal(CALL_FROM(second, WAIT, handle, 1, NEVER), BH_E_TIMEOUT);
    assert_int_equal(CALL(logger, CLOSE, handle), BH_OK);
    running();
    assert_int_equal(second->state, THREAD_READY);
    assert_int_equal(CALL_FROM(second, WAIT, handle, 1, NEVER), BH_E_INVALID);
}

TEST(after_a_restart_a_portal_reaches_nothing_of_the_new_linuxs)
{
    boot_with_room();
    fill();
    CALL(logger, WAIT, handle, 1, NEVER);
    for (unsigned life = 0; life < 2; life++) {
        host.forgotten_asid = 0;
        restart_linux();
        assert_space_forgotten();
        for (uint64_t page = 0; page < MOST; page++) {
            assert_int_equal(translation(logger, portal_page(page)), 0);
            assert_true(portal_mend(logger, (user_addr){portal_page(page) + 8}));
            uint64_t entry = translation(logger, portal_page(page));
            assert_int_equal(entry, translation(logger, portal_page(0)));
            assert_true(pte_writable(entry) && entry & PTE_UXN && !(entry & PTE_NS));
            assert_true(pte_address(entry) - board->pool_address < board->pool_bytes);
        }
    }
    assert_true(
        is_all(arch_virtual(pte_address(translation(logger, portal_page(0)))), 0, PAGE_BYTES));
    assert_false(portal_mend(logger, (user_addr){portal_page(MOST)}));
    assert_false(portal_mend(logger, (user_addr){portal_page(0) - 1}));
    assert_ptr_equal(running(), logger);
    assert_int_equal(CALL(logger, PORTAL_LENT, handle), BH_E_GONE);
    assert_true(info(0).is_left);
}

TEST(a_portal_that_is_opened_again_during_a_restart_is_kept_for_the_new_linux)
{
    boot_with_room();
    fill();
    news();
    assert_true(restart_begin(linux_task));
    while (CALL(logger, PORTAL_LENT, handle) != BH_E_GONE)
        restart_step(linux_task);
    assert_int_equal(CALL(logger, CLOSE, handle), BH_OK);
    assert_int_equal(CALL(logger, PORTAL_OPEN, 0), handle);
    assert_int_equal(CALL(logger, PORTAL_GROW, handle), TABLE);
    while (linux_task->thread->state == THREAD_RESTARTING)
        restart_step(linux_task);
    assert_int_equal(news(), BIT(0));
    ticket = info(0).ticket;
    assert_int_equal(lend(linux_page(8), 1), 1);
}
