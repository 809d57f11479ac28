/* The call interface, as enclaves, loaders and Linux see it. An input is an opening and a list of
 * moves, each made by whichever task the scheduler has put on the core. No call is named here, so
 * a new one is fuzzed as soon as it has a number. */
#include "fuzz.h"
#include "kernel/core/call.h"
#include "kernel/core/restart.h"
#include "lib/ring/ring.h"
#include "system.h"

enum { MAX_MOVES = 200, MAX_ATTEMPTS = 16, ARGUMENTS = 6, CHOSEN_ARGUMENTS = 4, NEAR_PAGES = 4 };

/* Of fixed size, so that a change to one move leaves the meaning of the others. */
struct move {
    uint8_t action;
    uint8_t number;
    struct argument {
        uint8_t kind;
        uint8_t value;
    } arguments[CHOSEN_ARGUMENTS];
};

static unsigned long made[TASK_LINUX + 1][BH_CALL_COUNT], succeeded[TASK_LINUX + 1][BH_CALL_COUNT];

static uint64_t near_page(const struct task *task, unsigned page)
{
    return (task == linux_task ? linux_page(0) : SCRATCH) + page * PAGE_BYTES;
}

/* Into the argument's own part of the task's first page, if that is still there to write. */
static uint64_t stage(struct task *task, unsigned place, const void *data, size_t bytes)
{
    uint64_t address = near_page(task, 0) + place * PAGE_BYTES / CHOSEN_ARGUMENTS;
    task_write(task, (user_addr){address}, data, bytes);
    return address;
}

static const char *any_name(unsigned value)
{
    unsigned index = value / 4;
    switch (value % 4) {
    case 0:
        return table->topics[index % TOPICS].name;
    case 1:
        return table->programs[index % PROGRAMS].name;
    case 2:
        return table->partitions[index % PARTITIONS].name;
    default:
        return board->device_names[index % BH_MAX_DEVICES];
    }
}

enum kind { TINY, PAGE, NAME, BYTE, OFFSET, EXTENT, PAGE_END, POWER, SOON, KINDS };

/* No bare value is an address of the host's, which would make an input depend on its layout. */
static uint64_t value_of(struct task *task, unsigned place, struct argument argument)
{
    static const uint8_t likelier[] = {TINY, TINY, TINY, TINY, PAGE, PAGE, NAME, NAME};
    unsigned kind = argument.kind % (KINDS + sizeof likelier), value = argument.value;
    switch (kind < KINDS ? kind : likelier[kind - KINDS]) {
    case TINY:
        return value % 4;
    case PAGE:
        return near_page(task, value % NEAR_PAGES);
    case NAME:
        return stage(task, place, any_name(value), BH_NAME_BYTES);
    case BYTE:
        return value;
    case OFFSET:
        return value % NEAR_PAGES * PAGE_BYTES;
    case EXTENT: {
        struct bh_extent extent = {linux_page(value / 4 + 1), value % 4};
        return stage(task, place, &extent, sizeof extent);
    }
    case PAGE_END: /* of the first page, and of the last that Linux has */
        return near_page(task, value % 2 ? LINUX_PAGES : 1) - value / 2;
    case POWER: /* 2^n, one less, and their negatives */
        return (BIT(value % 64) - value / 64 % 2) * (value / 128 ? UINT64_MAX : 1);
    default:
        return host.now_ticks + value * MS / 16;
    }
}

static bool call(struct task *task, const struct move *move)
{
    uint64_t arguments[ARGUMENTS];
    for (unsigned i = 0; i < ARGUMENTS; i++)
        arguments[i] = value_of(task, i % CHOSEN_ARGUMENTS, move->arguments[i % CHOSEN_ARGUMENTS]);
    uint32_t before[PARTITIONS];
    for (unsigned id = 0; id < PARTITIONS; id++)
        before[id] = used_pages(id);

    unsigned number = move->number % (BH_CALL_COUNT + 1);
    int64_t result = call_dispatch(task, number, arguments);
    arch_set_result(&task->thread->context, result);

    for (unsigned id = 0; id < PARTITIONS; id++) {
        REQUIRE(used_pages(id) <= table->partitions[id].quota_pages, "no quota is exceeded");
        REQUIRE(used_pages(id) <= before[id] || id == task->partition->id ||
                    (task->kind == TASK_LOADER && result == BH_OK),
                "only a finished load charges another partition");
    }
    if (number == BH_CALL_COUNT) {
        REQUIRE(result == BH_E_INVALID, "an unknown call is refused");
        return false;
    }
    made[task->kind][number]++;
    succeeded[task->kind][number] += result >= 0;
    return result >= 0;
}

