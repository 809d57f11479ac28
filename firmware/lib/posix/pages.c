#include "lib/posix/pages.h"

#include <string.h>

#include "bulkhead.h"
#include "lib/enclave/call.h"
#include "lib/posix/layout.h"

#define WORD_SPAN (UINT64_C(64) * BH_PAGE_BYTES)
#define BITMAP_SPAN (UINT64_C(8) * BH_PAGE_BYTES * BH_PAGE_BYTES)

/* A page of bits is made for a span when it is first needed. Their numbers count from 1. */
static uint16_t bitmap_of[TRACKED_END / BITMAP_SPAN], bitmap_count;
static uint64_t present_count, peak_count;

_Static_assert(BITMAPS_START + (TRACKED_END / BITMAP_SPAN + 1) * BH_PAGE_BYTES <= RUNTIME_START,
               "every span can have its bitmap");

static uint64_t *word_of(uint64_t address)
{
    uint64_t bitmap = bitmap_of[address / BITMAP_SPAN];
    uint64_t *words = (uint64_t *)(BITMAPS_START + bitmap * BH_PAGE_BYTES);
    return bitmap ? words + address % BITMAP_SPAN / WORD_SPAN : NULL;
}

static unsigned bit_of(uint64_t address)
{
    return address / BH_PAGE_BYTES % 64;
}

static bool can_track(uint64_t address)
{
    if (word_of(address))
        return true;
    uint64_t page = BITMAPS_START + (bitmap_count + UINT64_C(1)) * BH_PAGE_BYTES;
    if (kernel_call(BH_CALL_MAP, page, BH_READ | BH_WRITE, 0) < 0)
        return false;
    bitmap_of[address / BITMAP_SPAN] = ++bitmap_count;
    return true;
}

static void note_present(uint64_t address)
{
    *word_of(address) |= UINT64_C(1) << bit_of(address);
    peak_count = greater(peak_count, ++present_count);
}

static void note_absent(uint64_t address)
{
    *word_of(address) &= ~(UINT64_C(1) << bit_of(address));
    present_count--;
}

bool page_is_present(uint64_t address)
{
    const uint64_t *word = word_of(address);
    return word && *word >> bit_of(address) & 1;
}

/* At or beyond `end` if there is none. */
static uint64_t next_present(uint64_t address, uint64_t end)
{
    while (address < end) {
        const uint64_t *word = word_of(address);
        uint64_t bits = word ? *word >> bit_of(address) : 0;
        if (bits)
            return address + (uint64_t)__builtin_ctzll(bits) * BH_PAGE_BYTES;
        address = (address | ((word ? WORD_SPAN : BITMAP_SPAN) - 1)) + 1;
    }
    return address;
}

bool page_add(uint64_t address, unsigned access)
{
    if (!can_track(address))
        return false;
    int status = kernel_call(BH_CALL_MAP, address, access, 0);
    if (status < 0 && access & BH_SECURE)
        status = kernel_call(BH_CALL_MAP, address, access & ~(unsigned)BH_SECURE, 0);
    if (status == BH_OK)
        note_present(address);
    return status == BH_OK;
}

bool page_adopt(uint64_t from, uint64_t address)
{
    if (!can_track(address) || kernel_call(BH_CALL_MOVE, from, address, 0) < 0)
        return false;
    note_present(address);
    return true;
}

void pages_drop(uint64_t start, uint64_t end)
{
    for (uint64_t at = start; (at = next_present(at, end)) < end; at += BH_PAGE_BYTES) {
        kernel_call(BH_CALL_UNMAP, at, 0, 0);
        note_absent(at);
    }
}

/* No code runs from fenced RAM. */
static bool replace_with_secure_copy(uint64_t address, unsigned access)
{
    if (kernel_call(BH_CALL_MAP, SCRATCH_PAGE, BH_READ | BH_WRITE | BH_SECURE, 0) < 0)
        return false;
    memcpy((void *)SCRATCH_PAGE, (const void *)address, BH_PAGE_BYTES);
    kernel_call(BH_CALL_PROTECT, SCRATCH_PAGE, access, 0);
    kernel_call(BH_CALL_UNMAP, address, 0, 0);
    kernel_call(BH_CALL_MOVE, SCRATCH_PAGE, address, 0);
    return true;
}

bool pages_protect(uint64_t start, uint64_t end, unsigned access)
{
    for (uint64_t at = start; (at = next_present(at, end)) < end; at += BH_PAGE_BYTES)
        if (kernel_call(BH_CALL_PROTECT, at, access, 0) < 0 &&
            !replace_with_secure_copy(at, access))
            return false;
    return true;
}

/* Returns where it had to stop, or at least `end`. */
static uint64_t move_some(uint64_t start, uint64_t end, uint64_t to)
{
    uint64_t at = start;
    for (; (at = next_present(at, end)) < end; at += BH_PAGE_BYTES) {
        if (!page_adopt(at, to + (at - start)))
            break;
        note_absent(at);
    }
    return at;
}

bool pages_move(uint64_t start, uint64_t end, uint64_t to)
{
    uint64_t stop = move_some(start, end, to);
    /* The old place still has its tables, so the way back cannot fail. */
    if (stop < end)
        move_some(to, to + (stop - start), start);
    return stop >= end;
}

uint64_t pages_present_bytes(void)
{
    return present_count * BH_PAGE_BYTES;
}

uint64_t pages_peak_bytes(void)
{
    return peak_count * BH_PAGE_BYTES;
}
