#include "kernel/core/thread.h"

#include "kernel/core/trace.h"

_Static_assert(sizeof(struct thread) <= SLAB_MAX_BYTES, "a thread fits a slab");

static INLINE void stop_waiting(struct thread *thread)
{
    timer_cancel(&thread->timeout);
    for (unsigned i = 0; i < thread->waiter_count; i++)
        list_remove(&thread->waiters[i].link);
    thread->waiter_count = 0;
    __atomic_store_n(&thread->futex, 0, __ATOMIC_RELAXED);
}

static INLINE void wake(struct thread *thread)
{
    stop_waiting(thread);
    thread->state = THREAD_READY;
    runner_ready(thread->server, &thread->runner);
}

static void time_out(struct timer *timer)
{
    struct thread *thread = CONTAINER_OF(timer, struct thread, timeout);
    runner_bill(&thread->runner);
    wake(thread);
}

static bool rings(const struct signal *signal)
{
    const struct thread *thread = signal->doorbell;
    return thread && (thread->state == THREAD_READY || thread->state == THREAD_WAITING);
}

static bool wake_one(struct chore *chore)
{
    struct signal *signal = CONTAINER_OF(chore, struct signal, waking);
    if (RARELY(rings(signal))) {
        platform_doorbell();
        wake(signal->doorbell);
    }
    if (list_empty(&signal->waiters))
        return false;
    struct thread *thread = CONTAINER_OF(signal->waiters.next, struct waiter, link)->thread;
    runner_bill(&thread->runner);
    arch_set_result(&thread->context, BH_OK);
    thread->heard.signal = signal;
    thread->heard.seen = signal->raised;
    wake(thread);
    return !list_empty(&signal->waiters);
}

void signal_init(struct signal *signal, struct server *server)
{
    *signal = (struct signal){.server = server};
    list_init(&signal->waiters);
    chore_init(&signal->waking, wake_one);
    signal->waking.is_brief = true;
}

APART void signal_raise(struct signal *signal)
{
    HOLD(&signal->server->core->lock);
    __atomic_store_n(&signal->raised, signal->raised + 1, __ATOMIC_RELAXED);
    if (rings(signal) || !list_empty(&signal->waiters))
        chore_queue(signal->server, &signal->waking);
}

void signal_set_doorbell(struct signal *signal, struct thread *thread)
{
    HOLD(&signal->server->core->lock);
    signal->doorbell = thread;
}

void beacon_init(struct beacon *beacon, const struct partition *partition)
{
    beacon->cores = partition->rule->cores;
    for (unsigned core = 0; core < rules->core_count; core++)
        signal_init(&beacon->signals[core], server_on(partition, core));
}

INLINE void beacon_raise(struct beacon *beacon)
{
    uint32_t left = beacon->cores;
    do
        signal_raise(&beacon->signals[__builtin_ctz(left)]);
    while (RARELY(left &= left - 1));
}

/* A new watch may be on a new signal, at the address of the one that the thread has heard. */
static bool has_news(const struct thread *thread, const struct watch *watch)
{
    uint64_t raised = watch->signal->raised;
    return watch->seen != raised && !(watch->was_slept_on && thread->heard.seen == raised &&
                                      thread->heard.signal == watch->signal);
}

INLINE int thread_wait(struct thread *thread, struct watch *const watches[], unsigned count,
                       uint64_t deadline_ticks)
{
    ASSERT(count <= BH_MAX_WAIT);
    HOLD(&thread->server->core->lock);
    if (RARELY(thread->interrupted)) {
        /* Outside its handler, the upcall is still to come. */
        thread->interrupted = !thread->handler.is_running;
        stop_waiting(thread);
        return BH_E_TIMEOUT;
    }
    bool news = false;
    for (unsigned i = 0; i < count; i++) {
        news |= has_news(thread, watches[i]);
        watches[i]->seen = watches[i]->signal->raised;
    }
    if (news)
        return BH_OK;

    for (unsigned i = 0; i < count; i++) {
        watches[i]->was_slept_on = true;
        thread->waiters[i].thread = thread;
        list_insert_before(&watches[i]->signal->waiters, &thread->waiters[i].link);
    }
    thread->waiter_count = count;
    thread->heard.signal = NULL;
    thread->state = THREAD_WAITING;
    runner_block(thread->server, &thread->runner);
    if (deadline_ticks != NEVER)
        timer_set(thread->server, &thread->timeout, deadline_ticks);
    return BH_E_TIMEOUT;
}

bool thread_wake_from(struct thread *thread, uint64_t futex)
{
    HOLD(&thread->server->core->lock);
    if (thread->futex != futex)
        return false;
    wake(thread);
    return true;
}

