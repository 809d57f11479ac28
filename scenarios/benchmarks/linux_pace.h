/* When a Linux process takes its next sample. */
#pragma once
#include <stdint.h>
#include <time.h>

#define LINUX_SECOND_NS UINT64_C(1000000000)
#define LINUX_TICK_NS (LINUX_SECOND_NS / 250) /* Debian's kernel has HZ=250 */

/* By Linux's own clock, so that a sample falls between two of its ticks however it booted. */
static inline void pace(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t now_ns = (uint64_t)time.tv_sec * LINUX_SECOND_NS + (uint64_t)time.tv_nsec;
    uint64_t due_ns = (now_ns / LINUX_TICK_NS + 1) * LINUX_TICK_NS + LINUX_TICK_NS / 4;
    time = (struct timespec){(time_t)(due_ns / LINUX_SECOND_NS), (long)(due_ns % LINUX_SECOND_NS)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}
