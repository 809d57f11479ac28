/* The call interface, as enclaves, loaders and Linux see it. An input is an opening and a list of
 * moves, each made by whichever thread the scheduler has put on a core. Most moves are a call by
 * its number alone, so a new one is fuzzed as soon as it has a number. */
#include "arguments.h"
#include "audit.h"
#include "fuzz.h"
#include "kernel/core/portal.h"
#include "kernel/core/restart.h"
#include "kernel/core/upcall.h"
#include "lib/ring/ring.h"

enum { MAX_MOVES = 200, MAX_ATTEMPTS = 16, MANY = 20, ARGUMENTS = 6 };

/* Of fixed size, so that a change to one move leaves the meaning of the others. */
struct move {
    uint8_t action;
    uint8_t number;
    struct argument arguments[CHOSEN_ARGUMENTS];
};

static unsigned long made[TASK_GUEST + 1][BH_CALL_COUNT], succeeded[TASK_GUEST + 1][BH_CALL_COUNT];

/* Chance alone would seldom get all of these calls' arguments right, so two are given. */
static void make_likelier(struct task *task, unsigned number, const struct move *move, uint64_t *x)
{
    switch (number) {
    case BH_CALL_LOAD_ADMIT:
        for (unsigned i = 0; i < 2; i++)
            x[i] = staged_any_name(task, i, move->arguments[i].value);
        break;
    case BH_CALL_LOAD_GIVE:
        x[0] = SCRATCH;
        x[2] = BH_READ;
        break;
    case BH_CALL_GUEST_GIVE:
        x[2] = SCRATCH;
        x[3] = BH_READ;
        break;
    case BH_CALL_GUEST_MAP:
        x[0] = move->arguments[0].value % (BH_TENANT_GUESTS + 2);
        x[3] = READ_WRITE;
        break;
    case BH_CALL_PORTAL_LEND:
        x[0] = staged_ticket(move->arguments[0].value);
        x[2] = 1 + move->arguments[2].value % 4;
        break;
    default:
        break;
    }
}

static bool call(struct thread *caller, const struct move *move)
{
    struct task *task = caller->task;
    uint64_t arguments[ARGUMENTS];
    for (unsigned i = 0; i < ARGUMENTS; i++)
        arguments[i] =
            argument_value(task, i % CHOSEN_ARGUMENTS, move->arguments[i % CHOSEN_ARGUMENTS]);
    unsigned number = move->number % (BH_CALL_COUNT + 1);
    if (move->number >= 128)
        make_likelier(task, number, move, arguments);
    bool ends = task->ending && task->has_threads; /* Any call is then an exit. */
    int64_t result = audit_call(caller, number, arguments);
    if (ends)
        return true;
    if (number == BH_CALL_COUNT) {
        REQUIRE(result == BH_E_INVALID, "an unknown call is refused");
        return false;
    }
    made[task->kind][number]++;
    succeeded[task->kind][number] += result >= 0;
    return result >= 0;
}

/* Goes on with other arguments, which follow from the first, until the call has succeeded so often
 * or sleeps. This gets a call that is particular about three of them past its checks, and to the
 * end of a queue or a table. */
