/* Which pages of the portal belong to which arena. None of that is kept in the portal. */
#include <string.h>

#include "lib/io/io.h"

enum { ALIGN = 16 };

/* An arena's pages. They stay taken after it is closed, for as long as operations hold them. */
static struct block {
    uint16_t first_page, pages; /* no pages: unused */
    uint8_t holds;
    bool is_open;
} blocks[BH_IO_MAX_ARENAS + 1];

static uint8_t block_of_page[BH_MAX_PORTAL_PAGES]; /* 0: free */
static uint32_t open_count;

bool io_has_arenas(void)
{
    return open_count;
}

/* Pages that are not lent yet count as free, so the run may end beyond any limit. */
static uint32_t first_fit(uint32_t pages)
{
    uint32_t first = BH_PROXY_ARENA_PAGE;
    for (uint32_t page = first; page < first + pages && page < io.lent_pages;) {
        const struct block *block = &blocks[block_of_page[page]];
        if (block->pages)
            page = first = block->first_page + block->pages;
        else
            page++;
    }
    return first;
}

/* BH_E_EMPTY if Linux has yet to lend the pages. */
static int try_opening(struct bh_arena *arena, uint32_t pages)
{
    if (io.state != BH_IO_CONNECTED)
        return io.state == BH_IO_CONNECTING ? BH_E_EMPTY : BH_E_GONE;
    uint32_t number = 1, first = first_fit(pages);
    while (number <= BH_IO_MAX_ARENAS && blocks[number].pages)
        number++;
    if (number > BH_IO_MAX_ARENAS)
        return BH_E_LIMIT;
    if (first + pages > io.lent_pages)
        return io_ask_for_pages(first + pages) < 0 ? BH_E_QUOTA : BH_E_EMPTY;
    blocks[number] = (struct block){(uint16_t)first, (uint16_t)pages, 0, true};
    memset(&block_of_page[first], (int)number, pages);
    open_count++;
    *arena = (struct bh_arena){io_page(first), pages * BH_PAGE_BYTES, 0};
    io.counts.arena_bytes += arena->bytes;
    return BH_OK;
}

int bh_arena_open(struct bh_arena *arena, size_t bytes, uint64_t deadline_ns)
{
    *arena = (struct bh_arena){0};
    if (bytes > (size_t)BH_MAX_PORTAL_PAGES * BH_PAGE_BYTES)
        return BH_E_QUOTA;
    uint32_t pages = bytes ? (uint32_t)(bytes + BH_PAGE_BYTES - 1) / BH_PAGE_BYTES : 1;
    uint32_t refusals = LOAD(io.refusals);
    for (bool is_late = false;;) {
        io_lock();
        int status = io.refusals == refusals ? try_opening(arena, pages) : BH_E_QUOTA;
        uint32_t seen = io.news;
        io_unlock();
        if (status != BH_E_EMPTY)
            return status;
        status = io_wait_again(seen, deadline_ns, &is_late);
        if (status < 0)
            return status;
    }
}

static void free_if_unused(struct block *block)
{
    if (block->is_open || block->holds)
        return;
    memset(&block_of_page[block->first_page], 0, block->pages);
    io.counts.arena_bytes -= (size_t)block->pages * BH_PAGE_BYTES;
    block->pages = 0;
    if (io.lent_pages < io.wanted_pages)
        io_announce();
}

static struct block *block_of(const struct bh_arena *arena)
{
    return &blocks[block_of_page[(arena->memory - io.memory) / BH_PAGE_BYTES]];
}

void bh_arena_close(struct bh_arena *arena)
{
    if (!arena->memory)
        return;
    io_lock();
    struct block *block = block_of(arena);
    block->is_open = false;
    open_count--;
    free_if_unused(block);
    io_unlock();
    *arena = (struct bh_arena){0};
}

void *bh_arena_push(struct bh_arena *arena, size_t bytes)
{
    if (!arena->memory || bytes > arena->bytes - arena->used_bytes)
        return NULL;
    uint8_t *first = arena->memory + arena->used_bytes;
    arena->used_bytes += ((uint32_t)bytes + ALIGN - 1) / ALIGN * ALIGN;
    return first;
}

void *bh_arena_copy(struct bh_arena *arena, const void *data, size_t bytes)
{
    void *copy = bh_arena_push(arena, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *bh_arena_text(struct bh_arena *arena, const char *text)
{
    return bh_arena_copy(arena, text, strlen(text) + 1);
}

int bh_arena_pop(struct bh_arena *arena, const void *first)
{
    uintptr_t kept_bytes = first ? (uintptr_t)first - (uintptr_t)arena->memory : 0;
    if (!arena->memory || kept_bytes > arena->used_bytes || kept_bytes % ALIGN)
        return BH_E_INVALID;
    if (LOAD(block_of(arena)->holds))
        return BH_E_BUSY;
    arena->used_bytes = (uint32_t)kept_bytes;
    return BH_OK;
}

/* 0 unless all of the bytes are in one open arena. */
static uint8_t find_block(const void *data, size_t bytes, uint64_t *address)
{
    uintptr_t offset = (uintptr_t)data - (uintptr_t)io.memory;
    uint8_t number =
        offset / BH_PAGE_BYTES < BH_MAX_PORTAL_PAGES ? block_of_page[offset / BH_PAGE_BYTES] : 0;
    const struct block *block = &blocks[number];
    if (!block->is_open ||
        bytes > (size_t)(block->first_page + block->pages) * BH_PAGE_BYTES - offset)
        return 0;
    *address = io.proxy_address + offset;
    return number;
}

uint64_t bh_io_address(const void *data, size_t bytes)
{
    uint64_t address = 0;
    io_lock();
    find_block(data, bytes, &address);
    io_unlock();
    return address;
}

int io_hold(struct io_holds *holds, const void *data, size_t bytes, uint64_t *address)
{
    *address = 0;
    uint8_t number = find_block(data, bytes, address);
    if (!number)
        return bytes ? BH_E_ADDRESS : BH_OK;
    for (unsigned i = 0; i < holds->count; i++)
        if (holds->blocks[i] == number)
            return BH_OK;
    if (holds->count == IO_MOST_HELD)
        return BH_E_LIMIT;
    holds->blocks[holds->count++] = number;
    STORE(blocks[number].holds, blocks[number].holds + 1);
    return BH_OK;
}

void io_release(struct io_holds *holds)
{
    while (holds->count) {
        struct block *block = &blocks[holds->blocks[--holds->count]];
        STORE(block->holds, block->holds - 1);
        free_if_unused(block);
    }
}
