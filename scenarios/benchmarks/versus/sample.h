/* One sample of one side, and the line that reports it:
 *
 *     sample ROW SIDE FIRST_TICK LAST_TICK UNITS LEAST_TICKS CHECKSUM
 *
 * UNITS counts calls or blocks. LEAST_TICKS is of the shortest call, or zero. */
#pragma once
#include <inttypes.h>
#include <stdio.h>

#include "../io/turn.h"
#include "sizes.h"

struct sample {
    uint64_t first_tick, last_tick, units, least_ticks, checksum;
};

/* The checksum is the sum of the calls', so it vouches for their number too. */
static inline struct sample sample_of_calls(uint64_t (*call)(uint32_t seed), uint32_t seed)
{
    uint64_t ticks_per_second;
    __asm__("mrs %0, cntfrq_el0" : "=r"(ticks_per_second));
    call(seed); /* A process's first one faults its pages in. */
    struct sample sample = {.first_tick = tick_now(), .least_ticks = UINT64_MAX};
    uint64_t until_tick = sample.first_tick + ticks_per_second * SAMPLE_MS / 1000;
    for (sample.last_tick = sample.first_tick; sample.last_tick < until_tick; sample.units++) {
        sample.checksum += call(seed);
        uint64_t ticks = tick_now() - sample.last_tick;
        sample.least_ticks = ticks < sample.least_ticks ? ticks : sample.least_ticks;
        sample.last_tick += ticks;
    }
    return sample;
}

/* Returns the line's length. */
static inline size_t sample_line(const struct sample *sample, const char *row, const char *side,
                                 char line[static LINE_BYTES])
{
    return (size_t)sprintf(
        line, "sample %.31s %.31s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
        row, side, sample->first_tick, sample->last_tick, sample->units, sample->least_ticks,
        sample->checksum);
}

static inline void sample_print(const struct sample *sample, const char *row, const char *side)
{
    char line[LINE_BYTES];
    sample_line(sample, row, side, line);
    fputs(line, stdout);
}
