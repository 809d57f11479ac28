/* The pages of allocate.h, for an ordinary Linux program. */
#pragma once
#include <sys/mman.h>

#include "allocate.h"

static void *pages_take(unsigned slot, size_t bytes)
{
    (void)slot;
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

static void pages_give_back(void *block, size_t bytes)
{
    munmap(block, bytes);
}
