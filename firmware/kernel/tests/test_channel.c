#include "fixture.h"
#include "kernel/core/channel.h"
#include "kernel/core/restart.h"
#include "kernel/core/view.h"
#include "pte.h"

/* PILOT has the channel, and LOGGER is its client. */
enum { CLIENT = LOGGER, PAGES = 3, EXCHANGE_PAGE = 16, CODE = BH_READ | BH_EXECUTE };
enum { CODE_ADDRESS = BH_PROGRAM_START, DATA_ADDRESS = BH_PROGRAM_START + BH_PAGE_BYTES };

static struct channel *channel;

static void write_rules(void)
{
    table->channel_count = 1;
    table->channels[0] = (struct bh_channel_rule){CLIENT, PILOT};
    table->programs[CLIENT].partition = LINUX;
    table->programs[CLIENT].starters = BIT(LINUX);
    table->programs[PILOT].shared_pages = PAGES;
    table->partitions[SAFETY].fenced_pages = PAGES;
    table->partitions[LINUX].fenced_pages = BH_CLIENT_PAGES;
    table->linux_restarts = 1;
}

static void boot_with_channel(void)
{
    write_rules();
    boot();
    channel = channel_of_client(CLIENT);
}

static int give_filled(struct task *loader, uint64_t address, uint64_t access, uint8_t fill)
{
    assert_int_equal(CALL(loader, MAP, BH_STACK_START, READ_WRITE), BH_OK);
    memset(view(loader, BH_STACK_START), fill, PAGE_BYTES);
    return CALL(loader, LOAD_GIVE, BH_STACK_START, address, access);
}

static int admit_signed_by(struct task *loader, unsigned partition)
{
    return CALL(loader, LOAD_ADMIT, put_name(loader, table->programs[CLIENT].name),
                put_name(loader, table->partitions[partition].name));
}

static struct task *admitted_loader(void)
{
    struct task *loader = linux_begins_load();
    assert_int_equal(admit_signed_by(loader, SAFETY), BH_OK);
    return loader;
}

static void finish(struct task *loader)
{
    assert_int_equal(CALL(loader, LOAD_FINISH, CODE_ADDRESS, 7), BH_OK);
    end(loader, BH_OK);
}

static void load_client(void)
{
    struct task *loader = admitted_loader();
    assert_int_equal(give_filled(loader, DATA_ADDRESS, READ_WRITE, 0xda), BH_OK);
    assert_int_equal(give_filled(loader, CODE_ADDRESS, CODE, 0xc0), BH_OK);
    finish(loader);
}

static int run_with(uint64_t exchange)
{
    host.open_view = NULL;
    int status = CALL(linux_task, CLIENT_RUN, 0, exchange);
    assert_ptr_equal(host.open_view, status == BH_OK ? channel : NULL);
    return status;
}

static int run(void)
{
    return run_with(linux_page(EXCHANGE_PAGE));
}

/* As the hardware would walk stage 2. */
static uint64_t in_view(uint64_t address)
{
    return translation_in(&(struct space){.root = channel->tables->root}, address);
}

static uint64_t access_in_view(uint64_t address)
{
    uint64_t entry = in_view(address);
    if (!pte_valid(entry))
        return 0;
    return ((entry & PTE_S2_READ_WRITE) == PTE_S2_READ_WRITE ? READ_WRITE : BH_READ) |
           (entry & PTE_S2_XN ? 0 : BH_EXECUTE);
}

static bool is_within(uint64_t address, uint64_t start, uint64_t pages)
{
    return address - start < pages * PAGE_BYTES;
}

