/* How the POSIX runtime divides its enclave's addresses, above its own program and stack. */
#pragma once
#include <stdint.h>

#include "abi/image.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* The runtime opens no topic, so the program has the place of their rings too. */
#define USER_START ((uint64_t)BH_RINGS_START)
#define BINARY_END (64 * GIB)
#define USER_END (128 * GIB)
#define USER_STACK_BYTES (8 * MIB)

/* The kernel has no page without access. One that must have none waits this much higher. */
#define HIDDEN_OFFSET USER_END
#define TRACKED_END (USER_END + HIDDEN_OFFSET)

/* Clear of the heap of bh_brk. The first three share their page tables. */
#define SCRATCH_PAGE (320 * GIB)
#define THREADS_START (SCRATCH_PAGE + BH_PAGE_BYTES)
#define BITMAPS_START (SCRATCH_PAGE + 3 * MIB / 2)
#define RUNTIME_START (SCRATCH_PAGE + 16 * MIB)
#define RUNTIME_END (SCRATCH_PAGE + GIB)

static inline uint64_t page_down(uint64_t address)
{
    return address & ~(uint64_t)(BH_PAGE_BYTES - 1);
}

static inline uint64_t page_up(uint64_t address)
{
    return page_down(address + BH_PAGE_BYTES - 1);
}

static inline uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}
