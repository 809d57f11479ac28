#include "lib/posix/load.h"

#include <elf.h>
#include <string.h>

#include "lib/posix/clock.h"
#include "lib/posix/memory.h"
#include "lib/posix/pages.h"
#include "lib/posix/signals.h"

enum { HWCAP_FP = 1, HWCAP_ASIMD = 2, CLOCK_TICKS_PER_SECOND = 100, STACK_ALIGN = 16 };

#define PIE_START (32 * GIB)
#define RANDOM_SPAN (16 * GIB)
#define PIE_ALIGN (2 * MIB)
#define STACK_GUARD_BYTES MIB
#define PLATFORM "aarch64"

static uint64_t stack_end;

static bool has_page(const struct binary_segment *segment, uint64_t offset)
{
    return segment->file_bytes && offset >= page_down(segment->offset) &&
           offset < segment->offset + segment->file_bytes;
}

/* The last segment that needs a page of the file gets the page itself, and any before it a copy. */
static bool place_page(const struct binary *binary, const uint8_t *file, uint64_t offset)
{
    const struct binary_segment *end = binary->segments + binary->segment_count, *last = NULL;
    for (const struct binary_segment *segment = binary->segments; segment < end; segment++)
        if (has_page(segment, offset))
            last = segment;
    if (!last)
        return bh_unmap((void *)(file + offset), BH_PAGE_BYTES) == BH_OK;

    for (const struct binary_segment *segment = binary->segments; segment <= last; segment++) {
        if (!has_page(segment, offset))
            continue;
        uint64_t page = segment->address + offset - segment->offset;
        if (segment == last ? !page_adopt((uint64_t)file + offset, page)
                            : !page_add(page, BH_READ | BH_WRITE | BH_SECURE))
            return false;
        if (segment != last)
            memcpy((void *)page, file + offset, BH_PAGE_BYTES);
        uint64_t used = segment->address + segment->file_bytes - page;
        if (used < BH_PAGE_BYTES && segment->memory_bytes > segment->file_bytes)
            memset((void *)(page + used), 0, BH_PAGE_BYTES - used);
        if (!(segment->protection & PROT_WRITE) &&
            !pages_protect(page, page + BH_PAGE_BYTES, segment->protection))
            return false;
    }
    return true;
}

const char *load_binary(struct binary *binary)
{
    size_t bytes;
    const uint8_t *file = bh_payload(&bytes);
    uint64_t dice[2], end = 0;
    bh_random(dice, sizeof dice);
    const char *flaw = binary_parse(binary, file, bytes,
                                    PIE_START + dice[0] % RANDOM_SPAN / PIE_ALIGN * PIE_ALIGN);
    if (flaw)
        return flaw;
    for (uint64_t offset = 0; offset < bytes; offset += BH_PAGE_BYTES)
        if (!place_page(binary, file, offset))
            return "its partition is out of memory";

    for (unsigned i = 0; i < binary->segment_count; i++) {
        const struct binary_segment *segment = &binary->segments[i];
        uint64_t start = page_down(segment->address);
        unsigned flags = REGION_MAPPED | segment->protection;
        end = page_up(segment->address + segment->memory_bytes);
        regions_set(&program_regions, start, end, flags);
        if (segment->file_bytes)
            regions_set(&program_regions, start, page_up(segment->address + segment->file_bytes),
                        flags | REGION_KEPT);
    }
    stack_end = USER_END - page_down(dice[1] % RANDOM_SPAN);
    regions_set(&program_regions, stack_end - USER_STACK_BYTES, stack_end,
                REGION_MAPPED | REGION_STACK | PROT_READ | PROT_WRITE);
    memory_start(end, stack_end - USER_STACK_BYTES - STACK_GUARD_BYTES);
    return NULL;
}

/* Copies the strings to `*text`, and a pointer to each to `*word`. Both move on. */
static void put_strings(uint64_t **word, char **text, struct strings strings)
{
    memcpy(*text, strings.text, strings.bytes);
    for (size_t i = 0; i < strings.count; i++) {
        *(*word)++ = (uint64_t)*text;
        *text += strlen(*text) + 1;
    }
}

uint64_t load_stack(const struct binary *binary, struct strings arguments,
                    struct strings environment)
{
    struct top {
        uint8_t random[16];
        char platform[sizeof PLATFORM];
    } *top = (struct top *)stack_end - 1;
    char *text = (char *)top - signed_name.bytes - arguments.bytes - environment.bytes;
    const uint64_t auxiliary[][2] = {
        {AT_SYSINFO_EHDR, (uint64_t)clock_library()},
        {AT_MINSIGSTKSZ, LEAST_SIGNAL_STACK_BYTES},
        {AT_HWCAP, HWCAP_FP | HWCAP_ASIMD},
        {AT_PAGESZ, BH_PAGE_BYTES},
        {AT_CLKTCK, CLOCK_TICKS_PER_SECOND},
        {AT_PHDR, binary->headers},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, binary->headers ? binary->header_count : 0},
        {AT_BASE, 0},
        {AT_ENTRY, binary->entry},
        {AT_UID, posix_process.uid},
        {AT_EUID, posix_process.effective_uid},
        {AT_GID, posix_process.gid},
        {AT_EGID, posix_process.effective_gid},
        {AT_SECURE, 0},
        {AT_RANDOM, (uint64_t)top->random},
        {AT_EXECFN, (uint64_t)text},
        {AT_PLATFORM, (uint64_t)top->platform},
        {AT_NULL, 0},
    };
    /* The count, the name, and a NULL after each list. */
    uint64_t words = 4 + arguments.count + environment.count;
    uint64_t sp = (uint64_t)text - sizeof auxiliary - words * sizeof(uint64_t);
    sp &= ~(uint64_t)(STACK_ALIGN - 1);
    if (user_touch(sp, stack_end - sp, true) < 0)
        return 0;

    bh_random(top->random, sizeof top->random);
    memcpy(top->platform, PLATFORM, sizeof PLATFORM);
    uint64_t *word = (uint64_t *)sp;
    *word++ = 1 + arguments.count;
    put_strings(&word, &text, signed_name);
    put_strings(&word, &text, arguments);
    *word++ = 0;
    put_strings(&word, &text, environment);
    *word++ = 0;
    memcpy(word, auxiliary, sizeof auxiliary);
    return sp;
}