TEST(a_view_holds_the_measured_pages_the_channel_and_the_exchange_alone)
{
    boot_with_channel();
    load_client();
    assert_int_equal(run(), BH_OK);
    for (uint64_t at = 0; at < UINT64_C(2) * BH_VIEW_END; at += PAGE_BYTES) {
        bool is_exchange = is_within(at, BH_EXCHANGE_START, BH_EXCHANGE_PAGES);
        uint64_t expected = at == VIEW_STAGE1_ADDRESS ? BH_READ : 0;
        if (at == CODE_ADDRESS)
            expected = CODE;
        if (at == DATA_ADDRESS || is_within(at, BH_CHANNEL_START, PAGES) || is_exchange)
            expected = READ_WRITE;
        assert_int_equal(access_in_view(at), expected);
        if (expected)
            assert_int_equal(is_within(pte_address(in_view(at)), linux_page(0), LINUX_PAGES),
                             is_exchange);
    }
    assert_int_equal(access_in_view(VIEW_VECTORS_ADDRESS), 0);
    assert_true(is_all(arch_virtual(pte_address(in_view(DATA_ADDRESS))), 0xda, PAGE_BYTES));
    assert_true(is_all(host.published_code, 0xc0, PAGE_BYTES));
    assert_ptr_equal(host.published_code, arch_virtual(pte_address(in_view(CODE_ADDRESS))));
    assert_int_equal(channel->registers.entry, CODE_ADDRESS);
    assert_int_equal(channel->registers.argument, 7);
}

TEST(only_the_enclaves_partition_signs_its_client)
{
    boot_with_channel();
    struct task *loader = linux_begins_load();
    for (unsigned partition = 0; partition < rules->partition_count; partition++)
        if (partition != SAFETY)
            assert_int_equal(admit_signed_by(loader, partition), BH_E_DENIED);
    assert_int_equal(admit_signed_by(loader, SAFETY), BH_OK);
}

TEST(linux_may_take_the_name_of_a_client_but_not_of_its_enclave)
{
    boot_with_channel();
    uint64_t name = put_name(linux_task, rules->programs[CLIENT].name);
    assert_int_equal(CALL(linux_task, PROCESS_FIND, name, linux_page(1)), CLIENT);
    kernel_name_linux_caller(linux_task, CLIENT);
    assert_int_equal(linux_task->program, CLIENT);
    kernel_name_linux_caller(linux_task, PILOT);
    assert_int_equal(linux_task->program, BH_PROGRAM_LINUX);
}

TEST(no_page_of_a_client_is_both_writable_and_executable)
{
    boot_with_channel();
    assert_int_equal(give_filled(admitted_loader(), CODE_ADDRESS, CODE | BH_WRITE, 1), BH_OK);
    assert_int_equal(access_in_view(CODE_ADDRESS), READ_WRITE);
}

TEST(an_image_cannot_reach_beyond_the_clients_own_addresses)
{
    const uint64_t outside[] = {BH_CHANNEL_START, VIEW_STAGE1_ADDRESS, CODE_ADDRESS + 8, NEVER};
    boot_with_channel();
    struct task *loader = admitted_loader();
    for (size_t i = 0; i < ARRAY_COUNT(outside); i++)
        assert_int_equal(CALL(loader, LOAD_GIVE, SCRATCH, outside[i], CODE), BH_E_ADDRESS);
    assert_int_equal(CALL(loader, LOAD_GIVE, SCRATCH + 8, CODE_ADDRESS, CODE), BH_E_ADDRESS);
}

TEST(a_client_runs_only_once_its_load_is_finished_and_then_cannot_be_changed)
{
    boot_with_channel();
    assert_int_equal(run(), BH_E_GONE);
    struct task *loader = admitted_loader();
    assert_int_equal(give_filled(loader, CODE_ADDRESS, CODE, 1), BH_OK);
    assert_int_equal(run(), BH_E_GONE);
    assert_int_equal(CALL(loader, LOAD_FINISH, CODE_ADDRESS), BH_OK);
    assert_int_equal(run(), BH_OK);
    assert_int_equal(give_filled(loader, CODE_ADDRESS, CODE, 2), BH_E_INVALID);
    assert_int_equal(CALL(loader, LOAD_FINISH, DATA_ADDRESS), BH_E_INVALID);
    assert_int_equal(run(), BH_E_BUSY);
}

