/* The bytes of a timed message, and the reading of them, on our kernel and on OP-TEE alike. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Reads every byte. The factor makes the sum depend on the order of the messages. */
static inline uint64_t checksum(uint64_t before, const uint64_t *words, size_t bytes)
{
    uint64_t sum = before * 31;
    const uint64_t *end = words + bytes / sizeof *words;
    for (size_t lines = bytes / 64; lines; lines--, words += 8)
        sum +=
            words[0] + words[1] + words[2] + words[3] + words[4] + words[5] + words[6] + words[7];
    for (; words < end; words++)
        sum += *words;
    return sum;
}

/* No two messages are alike, so one that is stale or only partly copied changes the checksum. */
static inline uint64_t compose_in(uint64_t *words, uint64_t before, size_t bytes)
{
    uint64_t word = before;
    for (size_t i = 0; i < bytes / sizeof word; i++)
        words[i] = word = word * UINT64_C(6364136223846793005) + 1;
    return checksum(before, words, bytes);
}
