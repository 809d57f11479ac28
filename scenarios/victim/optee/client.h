/* What the Linux programs around the victim share. Each prints lines of the form
 * "WHO: EVENT TIME_US KEY=VALUE ...", which experiments/optee_console.py reads. */
#pragma once
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tee_client_api.h>
#include <time.h>

#include "victim.h"

enum { US_PER_S = 1000000, NS_PER_US = 1000 };

static inline uint64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * US_PER_S + now.tv_nsec / NS_PER_US;
}

static inline void sleep_until(uint64_t time_us)
{
    struct timespec until = {(time_t)(time_us / US_PER_S), (long)(time_us % US_PER_S) * NS_PER_US};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* In one write, so that the lines of several threads do not mix. */
#define SAY(event, fields, ...)                                                                    \
    dprintf(1, event " %" PRIu64 " " fields "\n", clock_us(CLOCK_MONOTONIC), __VA_ARGS__)

static inline void require(uint32_t status, const char *what)
{
    if (status) {
        dprintf(2, "cannot %s: %#x\n", what, status);
        exit(1);
    }
}

static inline TEEC_Result open_session(TEEC_Session *session, const TEEC_UUID *ta)
{
    static TEEC_Context context;
    static int is_open;
    if (!is_open)
        require(TEEC_InitializeContext(NULL, &context), "reach OP-TEE");
    is_open = 1;
    return TEEC_OpenSession(&context, session, ta, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL);
}
