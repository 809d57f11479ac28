/* Stands in for the kernel, and for a Linux that does whatever the input says to a portal. It gets
 * a turn at every call and every look at the clock, as it would from another core. */
#pragma once
#include "bulkhead_io.h"

enum {
    HOSTILE_MOST_PAGES = 96,
    HOSTILE_CLOCK_STEP_NS = 50000,
    HOSTILE_STALE_RESULT = -EBADFD, /* given only under a tag that is used up or was never issued */
};

extern struct hostile {
    bool has_portal;
    uint32_t lent_pages;
    bool has_scribbled; /* since then it may have sent anything under any tag */
    uint64_t steps;     /* calls of the kernel, and looks at the clock */
    uint64_t now_ns;
} hostile;

void hostile_begin(const uint8_t *data, size_t bytes);

/* The input's next byte, or 0 after its end. */
uint8_t hostile_draw(void);
bool hostile_has_input(void);

void hostile_move(void);

/* Says that completions wait which did not fit the ring, or that none do. */
void hostile_set_overflow(bool is_set);

/* Whether Linux has been given those bytes to read or write, and has not said that it is done. */
bool hostile_is_using(const void *data, size_t bytes);

bool hostile_can_see(uint64_t word);
