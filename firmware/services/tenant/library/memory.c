/* calloc and free, out of the donation. Free memory is wiped, and between calls holds no pages. */
#include <stdlib.h>

#include "lib/api/backend.h"
#include "lib/tee/heap.h"
#include "library.h"

enum { LEAST_ARENA_BYTES = 2 * BH_PAGE_BYTES };

static struct arenas heap;

void memory_trim(void)
{
    size_t bytes;
    for (void *arena; (arena = arenas_remove(&heap, &bytes));)
        pages_give(arena, bytes);
}

void *calloc(size_t count, size_t bytes)
{
    if (__builtin_mul_overflow(count, bytes, &bytes) || bytes > ARENA_MAX_BYTES / 2)
        return NULL;
    void *memory = arenas_take(&heap, bytes);
    if (memory)
        return memory;
    memory_trim();
    size_t arena_bytes = whole_pages(bytes + ARENA_OVERHEAD_BYTES);
    arena_bytes = arena_bytes < LEAST_ARENA_BYTES ? LEAST_ARENA_BYTES : arena_bytes;
    void *arena = pages_take(arena_bytes);
    if (arena)
        arenas_add(&heap, arena, arena_bytes);
    return arenas_take(&heap, bytes);
}

void free(void *memory)
{
    if (memory)
        arenas_give(&heap, memory);
}
