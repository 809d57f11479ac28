/* Blocks out of one fixed pool. A block keeps its size for good: Mbed TLS asks for the same few
 * sizes over and over, so none is split or joined. A heap that is all zero is empty. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { HEAP_BYTES = 128 << 10, HEAP_STEP_BYTES = 16, HEAP_SMALL_SIZES = 64 };

struct heap {
    _Alignas(HEAP_STEP_BYTES) uint8_t pool[HEAP_BYTES];
    size_t used_bytes;
    struct heap_block *spare[HEAP_SMALL_SIZES + 1]; /* by size; the last has all the larger ones */
};

/* Zeroed, or NULL. */
void *heap_take(struct heap *heap, size_t bytes);

void heap_give(struct heap *heap, void *memory);
