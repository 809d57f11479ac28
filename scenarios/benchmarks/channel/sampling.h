/* For `timed` and `bystander`, whose words are NUMBER KIND BYTES SAMPLES. */
#pragma once
#include <stdlib.h>
#include <unistd.h>

#include "../benchmarks.h"
#include "../monitor-calls/stamp.h"
#include "../payload.h"
#include "bulkhead.h"
#include "protocol.h"

static struct order order;
static unsigned wrong;
static uint64_t words[LARGE_BYTES / sizeof(uint64_t)];

static inline bool take_order(int count, char *texts[])
{
    uint32_t *fields[] = {&order.number, &order.kind, &order.bytes, &order.count};
    for (int i = 0; i < 4 && count == 5; i++)
        *fields[i] = (uint32_t)strtoul(texts[i + 1], NULL, 10);
    return count == 5 && order.bytes <= sizeof words;
}

static inline void note(unsigned tag, uint64_t value)
{
    bh_note((uint16_t)(tag + order.number), (int64_t)value);
}

/* `take` returns the ticks of one try. */
static inline void sample(uint64_t (*take)(void), int tries)
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < tries; i++) {
        uint64_t ticks = take();
        least = ticks < least ? ticks : least;
    }
    note(NOTE_SAMPLE, least);
}

/* The harness works the same out by squaring. */
static inline uint64_t compute(uint64_t word, uint32_t steps)
{
    for (uint32_t i = 0; i < steps; i++)
        word = word * UINT64_C(6364136223846793005) + 1;
    return word;
}

/* Of /dev/zero. */
static inline uint64_t time_read(int file)
{
    size_t last = order.bytes / sizeof *words - 1;
    words[0] = words[last] = 1;
    uint64_t began = stamp();
    ssize_t bytes = read(file, words, order.bytes);
    uint64_t ticks = stamp() - began;
    wrong += bytes != order.bytes || words[0] || words[last];
    return ticks;
}

static inline uint64_t time_getppid(void)
{
    uint64_t began = stamp();
    pid_t parent = getppid();
    uint64_t ticks = stamp() - began;
    wrong += parent <= 0 || parent == getpid();
    return ticks;
}
