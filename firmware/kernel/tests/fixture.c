#include "fixture.h"

#include <stdlib.h>

#include "kernel/core/call.h"
#include "kernel/core/life.h"
#include "kernel/core/load.h"
#include "kernel/core/page.h"
#include "pte.h"

enum { MAX_STEPS = 1000000, WAITING_STEPS = 32, ANYONE = BIT(SAFETY) | BIT(MISSION) | BIT(LINUX) };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the table has to come first
static struct flash {
    struct bh_rules rules;
    _Alignas(BH_PAGE_BYTES) uint8_t loader[2 * BH_PAGE_BYTES];
    uint8_t image[IMAGE_BYTES];
} flash;

#define STORED .image_offset = offsetof(struct flash, image), .image_bytes = IMAGE_BYTES
#define PUBLISHES                                                                                  \
    {                                                                                              \
        INTERVAL, BURST, SLOTS, SPARES                                                             \
    }

static const struct bh_partition_rule partition_rules[PARTITIONS] = {
    {"safety", {1}, 4 * MS, PERIOD, 256, BH_PARTITION_MAY_SHUTDOWN, BIT(AUTOPILOT), .cores = 1},
    {"mission", {2}, 2 * MS, PERIOD, 128, .cores = 1},
    {"linux", {0}, 3 * MS, PERIOD, 64, BH_PARTITION_TAKES_IDLE, BIT(SHELL), .cores = 1},
};

static const struct bh_program_rule program_rules[PROGRAMS] = {
    {"pilot", SAFETY, 4, PERIOD, 6 * MS, ANYONE, 1, STORED},
    {"logger", SAFETY, 2, 0, 0, ANYONE, 2, STORED},
    {"survey", MISSION, 0, 0, 0, ANYONE, 2, STORED},
    {.name = "vision", .partition = LINUX},
};

static const struct bh_topic_rule topic_rules[TOPICS] = {
    {"pose", MESSAGE_BYTES, BIT(MISSION) | BIT(LINUX), SLOTS, MISSION,
     .publishers = {[SAFETY] = PUBLISHES}},
    {"goals", MESSAGE_BYTES, BIT(SAFETY), SLOTS, SAFETY,
     .publishers = {[MISSION] = PUBLISHES, PUBLISHES}},
    {"inner", MESSAGE_BYTES, BIT(SAFETY), .publishers = {[SAFETY] = PUBLISHES}},
};

static struct bh_trace_window window;
static const uint8_t seed[BH_SEED_BYTES] = "secret";
struct board host_board = {
    .rules = &flash.rules,
    .trace = &window,
    .seed = seed,
    .linux_bytes = LINUX_PAGES * PAGE_BYTES,
    .serial = &host_serial,
    .card_pages = {[CARD] = CARD_PAGE},
    .unmask_card = host_unmask_card,
};

struct bh_rules *const table = &flash.rules;
struct task *linux_task;
int image_share;
uint64_t spun_ticks[UINT8_MAX + 1];

__attribute__((constructor)) static void write_flash(void)
{
    *table = (struct bh_rules){
        .magic = BH_RULES_MAGIC,
        .version = BH_RULES_VERSION,
        .partition_count = PARTITIONS,
        .program_count = PROGRAMS,
        .topic_count = TOPICS,
        .linux_partition = LINUX,
        .core_count = 1,
        .loader_offset = offsetof(struct flash, loader),
        .loader_bytes = sizeof flash.loader,
        .device_names = {"autopilot", "shell", "spare", "card"},
    };
    memcpy(table->partitions, partition_rules, sizeof partition_rules);
    memcpy(table->programs, program_rules, sizeof program_rules);
    memcpy(table->topics, topic_rules, sizeof topic_rules);
    random_fill(flash.image, sizeof flash.image);
}

static void *memory_of(uint64_t bytes, uint8_t fill)
{
    return memset(aligned_alloc(PAGE_BYTES, bytes), fill, bytes);
}

