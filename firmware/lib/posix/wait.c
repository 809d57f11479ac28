#include "lib/posix/wait.h"

#include "lib/enclave/call.h"
#include "lib/posix/clock.h"
#include "lib/posix/files/request.h"
#include "lib/posix/layout.h"
#include "lib/posix/settings.h"
#include "lib/posix/signals.h"
#include "lib/posix/timers.h"

#define SLICE_NS (5 * BH_MS)
#define CANCEL_NS (100 * BH_MS)
#define LAST_WAITS_NS BH_SECOND

/* The supervisor looks for Linux's signals this often. If it slept on the portal instead, it would
 * cut in on the program at every completion, and as often as Linux liked. */
#define LOOK_NS (20 * BH_MS)

static unsigned linux_waiters;
static uint64_t last_deadline_ns = BH_NEVER;

void thread_rouse(struct thread *thread)
{
    if (thread == this_thread())
        return;
    if (thread->sleep == ASLEEP) {
        if (!thread->is_roused) {
            __atomic_store_n(&thread->is_roused, true, __ATOMIC_RELAXED);
            bh_futex_wake(&thread->is_roused, 1);
        }
        return;
    }
    if (thread->sleep == ASLEEP_ON_LINUX)
        __atomic_store_n(&thread->is_roused, true, __ATOMIC_RELAXED);
    kernel_call(BH_CALL_INTERRUPT, (uint64_t)&thread->context.frame, 0, 0);
}

bool is_roused(void)
{
    return __atomic_load_n(&this_thread()->is_roused, __ATOMIC_RELAXED);
}

void rouse_the_ready(void)
{
    if (!linux_waiters)
        return;
    for_each_thread (each)
        if (each->sleep == ASLEEP_ON_LINUX && !each->is_roused && each->ready &&
            each->ready(each->argument))
            thread_rouse(each);
}

static void fall_asleep(struct thread *self, enum sleep sleep, uint64_t now_ns)
{
    rouse_the_ready();
    self->sleep = sleep;
    self->slept_ns -= now_ns;
    self->must_yield = false;
    linux_waiters += sleep == ASLEEP_ON_LINUX;
    count_awake(-1, now_ns);
    runtime_unlock();
}

void wake_up(struct thread *self)
{
    runtime_lock();
    uint64_t now_ns = bh_now_ns();
    linux_waiters -= self->sleep == ASLEEP_ON_LINUX;
    self->sleep = AWAKE;
    self->is_roused = false;
    self->slept_ns += now_ns;
    count_awake(1, now_ns);
}

static uint64_t call_deadline_ns(struct thread *self, uint64_t now_ns)
{
    if (!self->call_deadline_ns) {
        uint64_t timeout_ns = timeout_ns_of(self->call);
        self->call_deadline_ns = timeout_ns ? now_ns + timeout_ns : BH_NEVER;
    }
    return lesser(self->call_deadline_ns, last_deadline_ns);
}

uint64_t sleep_on_linux(struct thread *self)
{
    uint64_t now_ns = bh_now_ns(), deadline_ns = call_deadline_ns(self, now_ns);
    fall_asleep(self, ASLEEP_ON_LINUX, now_ns);
    return deadline_ns;
}

void waits_end_soon(void)
{
    last_deadline_ns = bh_now_ns() + LAST_WAITS_NS;
    this_thread()->call_deadline_ns = BH_NEVER;
}

static uint32_t poll_linux(bool is_eager)
{
    static bool has_hung_up;
    uint32_t seen = is_eager ? bh_io_poll_eagerly() : bh_io_poll();
    uint64_t signals = bh_io_take_signals();
    if (!has_hung_up && bh_io_state() == BH_IO_DISCONNECTED) {
        has_hung_up = true;
        signals |= SIGNAL_BIT(SIGHUP);
    }
    if (signals)
        signals_from_linux(signals);
    return seen;
}

int posix_wait(bool (*ready)(void *), void *argument, uint64_t deadline_ns, unsigned flags)
{
    struct thread *self = this_thread();
    while (!ready(argument)) {
        /* It keeps the runtime's lock, which another thread might need. */
        uint32_t seen = poll_linux(thread_count() == 1);
        if (ready(argument))
            break;
        uint64_t now_ns = bh_now_ns();
        uint64_t limit_ns =
            flags & WAIT_UNTIMED ? last_deadline_ns : call_deadline_ns(self, now_ns);
        if (signals_interrupt(self, flags & WAIT_SIGNALS && now_ns < limit_ns))
            return -ERESTARTSYS;
        if (now_ns >= lesser(deadline_ns, limit_ns))
            return deadline_ns <= limit_ns ? -ETIME : -ETIMEDOUT;
        self->ready = ready;
        self->argument = argument;
        fall_asleep(self, ASLEEP_ON_LINUX, now_ns);
        bh_io_wait(seen, lesser(deadline_ns, limit_ns));
        wake_up(self);
        self->ready = NULL;
    }
    return 0;
}

bool posix_may_go_on(uint64_t deadline_ns, bool may_block)
{
    struct thread *self = this_thread();
    uint64_t now_ns = bh_now_ns();
    return now_ns < lesser(deadline_ns, call_deadline_ns(self, now_ns)) &&
           !signals_interrupt(self, may_block);
}

uint64_t *posix_own_deadline(void)
{
    return &this_thread()->own_deadline_ns;
}

int wait_within(bool (*ready)(void *), void *argument, uint64_t deadline_ns)
{
    struct thread *self = this_thread();
    while (!ready || !ready(argument)) {
        if (signals_interrupt(self, true))
            return -ERESTARTSYS;
        uint64_t now_ns = bh_now_ns();
        if (now_ns >= deadline_ns)
            return -ETIME;
        fall_asleep(self, ASLEEP, now_ns);
        bh_futex_wait(&self->is_roused, false, deadline_ns);
        wake_up(self);
    }
    return 0;
}

static bool is_settled(void *promise)
{
    return bh_io_is_settled(promise);
}

long ask_linux(struct bh_io_op op, bool may_block)
{
    struct bh_promise promise = {0};
    bh_io_submit(&promise, &op);
    int status = posix_wait(is_settled, &promise, BH_NEVER, WAIT_SIGNALS);
    if (!status)
        return checked_result(promise.result);

    /* It may have been done all the same, and only Linux can say. */
    if (may_block)
        bh_io_cancel(&promise);
    if (status == -ERESTARTSYS)
        posix_wait(is_settled, &promise, bh_now_ns() + SILENCE_NS, 0);
    else if (may_block)
        posix_wait(is_settled, &promise, bh_now_ns() + CANCEL_NS, WAIT_UNTIMED);
    bh_io_abandon(&promise);
    bool came_to_nothing = promise.result == -ECANCELED || promise.result == -EINTR;
    return came_to_nothing ? status : checked_result(promise.result);
}

void supervise(void)
{
    for (uint64_t slice_end_ns = 0;;) {
        uint64_t now_ns = bh_now_ns(), next_ns = lesser(timers_fire(now_ns), now_ns + LOOK_NS);
        if (thread_count() > 1 && is_any_awake()) {
            if (now_ns >= slice_end_ns) {
                threads_rotate();
                slice_end_ns = now_ns + SLICE_NS;
            }
            next_ns = lesser(next_ns, slice_end_ns);
        }
        runtime_unlock();
        bh_futex_wait(&supervisor.is_roused, false, next_ns);
        runtime_lock();
        supervisor.is_roused = false;
        poll_linux(false);
        request_reap(); /* or a file that only a late answer holds would stay open */
    }
}
