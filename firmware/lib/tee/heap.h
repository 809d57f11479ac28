/* Blocks out of arenas, for a TA and for its OS. A freed block is wiped, and joins its free
 * neighbours. A heap that is all zero is empty. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum {
    ARENA_ALIGN = 16,
    ARENA_OVERHEAD_BYTES = 48, /* an arena has room for one block of its size less this */
    ARENA_MAX_BYTES = 1 << 30,
};

struct arenas {
    struct arena_block *spare;
};

/* The memory is all zero and aligned, and its size a multiple of that alignment. */
void arenas_add(struct arenas *heap, void *memory, size_t bytes);

/* Takes out an arena of which nothing is in use, if there is one. */
void *arenas_remove(struct arenas *heap, size_t *bytes);

/* Zeroed, or NULL. */
void *arenas_take(struct arenas *heap, size_t bytes);

void arenas_give(struct arenas *heap, void *memory);

/* At least what was asked for. 0 if what lies before the memory does not say that it is in use. */
size_t arenas_room(const void *memory);
