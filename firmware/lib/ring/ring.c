#include "lib/ring/ring.h"

#include "abi/status.h"

/* An entry is lap << 16 | buffer, where message n lies in entry n % slots on lap n / slots + 1.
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
    ring->slot_bits = (uint32_t)__builtin_ctz(shape.slots);
}

/* NULL for an index that only corruption can produce. */
static struct bh_envelope *buffer_at(const struct ring *ring, uint32_t buffer)
{
    if (buffer >= ring->shape.slots + ring->shape.spares)
        return NULL;
    return (struct bh_envelope *)(ring->buffers + (size_t)buffer * ring->stride_bytes);
}

static uint32_t slot_of(const struct ring *ring, uint64_t number)
{
    return (uint32_t)number & (ring->shape.slots - 1);
}

static uint64_t lap_of(const struct ring *ring, uint64_t number)
{
    return ((number >> ring->slot_bits) + 1) << BUFFER_BITS;
}

/* Negative until the message is published, and positive once it is overwritten. */
static int64_t laps_past(const struct ring *ring, uint64_t entry, uint64_t number)
{
    return (int64_t)((entry & ~(uint64_t)BUFFER_MASK) - lap_of(ring, number));
}

static void fill_seat(const struct ring *ring, uint32_t seat, uint32_t buffer)
{
    __atomic_store_n(&ring->header->spare[seat], buffer ^ (ring->shape.slots + seat),
                     __ATOMIC_RELEASE);
}

int ring_reserve(const struct ring *ring, struct ring_draft *draft)
{
    for (uint32_t seat = 0; seat < ring->shape.spares; seat++) {
        uint32_t was =
            __atomic_exchange_n(&ring->header->spare[seat], SEAT_TAKEN, __ATOMIC_ACQ_REL);
        uint32_t buffer = was ^ (ring->shape.slots + seat);
        struct bh_envelope *envelope = buffer_at(ring, buffer);
        if (envelope) {
            *draft = (struct ring_draft){envelope, envelope + 1, buffer, seat};
            /* A reader that sees the new bytes must also see that the old entry is gone. */
            __atomic_thread_fence(__ATOMIC_RELEASE);
            return BH_OK;
        }
    }
    return BH_E_BUSY;
}

void ring_cancel(const struct ring *ring, const struct ring_draft *draft)
{
    fill_seat(ring, draft->seat, draft->buffer);
}

int ring_commit(const struct ring *ring, const struct ring_draft *draft)
{
    for (unsigned attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
        uint64_t number = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE);
        uint32_t slot = slot_of(ring, number);
        uint64_t old = __atomic_load_n(&ring->entries[slot], __ATOMIC_ACQUIRE);
        uint64_t new = lap_of(ring, number) | (draft->buffer ^ slot);
        bool won = laps_past(ring, old, number) < 0 &&
                   __atomic_compare_exchange_n(&ring->entries[slot], &old, new, false,
                                               __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
        /* The losers move the head too, so nobody waits for a winner that has stalled. */
        __atomic_compare_exchange_n(&ring->header->head, &number, number + 1, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
        if (won) {
            fill_seat(ring, draft->seat, (uint32_t)(old & BUFFER_MASK) ^ slot);
            return BH_OK;
        }
    }
    ring_cancel(ring, draft);
    return BH_E_BUSY;
}

int ring_publish(const struct ring *ring, const struct bh_envelope *envelope, const void *payload)
{
    if (envelope->bytes > ring->shape.message_bytes)
        return BH_E_SIZE;
    struct ring_draft draft;
    int status = ring_reserve(ring, &draft);
    if (status < 0)
        return status;
    *draft.envelope = *envelope;
    __builtin_memcpy(draft.payload, payload, envelope->bytes);
    return ring_commit(ring, &draft);
}

/* With one publisher, the buffers go round in order. */
struct ring_draft ring_solo_draft(const struct ring *ring, uint64_t number)
{
    uint32_t buffer = (uint32_t)((number + ring->shape.slots) % (ring->shape.slots + 1));
    struct bh_envelope *envelope = buffer_at(ring, buffer);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return (struct ring_draft){envelope, envelope + 1, buffer, 0};
}

void ring_solo_commit(const struct ring *ring, const struct ring_draft *draft, uint64_t number)
{
    uint32_t slot = slot_of(ring, number);
    __atomic_store_n(&ring->entries[slot], lap_of(ring, number) | (draft->buffer ^ slot),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&ring->header->head, number + 1, __ATOMIC_RELEASE);
}

bool ring_has_unread(const struct ring *ring, const struct ring_reader *reader)
{
    uint64_t entry = __atomic_load_n(&ring->entries[slot_of(ring, reader->next)], __ATOMIC_ACQUIRE);
    return laps_past(ring, entry, reader->next) >= 0;
}

void ring_join(const struct ring *ring, struct ring_reader *reader)
{
    *reader = (struct ring_reader){.next = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE)};
    if (ring_has_unread(ring, reader))
        reader->next++;
}

static int catch_up(const struct ring *ring, struct ring_reader *reader)
{
    uint64_t oldest = __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE) - ring->shape.slots;
    uint64_t gap = (int64_t)(oldest - reader->next) > 0 ? oldest - reader->next : 1;
    reader->next += gap;
    reader->lost += gap;
    return BH_E_BUSY;
}

int ring_read(const struct ring *ring, struct ring_reader *reader, struct bh_envelope *envelope,
              void *payload, size_t capacity)
{
    uint32_t slot = slot_of(ring, reader->next);
    uint64_t entry = __atomic_load_n(&ring->entries[slot], __ATOMIC_ACQUIRE);
    int64_t past = laps_past(ring, entry, reader->next);
    if (past < 0)
        return BH_E_EMPTY;
    const struct bh_envelope *shared = buffer_at(ring, (uint32_t)(entry & BUFFER_MASK) ^ slot);
    if (past > 0 || !shared)
        return catch_up(ring, reader);

    envelope->sent_ticks = __atomic_load_n(&shared->sent_ticks, __ATOMIC_RELAXED);
    envelope->sender = __atomic_load_n(&shared->sender, __ATOMIC_RELAXED);
    envelope->bytes = __atomic_load_n(&shared->bytes, __ATOMIC_RELAXED);
    bool fits = envelope->bytes <= ring->shape.message_bytes && envelope->bytes <= capacity;
    if (fits)
        __builtin_memcpy(payload, shared + 1, envelope->bytes);

    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (__atomic_load_n(&ring->entries[slot], __ATOMIC_RELAXED) != entry)
        return catch_up(ring, reader);
    reader->next++;
    return fits ? (int)envelope->bytes : BH_E_SIZE;
}
