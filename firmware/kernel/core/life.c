#include "kernel/core/life.h"

#include "kernel/core/futex.h"
#include "kernel/core/load.h"
#include "kernel/core/tenant.h"
#include "kernel/core/trace.h"

#define WORD(thread, field) ((user_addr){(thread)->words + offsetof(struct bh_thread_words, field)})

int life_start_thread(struct thread *starter, user_addr request)
{
    struct task *task = starter->task;
    const struct bh_program_rule *rule = &rules->programs[task->program];
    struct bh_thread_request asked;
    int status = task_read(task, &asked, request, sizeof asked);
    if (status < 0)
        return status;
    uint32_t priority =
        asked.priority == BH_INHERIT ? starter->runner.level - 1U : (uint32_t)asked.priority;
    uint32_t core = asked.core == BH_INHERIT ? core_of(starter->server) : (uint32_t)asked.core;
    uint64_t own_cores = task->grant ? BIT(rule->core) : task->partition->rule->cores;
    if (priority > rule->priority || core >= BH_MAX_CORES || !(own_cores & BIT(core)))
        return BH_E_DENIED;
    if (task->thread_count >= rule->threads)
        return BH_E_LIMIT;

    struct thread *thread =
        task_add_thread(task, server_on(task->partition, core), (uint8_t)(priority + 1));
    if (!thread)
        return BH_E_QUOTA;
    task->has_threads = true;
    starter->words = asked.starter_words;
    thread->words = asked.words;
    arch_context_init(&thread->context, asked.entry, asked.stack, asked.words);
    /* Last, as the call that makes the second thread does not hold the lock. */
    thread_start(thread);
    return BH_OK;
}

int life_end_thread(struct thread *thread)
{
    if (thread == thread->task->thread)
        return BH_E_INVALID;
    thread_hand_to_kernel(thread, THREAD_DYING);
    return BH_OK;
}

void life_end_task(struct thread *thread, int status)
{
    struct task *task = thread->task;
    if (!task->ending) {
        __atomic_store_n(&task->ending, true, __ATOMIC_RELAXED);
        task->exit_status = status;
        if (task->kind == TASK_ENCLAVE)
            trace(task->partition, task->program, BH_EVENT_EXIT, 0, (uint64_t)(int64_t)status, 0);
    }
    thread->knows_of_end = true;
    thread_hand_to_kernel(thread, THREAD_DYING);
}

static int write_word(const struct task *task, user_addr word, uint32_t value)
{
    uint32_t *place = space_resolve(task->space, word, BH_WRITE);
    if (!place || word.value % sizeof *place)
        return BH_E_ADDRESS;
    __atomic_store_n(place, value, __ATOMIC_RELEASE);
    return BH_OK;
}

bool life_spares(struct thread *thread)
{
    struct task *task = thread->task;
    HOLD(&task->lock);
    uint32_t busy = 0;
    task_read(task, &busy, WORD(thread, busy), sizeof busy);
    if (busy && write_word(task, WORD(thread, must_end), 1) == BH_OK)
        return true;
    life_end_task(thread, 0);
    return false;
}

/* One that is running or asleep would not notice otherwise. */
static bool alert_one(struct task *task)
{
    /* At most BH_MAX_THREADS. */
    for (struct list *link = task->threads.next; link != &task->threads; link = link->next) {
        struct thread *thread = CONTAINER_OF(link, struct thread, sibling);
        if (!thread->knows_of_end) {
            thread->knows_of_end = true;
            thread_alert(thread);
            return true;
        }
    }
    return false;
}

static void remove_thread(struct task *task, struct thread *thread)
{
    user_addr running = WORD(thread, running);
    list_remove(&thread->sibling);
    task->thread_count--;
    thread_destroy(thread);
    if (write_word(task, running, 0) == BH_OK)
        futex_wake(task, running);
    if (task->thread_count == 1 && task->thread->state == THREAD_HALTED)
        thread_hand_to_kernel(task->thread, THREAD_DYING);
}

/* False, with nothing done, once only the first thread is left. */
static bool end_threads_step(struct thread *thread)
{
    struct task *task = thread->task;
    HOLD(&task->lock);
    if (task->thread_count == 1)
        return false;
    if (task->ending && alert_one(task))
        return true;
    if (thread == task->thread)
        thread_halt(thread);
    else
        remove_thread(task, thread);
    return true;
}

void life_end_step(struct thread *thread)
{
    struct task *task = thread->task;
    if ((task->has_threads && end_threads_step(thread)) ||
        (task->tenant && tenant_end_step(task)) || space_destroy_some(&task->space))
        return;
    if (task->kind == TASK_LOADER) {
        load_end_step(task);
        return;
    }
    while (task->closed_handles < BH_MAX_HANDLES)
        if (handle_close(task, task->closed_handles++) == BH_OK)
            return;
    load_retire(task);
}
