/* What the throughput rows move: blocks that begin with a serial number, and go on with one
 * pattern. A block that is stale, misplaced or cut short does not match. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "sizes.h"

#define SOURCE_FILE "/tmp/source"
#define SINK_FILE "/tmp/sink"

enum {
    STREAM_BLOCKS = (STREAM_MIB << 20) / BLOCK_BYTES, /* in a batch, and in either file */
    SERVER_PORT = 5201,                               /* on the guest's loopback */
};

/* A row may have a suffix, which only the enclave heeds. */
static inline bool is_row(const char *row, const char *stem)
{
    return strncmp(row, stem, strlen(stem)) == 0;
}

static inline uint8_t block_byte(uint64_t serial, size_t at)
{
    return (uint8_t)(at < sizeof serial ? serial >> 8 * at : (uint32_t)at * 2654435761U >> 24);
}

static inline void block_stamp(uint8_t *block, uint64_t serial)
{
    memcpy(block, &serial, sizeof serial);
}

static inline void block_fill(uint8_t *block, uint64_t serial)
{
    for (size_t at = 0; at < BLOCK_BYTES; at++)
        block[at] = block_byte(serial, at);
}

/* Whether these are the bytes from `offset` in a stream whose first block is number 0. It looks
 * at the first, the last, and one in every `stride`. */
static inline bool blocks_match(const uint8_t *data, size_t bytes, uint64_t offset, size_t stride)
{
    for (size_t at = 0; at < bytes + stride - 1; at += stride) {
        size_t i = at < bytes ? at : bytes - 1;
        if (data[i] != block_byte((offset + i) / BLOCK_BYTES, (offset + i) % BLOCK_BYTES))
            return false;
    }
    return true;
}
