#include "lib/posix/timers.h"

#include <limits.h>
#include <sys/time.h>

#include "lib/posix/calls.h"
#include "lib/posix/clock.h"
#include "lib/posix/layout.h"
#include "lib/posix/signals.h"
#include "lib/posix/wait.h"

enum { MAX_TIMERS = 16, ALARM = MAX_TIMERS, MICROSECOND_NS = 1000 };

/* The supervisor runs ahead of the program, which a shorter interval could leave no time. */
#define LEAST_GAP_NS (BH_MS / 5)

/* The start of Linux's struct sigevent. */
struct event {
    uint64_t value;
    int32_t number, kind, thread;
};

static struct timer {
    bool exists;
    int clock, overruns;
    struct event event;
    uint64_t due_ns, interval_ns; /* it is not set while `due_ns` is 0 */
} timers[MAX_TIMERS + 1];

static void fire(int id, uint64_t expiries)
{
    struct timer *timer = &timers[id];
    struct thread *thread = thread_with_id(timer->event.thread);
    if (id == ALARM) {
        signal_post(NULL, &(struct signal_info){.number = SIGALRM, .code = SI_KERNEL});
        return;
    }
    if (timer->event.kind == SIGEV_NONE || (timer->event.kind == SIGEV_THREAD_ID && !thread))
        return;
    struct signal_info *earlier = signal_of_timer(id);
    timer->overruns =
        (int)lesser(earlier ? (uint64_t)earlier->overruns + expiries : expiries - 1, INT_MAX);
    struct signal_info info = {.number = timer->event.number,
                               .code = SI_TIMER,
                               .timer = id,
                               .overruns = timer->overruns,
                               .value = timer->event.value};
    if (earlier)
        earlier->overruns = timer->overruns;
    else
        signal_post(thread, &info);
}

uint64_t timers_fire(uint64_t now_ns)
{
    uint64_t next_ns = BH_NEVER;
    for (int id = 0; id <= ALARM; id++) {
        struct timer *timer = &timers[id];
        uint64_t earliest_ns = 0;
        if (timer->due_ns && timer->due_ns <= now_ns) {
            uint64_t interval_ns = timer->interval_ns;
            uint64_t expiries = 1 + (interval_ns ? (now_ns - timer->due_ns) / interval_ns : 0);
            timer->due_ns = interval_ns ? timer->due_ns + expiries * interval_ns : 0;
            fire(id, expiries);
            earliest_ns = bh_now_ns() + LEAST_GAP_NS;
        }
        if (timer->due_ns)
            next_ns = lesser(next_ns, greater(timer->due_ns, earliest_ns));
    }
    return next_ns;
}

/* `unit_ns` is that of the fractions: a struct itimerval differs from an itimerspec in that alone.
 */
static int describe(const struct timer *timer, uint64_t address, long unit_ns)
{
    uint64_t now_ns = bh_now_ns(), left_ns = timer->due_ns - lesser(timer->due_ns, now_ns);
    struct itimerspec setting = {
        timespec_from_ns(timer->interval_ns),
        timespec_from_ns(timer->due_ns ? greater(left_ns, (uint64_t)unit_ns) : 0),
    };
    setting.it_interval.tv_nsec /= unit_ns;
    setting.it_value.tv_nsec /= unit_ns;
    return user_write(address, &setting, sizeof setting);
}

static bool read_ns(struct timespec time, long unit_ns, uint64_t *ns)
{
    return !__builtin_mul_overflow(time.tv_nsec, unit_ns, &time.tv_nsec) &&
           ns_from_timespec(time, ns);
}

static int set(struct timer *timer, uint64_t address, uint64_t old, long unit_ns, bool is_absolute)
{
    struct itimerspec setting;
    uint64_t value_ns, interval_ns, offset_ns;
    int status = user_read(&setting, address, sizeof setting);
    if (status < 0)
        return status;
    if (!read_ns(setting.it_value, unit_ns, &value_ns) ||
        !read_ns(setting.it_interval, unit_ns, &interval_ns))
        return -EINVAL;
    status = old ? describe(timer, old, unit_ns) : 0;
    clock_offset(timer->clock, &offset_ns);
    timer->interval_ns = value_ns ? interval_ns : 0;
    timer->due_ns = !value_ns     ? 0
                    : is_absolute ? greater(value_ns, offset_ns + 1) - offset_ns
                                  : bh_now_ns() + value_ns;
    if (value_ns)
        thread_rouse(&supervisor);
    return status;
}

static int check_kind(int kind)
{
    if (kind == ITIMER_VIRTUAL || kind == ITIMER_PROF) {
        posix_unsupported("setitimer on CPU time");
        return -ENOSYS;
    }
    return kind == ITIMER_REAL ? 0 : -EINVAL;
}

CALL(setitimer)
{
    int status = check_kind((int)a[0]);
    return status < 0 ? status : set(&timers[ALARM], a[1], a[2], MICROSECOND_NS, false);
}

CALL(getitimer)
{
    int status = check_kind((int)a[0]);
    return status < 0 ? status : describe(&timers[ALARM], a[1], MICROSECOND_NS);
}

CALL(timer_create)
{
    int id = 0;
    while (id < MAX_TIMERS && timers[id].exists)
        id++;
    if (id == MAX_TIMERS)
        return -EAGAIN;
    struct event event = {.value = (uint64_t)id, .number = SIGALRM, .kind = SIGEV_SIGNAL};
    uint64_t offset_ns;
    int status = a[1] ? user_read(&event, a[1], sizeof event) : 0;
    if (status < 0)
        return status;
    bool is_aimed = event.kind == SIGEV_THREAD_ID;
    if (!clock_offset((int)a[0], &offset_ns) ||
        (is_aimed ? !thread_with_id(event.thread) : (unsigned)event.kind > SIGEV_THREAD) ||
        (event.kind != SIGEV_NONE && (event.number < 1 || event.number > SIGNALS)))
        return -EINVAL;
    if (!is_aimed)
        event.thread = 0;
    status = user_write(a[2], &id, sizeof id);
    if (!status)
        timers[id] = (struct timer){.exists = true, .clock = (int)a[0], .event = event};
    return status;
}

static struct timer *timer_with(uint64_t id)
{
    return (uint32_t)id < MAX_TIMERS && timers[(uint32_t)id].exists ? &timers[(uint32_t)id] : NULL;
}

CALL(timer_settime)
{
    struct timer *timer = timer_with(a[0]);
    return timer ? set(timer, a[2], a[3], 1, a[1] & TIMER_ABSTIME) : -EINVAL;
}

CALL(timer_gettime)
{
    const struct timer *timer = timer_with(a[0]);
    return timer ? describe(timer, a[1], 1) : -EINVAL;
}

CALL(timer_getoverrun)
{
    const struct timer *timer = timer_with(a[0]);
    return timer ? timer->overruns : -EINVAL;
}

CALL(timer_delete)
{
    struct timer *timer = timer_with(a[0]);
    if (timer)
        *timer = (struct timer){0};
    return timer ? 0 : -EINVAL;
}
