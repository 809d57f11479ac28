/* brk, mmap and their kin. */
#include "lib/posix/memory.h"

#include <errno.h>

#include "lib/posix/calls.h"
#include "lib/posix/files/files.h"
#include "lib/posix/pages.h"
#include "lib/posix/settings.h"

/* For the runtime's image and threads, and for tables, of which a page takes 1/512 at the least. */
enum { RUNTIME_RESERVE_BYTES = 640 << 10, TABLES_SHARE = 128 };
enum { FILE_STEP_BYTES = 128 << 10, READ_WRITE = PROT_READ | PROT_WRITE };

struct regions program_regions;
static struct regions *const map = &program_regions;
static uint64_t break_start, break_end, mappings_end, runtime_bytes;

void memory_start(uint64_t first_break, uint64_t first_mappings_end)
{
    break_start = break_end = first_break;
    mappings_end = first_mappings_end;
}

uint64_t memory_free_bytes(void)
{
    uint64_t quota = settings->memory_bytes;
    uint64_t used =
        pages_present_bytes() + runtime_bytes + RUNTIME_RESERVE_BYTES + quota / TABLES_SHARE;
    return quota > used ? quota - used : 0;
}

void *posix_pages(size_t bytes)
{
    bytes = page_up(bytes);
    uint64_t start = bytes ? regions_gap(map, RUNTIME_START, RUNTIME_END, bytes) : 0;
    if (!start || !regions_set(map, start, start + bytes, REGION_MAPPED))
        return NULL;
    if (bh_map((void *)start, bytes, BH_READ | BH_WRITE) < 0) {
        regions_set(map, start, start + bytes, 0);
        return NULL;
    }
    runtime_bytes += bytes;
    return (void *)start;
}

void posix_pages_free(void *pages, size_t bytes)
{
    bytes = page_up(bytes);
    bh_unmap(pages, bytes);
    regions_set(map, (uint64_t)pages, (uint64_t)pages + bytes, 0);
    runtime_bytes -= bytes;
}

static bool is_user_range(uint64_t start, uint64_t bytes)
{
    return start <= USER_END && bytes <= USER_END - start;
}

static void drop(uint64_t start, uint64_t end)
{
    pages_drop(start, end);
    pages_drop(start + HIDDEN_OFFSET, end + HIDDEN_OFFSET);
}

/* Whatever was there is lost. */
static int replace(uint64_t start, uint64_t end, unsigned flags)
{
    if (!regions_set(map, start, end, flags))
        return -ENOMEM;
    drop(start, end);
    return 0;
}

CALL(brk)
{
    if (a[0] < break_start || a[0] > mappings_end)
        return (long)break_end;
    uint64_t old_end = page_up(break_end), end = page_up(a[0]);
    int status = end < old_end ? replace(end, old_end, 0) : 0;
    if (end > old_end)
        status = end - old_end <= memory_free_bytes() && regions_vacant(map, old_end, end)
                     ? replace(old_end, end, REGION_MAPPED | READ_WRITE)
                     : -ENOMEM;
    if (!status)
        break_end = a[0];
    return (long)break_end;
}

static int access_for(uint64_t protection)
{
    if (protection & ~(uint64_t)REGION_ACCESS)
        return -EINVAL;
    if (protection & PROT_WRITE && protection & PROT_EXEC) {
        posix_unsupported("memory that is both writable and executable");
        return -EACCES;
    }
    return protection ? (int)protection | PROT_READ : 0;
}

static bool change_pages(uint64_t start, uint64_t end, unsigned old, unsigned access)
{
    if (!access)
        return pages_move(start, end, start + HIDDEN_OFFSET);
    uint64_t offset = old ? 0 : HIDDEN_OFFSET;
    if (pages_protect(start + offset, end + offset, access))
        return old || pages_move(start + offset, end + offset, start);
    if (old)
        pages_protect(start, end, old);
    return false;
}

static int protect(uint64_t start, uint64_t end, unsigned access)
{
    if (!regions_cover(map, start, end, REGION_MAPPED))
        return -ENOMEM;
    while (start < end) {
        const struct region *region = regions_from(map, start);
        unsigned flags = region->flags, old = flags & REGION_ACCESS;
        uint64_t stop = lesser(end, region->end);
        if ((access & PROT_WRITE && flags & REGION_NEVER_WRITTEN) ||
            (access & PROT_EXEC && flags & REGION_NEVER_EXECUTED))
            return -EACCES;
        if (old != access) {
            if (map->count + 2 > MAX_REGIONS || !change_pages(start, stop, old, access))
                return -ENOMEM;
            regions_set(map, start, stop, (flags ^ old) | access);
        }
        start = stop;
    }
    return 0;
}

