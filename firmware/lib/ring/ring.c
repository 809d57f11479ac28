#include "lib/ring/ring.h"

#include "abi/status.h"
#include "lib/ring/copy.h"

/* Message n lies in entry n % slots, which is then (n + 1) << 16 | buffer.
 * Entries and seats store their buffer XORed with the one that they start with, which is what
 * makes zeroed memory a valid ring. */
enum { BUFFER_BITS = 16, BUFFER_MASK = (1 << BUFFER_BITS) - 1, SEAT_TAKEN = BUFFER_MASK };

/* Each failed attempt means that another publisher got a message in. */
enum { COMMIT_ATTEMPTS = 2 * BH_RING_MAX_SPARES };

static uint32_t stride_bytes(struct ring_shape shape)
{
    uint32_t padded = (shape.message_bytes + BH_RING_ALIGN - 1) & ~(uint32_t)(BH_RING_ALIGN - 1);
    return (uint32_t)sizeof(struct bh_envelope) + padded;
}

size_t ring_bytes(struct ring_shape shape)
{
    return sizeof(struct bh_ring_header) + shape.slots * sizeof(uint64_t) +
           (size_t)(shape.slots + shape.spares) * stride_bytes(shape);
}

void ring_attach(struct ring *ring, void *memory, struct ring_shape shape)
{
    ring->header = memory;
    ring->entries = (uint64_t *)(ring->header + 1);
    ring->buffers = (uint8_t *)(ring->entries + shape.slots);
    ring->shape = shape;
    ring->stride_bytes = stride_bytes(shape);
    ring->slot_mask = shape.slots - 1;
    ring->buffer_count = shape.slots + shape.spares;
}

/* The caller has checked the index against `buffer_count`. */
static struct bh_envelope *buffer_at(const struct ring *ring, uint64_t buffer)
{
    return (struct bh_envelope *)(ring->buffers + buffer * ring->stride_bytes);
}

static uint64_t tag_of(uint64_t number)
{
    return (number + 1) << BUFFER_BITS;
}

/* It stays so once the message is overwritten. */
static bool is_published(uint64_t entry, uint64_t number)
{
    return (int64_t)(entry - tag_of(number)) >= 0;
}

static void fill_seat(const struct ring *ring, uint32_t seat, uint32_t buffer)
{
    __atomic_store_n(&ring->header->spare[seat], buffer ^ (ring->shape.slots + seat),
                     __ATOMIC_RELEASE);
}

