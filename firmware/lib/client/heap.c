/* Anonymous memory for musl's malloc, out of the client's own zeroed data. Linux has no say in
 * where it lies. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/client/client.h"

enum { HEAP_PAGES = 128 };

static _Alignas(BH_PAGE_BYTES) uint8_t heap[HEAP_PAGES][BH_PAGE_BYTES];
static enum __attribute__((packed)) { FRESH, TAKEN, FREED } states[HEAP_PAGES];

static long take(size_t first, size_t count)
{
    for (size_t page = first; page < first + count; page++) {
        if (states[page] == FREED)
            memset(heap[page], 0, BH_PAGE_BYTES);
        states[page] = TAKEN;
    }
    return (long)heap[first];
}

long heap_map(const uint64_t *arguments)
{
    uint64_t bytes = arguments[1], protection = arguments[2], flags = arguments[3];
    if (!(flags & MAP_ANONYMOUS))
        return -ENODEV;
    if (!bytes || flags & MAP_FIXED)
        return -EINVAL;
    if (protection & PROT_EXEC)
        return -EACCES;
    size_t run = 0;
    for (size_t page = 0; page < HEAP_PAGES; page++) {
        run = states[page] == TAKEN ? 0 : run + 1;
        if (run * BH_PAGE_BYTES >= bytes)
            return take(page + 1 - run, run);
    }
    return -ENOMEM;
}

long heap_unmap(const uint64_t *arguments)
{
    uint64_t offset = arguments[0] - (uintptr_t)heap, bytes = arguments[1];
    if (offset % BH_PAGE_BYTES || offset >= sizeof heap || !bytes || bytes > sizeof heap - offset)
        return -EINVAL;
    for (uint64_t at = offset; at < offset + bytes; at += BH_PAGE_BYTES)
        states[at / BH_PAGE_BYTES] = FREED;
    return 0;
}