static void insist(struct thread *caller, struct move move, unsigned successes)
{
    unsigned short state[3];
    memcpy(state, move.arguments, sizeof state);
    for (unsigned failures = 0;
         successes && failures < MAX_ATTEMPTS && caller->state == THREAD_READY;) {
        if (call(caller, &move)) {
            successes--;
            continue;
        }
        failures++;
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
static void wait_for_another(const struct thread *thread)
{
    unsigned core = host_core;
    uint64_t until = host.now_ticks + PERIOD;
    while (host.now_ticks < until && system_caller(core) == thread)
        system_tick(until);
}

static void spin(uint64_t ticks)
{
    for (uint64_t until = host.now_ticks + ticks; host.now_ticks < until;)
        system_tick(until);
}

/* Seldom for good, so that tasks live long enough to hold things. */
static void stop(struct thread *thread, bool crashes)
{
    if (thread->task != linux_task && crashes)
        kernel_fault(thread, 0, 0, 0);
    else if (thread->task == linux_task && crashes)
        restart_begin(linux_task);
    else if (thread->task == linux_task)
        thread_wait(thread, NULL, 0, NEVER);
}

#define AUDITED(caller, number, ...)                                                               \
    audit_call(caller, BH_CALL_##number, (uint64_t[ARGUMENTS]){__VA_ARGS__})

/* False if it is an image's loader. */
static bool clone_all(struct thread *loader)
{
    int64_t status = BH_OK;
    for (uint64_t at = CODE; status >= 0; at += PAGE_BYTES)
        while ((status = AUDITED(loader, LOAD_CLONE, at)) == BH_E_BUSY)
            ;
    return status != BH_E_FORMAT;
}

/* All that a true loader does, as far as the kernel lets it. */
static void load(struct thread *loader, unsigned program)
{
    const struct bh_program_rule *rule = &table->programs[program];
    if (!clone_all(loader))
        AUDITED(loader, LOAD_ADMIT, staged_name(loader->task, 0, rule->name),
                staged_name(loader->task, 1, table->partitions[rule->partition].name));
    AUDITED(loader, LOAD_GIVE, SCRATCH, SCRATCH, READ_WRITE);
    AUDITED(loader, EXIT, AUDITED(loader, LOAD_FINISH, BH_PROGRAM_START));
}

/* Sound calls that chance would take too long to find, and behind which much else lies. */
static void grow(struct thread *caller, const struct move *move)
{
    struct task *task = caller->task;
    uint8_t value = move->arguments[0].value;
    unsigned kin = task->partition->id == MISSION ? SURVEY : LOGGER;
    unsigned program = move->arguments[1].value % 4 ? kin : move->arguments[1].kind % ALL_PROGRAMS;
    if (task->kind == TASK_LOADER)
        load(caller, program);
    else if (move->number % 4 == 0)
        AUDITED(caller, THREAD_START, staged_request(task, 0, value));
    else if (move->number % 4 == 1 && task != linux_task)
        AUDITED(caller, START_STORED, staged_name(task, 0, table->programs[program].name),
                staged_grant(task, 1, value));
    else
        AUDITED(caller, TOPIC_OPEN, staged_variant(task, 0, value), 1 + move->number / 128,
                staged_grant(task, 1, 0));
}

/* The two sides of a portal, and what an access to one does when it finds no page. */
static void use_portal(struct thread *caller, const struct move *move)
{
    uint8_t value = move->arguments[0].value;
    if (caller->task == linux_task) {
        for (unsigned left = move->number % 16; left; left--)
            AUDITED(caller, PORTAL_LEND, staged_ticket(value), linux_page(value / 8 % 2),
                    BH_PORTAL_STEP_PAGES >> move->arguments[1].value % 8);
    } else if (move->number % 2) {
        portal_mend(caller->task, (user_addr){portal_address(value)});
    } else {
        int64_t handle = AUDITED(caller, PORTAL_OPEN, 0);
        for (unsigned left = value % 4; left && handle >= 0; left--)
            AUDITED(caller, PORTAL_GROW, handle);
    }
}

static void manage_tenants(struct thread *linux_thread, const struct move *move)
{
    uint8_t value = move->arguments[0].value;
    if (move->number % 4 == 0)
        AUDITED(linux_thread, TENANT_INTERRUPT, value % TENANTS);
    else if (move->number % 4 == 1)
        AUDITED(linux_thread, TENANT_LOAD, staged_donation(linux_task, 0, value));
    else
        for (unsigned left = move->number / 4; left; left--)
            AUDITED(linux_thread, TENANT_UNLOAD, value % TENANTS);
}

/* What a tenant's OS does with its guests and the device. */
static void manage_guests(struct thread *tenant, const struct move *move)
{
    uint64_t guest = move->arguments[0].value % 3, page = move->arguments[1].value % 64;
    uint64_t address = SCRATCH + (1 + move->arguments[2].value % 3) * PAGE_BYTES;
    switch (move->number % 8) {
    case 0:
        AUDITED(tenant, MAP, address, READ_WRITE);
        AUDITED(tenant, GUEST_GIVE, guest, address, address, BH_READ | BH_EXECUTE);
        break;
    case 1:
        for (unsigned left = move->number / 8; left; left--)
            AUDITED(tenant, GUEST_DESTROY, guest);
        break;
    case 2:
        AUDITED(tenant, SET_HANDLER, HANDLER, TRAP_FRAME);
        task_write(tenant->task, (user_addr){TRAP_FRAME + offsetof(struct bh_trap_frame, syndrome)},
                   &guest, sizeof guest);
        upcall_resume(tenant);
        break;
    case 3:
    case 4:
        AUDITED(tenant, DEVICE_CONTROL, 0, guest ? BH_DEVICE_CLAIM : BH_DEVICE_RELEASE);
        AUDITED(tenant, DEVICE_PUSH, 0, SCRATCH, page);
        break;
    default:
        AUDITED(tenant, GUEST_MAP, guest, address, page, move->number / 64);
    }
}

static void use_tenancy(struct thread *caller, const struct move *move)
{
    if (caller->task == linux_task)
        manage_tenants(caller, move);
    else if (caller->task->kind == TASK_GUEST)
        kernel_fault(caller, 0, 0, 0);
    else if (caller->task->tenant)
        manage_guests(caller, move);
    else
        grow(caller, move);
}

/* An `svc #2`, or the `svc #0` of a thread that has a use for one. */
static void trap(struct thread *thread)
{
    if (thread->handler.is_running)
        upcall_resume(thread);
    else if (thread->handler.entry)
        kernel_fault(thread, 0, 0, 0);
}

/* Every value beyond these is a call. */
enum action {
    PUBLISH,
    CORRUPT,
    POKE,
    WIRE,
    SPIN,
    YIELD,
    YIELD_AGAIN,
    STOP,
    PORTAL,
    TRAP,
    GROW,
    LAST_GROW = GROW + 3,
    TENANCY, /* where the rules have tenants */
    LAST_TENANCY = TENANCY + 5,
};
enum { ACTION_VALUES = 32, INSISTS = 32, ON_SECOND_CORE = 64, REPEATS = 128 };

static void play(const struct move *move)
{
    struct thread *caller = system_caller(move->action & ON_SECOND_CORE ? 1 : 0);
    struct task *task = caller->task;
    if (task->kind == TASK_LOADER) /* for its arguments; nothing happens if it is there */
        space_map_new(task->space, (user_addr){SCRATCH}, READ_WRITE | BH_SECURE);
    void *ring = system_ring(task);
    switch (move->action % ACTION_VALUES) {
    case PUBLISH:
        if (ring)
            publish(ring, move->number);
        return;
    case CORRUPT:
        if (ring)
            corrupt(ring, move);
        return;
    case POKE:
        task_write(task, (user_addr){word_address(task, move->number)},
                   &(uint32_t){move->arguments[0].value % 2}, sizeof(uint32_t));
        return;
    case WIRE:
        move_wire(&host.ports[move->number % BH_MAX_DEVICES], (size_t)move->arguments[0].value * 32,
                  (size_t)move->arguments[1].value * 32);
        return;
    case SPIN:
        spin(move->number * MS / 16);
        return;
    case YIELD:
    case YIELD_AGAIN:
        wait_for_another(caller);
        return;
    case STOP:
        stop(caller, move->number % 8 == 0);
        break;
    case PORTAL:
        use_portal(caller, move);
        break;
    case TRAP:
        trap(caller);
        break;
    case GROW ... LAST_GROW:
        grow(caller, move);
        break;
    default:
        if (table->tenancy.count && move->action % ACTION_VALUES <= LAST_TENANCY)
            use_tenancy(caller, move);
        else if (move->action & INSISTS)
            insist(caller, *move, move->action & REPEATS ? MANY : 1);
        else
            call(caller, move);
    }
    system_step();
}

static void report(void)
{
    static const char *const names[] = {[TASK_ENCLAVE] = "enclave",
                                        [TASK_LOADER] = "loader",
                                        [TASK_LINUX] = "linux",
                                        [TASK_GUEST] = "guest"};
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
    system_begin(data[0] / 2 % OPENINGS, data[0] % 2 ? BH_POLICY_EDF : BH_POLICY_FIXED_PRIORITY,
                 data[0] / 128);
    const struct move *moves = (const struct move *)(data + 1);
    for (size_t i = 0; i < min((bytes - 1) / sizeof *moves, MAX_MOVES); i++)
        play(&moves[i]);
    system_end();
    audit_end();
    return 0;
}