void thread_alert(struct thread *thread)
{
    HOLD(&thread->server->core->lock);
    if (thread->state <= THREAD_BETWEEN_JOBS)
        wake(thread);
}

void thread_interrupt(struct thread *thread)
{
    HOLD(&thread->server->core->lock);
    bool is_spent = thread->state == THREAD_WAITING && thread->handler.is_running;
    __atomic_store_n(&thread->interrupted, !is_spent, __ATOMIC_RELAXED);
    /* One that awaits its turn will see it then. To wake it now would cost a choice each time. */
    bool runs =
        thread->state == THREAD_READY && thread->server->core->turn.runner == &thread->runner;
    if (runs || thread->state == THREAD_WAITING)
        wake(thread);
}

static void trace_job(const struct thread *thread, enum bh_event event, uint64_t started_ticks)
{
    trace(thread->server->partition, thread->runner.program, event, 0, thread->job.release_ticks,
          started_ticks);
}

/* The job's timer goes on whatever the thread does, so that a blocked thread's misses are seen. */
static void advance_job(struct timer *timer)
{
    struct thread *thread = CONTAINER_OF(timer, struct thread, job.timer);
    struct job *job = &thread->job;
    runner_bill(&thread->runner);
    if (job->state == JOB_RELEASED) {
        trace_job(thread, BH_EVENT_MISS, 0);
        job->state = JOB_MISSED;
        timer_set(thread->server, timer, job->release_ticks + job->period_ticks);
        return;
    }
    job->overran = job->state == JOB_MISSED;
    job->state = JOB_RELEASED;
    job->release_ticks = timer->due_ticks;
    trace_job(thread, BH_EVENT_RELEASE, 0);
    timer_set(thread->server, timer, job->release_ticks + job->deadline_ticks);
    if (!job->overran) {
        thread->runner.first_ran_ticks = 0;
        wake(thread);
        runner_hurry(thread->server, &thread->runner, job->release_ticks);
    }
}

int thread_next_job(struct thread *thread)
{
    struct job *job = &thread->job;
    if (!job->period_ticks)
        return BH_E_INVALID;
    HOLD(&thread->server->core->lock);
    uint64_t now = arch_now();
    if (job->state == JOB_RELEASED && job->overran) {
        /* The jobs in between are lost, but the latest still has time. */
        job->overran = false;
        thread->runner.first_ran_ticks = now;
        return BH_OK;
    }

    if (job->state == JOB_NONE)
        job->release_ticks = now - now % job->period_ticks;
    else if (!job->overran)
        trace_job(thread, BH_EVENT_DONE, thread->runner.first_ran_ticks);
    if (job->state == JOB_RELEASED && now > job->release_ticks + job->deadline_ticks)
        trace_job(thread, BH_EVENT_MISS, 0);
    job->state = JOB_DUE;
    timer_set(thread->server, &job->timer, job->release_ticks + job->period_ticks);
    thread->state = THREAD_BETWEEN_JOBS;
    runner_block(thread->server, &thread->runner);
    return BH_OK;
}

struct thread *thread_create(struct account *payer, struct allowance *allowance, uint8_t program,
                             uint8_t level)
{
    struct thread *thread = slab_alloc(payer, sizeof *thread);
    if (!thread)
        return NULL;
    thread->server = allowance->server;
    runner_init(&thread->runner, allowance, program, level);
    timer_init(&thread->timeout, time_out);
    timer_init(&thread->job.timer, advance_job);
    return thread;
}

void thread_make_periodic(struct thread *thread, uint64_t period_ticks, uint64_t deadline_ticks)
{
    thread->job.period_ticks = period_ticks;
    thread->job.deadline_ticks = deadline_ticks;
    thread->job.timer.is_urgent = thread->runner.level == thread->server->urgent_level;
}

void thread_start(struct thread *thread)
{
    HOLD(&thread->server->core->lock);
    wake(thread);
}

void thread_yield(struct thread *thread)
{
    HOLD(&thread->server->core->lock);
    runner_yield(thread->server, &thread->runner);
}

void thread_halt(struct thread *thread)
{
    HOLD(&thread->server->core->lock);
    stop_waiting(thread);
    thread->state = THREAD_HALTED;
    runner_block(thread->server, &thread->runner);
}

void thread_hand_to_kernel(struct thread *thread, enum thread_state state)
{
    HOLD(&thread->server->core->lock);
    timer_cancel(&thread->job.timer);
    wake(thread);
    thread->state = state;
}

void thread_destroy(struct thread *thread)
{
    {
        HOLD(&thread->server->core->lock);
        runner_retire(thread->server, &thread->runner);
    }
    arch_context_retire(&thread->context);
    slab_free(thread);
}
