/* The donation, which the OS shares out in runs of pages. It maps each when that is first used. */
#include <string.h>

#include "core.h"
#include "lib/api/backend.h"

enum { TAKEN = 1, MAPPED = 2 };

static uint8_t *const donation = (uint8_t *)BH_RINGS_END;
static uint8_t states[BH_MAX_DONATED_PAGES];

int guest_call(enum bh_call number, uint64_t guest, uint64_t address, uint64_t page,
               unsigned access)
{
    register uint64_t x8 __asm__("x8") = number;
    register uint64_t x0 __asm__("x0") = guest;
    register uint64_t x1 __asm__("x1") = address;
    register uint64_t x2 __asm__("x2") = page;
    register uint64_t x3 __asm__("x3") = access;
    __asm__ volatile("svc #1" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return (int)x0;
}

uint64_t page_index(const void *memory)
{
    return (uint64_t)((const uint8_t *)memory - donation) / BH_PAGE_BYTES;
}

static void *take_run(size_t first, size_t count)
{
    for (size_t page = first; page < first + count; page++) {
        uint64_t address = (uint64_t)(donation + page * BH_PAGE_BYTES);
        if (!states[page] &&
            guest_call(BH_CALL_GUEST_MAP, 0, address, page, BH_READ | BH_WRITE) < 0)
            return NULL;
        states[page] = MAPPED;
    }
    memset(states + first, MAPPED | TAKEN, count);
    /* At first it holds whatever Linux left there. */
    return memset(donation + first * BH_PAGE_BYTES, 0, count * BH_PAGE_BYTES);
}

void *pages_take(size_t bytes)
{
    size_t count = bytes / BH_PAGE_BYTES + (bytes % BH_PAGE_BYTES != 0), run = 0;
    for (size_t page = BIRTH->used_pages; count && page < BIRTH->pages; page++) {
        run = states[page] & TAKEN ? 0 : run + 1;
        if (run == count)
            return take_run(page + 1 - count, count);
    }
    return NULL;
}

void pages_give(void *memory, size_t bytes)
{
    if (memory)
        memset(states + page_index(memory), MAPPED, whole_pages(bytes) / BH_PAGE_BYTES);
}
