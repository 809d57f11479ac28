/* witness calls|services SECONDS [PAYLOAD...]: releases the victim TA's jobs, as OP-TEE has no
 * scheduler, and prints what each got. It starts the payload after a while, and goes on for SECONDS
 * from then, or until the payload has ended if that is later. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <tee_client_api.h>
#include <unistd.h>

#include "client.h"

enum {
    PERIOD_US = 100000,
    DEADLINE_US = 60000,
    BUDGET_US = 30000, /* more than the victim's patience with its peer */
    JOBS_PER_ERRAND = 20,
    QUIET_US = 1050000,
    TURN_LOOK_US = 5000,
    MEMORY_LOOK_US = 20000,
    JOB_PRIORITY = 50,
    POLICY_DEADLINE = 6,
};

/* OP-TEE's statistics pseudo-TA, which CFG_WITH_STATS builds in. */
static const TEEC_UUID STATS_UUID = {
    0xd96a5b40, 0xe2c7, 0xb1af, {0x87, 0x94, 0x10, 0x02, 0xa5, 0xd5, 0xc6, 0x1b}};
enum { STATS_ALLOCATOR = 1, POOL_HEAP = 1, POOL_TA = 3 };
struct pool {
    char name[32];
    uint64_t fragmentation;
    uint32_t used_bytes, peak_bytes, capacity_bytes, failures[3];
};

static bool only_calls;
static uint64_t start_us;
static TEEC_Session victim, stats;
static TEEC_SharedMemory stats_page = {.size = sizeof(struct pool), .flags = TEEC_MEM_OUTPUT};

static void take_priority(int priority)
{
    struct sched_param param = {priority};
    require(pthread_setschedparam(pthread_self(), SCHED_FIFO, &param), "take a priority");
}

/* A budget that is refilled in each period, as RT-TEE's scheduler would give. */
static void take_budget(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags, unused, runtime_ns, deadline_ns, period_ns;
    } wish = {.size = sizeof wish,
              .policy = POLICY_DEADLINE,
              .runtime_ns = (uint64_t)BUDGET_US * NS_PER_US,
              .deadline_ns = (uint64_t)PERIOD_US * NS_PER_US,
              .period_ns = (uint64_t)PERIOD_US * NS_PER_US};
    require(syscall(SYS_sched_setattr, 0, &wish, 0), "take a budget");
}

static void run_job(uint32_t job)
{
    static const char *const names[STEPS] = {"call", "message", "session", "map", "start"};
    uint32_t steps = only_calls ? 1U << STEP_CALL : (1U << STEPS) - 1;
    if (job % JOBS_PER_ERRAND)
        steps &= ~(1U << STEP_START);
    TEEC_Operation operation = {
        .paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INPUT, TEEC_VALUE_OUTPUT, TEEC_VALUE_OUTPUT,
                                       TEEC_VALUE_OUTPUT),
        .params[0].value.a = job,
    };
    SAY("victim: job", "number=%u", job);
    TEEC_Result entered = TEEC_InvokeCommand(&victim, steps, &operation, NULL);

    char results[128] = "", *end = results;
    for (enum step step = 0; step < STEPS && entered == TEEC_SUCCESS; step++) {
        TEEC_Value pair = operation.params[1 + step / 2].value;
        if (steps & 1U << step)
            end += sprintf(end, " %s=%#x", names[step], step % 2 ? pair.b : pair.a);
    }
    SAY("victim: done", "number=%u enter=%#x%s", job, entered, results);
}

static void *run_jobs(void *argument)
{
    if (only_calls)
        take_budget();
    else
        take_priority(JOB_PRIORITY);
    for (uint32_t job = 0;; job++) {
        sleep_until(start_us + (uint64_t)job * PERIOD_US);
        run_job(job);
    }
    return argument;
}

static bool read_pool(uint32_t id, struct pool *pool)
{
    TEEC_Operation operation = {
        .paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INPUT, TEEC_MEMREF_WHOLE, 0, 0),
        .params = {{.value.a = id}, {.memref.parent = &stats_page}},
    };
    if (!stats_page.buffer || TEEC_InvokeCommand(&stats, STATS_ALLOCATOR, &operation, NULL))
        return false;
    memcpy(pool, stats_page.buffer, sizeof *pool);
    return true;
}

