/* The layout of a broadcast ring in shared memory. lib/ring/ring.h has the protocol.
 *
 *   header | uint64_t entry[slots] | (struct bh_envelope, payload)[slots + spares]
 *
 * A payload is padded to BH_RING_ALIGN, and `slots` is a power of two. */
#pragma once
#include <stdint.h>

enum {
    BH_RING_MIN_SLOTS = 4,
    BH_RING_MAX_SLOTS = 4096,
    BH_RING_MAX_SPARES = 32,
    BH_RING_ALIGN = 16,
};

struct bh_ring_header {
    uint64_t head; /* the next message's number, or one behind it */
    uint64_t
        sleepers; /* subscribers that want a call, or in Linux's copy the doorbell, to wake them */
    uint32_t spare[BH_RING_MAX_SPARES];
};

struct bh_envelope {
    uint64_t sent_ticks;
    uint32_t bytes;
    uint32_t sender; /* a partition */
};
