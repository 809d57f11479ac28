#include "window.h"

#include <sanitizer/asan_interface.h>

#include "kernel/core/machine.h"
#include "pte.h"

enum { MOST_MAPPINGS = 4096, TABLE_ENTRIES = 512 };

static struct {
    uint64_t address;
    uint32_t pages;
    unsigned mapping_count;
    struct page {
        bool is_fenced, is_clean;
    } states[WINDOW_MOST_PAGES];
} window;

static struct mapping {
    const uint64_t *entry;
    uint64_t target;
    bool is_only_cached; /* the entry has changed, and no TLB has been told */
} mappings[MOST_MAPPINGS];

void window_reset(uint64_t address, uint32_t pages)
{
    ASSERT(pages <= WINDOW_MOST_PAGES);
    memset(&window, 0, sizeof window);
    window.address = address;
    window.pages = pages;
    ASAN_POISON_MEMORY_REGION(arch_virtual(address), pages * PAGE_BYTES);
}

bool window_has(uint64_t address)
{
    return address - window.address < window.pages * PAGE_BYTES;
}

static struct page *state_of(uint64_t address)
{
    if (!window_has(address) || address % PAGE_BYTES)
        panic("the fence: that is no page of the window");
    return &window.states[(address - window.address) / PAGE_BYTES];
}

bool window_is_fenced(uint64_t address)
{
    return state_of(address)->is_fenced;
}

unsigned window_fenced_pages(void)
{
    unsigned count = 0;
    for (unsigned page = 0; page < window.pages; page++)
        count += window.states[page].is_fenced;
    return count;
}

static bool is_zero(const uint64_t *page)
{
    for (size_t word = 0; word < PAGE_BYTES / sizeof *page; word++)
        if (page[word])
            return false;
    return true;
}

void arch_fence_close(uint64_t address, uint32_t pages)
{
    if (!pages)
        panic("the fence: no pages to close");
    for (; pages--; address += PAGE_BYTES) {
        if (window_is_fenced(address))
            panic("the fence: a page is closed twice");
        *state_of(address) = (struct page){.is_fenced = true};
        ASAN_UNPOISON_MEMORY_REGION(arch_virtual(address), PAGE_BYTES);
        memset(arch_virtual(address), WINDOW_LEFTOVER, PAGE_BYTES);
    }
}

void arch_fence_open(uint64_t address)
{
    struct page *state = state_of(address);
    if (!state->is_fenced)
        panic("the fence: a page is opened twice");
    if (!state->is_clean || !is_zero(arch_virtual(address)))
        panic("the fence: a page is opened unwiped");
    for (unsigned i = 0; i < window.mapping_count; i++)
        if (mappings[i].target == address)
            panic("the fence: a page is opened while it is mapped");
    state->is_fenced = false;
    ASAN_POISON_MEMORY_REGION(arch_virtual(address), PAGE_BYTES);
}

void arch_store_entry(uint64_t *entry, uint64_t value)
{
    for (unsigned i = 0; i < window.mapping_count; i++)
        mappings[i].is_only_cached |= mappings[i].entry == entry;
    if (pte_valid(value) && window_has(pte_address(value))) {
        if (!window_is_fenced(pte_address(value)))
            panic("the fence: a page is mapped before it is fenced");
        ASSERT(window.mapping_count < MOST_MAPPINGS);
        mappings[window.mapping_count++] = (struct mapping){entry, pte_address(value), false};
    }
    __atomic_store_n(entry, value, __ATOMIC_RELAXED);
}

void window_note_cleaning(const void *page)
{
    if (window_has(arch_physical(page)))
        state_of(arch_physical(page))->is_clean = is_zero(page);
}

/* An entry's place in its table is all that is known here of its address. */
void window_note_forgetting(uint64_t virtual_address)
{
    for (unsigned i = window.mapping_count; i-- > 0;) {
        uint64_t place = (uintptr_t)mappings[i].entry % PAGE_BYTES / sizeof(uint64_t);
        if (mappings[i].is_only_cached &&
            (virtual_address == NEVER || virtual_address / PAGE_BYTES % TABLE_ENTRIES == place))
            mappings[i] = mappings[--window.mapping_count];
    }
}

void window_note_freeing(const void *page)
{
    for (unsigned i = window.mapping_count; i-- > 0;)
        if (!mappings[i].is_only_cached &&
            (uintptr_t)mappings[i].entry - (uintptr_t)page < PAGE_BYTES)
            mappings[i] = mappings[--window.mapping_count];
}