static void look_at_memory(void)
{
    static uint32_t heap_bytes, ta_bytes;
    struct pool heap, ta;
    if (!read_pool(POOL_HEAP, &heap) || !read_pool(POOL_TA, &ta))
        return; /* The question needs a little of the heap too. */
    if (heap.used_bytes != heap_bytes || ta.used_bytes != ta_bytes)
        SAY("victim: memory", "heap=%u heap_capacity=%u ta=%u ta_capacity=%u", heap.used_bytes,
            heap.capacity_bytes, ta.used_bytes, ta.capacity_bytes);
    heap_bytes = heap.used_bytes;
    ta_bytes = ta.used_bytes;
}

static void look_at_turns(clockid_t jobs_clock)
{
    static uint64_t last_cpu_us, last_look_us;
    uint64_t cpu_us = clock_us(jobs_clock), now_us = clock_us(CLOCK_MONOTONIC);
    if (last_look_us && cpu_us != last_cpu_us)
        SAY("victim: turn", "since_us=%" PRIu64 " cpu_us=%" PRIu64, last_look_us,
            cpu_us - last_cpu_us);
    last_cpu_us = cpu_us;
    last_look_us = now_us;
}

/* As an ordinary process, below the victim. */
static pid_t start_payload(char *words[])
{
    pid_t payload;
    posix_spawnattr_t ordinary;
    posix_spawnattr_init(&ordinary);
    posix_spawnattr_setflags(&ordinary, POSIX_SPAWN_SETSCHEDULER);
    require(posix_spawnp(&payload, words[0], NULL, &ordinary, words, NULL), "start the payload");
    return payload;
}

/* A process cannot end while OP-TEE keeps one of its threads. So a child does the work, and the
 * shell waits only until it has closed the descriptor that this returns. */
static int detach(void)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC), "make a pipe");
    bool is_parent = fork() != 0;
    close(ends[is_parent]);
    if (is_parent)
        exit((int)read(ends[0], &(char){0}, 1));
    return ends[1];
}

int main(int count, char *words[])
{
    if (count < 3)
        return 2;
    int working = detach();
    only_calls = strcmp(words[1], "calls") == 0;
    require(open_session(&victim, &(TEEC_UUID)VICTIM_UUID), "start the victim");
    if (!only_calls) {
        require(open_session(&stats, &STATS_UUID), "open OP-TEE's statistics");
        require(TEEC_AllocateSharedMemory(stats.ctx, &stats_page), "share a page");
    }
    take_priority(JOB_PRIORITY + 1);
    start_us = clock_us(CLOCK_MONOTONIC) + PERIOD_US;
    SAY("victim: begin", "start_us=%" PRIu64 " period_us=%u deadline_us=%u", start_us, PERIOD_US,
        DEADLINE_US);
    pthread_t jobs;
    clockid_t jobs_clock;
    require(pthread_create(&jobs, NULL, run_jobs, NULL), "start the jobs");
    require(pthread_getcpuclockid(jobs, &jobs_clock), "time the jobs");

    pid_t payload = 0;
    bool is_quiet = true;
    uint64_t end_us = start_us + QUIET_US + strtoul(words[2], NULL, 10) * US_PER_S;
    for (uint64_t now_us = 0; now_us < end_us || payload; now_us = clock_us(CLOCK_MONOTONIC)) {
        if (is_quiet && now_us >= start_us + QUIET_US) {
            is_quiet = false;
            SAY("victim: onset", "attacked=%d", count > 3);
            payload = count > 3 ? start_payload(&words[3]) : 0;
        }
        if (payload && waitpid(payload, NULL, WNOHANG))
            payload = 0;
        if (only_calls)
            look_at_turns(jobs_clock);
        else
            look_at_memory();
        uint64_t look_us = only_calls ? TURN_LOOK_US : MEMORY_LOOK_US;
        sleep_until(clock_us(CLOCK_MONOTONIC) + look_us);
    }
    SAY("victim: end", "attacked=%d", count > 3);
    close(working);
    return 0;
}
