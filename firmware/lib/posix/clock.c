#include "lib/posix/clock.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include "lib/api/backend.h"
#include "lib/posix/calls.h"
#include "lib/posix/layout.h"
#include "lib/posix/pages.h"
#include "lib/posix/wait.h"

#define MICROSECOND_NS 1000
#define CLOCK_TICK_NS (10 * BH_MS)

/* A negative clock is the CPU time of the process or thread whose id it holds. */
enum { CLOCK_ID_SHIFT = 3, CLOCK_OF_THREAD = 4 };

static uint64_t date_offset_ns, awake_ns;
static int awake;

void clock_start(uint64_t real_time_ns, uint64_t asked_ns)
{
    if (real_time_ns > asked_ns && real_time_ns < FAR_NS)
        date_offset_ns = real_time_ns - asked_ns;
}

bool clock_offset(int clock, uint64_t *offset_ns)
{
    bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
    *offset_ns = is_date ? date_offset_ns : 0;
    return is_date || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
           clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

bool ns_from_timespec(struct timespec time, uint64_t *ns)
{
    *ns = (uint64_t)time.tv_sec < FAR_NS / BH_SECOND
              ? (uint64_t)time.tv_sec * BH_SECOND + (uint64_t)time.tv_nsec
              : FAR_NS;
    return time.tv_sec >= 0 && (uint64_t)time.tv_nsec < BH_SECOND;
}

struct timespec timespec_from_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / BH_SECOND), (long)(ns % BH_SECOND)};
}

static struct timeval timeval_from_ns(uint64_t ns)
{
    return (struct timeval){(time_t)(ns / BH_SECOND), (long)(ns % BH_SECOND / MICROSECOND_NS)};
}

int read_deadline(uint64_t *deadline_ns, uint64_t address, int clock, bool is_absolute)
{
    struct timespec time;
    uint64_t ns, offset_ns;
    int status = user_read(&time, address, sizeof time);
    if (status < 0)
        return status;
    if (!ns_from_timespec(time, &ns) || !clock_offset(clock, &offset_ns))
        return -EINVAL;
    *deadline_ns = is_absolute ? ns - lesser(ns, offset_ns) : bh_now_ns() + ns;
    return 0;
}

void count_awake(int change, uint64_t now_ns)
{
    if (!awake)
        awake_ns -= now_ns;
    awake += change;
    if (!awake)
        awake_ns += now_ns;
}

bool is_any_awake(void)
{
    return awake;
}

uint64_t process_time_ns(void)
{
    return awake_ns + bh_now_ns();
}

static uint64_t time_ns_of(const struct thread *thread)
{
    return (thread->sleep == AWAKE ? bh_now_ns() : 0) - thread->started_ns - thread->slept_ns;
}

static int read_clock(int clock, uint64_t *ns)
{
    if (clock_offset(clock, ns)) {
        *ns += bh_now_ns();
        return 0;
    }
    int id = clock < 0 ? ~(clock >> CLOCK_ID_SHIFT) : 0;
    if (clock < 0 ? clock & CLOCK_OF_THREAD : clock == CLOCK_THREAD_CPUTIME_ID) {
        const struct thread *thread = id ? thread_with_id(id) : this_thread();
        *ns = thread ? time_ns_of(thread) : 0;
        return thread ? 0 : -EINVAL;
    }
    *ns = process_time_ns();
    return (clock < 0 ? !id || id == process_id : clock == CLOCK_PROCESS_CPUTIME_ID) ? 0 : -EINVAL;
}

static int write_timespec(uint64_t address, uint64_t ns)
{
    struct timespec time = timespec_from_ns(ns);
    return user_write(address, &time, sizeof time);
}

CALL(clock_gettime)
{
    uint64_t ns;
    int status = read_clock((int)a[0], &ns);
    return status < 0 ? status : write_timespec(a[1], ns);
}

CALL(clock_getres)
{
    uint64_t ns;
    int status = read_clock((int)a[0], &ns);
    return status < 0 || !a[1] ? status : write_timespec(a[1], greater(ns_from_ticks(1), 1));
}

CALL(gettimeofday)
{
    struct timeval time = timeval_from_ns(bh_now_ns() + date_offset_ns);
    int status = a[0] ? user_write(a[0], &time, sizeof time) : 0;
    return !status && a[1] ? user_write(a[1], &(struct timezone){0}, sizeof(struct timezone))
                           : status;
}

CALL(clock_nanosleep)
{
    uint64_t deadline_ns;
    bool is_absolute = a[1] & TIMER_ABSTIME;
    int status = read_deadline(&deadline_ns, a[2], (int)a[0], is_absolute);
    if (status < 0)
        return status;
    if (wait_within(NULL, NULL, deadline_ns) == -ETIME)
        return 0;
    if (a[3] && !is_absolute)
        status = write_timespec(a[3], deadline_ns - lesser(deadline_ns, bh_now_ns()));
    return status < 0 ? status : -EINTR;
}

CALL(nanosleep)
{
    return call_clock_nanosleep((uint64_t[]){CLOCK_MONOTONIC, 0, a[0], a[1]});
}

CALL(times)
{
    struct tms used = {.tms_utime = (clock_t)(process_time_ns() / CLOCK_TICK_NS)};
    int status = a[0] ? user_write(a[0], &used, sizeof used) : 0;
    return status < 0 ? status : (long)(bh_now_ns() / CLOCK_TICK_NS);
}

CALL(getrusage)
{
    int who = (int)a[0];
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
        return -EINVAL;
    struct rusage used = {0};
    if (who != RUSAGE_CHILDREN) {
        used.ru_utime =
            timeval_from_ns(who == RUSAGE_SELF ? process_time_ns() : time_ns_of(this_thread()));
        used.ru_maxrss = (long)(pages_peak_bytes() >> 10);
    }
    return user_write(a[1], &used, LINUX_RUSAGE_BYTES);
}
