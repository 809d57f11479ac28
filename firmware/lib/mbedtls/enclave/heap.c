#include "lib/mbedtls/enclave/heap.h"

#include <string.h>

struct heap_block {
    size_t steps;
    struct heap_block *next;
};
_Static_assert(sizeof(struct heap_block) == HEAP_STEP_BYTES, "a block's head is one step");

static struct heap_block **list_for(struct heap *heap, size_t steps)
{
    return &heap->spare[steps < HEAP_SMALL_SIZES ? steps : HEAP_SMALL_SIZES];
}

void *heap_take(struct heap *heap, size_t bytes)
{
    if (bytes > HEAP_BYTES)
        return NULL;
    size_t steps = (bytes + HEAP_STEP_BYTES - 1) / HEAP_STEP_BYTES;
    struct heap_block **link = list_for(heap, steps);
    while (*link && (*link)->steps < steps)
        link = &(*link)->next;
    struct heap_block *block = *link;
    if (block) {
        *link = block->next;
    } else if ((steps + 1) * HEAP_STEP_BYTES <= HEAP_BYTES - heap->used_bytes) {
        block = (struct heap_block *)(heap->pool + heap->used_bytes);
        block->steps = steps;
        heap->used_bytes += (steps + 1) * HEAP_STEP_BYTES;
    }
    return block ? memset(block + 1, 0, bytes) : NULL;
}

void heap_give(struct heap *heap, void *memory)
{
    if (!memory)
        return;
    struct heap_block *block = (struct heap_block *)memory - 1;
    struct heap_block **list = list_for(heap, block->steps);
    block->next = *list;
    *list = block;
}
