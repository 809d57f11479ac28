/* What the trials and their partner say to each other. */
#pragma once
#include "bulkhead_channel.h"

enum kind {
    KIND_ECHO,   /* answered by the same size, with the next seed */
    KIND_SINK,   /* only checked, and for its place in the flood */
    KIND_REPORT, /* answered by a struct counts */
    KIND_FAIL,   /* the partner exits, and is restarted */
};

struct counts {
    uint32_t whole, damaged;
};

enum { HEAD_BYTES = 8 };

struct message {
    uint16_t kind, number; /* of a flood's messages, from 0 */
    uint32_t seed;
    uint8_t bytes[BH_CHANNEL_MESSAGE_BYTES - HEAD_BYTES];
};

static inline uint8_t byte_of(uint32_t seed, size_t at)
{
    return (uint8_t)((seed + at) * 2654435761U >> 24);
}

static inline void fill(struct message *message, enum kind kind, uint32_t seed, size_t size)
{
    message->kind = kind;
    message->seed = seed;
    for (size_t at = 0; at < size - HEAD_BYTES; at++)
        message->bytes[at] = byte_of(seed, at);
}

static inline bool is_whole(const struct message *message, int size)
{
    for (int at = 0; at < size - HEAD_BYTES; at++)
        if (message->bytes[at] != byte_of(message->seed, (size_t)at))
            return false;
    return size >= HEAD_BYTES;
}