static INLINE bool take_seat(const struct ring *ring, uint32_t seat, struct ring_draft *draft)
{
    uint32_t was = __atomic_exchange_n(&ring->header->spare[seat], SEAT_TAKEN, __ATOMIC_ACQ_REL);
    uint32_t buffer = was ^ (ring->shape.slots + seat);
    if (RARELY(buffer >= ring->buffer_count))
        return false;
    struct bh_envelope *envelope = buffer_at(ring, buffer);
    *draft = (struct ring_draft){envelope, envelope + 1, buffer, seat};
    /* A reader that sees the new bytes must also see that the old entry is gone. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return true;
}

int ring_reserve(const struct ring *ring, struct ring_draft *draft)
{
    for (uint32_t seat = 0; seat < ring->shape.spares; seat++)
        if (take_seat(ring, seat, draft))
            return BH_OK;
    return BH_E_BUSY;
}

void ring_cancel(const struct ring *ring, const struct ring_draft *draft)
{
    fill_seat(ring, draft->seat, draft->buffer);
}

static INLINE bool try_commit(const struct ring *ring, const struct ring_draft *draft)
{
    uint64_t number = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE);
    uint64_t slot = number & ring->slot_mask;
    uint64_t old = __atomic_load_n(&ring->entries[slot], __ATOMIC_ACQUIRE);
    uint64_t new = tag_of(number) | (draft->buffer ^ slot);
    bool won = !RARELY(is_published(old, number)) &&
               __atomic_compare_exchange_n(&ring->entries[slot], &old, new, false, __ATOMIC_ACQ_REL,
                                           __ATOMIC_ACQUIRE);
    /* The losers move the head too, so nobody waits for a winner that has stalled. */
    __atomic_compare_exchange_n(&ring->header->head, &number, number + 1, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
    if (RARELY(!won))
        return false;
    fill_seat(ring, draft->seat, (uint32_t)((old & BUFFER_MASK) ^ slot));
    return true;
}

int ring_commit(const struct ring *ring, const struct ring_draft *draft)
{
    for (unsigned attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++)
        if (try_commit(ring, draft))
            return BH_OK;
    ring_cancel(ring, draft);
    return BH_E_BUSY;
}

static INLINE void fill(const struct ring_draft *draft, struct bh_envelope envelope,
                        const void *payload)
{
    *draft->envelope = envelope;
    ring_copy(draft->payload, payload, envelope.bytes);
}

static APART int commit_in_a_crowd(const struct ring *ring, uint32_t buffer)
{
    return ring_commit(ring, &(struct ring_draft){.buffer = buffer});
}

static APART int publish_in_a_crowd(const struct ring *ring, struct bh_envelope envelope,
                                    const void *payload)
{
    struct ring_draft draft;
    if (ring_reserve(ring, &draft) < 0)
        return BH_E_BUSY;
    fill(&draft, envelope, payload);
    return ring_commit(ring, &draft);
}

/* A publisher that is alone gets the first seat, and wins at once. The copy of the ring can stay in
 * registers across the barriers. */
INLINE int ring_publish(const struct ring *ring, const struct bh_envelope *envelope,
                        const void *payload)
{
    const struct ring own = *ring;
    if (RARELY(envelope->bytes > own.shape.message_bytes))
        return BH_E_SIZE;
    struct ring_draft draft;
    if (!take_seat(&own, 0, &draft))
        return publish_in_a_crowd(ring, *envelope, payload);
    fill(&draft, *envelope, payload);
    return try_commit(&own, &draft) ? BH_OK : commit_in_a_crowd(ring, draft.buffer);
}

/* With one publisher, the buffers go round in order. */
INLINE struct ring_draft ring_solo_draft(const struct ring *ring, uint64_t number)
{
    uint32_t buffer = (uint32_t)((number + ring->shape.slots) % (ring->shape.slots + 1));
    struct bh_envelope *envelope = buffer_at(ring, buffer);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return (struct ring_draft){envelope, envelope + 1, buffer, 0};
}

INLINE void ring_solo_commit(const struct ring *ring, const struct ring_draft *draft,
                             uint64_t number)
{
    uint64_t slot = number & ring->slot_mask;
    __atomic_store_n(&ring->entries[slot], tag_of(number) | (draft->buffer ^ slot),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&ring->header->head, number + 1, __ATOMIC_RELEASE);
}

INLINE bool ring_has_unread(const struct ring *ring, const struct ring_reader *reader)
{
    uint64_t number = reader->next;
    return is_published(__atomic_load_n(&ring->entries[number & ring->slot_mask], __ATOMIC_ACQUIRE),
                        number);
}

void ring_join(const struct ring *ring, struct ring_reader *reader)
{
    *reader = (struct ring_reader){.next = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE)};
    if (ring_has_unread(ring, reader))
        reader->next++;
}

static APART int catch_up(const struct ring *ring, struct ring_reader *reader)
{
    uint64_t oldest = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE) - ring->shape.slots;
    uint64_t gap = (int64_t)(oldest - reader->next) > 0 ? oldest - reader->next : 1;
    reader->next += gap;
    reader->lost += gap;
    return BH_E_BUSY;
}

INLINE int ring_read(const struct ring *ring, struct ring_reader *reader,
                     struct bh_envelope *envelope, void *payload, size_t capacity)
{
    const struct ring own = *ring;
    uint64_t number = reader->next, slot = number & own.slot_mask;
    uint64_t entry = __atomic_load_n(&own.entries[slot], __ATOMIC_ACQUIRE);
    /* Under any other tag this is far too large. */
    uint64_t buffer = (entry - tag_of(number)) ^ slot;
    if (RARELY(buffer >= own.buffer_count))
        return is_published(entry, number) ? catch_up(ring, reader) : BH_E_EMPTY;

    const struct bh_envelope *shared = buffer_at(&own, buffer);
    uint32_t bytes = __atomic_load_n(&shared->bytes, __ATOMIC_RELAXED);
    *envelope = (struct bh_envelope){shared->sent_ticks, bytes, shared->sender};
    bool fits = bytes <= own.shape.message_bytes && bytes <= capacity;
    if (__builtin_constant_p(capacity) && !RARELY(!fits || bytes != capacity))
        ring_copy(payload, shared + 1, capacity); /* of a size that the compiler knows */
    else if (fits)
        ring_copy(payload, shared + 1, bytes);

    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (RARELY(__atomic_load_n(&own.entries[slot], __ATOMIC_RELAXED) != entry))
        return catch_up(ring, reader);
    reader->next = number + 1;
    return fits ? (int)bytes : BH_E_SIZE;
}
