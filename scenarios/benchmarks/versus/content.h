/* What the files and sockets carry, and its checksum. */
#pragma once
#include <string.h>

#include "../workloads/common.h"

/* No two words are alike. */
static inline void content_fill(uint64_t *words, size_t bytes, uint32_t seed)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = (seed + i) * 0x9e3779b97f4a7c15;
}

static inline uint64_t content_checksum(uint64_t checksum, const void *data, size_t bytes)
{
    const uint8_t *at = data, *end = at + bytes;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        checksum = fold(checksum, word);
    }
    while (at < end)
        checksum = fold(checksum, *at++);
    return fold(checksum, bytes);
}