TEST(a_failed_load_leaves_no_client_and_costs_nothing_afterwards)
{
    boot_with_channel();
    load_client();
    uint32_t used = used_pages(LINUX);
    struct task *loader = admitted_loader();
    assert_int_equal(give_filled(loader, CODE_ADDRESS, CODE, 1), BH_OK);
    end(loader, BH_E_HASH);
    assert_int_equal(run(), BH_E_GONE);
    assert_int_equal(used_pages(LINUX), used);
}

TEST(a_running_client_is_not_replaced)
{
    boot_with_channel();
    load_client();
    assert_int_equal(run(), BH_OK);
    struct task *loader = linux_begins_load();
    assert_int_equal(admit_signed_by(loader, SAFETY), BH_E_LIMIT);
    assert_int_equal(give_filled(loader, CODE_ADDRESS, CODE, 2), BH_E_INVALID);
    assert_int_equal(access_in_view(CODE_ADDRESS), CODE);
}

TEST(a_new_client_inherits_no_page_and_no_cached_translation)
{
    boot_with_channel();
    load_client();
    assert_int_equal(run(), BH_OK);
    channel_end(channel, 0);
    assert_int_equal(run(), BH_E_GONE);
    finish(admitted_loader());
    unsigned forgotten = host.views_forgotten;
    assert_int_equal(run_with(linux_page(EXCHANGE_PAGE + 1)), BH_OK);
    assert_int_equal(host.views_forgotten, forgotten + 1);
    assert_int_equal(access_in_view(DATA_ADDRESS), 0);
    assert_int_equal(pte_address(in_view(BH_EXCHANGE_START)), linux_page(EXCHANGE_PAGE + 1));
}

TEST(the_exchange_is_linuxs_own_memory_and_stays_where_it_is)
{
    boot_with_channel();
    load_client();
    const uint64_t refused[] = {arch_physical(channel->pages),
                                arch_physical(channel->image),
                                arch_physical(channel->tables),
                                linux_page(LINUX_PAGES - BH_EXCHANGE_PAGES + 1),
                                linux_page(1) + 8,
                                NEVER};
    for (size_t i = 0; i < ARRAY_COUNT(refused); i++) {
        assert_int_equal(run_with(refused[i]), BH_E_ADDRESS);
        assert_int_equal(last_event(LINUX, BH_EVENT_DENIED)->a, BH_CALL_CLIENT_RUN);
    }
    assert_int_equal(access_in_view(BH_EXCHANGE_START), 0);
    assert_int_equal(run(), BH_OK);
    channel_pause(channel);
    assert_int_equal(run_with(linux_page(EXCHANGE_PAGE + 1)), BH_E_ADDRESS);
    assert_int_equal(run(), BH_OK);
}

static int open_channel(struct task *pilot)
{
    int handle = CALL(pilot, PORTAL_OPEN, 0);
    assert_int_equal(CALL(pilot, PORTAL_GROW, handle), PAGES);
    assert_int_equal(CALL(pilot, PORTAL_LENT, handle), PAGES);
    for (uint64_t at = 0; at < PAGES * PAGE_BYTES; at += PAGE_BYTES)
        assert_int_equal(pte_address(translation(pilot, PORTAL_START + at)),
                         pte_address(in_view(BH_CHANNEL_START + at)));
    assert_false(pte_valid(translation(pilot, PORTAL_START + PAGES * PAGE_BYTES)));
    return handle;
}

TEST(linux_cannot_lend_to_a_channel_wake_it_or_leave_it)
{
    boot_with_channel();
    struct task *pilot = start(PILOT);
    int handle = CALL(pilot, PORTAL_OPEN, 0);
    uint64_t ticket = latest_ticket(0);
    assert_int_equal(CALL(linux_task, PORTAL_LEND, ticket, linux_page(20), 1), BH_E_DENIED);
    assert_int_equal(CALL(linux_task, PORTAL_WAKE, ticket, false), BH_E_DENIED);
    assert_int_equal(CALL(linux_task, PORTAL_WAKE, ticket, true), BH_E_DENIED);
    assert_int_equal(CALL(pilot, PORTAL_LENT, handle), 0);
}