CALL(mprotect)
{
    int access = access_for(a[2]);
    if (access < 0 || a[0] % BH_PAGE_BYTES)
        return access < 0 ? access : -EINVAL;
    return is_user_range(a[0], a[1]) ? protect(a[0], page_up(a[0] + a[1]), (unsigned)access)
                                     : -ENOMEM;
}

static long place(uint64_t wanted, uint64_t bytes, uint64_t how)
{
    if (how & (MAP_FIXED | MAP_FIXED_NOREPLACE)) {
        if (wanted % BH_PAGE_BYTES)
            return -EINVAL;
        if (wanted < USER_START || !is_user_range(wanted, bytes))
            return wanted < USER_START ? -EPERM : -ENOMEM;
        bool clashes = how & MAP_FIXED_NOREPLACE && !regions_vacant(map, wanted, wanted + bytes);
        return clashes ? -EEXIST : (long)wanted;
    }
    wanted = page_down(wanted);
    if (wanted >= USER_START && is_user_range(wanted, bytes) &&
        regions_vacant(map, wanted, wanted + bytes))
        return (long)wanted;
    uint64_t start = regions_gap(map, USER_START, mappings_end, bytes);
    return start ? (long)start : -ENOMEM;
}

/* All of it now: a later fault that had to wait for Linux could wait for ever. */
static long read_file(int fd, uint64_t offset, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end;) {
        uint64_t step = lesser(end - at, FILE_STEP_BYTES);
        long got = user_touch(at, step, true);
        if (!got)
            got = files_read_at(fd, (void *)at, step, offset + (at - start));
        if (got <= 0) {
            pages_drop(page_up(at), end);
            return got;
        }
        at += (uint64_t)got;
    }
    return 0;
}

static long check_file(int fd, unsigned access, bool is_shared)
{
    long status = files_check_mappable(fd);
    if (status < 0)
        return status;
    /* Or glibc's dlopen of NSS and iconv modules would let Linux choose code for the enclave. */
    if (access & PROT_EXEC) {
        posix_unsupported("mmap of a file as code");
        return -EPERM;
    }
    if (is_shared && access & PROT_WRITE) {
        posix_unsupported("mmap of a file, shared and writable");
        return -ENODEV;
    }
    return 0;
}

static long map_file(const uint64_t *a, uint64_t bytes, unsigned access, bool is_shared)
{
    long status = check_file((int)a[4], access, is_shared);
    long start = status < 0 ? status : place(a[0], bytes, a[3]);
    if (start < 0)
        return start;
    uint64_t end = (uint64_t)start + bytes;
    unsigned flags = REGION_MAPPED | REGION_KEPT | REGION_NEVER_EXECUTED | READ_WRITE |
                     (is_shared ? REGION_NEVER_WRITTEN : 0);
    if (replace((uint64_t)start, end, flags) < 0)
        return -ENOMEM;
    status = read_file((int)a[4], a[5], (uint64_t)start, end);
    if (!status)
        status = protect((uint64_t)start, end, access);
    if (status < 0)
        replace((uint64_t)start, end, 0);
    return status < 0 ? status : start;
}

CALL(mmap)
{
    uint64_t bytes = page_up(a[1]), how = a[3], type = how & MAP_TYPE;
    if (!a[1] || a[5] % BH_PAGE_BYTES || !type || type > MAP_SHARED_VALIDATE)
        return -EINVAL;
    int access = access_for(a[2] & REGION_ACCESS);
    if (access < 0 || a[1] > USER_END)
        return access < 0 ? access : -ENOMEM;
    if (!(how & MAP_ANONYMOUS))
        return map_file(a, bytes, (unsigned)access, type != MAP_PRIVATE);

    /* As on Linux, only what plainly cannot be had is refused. */
    bool is_stack = how & (MAP_STACK | MAP_GROWSDOWN);
    if (access & PROT_WRITE && !is_stack && !(how & MAP_NORESERVE) && bytes > memory_free_bytes())
        return -ENOMEM;
    long start = place(a[0], bytes, how);
    unsigned flags = REGION_MAPPED | (unsigned)access | (is_stack ? REGION_STACK : 0) |
                     (type != MAP_PRIVATE ? REGION_KEPT : 0);
    if (start >= 0 && replace((uint64_t)start, (uint64_t)start + bytes, flags) < 0)
        return -ENOMEM;
    if (start >= 0 && how & (MAP_POPULATE | MAP_LOCKED))
        user_touch((uint64_t)start, bytes, false);
    return start;
}

