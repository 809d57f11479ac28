/* For programs whose output is compared between a process and an enclave. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Prints a call and its result, and has that value. */
#define SHOW(call) show(#call, (long)(call))

/* For what only sets the scene. */
#define MUST(call) must(#call, (long)(call))

static inline long show(const char *call, long result)
{
    if (result == -1)
        printf("%s: errno %d\n", call, errno);
    else
        printf("%s: %ld\n", call, result);
    return result;
}

static inline int must(const char *call, long result)
{
    if (result < 0) {
        printf("failed %s: errno %d\n", call, errno);
        exit(9);
    }
    return (int)result;
}

/* The bytes that a read gave. */
#define SHOW_TEXT(call, buffer) show_text(#call, (long)(call), buffer)

static inline void show_text(const char *call, long bytes, const char *text)
{
    if (bytes < 0)
        show(call, bytes);
    else
        printf("%s: '%.*s'\n", call, (int)bytes, text);
}

static inline uint64_t hash_of(uint64_t hash, const void *data, long bytes)
{
    for (long i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

static inline long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static volatile sig_atomic_t signals_caught;

static inline void count_signal(int signal)
{
    (void)signal;
    signals_caught++;
}

static inline void catch_signal(int signal, int flags)
{
    sigaction(signal, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags}, NULL);
}

static inline void alarm_in_ms(long ms)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {ms / 1000, ms % 1000 * 1000}}, NULL);
}

/* The compiler cannot see that it is bad. */
static void *volatile const nowhere = (void *)8;