TEST(a_channel_outlasts_its_enclave_and_linux_and_its_client_does_not)
{
    boot_with_channel();
    struct task *pilot = start(PILOT);
    open_channel(pilot);
    memset(channel->pages, 0x5a, PAGES * PAGE_BYTES);
    end(pilot, 0);
    pilot = start(PILOT);
    int handle = open_channel(pilot);
    load_client();

    for (unsigned part = 0; part < BH_LINUX_PARTS; part++)
        table->linux_parts[part].address = linux_page(0);
    assert_true(restart_begin(linux_task));
    while (linux_task->thread->state == THREAD_RESTARTING)
        restart_step(linux_task);
    assert_int_equal(CALL(pilot, PORTAL_LENT, handle), PAGES);
    assert_true(pte_valid(translation(pilot, PORTAL_START)));
    assert_int_equal(last_event(LINUX, BH_EVENT_EXIT)->program, CLIENT);
    assert_int_equal(run(), BH_E_GONE);
    assert_true(is_all(channel->pages, 0x5a, PAGES * PAGE_BYTES));
}

TEST(a_client_can_ring_and_take_notes_and_no_more)
{
    boot_with_channel();
    struct task *pilot = start(PILOT);
    int handle = open_channel(pilot);
    while (pilot->thread->state == THREAD_READY) /* A new handle may have news. */
        CALL(pilot, WAIT, handle, 1, NEVER);
    for (uint64_t number = 0; number <= BH_CALL_COUNT; number++)
        if (number != BH_CALL_PORTAL_RING && number != BH_CALL_NOTE)
            assert_int_equal(channel_serve(channel, number, (uint64_t[4]){0}), BH_E_DENIED);
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(channel_serve(channel, BH_CALL_PORTAL_RING, NULL), BH_OK);
    assert_ptr_equal(running(), pilot);
    assert_int_equal(channel_serve(channel, BH_CALL_NOTE, (uint64_t[4]){3, 4}), BH_OK);
    assert_int_equal(last_event(LINUX, BH_EVENT_NOTE)->program, CLIENT);

    kernel_name_linux_caller(linux_task, CLIENT); /* as its launcher does, to log for it */
    assert_int_equal(CALL(linux_task, NOTE, 3, 4), BH_OK);
    assert_int_equal(last_event(LINUX, BH_EVENT_NOTE)->program, CLIENT);
}

TEST(whatever_linux_does_a_client_runs_only_whole_and_on_one_core)
{
    boot_with_channel();
    struct task *loader = NULL;
    bool is_whole = false, is_running = false;
    unsigned runs = 0;
    for (unsigned step = 0; step < 3000; step++) {
        uint64_t choice = random_below(5);
        if (choice == 0 && !loader) {
            loader = linux_begins_load();
            assert_int_equal(admit_signed_by(loader, SAFETY), is_running ? BH_E_LIMIT : BH_OK);
            is_whole &= is_running;
        } else if (choice == 1 && loader) {
            if (random_below(2) && CALL(loader, LOAD_FINISH, CODE_ADDRESS) == BH_OK) {
                assert_false(is_running);
                is_whole = true;
            }
            end(loader, BH_OK);
            loader = NULL;
        } else if (choice == 2 && is_running) {
            is_running = false;
            is_whole = random_below(4);
            is_whole ? channel_pause(channel) : channel_end(channel, 0);
        } else {
            assert_int_equal(run() == BH_OK, is_whole && !is_running);
            runs += is_whole && !is_running;
            is_running |= is_whole;
        }
    }
    assert_true(runs > 100);
}

TEST(boot_refuses_a_channel_that_its_partition_cannot_pay_for)
{
    write_rules();
    table->partitions[SAFETY].fenced_pages--;
    assert_stops(boot(), "fenced memory is too small");
}