void boot(void)
{
    /* Not a page more than the quotas, and none of it zero. */
    for (unsigned id = 0; id < table->partition_count; id++) {
        host_board.pool_bytes += table->partitions[id].quota_pages * PAGE_BYTES;
        host_board.fenced_bytes += table->partitions[id].fenced_pages * PAGE_BYTES;
    }
    host_board.fenced_address = arch_physical(memory_of(host_board.fenced_bytes, 0xa5));
    host_board.pool_address = arch_physical(memory_of(host_board.pool_bytes, 0xa5));
    uint64_t window_bytes = table->tenancy.window_pages * PAGE_BYTES;
    host_board.linux_address = arch_physical(memory_of(host_board.linux_bytes + window_bytes, 0));
    window_reset(linux_page(LINUX_PAGES), table->tenancy.window_pages);
    guard_pool(arch_virtual(host_board.pool_address), host_board.pool_bytes);
    linux_task = kernel_init(&host_board);
    image_share = share_pages(1, SHARED_PAGES);
}

int call_from(struct thread *thread, uint64_t number, const uint64_t arguments[4])
{
    thread->context.result = call_dispatch(thread, number, arguments);
    return (int)thread->context.result;
}

int make_call(struct task *task, uint64_t number, const uint64_t arguments[4])
{
    return call_from(task->thread, number, arguments);
}

void *view(const struct task *task, uint64_t address)
{
    if (task->kind == TASK_LINUX)
        return arch_virtual(address);
    void *bytes = space_resolve(task->space, (user_addr){address}, BH_READ);
    assert_non_null(bytes);
    return bytes;
}

/* The halves of the page take turns, so that a call can have two such arguments. */
uint64_t put(struct task *task, const void *data, size_t bytes)
{
    static uint64_t half;
    half ^= PAGE_BYTES / 2;
    assert_true(bytes <= PAGE_BYTES / 2);
    uint64_t address = (task->kind == TASK_LINUX ? linux_page(0) : SCRATCH) + half;
    memcpy(view(task, address), data, bytes);
    return address;
}

uint64_t put_name(struct task *task, const char *text)
{
    struct name name = {0};
    strncpy(name.text, text, sizeof name.text - 1);
    return put(task, &name, sizeof name);
}

uint64_t translation(const struct task *task, uint64_t address)
{
    return translation_in(task->space, address);
}

uint64_t translation_in(const struct space *space, uint64_t address)
{
    uint64_t entry = pte_table(arch_physical(space->root));
    for (unsigned shift = 30; shift >= 12 && pte_valid(entry); shift -= 9)
        entry = ((const uint64_t *)arch_virtual(pte_address(entry)))[(address >> shift) % 512];
    return entry;
}

uint64_t linux_page(uint64_t page)
{
    return host_board.linux_address + page * PAGE_BYTES;
}

int share_pages(uint64_t first, uint64_t pages)
{
    struct bh_extent extent = {linux_page(first), pages};
    return CALL(linux_task, SHARE, put(linux_task, &extent, sizeof extent), 1);
}

uint64_t latest_ticket(unsigned portal)
{
    uint64_t address = linux_page(LINUX_PAGES - 1) + portal * sizeof(struct bh_portal_info);
    CALL(linux_task, PORTAL_INFO, portal, address);
    return ((struct bh_portal_info *)view(linux_task, address))->ticket;
}

struct task *ready_task(unsigned partition, enum task_kind kind)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        struct list *ready = &partitions[partition].server->ready[level];
        for (struct list *link = ready->previous; link != ready; link = link->previous) {
            struct task *task = thread_of(CONTAINER_OF(link, struct runner, link))->task;
            if (task->kind != kind)
                continue;
            if (task->thread->state == THREAD_PREPARING)
                load_prepare(task);
            return task;
        }
    }
    return NULL;
}

struct task *loader_in(unsigned partition)
{
    struct task *loader = ready_task(partition, TASK_LOADER);
    assert_non_null(loader);
    assert_int_equal(CALL(loader, MAP, SCRATCH, READ_WRITE), BH_OK);
    return loader;
}

struct task *linux_begins_load(void)
{
    assert_int_equal(CALL(linux_task, START_SHARED, image_share, IMAGE_BYTES), BH_OK);
    return loader_in(LINUX);
}

int admit(struct task *loader, unsigned program)
{
    const struct bh_program_rule *rule = &table->programs[program];
    return CALL(loader, LOAD_ADMIT, put_name(loader, rule->name),
                put_name(loader, table->partitions[rule->partition].name));
}

int give_page(struct task *loader, uint64_t address, uint64_t access)
{
    int status = CALL(loader, MAP, BH_STACK_START, READ_WRITE);
    return status < 0 ? status : CALL(loader, LOAD_GIVE, BH_STACK_START, address, access);
}

