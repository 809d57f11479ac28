/* A wait-free broadcast ring over memory that other parties can write at any moment.
 *
 * Every buffer is either named by one entry, or is a spare. A publisher takes a spare, fills it,
 * and swaps it for the oldest entry's buffer in one compare-and-swap; that buffer becomes the
 * spare. So a message appears whole or not at all, there are no gaps for readers to wait on, and
 * a publisher that dies half-way costs one spare. A reader copies a buffer and then checks that
 * the entry still names it. Readers write nothing.
 *
 * All-zero memory is an empty ring. Sizes live in the private struct ring, and every index read
 * from shared memory is checked against them: corruption yields errors or junk messages, never a
 * stray access or an endless loop. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/ring.h"

struct ring_shape {
    uint32_t slots;
    uint32_t spares;
    uint32_t message_bytes;
};

struct ring {
    struct bh_ring_header *header; /* NULL: there is no ring */
    uint64_t *entries;
    uint8_t *buffers;
    uint64_t slot_mask, buffer_count, stride_bytes; /* from the shape */
    struct ring_shape shape;
};

struct ring_reader {
    uint64_t next;
    uint64_t lost;
};

/* A spare that one publisher holds between ring_reserve and ring_commit or ring_cancel. */
struct ring_draft {
    struct bh_envelope *envelope;
    void *payload;
    uint32_t buffer;
    uint32_t seat;
};

size_t ring_bytes(struct ring_shape shape);
void ring_attach(struct ring *ring, void *memory, struct ring_shape shape);

/* BH_E_BUSY when every spare is held. */
int ring_reserve(const struct ring *ring, struct ring_draft *draft);

/* BH_E_BUSY when other publishers won every attempt. The draft is given up either way. */
int ring_commit(const struct ring *ring, const struct ring_draft *draft);
void ring_cancel(const struct ring *ring, const struct ring_draft *draft);

/* Reserve, copy `envelope->bytes` bytes, commit. */
int ring_publish(const struct ring *ring, const struct bh_envelope *envelope, const void *payload);

/* For the only publisher of a ring with one spare, which counts its messages itself from 0. It
 * fills the draft and commits, or just drops the draft. Neither call reads the ring, so a hostile
 * party cannot stretch them, as it could an atomic instruction that the processor has to retry. */
struct ring_draft ring_solo_draft(const struct ring *ring, uint64_t number);
void ring_solo_commit(const struct ring *ring, const struct ring_draft *draft, uint64_t number);

/* Places the reader after the newest message. */
void ring_join(const struct ring *ring, struct ring_reader *reader);
bool ring_has_unread(const struct ring *ring, const struct ring_reader *reader);

/* One attempt at the next message. Returns its size; BH_E_EMPTY; BH_E_SIZE if it was passed over
 * as too large; or BH_E_BUSY if publishers had lapped the reader, which then has moved up. */
int ring_read(const struct ring *ring, struct ring_reader *reader, struct bh_envelope *envelope,
              void *payload, size_t capacity);
