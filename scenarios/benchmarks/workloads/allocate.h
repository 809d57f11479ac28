/* Takes blocks of fresh pages from the system, writes them, reads them later, and gives them back.
 * A page that was not zero, or did not keep its contents, changes the checksum. */
#pragma once
#include "common.h"

/* The program supplies these, or includes mmap.h. No two live blocks have the same slot. A refusal
 * is NULL. */
static void *pages_take(unsigned slot, size_t bytes);
static void pages_give_back(void *block, size_t bytes);

struct block {
    uint64_t *words;
    size_t bytes;
};

static uint64_t allocate_release(struct block *block, uint64_t checksum)
{
    if (!block->words)
        return checksum;
    uint64_t total = 0;
    for (size_t i = 0; i < block->bytes / sizeof(uint64_t); i += ALLOCATE_STRIDE)
        total += block->words[i];
    pages_give_back(block->words, block->bytes);
    block->words = NULL;
    return fold(checksum, total);
}

static uint64_t allocate(uint32_t seed)
{
    struct block blocks[ALLOCATE_SLOTS] = {0};
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned serial = 0; serial < ALLOCATE_BLOCKS + ALLOCATE_SLOTS; serial++) {
        struct block *block = &blocks[serial % ALLOCATE_SLOTS];
        checksum = allocate_release(block, checksum);
        if (serial >= ALLOCATE_BLOCKS)
            continue;
        uint32_t mark = draw(&state);
        block->bytes = (size_t)(1 + mark % ALLOCATE_MOST_PAGES) * ALLOCATE_PAGE_BYTES;
        block->words = pages_take(serial % ALLOCATE_SLOTS, block->bytes);
        for (size_t i = 0; block->words && i < block->bytes / sizeof(uint64_t);
             i += ALLOCATE_STRIDE)
            block->words[i] += mark + i;
    }
    return checksum;
}
