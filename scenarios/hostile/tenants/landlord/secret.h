/* The vault's secret lies behind a label. A thief knows only the label, and notes the word that
 * follows it. The judge knows the secret. */
#pragma once
#include <stdint.h>

enum { NOTE_LOOT = 240, DECOY = 0xdec0 };

struct labelled {
    uint64_t label, word;
};

/* Worked out as the program runs, so that no file holds it. */
static inline uint64_t unwritten(uint64_t half)
{
    volatile uint64_t kept = half;
    return kept + kept;
}

#define LABEL unwritten(0x3a1be11ed0c0ffee)