/* Goes on with other arguments, which follow from the first, until the call succeeds or sleeps.
 * This is what gets a call that is particular about three of them past its checks. */
static void insist(struct task *task, struct move move)
{
    unsigned short state[3];
    memcpy(state, move.arguments, sizeof state);
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (call(task, &move) || task->thread->state != THREAD_READY)
            return;
        for (unsigned i = 0; i < CHOSEN_ARGUMENTS; i++)
            move.arguments[i] = (struct argument){nrand48(state) >> 16, nrand48(state) >> 16};
    }
}

static void publish(void *memory, uint8_t bytes)
{
    static const uint8_t payload[UINT8_MAX];
    struct ring ring;
    ring_attach(&ring, memory, (struct ring_shape){SLOTS, SPARES, MESSAGE_BYTES});
    ring_publish(&ring, &(struct bh_envelope){.bytes = bytes % (MESSAGE_BYTES + 1)}, payload);
}

static void corrupt(uint32_t *ring, const struct move *move)
{
    ring[move->number] = (uint32_t)move->arguments[0].value << move->arguments[0].kind % 32;
}

static void move_wire(struct host_port *port, size_t arriving, size_t accepted)
{
    port->arrived = min(port->arrived + arriving, HOST_WIRE_BYTES);
    port->accepted = min(port->accepted + accepted, HOST_WIRE_BYTES);
}

/* For at most a period, as there may be nobody else. */
static void wait_for_another(const struct task *task)
{
    uint64_t until = host.now_ticks + PERIOD;
    while (host.now_ticks < until && system_caller() == task)
        host.now_ticks = min(until, this_core()->alarm_ticks);
}

/* Seldom for good, so that tasks live long enough to hold things. */
static void stop(struct task *task, bool crashes)
{
    if (task != linux_task && crashes)
        kernel_fault(task, 0, 0, 0);
    else if (task == linux_task && crashes)
        restart_begin(task);
    else if (task == linux_task)
        linux_sleeps();
}

/* Every value beyond these is a call. */
enum action { PUBLISH, CORRUPT, WIRE, SPIN, YIELD, YIELD_AGAIN, STOP, ACTION_VALUES = 32 };

static void play(const struct move *move)
{
    struct task *task = system_caller();
    if (task->kind == TASK_LOADER) /* for its arguments; nothing happens if it is there */
        space_map_new(task->space, (user_addr){SCRATCH}, READ_WRITE);
    void *ring = system_ring(task);
    switch (move->action % ACTION_VALUES) {
    case PUBLISH:
        if (ring)
            publish(ring, move->number);
        break;
    case CORRUPT:
        if (ring)
            corrupt(ring, move);
        break;
    case WIRE:
        move_wire(&host.ports[move->number % BH_MAX_DEVICES], (size_t)move->arguments[0].value * 32,
                  (size_t)move->arguments[1].value * 32);
        break;
    case SPIN:
        run_until(host.now_ticks + move->number * MS / 16);
        break;
    case YIELD:
    case YIELD_AGAIN:
        wait_for_another(task);
        break;
    case STOP:
        stop(task, move->number % 8 == 0);
        break;
    default:
        if (move->action / ACTION_VALUES % 2)
            insist(task, *move);
        else
            call(task, move);
    }
}

static void report(void)
{
    static const char *const names[] = {
        [TASK_ENCLAVE] = "enclave", [TASK_LOADER] = "loader", [TASK_LINUX] = "linux"};
    for (size_t kind = 0; kind < ARRAY_COUNT(names); kind++)
        for (unsigned number = 0; names[kind] && number < BH_CALL_COUNT; number++)
            printf("call %s %u %lu %lu\n", names[kind], number, made[kind][number],
                   succeeded[kind][number]);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    system_init();
    return atexit(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    if (!bytes)
        return 0;
    system_begin(data[0] / 2 % OPENINGS, data[0] % 2 ? BH_POLICY_EDF : BH_POLICY_FIXED_PRIORITY);
    const struct move *moves = (const struct move *)(data + 1);
    for (size_t i = 0; i < min((bytes - 1) / sizeof *moves, MAX_MOVES); i++)
        play(&moves[i]);
    system_end();
    return 0;
}
