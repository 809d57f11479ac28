/* Where each of musl's system calls goes. Memory, steady time and random numbers never reach Linux.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/client/client.h"

static bool is_steady(uint64_t clock)
{
    return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
           clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

static bool is_time(const struct timespec *time)
{
    return time->tv_sec >= 0 && (uint64_t)time->tv_nsec < BH_SECOND;
}

static struct timespec time_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / BH_SECOND), (long)(ns % BH_SECOND)};
}

static long get_time(uint64_t clock, struct timespec *time)
{
    if (!is_own(time, sizeof *time, true))
        return -EFAULT;
    if (is_steady(clock)) {
        *time = time_of(bh_now_ns());
        return 0;
    }
    struct timespec said = {0};
    long result = forward(SYS_clock_gettime, (uint64_t[]){clock, (uintptr_t)&said});
    if (result < 0)
        return result;
    if (!is_time(&said))
        return -EPROTO;
    *time = said;
    return 0;
}

static long nap(uint64_t clock, bool is_absolute, const struct timespec *time,
                struct timespec *left)
{
    if (!is_own(time, sizeof *time, false) || (left && !is_own(left, sizeof *left, true)))
        return -EFAULT;
    if (!is_time(time))
        return -EINVAL;
    if (!is_steady(clock) && (is_absolute || clock != CLOCK_REALTIME))
        return -ENOTSUP;
    uint64_t end_ns = BH_NEVER;
    if ((uint64_t)time->tv_sec < INT64_MAX / BH_SECOND)
        end_ns = (uint64_t)time->tv_sec * BH_SECOND + (uint64_t)time->tv_nsec +
                 (is_absolute ? 0 : bh_now_ns());
    if (sleep_until(end_ns))
        return 0;
    uint64_t now_ns = bh_now_ns();
    if (left && !is_absolute)
        *left = time_of(end_ns > now_ns ? end_ns - now_ns : 0);
    return -EINTR;
}

static long draw(void *data, size_t bytes)
{
    if (!is_own(data, bytes, true))
        return -EFAULT;
    bh_random(data, bytes);
    return (long)bytes;
}

static long control(const uint64_t *x)
{
    if (x[1] == F_GETFD || x[1] == F_GETFL)
        return forward(SYS_fcntl, (uint64_t[]){x[0], x[1], 0});
    return x[1] == F_SETFD || x[1] == F_SETFL ? forward(SYS_fcntl, x) : -EINVAL;
}

static bool makes_file(uint64_t flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

static long dispatch(long number, const uint64_t *x)
{
    switch (number) {
    case SYS_exit:
    case SYS_exit_group:
        client_exit((int)x[0]);
    case SYS_brk: /* A break that never moves sends musl to mmap. */
    case SYS_madvise:
        return 0;
    case SYS_mmap:
        return heap_map(x);
    case SYS_munmap:
        return heap_unmap(x);
    case SYS_getrandom:
        return draw((void *)x[0], x[1]);
    case SYS_clock_gettime:
        return get_time((uint32_t)x[0], (struct timespec *)x[1]);
    case SYS_nanosleep:
        return nap(CLOCK_MONOTONIC, false, (struct timespec *)x[0], (struct timespec *)x[1]);
    case SYS_clock_nanosleep:
        return nap((uint32_t)x[0], x[1] & TIMER_ABSTIME, (struct timespec *)x[2],
                   (struct timespec *)x[3]);
    case SYS_rt_sigaction:
        return signal_action(x);
    case SYS_rt_sigprocmask:
        return signal_mask(x);
    case SYS_set_tid_address:
        return forward(SYS_gettid, x);
    case SYS_readv:
    case SYS_writev:
        return forward_vector(number, x);
    case SYS_ioctl:
        return (uint32_t)x[1] == TIOCGWINSZ ? forward(number, x) : -ENOTTY;
    case SYS_openat: /* Unless it makes a file, the mode's register may hold anything. */
        return forward(number, (uint64_t[]){x[0], x[1], x[2], makes_file(x[2]) ? x[3] : 0});
    case SYS_fcntl:
        return control(x);
    default:
        return forward(number, x);
    }
}

/* From entry.S. */
__attribute__((used)) long client_system_call(long number, const uint64_t *arguments)
{
    bool sleeps = number == SYS_nanosleep || number == SYS_clock_nanosleep;
    deliver_signals();
    for (;;) {
        long result = dispatch(number, arguments);
        bool restarts = deliver_signals() == DELIVERED_RESTARTING && !sleeps && number != SYS_close;
        if (result != EXCHANGE_NOT_BEGUN && !(restarts && result == -EINTR))
            return result;
    }
}
