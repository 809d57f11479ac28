/* Both ends of a transfer: one or more messages, of which the first starts with the sender's stamp.
 * A series of them comes between two cues, which are shorter than any of its messages. */
#pragma once
#include "../orders.h"

struct cue {
    uint8_t number, way, count;
    bool is_last;
};

static uint64_t received[LARGE_BYTES / sizeof(uint64_t)];

/* Reads every byte, and does not let the compiler put that off until after a stamp. */
static inline uint64_t read_through(uint64_t before, size_t bytes)
{
    uint64_t read = checksum(before, received, bytes);
    __asm__ volatile("" : "+r"(read));
    return read;
}
