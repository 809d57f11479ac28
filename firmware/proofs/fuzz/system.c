#include "system.h"

#include <sanitizer/asan_interface.h>

#include "fuzz.h"
#include "kernel/core/restart.h"

enum {
    MAX_TASKS = 256,
    RING_PAGE = 1, /* of Linux's: the first of image_share */
    INFO_OFFSET = 64,
    WIND_UP_PERIODS = 4,
};

static uint32_t pages_at_boot[PARTITIONS];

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

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void __real_task_free(struct task *task);

void __wrap_task_free(struct task *task)
{
    unsigned place = place_of(task);
    if (place < task_count)
        tasks[place] = tasks[--task_count];
    __real_task_free(task);
}
// NOLINTEND(bugprone-reserved-identifier)

void system_init(void)
{
    table->partitions[SAFETY].flags &= ~BH_PARTITION_MAY_SHUTDOWN;
    /* Small enough for one input to exhaust. */
    table->partitions[SAFETY].quota_pages = 40;
    table->partitions[MISSION].quota_pages = 24;
    table->partitions[LINUX].quota_pages = 28;
    table->programs[SURVEY].restarts = 1;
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
    task_count = 0;
    linux_task = kernel_init(board);
    for (unsigned id = 0; id < PARTITIONS; id++)
        pages_at_boot[id] = used_pages(id);
    image_share = share_pages(RING_PAGE, SHARED_PAGES);
}

static int open_topic(struct task *task, unsigned topic, enum bh_role role)
{
    uint64_t info = (task == linux_task ? linux_page(0) : SCRATCH) + INFO_OFFSET;
    int handle = CALL(task, TOPIC_OPEN, put_name(task, table->topics[topic].name), role, info);
    REQUIRE(handle >= 0, "a topic opens as the rules say");
    return handle;
}

static void open_device(struct task *task, unsigned device)
{
    int handle = CALL(task, DEVICE_OPEN, put_name(task, board->device_names[device]));
    REQUIRE(handle >= 0, "a device opens as the rules say");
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

void system_begin(enum opening opening, enum bh_policy policy)
{
    reboot(policy);
    struct task *pilot = start_with_topics(PILOT, POSE, GOALS);
    struct task *survey = start_with_topics(SURVEY, GOALS, POSE);
    open_device(pilot, AUTOPILOT);
    attach_linux();
    open_device(linux_task, SHELL);

    struct task *first = opening == AS_PILOT ? pilot : opening == AS_SURVEY ? survey : linux_task;
    if (opening >= AS_LOADER)
        first = linux_begins_load();
    if (opening == AS_ADMITTED_LOADER)
        REQUIRE(admit(first, LOGGER) == BH_OK, "a load is admitted as the rules say");
    run_until_running(first);
}

struct task *system_caller(void)
{
    struct task *task;
    while (!(task = running())) {
        host.now_ticks = min(this_core()->alarm_ticks, host.now_ticks + MS);
        thread_start(linux_task->thread); /* as its own timer would */
    }
    if (task != linux_task && place_of(task) == task_count) {
        REQUIRE(task_count < MAX_TASKS, "quotas limit the number of tasks");
        tasks[task_count++] = task;
    }
    return task;
}

void *system_ring(const struct task *task)
{
    if (task == linux_task)
        return arch_virtual(linux_page(RING_PAGE));
    return space_resolve(task->space, (user_addr){BH_RINGS_START}, BH_WRITE);
}

static void end_secure_tasks(void)
{
    for (unsigned i = 0; i < task_count; i++)
        if (tasks[i]->thread->state != THREAD_DYING)
            kernel_fault(tasks[i], 0, 0, 0);
    /* Those that have yet to run come up within a period, or two if their partition is in debt. */
    for (uint64_t until = host.now_ticks + WIND_UP_PERIODS * PERIOD; host.now_ticks < until;) {
        struct task *task = system_caller();
        if (task == linux_task)
            host.now_ticks = min(until, this_core()->alarm_ticks);
        else
            kernel_fault(task, 0, 0, 0);
    }
}

void system_end(void)
{
    end_secure_tasks();
    restart_begin(linux_task);
    run_until_running(linux_task);
    for (unsigned id = 0; id < PARTITIONS; id++)
        REQUIRE(used_pages(id) == pages_at_boot[id], "every quota comes back");
}
