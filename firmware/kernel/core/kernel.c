#include "kernel/core/kernel.h"

#include "abi/image.h"
#include "kernel/core/channel.h"
#include "kernel/core/delivery.h"
#include "kernel/core/device.h"
#include "kernel/core/directory.h"
#include "kernel/core/life.h"
#include "kernel/core/load.h"
#include "kernel/core/page.h"
#include "kernel/core/portal.h"
#include "kernel/core/restart.h"
#include "kernel/core/share.h"
#include "kernel/core/tenant.h"
#include "kernel/core/trace.h"
#include "kernel/core/upcall.h"

struct task *kernel_init(const struct board *described)
{
    partitions_init(described);
    trace_init();
    pages_init();
    spaces_init();
    shares_init();
    restarts_init();
    sched_init();
    directory_init();
    devices_init();
    portals_init();
    channels_init();
    tenants_init();
    struct task *linux_task =
        task_create(TASK_LINUX, linux_partition()->server, NULL, BH_PROGRAM_LINUX, 0);
    if (!linux_task)
        panic("Linux's partition has too little memory");
    deliveries_init(linux_task);
    thread_start(linux_task->thread);
    loads_init();
    return linux_task;
}

struct thread *kernel_add_linux_core(struct task *linux_task, unsigned core)
{
    struct thread *thread = task_add_thread(linux_task, server_on(linux_partition(), core), 0);
    if (!thread)
        panic("Linux's partition has too little memory for its cores");
    thread->state = THREAD_HALTED;
    return thread;
}

static bool may_run(struct thread *thread)
{
    return thread->state == THREAD_READY &&
           (!__atomic_load_n(&thread->task->ending, __ATOMIC_RELAXED) || life_spares(thread));
}

INLINE struct thread *kernel_step(void)
{
    struct core *core = this_core();
    struct choice choice = sched_choose();
    if (choice.chore) {
        if (choice.chore->step(choice.chore))
            chore_request(core->turn.server, choice.chore);
        core->alarm_ticks = 0;
    } else if (choice.runner) {
        struct thread *thread = thread_of(choice.runner);
        if (may_run(thread)) {
            if (!thread->runner.first_ran_ticks)
                thread->runner.first_ran_ticks = arch_now();
            if (__atomic_load_n(&thread->interrupted, __ATOMIC_RELAXED))
                upcall_deliver(thread);
            return thread;
        }
        /* With none of these, another core has halted it since it was chosen. */
        if (thread->state == THREAD_DYING)
            life_end_step(thread);
        else if (thread->state == THREAD_PREPARING)
            load_prepare(thread->task);
        else if (thread->state == THREAD_RESTARTING)
            restart_step(thread->task);
        core->alarm_ticks = 0;
    }
    return NULL;
}

/* The chain is hostile, so it is followed only upwards and through the task's own pages. A word
 * that cannot be an address in the program may be a secret, and stays out of the trace. */
static void trace_frames(const struct thread *thread)
{
    enum { RECORD_BYTES = 16 }; /* the caller's frame pointer, then the return address */
    const struct task *task = thread->task;
    uint64_t link = arch_link_register(&thread->context);
    uint64_t place = arch_stack_pointer(&thread->context);
    uint64_t next = arch_frame_pointer(&thread->context);
    for (uint32_t depth = 0; depth < BH_TRACE_FRAMES; depth++) {
        trace(task->partition, task->program, BH_EVENT_FRAME, depth, min(link, BH_PROGRAM_END),
              place);
        const uint64_t *record = space_resolve(task->space, (user_addr){next}, BH_READ);
        if (!record || next % RECORD_BYTES || (depth && next <= place))
            return;
        place = next;
        next = __atomic_load_n(&record[0], __ATOMIC_RELAXED);
        link = __atomic_load_n(&record[1], __ATOMIC_RELAXED);
    }
}

__attribute__((used)) APART void kernel_report_fault(const struct thread *thread, uint32_t syndrome,
                                                     uint64_t counter, uint64_t address)
{
    trace(thread->task->partition, thread->task->program, BH_EVENT_FAULT, syndrome, counter,
          address);
    trace_frames(thread);
}

void kernel_fault(struct thread *thread, uint32_t syndrome, uint64_t counter, uint64_t address)
{
    struct task *task = thread->task;
    HOLD(&task->lock);
    if (upcall_enter(thread, syndrome, address))
        return;
    kernel_report_fault(thread, syndrome, counter, address);
    life_end_task(thread, BH_E_FAULT);
}

void kernel_name_linux_caller(struct task *linux_task, uint8_t program)
{
    bool own = program < rules->program_count &&
               rules->programs[program].partition == linux_task->partition->id;
    linux_task->program = own ? program : BH_PROGRAM_LINUX;
}
