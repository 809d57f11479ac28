/* The samples of one row in one program's turn, and the line that reports them:
 *
 *     timed ROW FIRST_TICK LAST_TICK UNITS TICKS...
 *     wrong ROW CAUSE
 *
 * Each TICKS is a sample of UNITS calls, files or MiB. */
#pragma once
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "sizes.h"

enum { LINE_BYTES = 256, WARM_UP = -1 };

struct turn {
    const char *row;
    unsigned units, sample_ms;
    const char *wrong; /* the first cause */
    uint64_t first_tick, began_tick, last_tick, ticks[SAMPLES_A_TURN];
};

/* Processes and enclaves read the same counter as the kernel's trace. */
static inline uint64_t tick_now(void)
{
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return count;
}

static inline bool expect(struct turn *turn, bool is_so, const char *cause)
{
    if (!is_so && !turn->wrong)
        turn->wrong = cause;
    return is_so;
}

static inline void sample_begin(struct turn *turn)
{
    turn->began_tick = tick_now();
}

static inline void sample_end(struct turn *turn, int sample)
{
    turn->last_tick = tick_now();
    if (sample == WARM_UP)
        return;
    if (!turn->first_tick)
        turn->first_tick = turn->began_tick;
    turn->ticks[sample] += turn->last_tick - turn->began_tick;
}

/* A batch does `units` of work, and times it. The warm-up repeats it for `sample_ms`, and each
 * sample as often, so that a turn takes about as long on any host. */
static inline void take_samples(struct turn *turn, void (*batch)(struct turn *, int sample))
{
    uint64_t ticks_per_second;
    __asm__("mrs %0, cntfrq_el0" : "=r"(ticks_per_second));
    uint64_t until_tick = tick_now() + ticks_per_second * turn->sample_ms / 1000;
    unsigned batches = 0;
    for (; !turn->wrong && (!batches || tick_now() < until_tick); batches++)
        batch(turn, WARM_UP);
    for (unsigned done = 0; done < SAMPLES_A_TURN * batches && !turn->wrong; done++)
        batch(turn, (int)(done / batches));
    turn->units *= batches;
}

static inline unsigned sample_ms_from(const char *word)
{
    return (unsigned)strtoul(word, NULL, 10);
}

/* Returns the line's length. */
static inline size_t turn_line(const struct turn *turn, char line[static LINE_BYTES])
{
    if (turn->wrong)
        return (size_t)sprintf(line, "wrong %.31s %.200s\n", turn->row, turn->wrong);
    int at = sprintf(line, "timed %.31s %" PRIu64 " %" PRIu64 " %u", turn->row, turn->first_tick,
                     turn->last_tick, turn->units);
    for (int sample = 0; sample < SAMPLES_A_TURN; sample++)
        at += sprintf(line + at, " %" PRIu64, turn->ticks[sample]);
    return (size_t)at + (size_t)sprintf(line + at, "\n");
}
