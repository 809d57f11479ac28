/* The driver's heap, between guards: first fit, with free neighbours joined on the way. */
#include <string.h>

#include "lib/api/backend.h"
#include "parts.h"

enum { HEAP_START = GATE_STACKS + (GATE_DEPTH << GATE_STRIDE_BITS) };
enum { FREE = 0x66726565, TAKEN = 0x74616b65 };

struct block {
    uint64_t state;
    uint64_t steps; /* of this struct's size, itself included */
};

static struct block *const first = (struct block *)HEAP_START;
static struct block *end;

void heap_init(void)
{
    size_t bytes = whole_pages(settings->heap_bytes);
    map_secure(HEAP_START, bytes, "heap");
    end = first + bytes / sizeof *first;
    if (bytes)
        *first = (struct block){FREE, (uint64_t)(end - first)};
}

static struct block *after(struct block *block)
{
    if ((block->state != FREE && block->state != TAKEN) || !block->steps ||
        block->steps > (uint64_t)(end - block))
        give_up("the driver has overrun a block of its heap");
    return block + block->steps;
}

void *heap_take(size_t bytes)
{
    uint64_t steps = bytes / sizeof *first + (bytes % sizeof *first != 0) + 1;
    for (struct block *block = first; block < end; block = after(block)) {
        if (block->state != FREE)
            continue;
        while (after(block) < end && after(block)->state == FREE)
            block->steps = (uint64_t)(after(after(block)) - block);
        if (block->steps < steps)
            continue;
        if (block->steps > steps)
            block[steps] = (struct block){FREE, block->steps - steps};
        *block = (struct block){TAKEN, steps};
        return memset(block + 1, 0, bytes);
    }
    return NULL;
}

void heap_give(void *memory)
{
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    if (block < first || block >= end || block->state != TAKEN)
        give_up("the driver has freed %p, which it does not hold", memory);
    block->state = FREE;
}
