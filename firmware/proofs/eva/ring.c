/* Every operation of the ring, on memory of exactly its size that holds anything, with a reader at
 * any position. No operation leaves a state in private memory that this does not begin from. */
#include "lib/ring/ring.h"

#include <stdlib.h>

#include "abi/rules.h"
#include "prelude.h"

enum { COMMIT_TURNS = 2 * BH_RING_MAX_SPARES };

static void *junk(size_t bytes)
{
    char *memory = malloc(bytes);
    make_unknown(memory, bytes);
    return memory;
}

static void publish_in_place(const struct ring *ring)
{
    struct ring_draft draft;
    allow_turns(ring->shape.spares);
    if (ring_reserve(ring, &draft) < 0)
        return;
    make_unknown(draft.envelope, sizeof *draft.envelope);
    make_unknown(draft.payload, ring->shape.message_bytes);
    allow_turns(COMMIT_TURNS);
    if (any_word())
        ring_commit(ring, &draft);
    else
        ring_cancel(ring, &draft);
}

static void publish_a_copy(const struct ring *ring)
{
    struct bh_envelope envelope = {any_word(), (uint32_t)any_word(), (uint32_t)any_word()};
    void *payload = junk(ring->shape.message_bytes);
    allow_turns(ring->shape.spares + COMMIT_TURNS);
    ring_publish(ring, &envelope, payload);
    free(payload);
}

static void publish_solo(const struct ring *ring)
{
    uint64_t number = any_word();
    allow_turns(0);
    struct ring_draft draft = ring_solo_draft(ring, number);
    make_unknown(draft.envelope, sizeof *draft.envelope);
    make_unknown(draft.payload, ring->shape.message_bytes);
    ring_solo_commit(ring, &draft, number);
}

static void subscribe(const struct ring *ring, uint32_t capacity)
{
    struct ring_reader reader = {any_word(), any_word()};
    struct bh_envelope envelope;
    void *payload = junk(capacity);
    allow_turns(0);
    ring_has_unread(ring, &reader);
    ASSERTED int bytes = ring_read(ring, &reader, &envelope, payload, capacity);
    //@ assert size_fits_both: bytes <= capacity && bytes <= ring->shape.message_bytes;
    ring_join(ring, &reader);
    free(payload);
}

static void use(struct ring_shape shape)
{
    struct ring ring;
    void *memory = junk(ring_bytes(shape));
    ring_attach(&ring, memory, shape);
    publish_in_place(&ring);
    publish_a_copy(&ring);
    publish_solo(&ring);
    subscribe(&ring, shape.message_bytes / 2);
    subscribe(&ring, shape.message_bytes + BH_RING_ALIGN + 1);
    free(memory);
}

/* Eva relates no two variables, so it is given one shape at a time. */
int main(void)
{
    const uint32_t slots[] = {SLOTS}, spares[] = {SPARES}, sizes[] = {MESSAGE_BYTES};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        for (size_t j = 0; j < sizeof spares / sizeof *spares; j++)
            for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
                use((struct ring_shape){slots[i], spares[j], sizes[k]});
    return 0;
}
