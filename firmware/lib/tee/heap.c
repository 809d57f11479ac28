#include "heap.h"

#include <stdint.h>
#include <string.h>

/* An arena is a row of blocks, and then a head of no size. Spare memory is zero but for this. */
struct arena_block {
    uint32_t bytes, previous_bytes; /* with their heads; the first has none before it */
    uint64_t state;
    struct arena_block *next, **link; /* of a spare one */
};

enum { HEAD_BYTES = offsetof(struct arena_block, next), LEAST_BYTES = sizeof(struct arena_block) };
enum { SPARE = 0x53706172, IN_USE = 0x55736564 };

static struct arena_block *at(const void *base, ptrdiff_t offset)
{
    return (struct arena_block *)((const uint8_t *)base + offset);
}

static void add_spare(struct arenas *heap, struct arena_block *block, uint32_t bytes)
{
    block->bytes = at(block, bytes)->previous_bytes = bytes;
    block->state = SPARE;
    block->link = &heap->spare;
    if ((block->next = heap->spare))
        block->next->link = &block->next;
    heap->spare = block;
}

static void remove_spare(struct arena_block *block)
{
    if ((*block->link = block->next))
        block->next->link = block->link;
    block->next = NULL;
    block->link = NULL;
}

void arenas_add(struct arenas *heap, void *memory, size_t bytes)
{
    if (bytes >= LEAST_BYTES + HEAD_BYTES && bytes <= ARENA_MAX_BYTES)
        add_spare(heap, memory, bytes - HEAD_BYTES);
}

void *arenas_remove(struct arenas *heap, size_t *bytes)
{
    struct arena_block *block = heap->spare;
    while (block && (block->previous_bytes || at(block, block->bytes)->bytes))
        block = block->next;
    if (block) {
        remove_spare(block);
        *bytes = block->bytes + HEAD_BYTES;
    }
    return block;
}

void *arenas_take(struct arenas *heap, size_t bytes)
{
    if (bytes > ARENA_MAX_BYTES)
        return NULL;
    uint32_t needed =
        HEAD_BYTES + ((bytes ? bytes : 1) + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
    struct arena_block *block = heap->spare;
    while (block && block->bytes < needed)
        block = block->next;
    if (!block)
        return NULL;
    remove_spare(block);
    if (block->bytes - needed >= LEAST_BYTES) {
        add_spare(heap, at(block, needed), block->bytes - needed);
        block->bytes = at(block, needed)->previous_bytes = needed;
    }
    block->state = IN_USE;
    return at(block, HEAD_BYTES);
}

void arenas_give(struct arenas *heap, void *memory)
{
    struct arena_block *block = at(memory, -HEAD_BYTES), *after = at(block, block->bytes);
    struct arena_block *before = at(block, -(ptrdiff_t)block->previous_bytes);
    uint32_t bytes = block->bytes;
    memset(memory, 0, bytes - HEAD_BYTES);
    if (after->state == SPARE) {
        bytes += after->bytes;
        remove_spare(after);
        memset(after, 0, HEAD_BYTES);
    }
    if (before->state == SPARE) {
        bytes += before->bytes;
        remove_spare(before);
        memset(block, 0, HEAD_BYTES);
        block = before;
    }
    add_spare(heap, block, bytes);
}

size_t arenas_room(const void *memory)
{
    const struct arena_block *block = at(memory, -HEAD_BYTES);
    return block->state == IN_USE ? block->bytes - HEAD_BYTES : 0;
}
