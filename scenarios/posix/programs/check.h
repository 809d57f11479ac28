/* Each check prints its line, so that a run shows both what held and how far it got. */
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) report((condition), #condition, __LINE__)
#define FAILS(call, error) (errno = 0, CHECK((long)(call) == -1 && errno == (error)))

enum { MS = 1000000 };
#define PAGE ((size_t)4096)

static int failures;

static inline void report(bool holds, const char *text, int line)
{
    int error = errno;
    failures += !holds;
    if (holds)
        printf("ok %d\n", line);
    else
        printf("FAILED %d: %s (errno %d)\n", line, text, error);
    fflush(stdout);
}

static inline int finish(void)
{
    printf("done\n");
    return failures != 0;
}

static inline int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline struct timespec after_ms(clockid_t clock, int64_t ms)
{
    int64_t ns = now_ns(clock) + ms * MS;
    return (struct timespec){ns / MS / 1000, ns % (1000L * MS)};
}

static inline void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){0, ms * MS}, NULL);
}
