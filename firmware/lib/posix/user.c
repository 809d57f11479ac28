/* Demand paging, for the program's own faults and ahead of the runtime's accesses. */
#include <errno.h>
#include <string.h>

#include "lib/posix/memory.h"
#include "lib/posix/pages.h"
#include "lib/posix/posix.h"

/* A fault costs several times what a page does, so one that follows on from a run maps more. */
enum { AHEAD_PAGES = 8, AHEAD_NEEDS_FREE_BYTES = 1 << 20 };

_Static_assert(PROT_READ == BH_READ && PROT_WRITE == BH_WRITE && PROT_EXEC == BH_EXECUTE, "alike");

static bool add_page(const struct region *region, uint64_t page)
{
    return page_add(page, (region->flags & REGION_ACCESS) |
                              (region->flags & REGION_STACK ? BH_SECURE : 0));
}

static void map_ahead(const struct region *region, uint64_t page)
{
    uint64_t run_bytes = (uint64_t)AHEAD_PAGES * BH_PAGE_BYTES;
    if (region->flags & REGION_STACK || page - region->start < run_bytes ||
        !page_is_present(page - BH_PAGE_BYTES) || !page_is_present(page - run_bytes) ||
        memory_free_bytes() < AHEAD_NEEDS_FREE_BYTES)
        return;
    uint64_t end = lesser(region->end, page + run_bytes);
    do
        page += BH_PAGE_BYTES;
    while (page < end && !page_is_present(page) && add_page(region, page));
}

int memory_mend(uint64_t address, unsigned protection)
{
    const struct region *region = regions_from(&program_regions, address);
    if (address >= USER_END || !region || region->start > address)
        return -EFAULT;
    if (!(region->flags & protection))
        return -EACCES;
    uint64_t page = page_down(address);
    if (page_is_present(page)) /* Another thread came first. */
        return 0;
    if (!add_page(region, page))
        return -ENOMEM;
    map_ahead(region, page);
    return 0;
}

bool user_allows(uint64_t address, size_t bytes, bool writes)
{
    return address <= USER_END && bytes <= USER_END - address &&
           regions_cover(&program_regions, address, address + bytes,
                         writes ? PROT_WRITE : PROT_READ);
}

int user_touch(uint64_t address, size_t bytes, bool writes)
{
    if (!bytes)
        return 0;
    if (!user_allows(address, bytes, writes))
        return -EFAULT;
    for (uint64_t page = page_down(address); page < address + bytes; page += BH_PAGE_BYTES)
        if (!page_is_present(page) && !add_page(regions_from(&program_regions, page), page))
            return -ENOMEM;
    return 0;
}

int user_read(void *to, uint64_t from, size_t bytes)
{
    int status = user_touch(from, bytes, false);
    if (!status)
        memcpy(to, (const void *)from, bytes);
    return status;
}

int user_write(uint64_t to, const void *from, size_t bytes)
{
    int status = user_touch(to, bytes, true);
    if (!status)
        memcpy((void *)to, from, bytes);
    return status;
}

long user_string(char *to, uint64_t from, size_t capacity)
{
    for (size_t done = 0; done < capacity;) {
        uint64_t at = from + done;
        int status = user_touch(at, 1, false);
        if (status < 0)
            return status;
        size_t step = lesser(capacity - done, BH_PAGE_BYTES - at % BH_PAGE_BYTES);
        size_t length = strnlen((const char *)at, step);
        memcpy(to + done, (const void *)at, length);
        done += length;
        if (length < step) {
            to[done] = '\0';
            return (long)done;
        }
    }
    return -ENAMETOOLONG;
}