CALL(munmap)
{
    if (a[0] % BH_PAGE_BYTES || !a[1] || !is_user_range(a[0], a[1]))
        return -EINVAL;
    return replace(a[0], page_up(a[0] + a[1]), 0);
}

static long move(uint64_t start, uint64_t bytes, uint64_t to, uint64_t new_bytes, unsigned flags)
{
    uint64_t offset = flags & REGION_ACCESS ? 0 : HIDDEN_OFFSET;
    if (map->count + 4 > MAX_REGIONS)
        return -ENOMEM;
    replace(to, to + new_bytes, flags);
    if (!pages_move(start + offset, start + offset + lesser(bytes, new_bytes), to + offset)) {
        replace(to, to + new_bytes, 0);
        return -ENOMEM;
    }
    replace(start, start + bytes, 0);
    return (long)to;
}

CALL(mremap)
{
    uint64_t start = a[0], bytes = page_up(a[1]), new_bytes = page_up(a[2]), how = a[3];
    if (start % BH_PAGE_BYTES || !bytes || !new_bytes || new_bytes > USER_END ||
        (how && how != MREMAP_MAYMOVE && how != (MREMAP_MAYMOVE | MREMAP_FIXED)))
        return -EINVAL;
    const struct region *region = regions_from(map, start);
    if (!is_user_range(start, bytes) || !region || region->start > start ||
        region->end < start + lesser(bytes, new_bytes))
        return -EFAULT;
    unsigned flags = region->flags;
    uint64_t end = start + bytes, new_end = start + new_bytes;
    if (new_bytes > bytes && flags & REGION_NEVER_EXECUTED) {
        posix_unsupported("mremap that grows a file's mapping");
        return -ENOMEM;
    }
    if (new_bytes > bytes && flags & PROT_WRITE && new_bytes - bytes > memory_free_bytes())
        return -ENOMEM;

    if (how & MREMAP_FIXED) {
        long to =
            a[4] < end && start < a[4] + new_bytes ? -EINVAL : place(a[4], new_bytes, MAP_FIXED);
        return to < 0 ? to : move(start, bytes, (uint64_t)to, new_bytes, flags);
    }
    if (new_bytes <= bytes)
        return new_bytes < bytes && replace(new_end, end, 0) < 0 ? -ENOMEM : (long)start;
    if (new_end <= mappings_end && regions_vacant(map, end, new_end))
        return replace(end, new_end, flags) < 0 ? -ENOMEM : (long)start;
    long to = how ? place(0, new_bytes, 0) : -ENOMEM;
    return to < 0 ? to : move(start, bytes, (uint64_t)to, new_bytes, flags);
}

static int check_mapped(uint64_t start, uint64_t bytes)
{
    if (start % BH_PAGE_BYTES)
        return -EINVAL;
    return is_user_range(start, bytes) && regions_cover(map, start, start + bytes, REGION_MAPPED)
               ? 0
               : -ENOMEM;
}

CALL(madvise)
{
    int status = a[2] > MADV_PAGEOUT ? -EINVAL : check_mapped(a[0], a[1]);
    if (status < 0 || (a[2] != MADV_DONTNEED && a[2] != MADV_FREE))
        return status;
    for (uint64_t start = a[0], end = page_up(a[0] + a[1]); start < end;) {
        const struct region *region = regions_from(map, start);
        if (!(region->flags & REGION_KEPT))
            drop(start, lesser(end, region->end));
        start = region->end;
    }
    return 0;
}

CALL(msync)
{
    return check_mapped(a[0], a[1]);
}

/* Nothing is ever paged out, so to lock a page is to have it. */
CALL(mlock)
{
    return user_touch(a[0], a[1], false) < 0 ? -ENOMEM : 0;
}
