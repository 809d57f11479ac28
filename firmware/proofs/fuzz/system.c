#include "system.h"

#include <sanitizer/asan_interface.h>

#include "arguments.h"
#include "audit.h"
#include "donations.h"
#include "fuzz.h"
#include "kernel/core/restart.h"

enum {
    MAX_TASKS = 256,
    RING_PAGE = 1, /* of Linux's: the first of image_share */
    INFO_OFFSET = 64,
    WIND_UP_PERIODS = 4,
    RESTART_PERIODS = 8 * TENANTS,
};

/* Who was left running on each core. NULL: the core is idle, or in the kernel. */
static struct thread *current[CORES];

/* Those that have run. One may be asleep for good, and then no list of the kernel's has it. */
static struct task *tasks[MAX_TASKS];
static unsigned task_count;

static struct bh_tenancy_rule tenancy;

static unsigned place_of(const struct task *task)
{
    unsigned place = 0;
    while (place < task_count && tasks[place] != task)
        place++;
    return place;
}

static void audit_portals(bool linux_is_new)
{
    for (unsigned i = 0; i < task_count; i++)
        if (tasks[i]->portal && !tasks[i]->ending && tasks[i]->kind != TASK_GUEST)
            audit_portal(tasks[i], linux_is_new);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void __real_task_free(struct task *task);

void __wrap_task_free(struct task *task)
{
    unsigned place = place_of(task);
    if (place < task_count)
        tasks[place] = tasks[--task_count];
    if (task == zygote)
        zygote = NULL;
    __real_task_free(task);
}

void __real_arch_boot_linux(void);

void __wrap_arch_boot_linux(void)
{
    audit_portals(true);
    donations_audit_restart();
    __real_arch_boot_linux();
}
// NOLINTEND(bugprone-reserved-identifier)

static void add_patterns(void)
{
    const struct bh_publisher_rule publishes = {INTERVAL, BURST, SLOTS, SPARES};
    table->topics[LOGS] = (struct bh_topic_rule){"log-",
                                                 MESSAGE_BYTES,
                                                 BIT(SAFETY) | BIT(LINUX),
                                                 SLOTS,
                                                 .flags = BH_TOPIC_PATTERN,
                                                 .publishers = {publishes, publishes, publishes},
                                                 .most_open = {2, 2, 2}};
    table->topics[X_LOGS] = (struct bh_topic_rule){"log-x",
                                                   MESSAGE_BYTES,
                                                   BIT(MISSION),
                                                   SLOTS,
                                                   .flags = BH_TOPIC_PATTERN,
                                                   .publishers = {[LINUX] = publishes},
                                                   .most_open = {0, 1, 1}};
    table->topics[CATCH_ALL] =
        (struct bh_topic_rule){"", MESSAGE_BYTES, BIT(MISSION) | BIT(LINUX),
                               .flags = BH_TOPIC_PATTERN, .most_open = {0, 3, 3}};
    table->topic_count = ALL_TOPICS;
}

static void add_core_and_threads(void)
{
    table->core_count = CORES;
    table->partitions[SAFETY].cores = table->partitions[MISSION].cores = BIT(CORES) - 1;
    table->programs[SURVEY].priority = 1;
    table->programs[SURVEY].instances = BH_MAX_GRANT_DEPTH + 2;
    for (unsigned program = PILOT; program <= SURVEY; program++)
        table->programs[program].threads = 4;
    table->programs[REMOTE] = table->programs[PILOT];
    memcpy(table->programs[REMOTE].name, "remote", sizeof "remote");
    table->programs[REMOTE].core = 1;
}

static void add_hosting(void)
{
    table->partitions[HOSTING] = (struct bh_partition_rule){
        "tenants", .budget_us = TENANTS * TENANT_TICKS / 2 + BH_LEAST_GRANT_US, .period_us = PERIOD,
        .quota_pages = (TENANTS + 1) * TENANT_PAGES, .cores = 1};
    table->programs[ZYGOTE] = table->programs[LOGGER];
    memcpy(table->programs[ZYGOTE].name, "zygote", sizeof "zygote");
    table->programs[ZYGOTE].partition = HOSTING;
    add_tenancy(ZYGOTE);
    table->tenancy.budget_us = TENANT_TICKS / 2;
    tenancy = table->tenancy;
    table->partition_count = ALL_PARTITIONS;
    table->program_count = ALL_PROGRAMS;
}

/* Without it Linux is the lowest partition, which the scheduler treats differently. */
static void choose_hosting(bool has_tenants, unsigned core)
{
    table->tenancy = has_tenants ? tenancy : (struct bh_tenancy_rule){0};
    table->partition_count = has_tenants ? ALL_PARTITIONS : PARTITIONS;
    table->program_count = has_tenants ? ALL_PROGRAMS : ZYGOTE;
    table->partitions[HOSTING].cores = BIT(core);
    table->programs[ZYGOTE].core = core;
    host_board.pool_bytes = 0;
    for (unsigned id = 0; id < table->partition_count; id++)
        host_board.pool_bytes += table->partitions[id].quota_pages * PAGE_BYTES;
}

void system_init(void)
{
    add_patterns();
    add_core_and_threads();
    add_hosting();
    for (unsigned id = 0; id < PARTITIONS; id++)
        table->partitions[id].shares[AUTOPILOT] = (struct bh_device_share){20000, 3000};
    table->partitions[SAFETY].flags &= ~BH_PARTITION_MAY_SHUTDOWN;
    table->partitions[MISSION].devices |= BIT(CARD);
    /* Small enough for one input to exhaust. */
    table->partitions[SAFETY].quota_pages = 53;
    table->partitions[MISSION].quota_pages = 84;
    table->partitions[LINUX].quota_pages = 36;
    table->partitions[SAFETY].fenced_pages = 2;
    table->partitions[MISSION].fenced_pages = 4;
    table->programs[SURVEY].restarts = 1;
    table->programs[PILOT].shared_pages = table->programs[SURVEY].shared_pages = PORTAL_PAGES;
    table->linux_restarts = UINT32_MAX;
    boot();
    for (unsigned part = 0; part < BH_LINUX_PARTS; part++)
        table->linux_parts[part].address = linux_page(0);
}

static void reboot(enum bh_policy policy)
{
    table->policy = policy;
    memset(&host, 0, sizeof host);
    memset(arch_virtual(board->linux_address), 0, board->linux_bytes);
    ASAN_POISON_MEMORY_REGION(arch_virtual(board->pool_address), board->pool_bytes);
    ASAN_POISON_MEMORY_REGION(arch_virtual(board->fenced_address), board->fenced_bytes);
    window_reset(window_page(0), WINDOW_PAGES);
    memset(current, 0, sizeof current);
    task_count = host_core = 0;
    zygote = NULL;
    linux_task = kernel_init(board);
    audit_begin();
    donations_begin();
    image_share = share_pages(RING_PAGE, SHARED_PAGES);
}

static int open_topic(struct task *task, unsigned topic, enum bh_role role)
{
    uint64_t info = (task == linux_task ? linux_page(0) : SCRATCH) + INFO_OFFSET;
    uint64_t name = put_name(task, table->topics[topic].name);
    int handle = (int)audit_call(task->thread, BH_CALL_TOPIC_OPEN, (uint64_t[]){name, role, info});
    REQUIRE(handle >= 0, "a topic opens as the rules say");
    return handle;
}

static int open_device(struct task *task, unsigned device)
{
    int handle = CALL(task, DEVICE_OPEN, put_name(task, rules->device_names[device]));
    REQUIRE(handle >= 0, "a device opens as the rules say");
    return handle;
}

static struct task *start_with_topics(unsigned program, unsigned published, unsigned subscribed)
{
    struct task *task = start(program);
    int handle = open_topic(task, published, BH_PUBLISHER);
    REQUIRE(CALL(task, TOPIC_MAP, handle, 0, BH_RINGS_START) == BH_OK, "a ring can be mapped");
    open_topic(task, subscribed, BH_SUBSCRIBER);
    return task;
}

static void attach_linux(void)
{
    int handles[] = {open_topic(linux_task, GOALS, BH_PUBLISHER),
                     open_topic(linux_task, POSE, BH_SUBSCRIBER)};
    for (size_t i = 0; i < ARRAY_COUNT(handles); i++)
        REQUIRE(CALL(linux_task, TOPIC_ATTACH, handles[i], image_share) == BH_OK,
                "Linux can attach its topics");
}

static void open_portal(struct task *task)
{
    REQUIRE(CALL(task, PORTAL_GROW, CALL(task, PORTAL_OPEN, 0)) > 0 &&
                CALL(linux_task, PORTAL_LEND, latest_ticket(0), linux_page(RING_PAGE), 2) == 2,
            "a portal opens as the rules say");
}

static struct task *ask_for_clone(uint8_t developer)
{
    REQUIRE(audit_call(linux_task->thread, BH_CALL_TENANT_LOAD,
                       (uint64_t[4]){staged_donation(linux_task, 0, developer)}) >= 0,
            "a tenant is admitted as the rules say");
    return loader_in(LINUX);
}

/* Returns who is to have core 0 first. */
static struct task *begin_tenancy(enum opening opening)
{
    struct task *first = linux_task;
    bool shares_core = table->programs[ZYGOTE].core == 0;
    start_zygote();
    if (opening == AS_ZYGOTE)
        return shares_core ? zygote : first;
    CALL(zygote, FREEZE, CLONE_ENTRY);
    for (uint8_t developer = 0; developer < 2; developer++) {
        struct task *loader = ask_for_clone(developer);
        REQUIRE(clone_zygote(loader) == BH_OK, "a tenant is loaded as the rules say");
        end(loader, BH_OK);
        struct task *tenant = ready_task(HOSTING, TASK_ENCLAVE);
        open_device(tenant, TRUSTED);
        first = shares_core ? tenant : first;
    }
    return opening == AS_CLONING_LOADER ? ask_for_clone(2) : first;
}

void system_begin(enum opening opening, enum bh_policy policy, unsigned tenants_core)
{
    choose_hosting(opening >= AS_ZYGOTE, tenants_core);
    reboot(policy);
    struct task *pilot = start_with_topics(PILOT, POSE, GOALS);
    struct task *survey = start_with_topics(SURVEY, GOALS, POSE);
    open_device(pilot, AUTOPILOT);
    open_portal(pilot);
    REQUIRE(CALL(survey, DEVICE_CONTROL, open_device(survey, CARD), BH_CARD_MAP) > 0,
            "a card's owner can map it");
    attach_linux();
    open_device(linux_task, SHELL);

    struct task *first = opening == AS_PILOT ? pilot : opening == AS_SURVEY ? survey : linux_task;
    if (opening >= AS_ZYGOTE)
        first = begin_tenancy(opening);
    else if (opening >= AS_LOADER)
        first = linux_begins_load();
    if (opening == AS_ADMITTED_LOADER)
        REQUIRE(admit(first, LOGGER) == BH_OK, "a load is admitted as the rules say");
    run_until_running(first);
}

static void choose_on(unsigned core)
{
    host_core = core;
    current[core] = running_thread();
}

void system_step(void)
{
    if (this_core()->must_choose)
        current[host_core] = kernel_step();
}

/* Until no core has given the other more to do. */
static uint64_t settle(void)
{
    do {
        for (unsigned core = 0; core < CORES; core++)
            choose_on(core);
    } while (cores[0].must_choose);
    return min(cores[0].alarm_ticks, cores[1].alarm_ticks);
}

void system_tick(uint64_t until_ticks)
{
    host.now_ticks = min(until_ticks, settle());
    memset(current, 0, sizeof current);
}

struct thread *system_caller(unsigned core)
{
    if (!current[core])
        choose_on(core);
    host_core = current[core] ? core : 0;
    if (!current[host_core])
        choose_on(0);
    while (!current[host_core]) {
        system_tick(host.now_ticks + MS);
        if (linux_task->thread->state == THREAD_WAITING)
            thread_start(linux_task->thread); /* as its own timer would */
        choose_on(0);
    }
    struct task *task = current[host_core]->task;
    if (task != linux_task && place_of(task) == task_count) {
        REQUIRE(task_count < MAX_TASKS, "quotas limit the number of tasks");
        tasks[task_count++] = task;
    }
    return current[host_core];
}

void *system_ring(const struct task *task)
{
    if (task == linux_task)
        return arch_virtual(linux_page(RING_PAGE));
    return space_resolve(task->space, (user_addr){BH_RINGS_START}, BH_WRITE);
}

/* The first fault may only take it to its handler. */
static void crash(struct thread *thread)
{
    kernel_fault(thread, 0, 0, 0);
    if (!thread->task->ending)
        kernel_fault(thread, 0, 0, 0);
    REQUIRE(thread->task->ending, "a fault in a handler ends the enclave");
}

/* A frozen zygote goes last, as its clones have its pages. */
static bool is_spared(const struct task *task)
{
    return task == linux_task || task->tenant ||
           (task == zygote && task->thread->state == THREAD_HALTED);
}

static bool crash_whoever_runs(void)
{
    settle();
    for (host_core = 0; host_core < CORES; host_core++) {
        struct thread *thread = current[host_core];
        if (thread && !is_spared(thread->task)) {
            crash(thread);
            return true;
        }
    }
    return false;
}

static void restart_linux(void)
{
    host_core = 0;
    unsigned boots = host.linux_boots;
    if (linux_task->thread->state != THREAD_RESTARTING)
        restart_begin(linux_task);
    for (uint64_t until = host.now_ticks + RESTART_PERIODS * PERIOD; host.linux_boots == boots;) {
        REQUIRE(host.now_ticks < until, "nothing holds up a restart of Linux");
        system_tick(until);
    }
}

void system_end(void)
{
    audit_portals(false);
    for (unsigned i = 0; i < task_count; i++) {
        host_core = core_of(tasks[i]->thread->server);
        if (!tasks[i]->ending && !is_spared(tasks[i]))
            crash(tasks[i]->thread);
    }
    /* Those that have yet to run come up within a period, or two if their partition is in debt. */
    for (uint64_t until = host.now_ticks + WIND_UP_PERIODS * PERIOD; host.now_ticks < until;)
        if (!crash_whoever_runs())
            system_tick(until);
    restart_linux();
    if (zygote) {
        host_core = core_of(zygote->thread->server);
        end(zygote, 0);
    }
    host_core = 0;
    run_until_running(linux_task);
}