void end(struct task *task, int status)
{
    if (task->thread->state != THREAD_DYING)
        assert_int_equal(CALL(task, EXIT, status), BH_OK);
    for (unsigned retired = host.retired_contexts; retired == host.retired_contexts;)
        life_end_step(task->thread);
}

struct task *start(unsigned program)
{
    struct task *loader = linux_begins_load();
    assert_int_equal(admit(loader, program), BH_OK);
    assert_int_equal(give_page(loader, SCRATCH, READ_WRITE), BH_OK);
    assert_int_equal(CALL(loader, LOAD_FINISH, BH_PROGRAM_START, 0), BH_OK);
    end(loader, BH_OK);
    const struct bh_program_rule *rule = &table->programs[program];
    struct list *newest =
        server_on(&partitions[rule->partition], rule->core)->ready[rule->priority + 1].previous;
    return thread_of(CONTAINER_OF(newest, struct runner, link))->task;
}

struct thread *add_thread(struct task *task, int core)
{
    struct bh_thread_request request = {.priority = BH_INHERIT, .core = core};
    assert_int_equal(CALL(task, THREAD_START, put(task, &request, sizeof request)), BH_OK);
    return CONTAINER_OF(task->threads.previous, struct thread, sibling);
}

static bool may_wait_for_tenants(void)
{
    return table->tenancy.count && linux_task->thread->state == THREAD_RESTARTING &&
           this_core()->turn.runner == &linux_task->thread->runner;
}

struct thread *running_thread(void)
{
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        host_interrupts();
        struct thread *thread = kernel_step();
        if (thread || this_core()->alarm_ticks > host.now_ticks)
            return thread;
        if (step >= WAITING_STEPS && may_wait_for_tenants()) {
            this_core()->alarm_ticks = host.now_ticks + MS / 2;
            return NULL;
        }
    }
    panic("endless work");
}

struct task *running(void)
{
    struct thread *thread = running_thread();
    return thread ? thread->task : NULL;
}

/* To the alarm, as only that takes the core from a thread that makes no call. */
static void spin(uint64_t end_ticks)
{
    const struct task *task = running();
    uint64_t until_ticks = min(end_ticks, this_core()->alarm_ticks);
    assert_in_range(until_ticks, host.now_ticks + 1, NEVER - 1);
    if (task)
        spun_ticks[task->program] += until_ticks - host.now_ticks;
    host.now_ticks = until_ticks;
}

void run_until(uint64_t ticks)
{
    while (host.now_ticks < ticks)
        spin(ticks);
    running();
}

void run_until_running(const struct task *task)
{
    for (unsigned step = 0; running() != task; step++) {
        assert_true(step < MAX_STEPS);
        spin(NEVER);
    }
}

void work(const struct task *task, uint64_t ticks)
{
    uint64_t goal_ticks = spun_ticks[task->program] + ticks;
    while (spun_ticks[task->program] < goal_ticks) {
        run_until_running(task);
        spin(host.now_ticks + goal_ticks - spun_ticks[task->program]);
    }
}

void linux_sleeps(void)
{
    running();
    thread_wait(linux_task->thread, NULL, 0, NEVER);
}

uint32_t used_pages(unsigned partition)
{
    return partitions[partition].account.secure.used;
}

void leave_pages(unsigned partition, uint32_t pages)
{
    while (used_pages(partition) + pages < table->partitions[partition].quota_pages)
        assert_non_null(page_alloc(&partitions[partition].account));
}

struct bh_trace_ring *trace_of(unsigned partition)
{
    return &window.rings[0][partition];
}

/* Counts `n` down by each record that it passes. */
static const struct bh_record *seek(unsigned partition, enum bh_event event, unsigned *n)
{
    const struct bh_trace_ring *ring = trace_of(partition);
    for (uint64_t at = ring->tail; at < ring->head; at++) {
        const struct bh_record *record = &ring->records[at % BH_TRACE_RECORDS];
        if (record->event == event && (*n)-- == 0)
            return record;
    }
    return NULL;
}

unsigned count_events(unsigned partition, enum bh_event event)
{
    unsigned left = BH_TRACE_RECORDS;
    seek(partition, event, &left);
    return BH_TRACE_RECORDS - left;
}

const struct bh_record *nth_event(unsigned partition, enum bh_event event, unsigned n)
{
    const struct bh_record *record = seek(partition, event, &n);
    assert_non_null(record);
    return record;
}

const struct bh_record *last_event(unsigned partition, enum bh_event event)
{
    return nth_event(partition, event, count_events(partition, event) - 1);
}
