#include "system.h"

#include <sanitizer/asan_interface.h>

#include "audit.h"
#include "fuzz.h"
#include "kernel/core/restart.h"

enum {
    MAX_TASKS = 256,
    RING_PAGE = 1, /* of Linux's: the first of image_share */
    INFO_OFFSET = 64,
    WIND_UP_PERIODS = 4,
};

/* Who was left running on each core. NULL: the core is idle, or in the kernel. */
static struct thread *current[CORES];

/* Those that have run. One may be asleep for good, and then no list of the kernel's has it. */
static struct task *tasks[MAX_TASKS];
static unsigned task_count;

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
        if (tasks[i]->portal && !tasks[i]->ending)
            audit_portal(tasks[i], linux_is_new);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void __real_task_free(struct task *task);

void __wrap_task_free(struct task *task)
{
    unsigned place = place_of(task);
    if (place < task_count)
        tasks[place] = tasks[--task_count];
    __real_task_free(task);
}

void __real_arch_boot_linux(void);

void __wrap_arch_boot_linux(void)
{
    audit_portals(true);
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
    table->program_count = ALL_PROGRAMS;
}

void system_init(void)
{
    add_patterns();
    add_core_and_threads();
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
    memset(current, 0, sizeof current);
    task_count = host_core = 0;
    linux_task = kernel_init(board);
    audit_begin();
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

void system_begin(enum opening opening, enum bh_policy policy)
{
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
    if (opening >= AS_LOADER)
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

static bool crash_whoever_runs(void)
{
    settle();
    for (host_core = 0; host_core < CORES; host_core++) {
        struct thread *thread = current[host_core];
        if (thread && thread->task != linux_task) {
            crash(thread);
            return true;
        }
    }
    return false;
}

void system_end(void)
{
    audit_portals(false);
    for (unsigned i = 0; i < task_count; i++) {
        host_core = core_of(tasks[i]->thread->server);
        if (!tasks[i]->ending)
            crash(tasks[i]->thread);
    }
    /* Those that have yet to run come up within a period, or two if their partition is in debt. */
    for (uint64_t until = host.now_ticks + WIND_UP_PERIODS * PERIOD; host.now_ticks < until;)
        if (!crash_whoever_runs())
            system_tick(until);
    host_core = 0;
    restart_begin(linux_task);
    run_until_running(linux_task);
}
