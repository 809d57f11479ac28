#include "kernel/core/page.h"

#include "kernel/core/trace.h"

struct free_page {
    struct free_page *next;
};

static struct {
    struct lock lock;
    struct free_page *freed;
    uint8_t *untouched;
    uint32_t untouched_pages;
} pool;

void pages_init(void)
{
    pool.lock = (struct lock){.rank = RANK_PAGES};
    pool.freed = NULL;
    pool.untouched = arch_virtual(board->pool_address);
    pool.untouched_pages = (uint32_t)(board->pool_bytes / PAGE_BYTES);

    uint64_t promised = 0;
    for (uint32_t id = 0; id < rules->partition_count; id++)
        promised += rules->partitions[id].quota_pages;
    ASSERT(promised <= pool.untouched_pages);
}

static bool has_room(const struct partition *payer, uint32_t count)
{
    return count <= payer->rule->quota_pages - payer->used_pages;
}

static void set_used(struct partition *payer, uint32_t pages)
{
    payer->used_pages = pages;
    trace(payer, BH_PROGRAM_KERNEL, BH_EVENT_QUOTA, pages, payer->rule->quota_pages, 0);
}

static void *take(struct partition *payer, uint32_t count)
{
    HOLD(&pool.lock);
    if (!has_room(payer, count))
        return NULL;
    set_used(payer, payer->used_pages + count);
    if (count == 1 && pool.freed) {
        struct free_page *page = pool.freed;
        pool.freed = page->next;
        return page;
    }
    ASSERT(count <= pool.untouched_pages);
    uint8_t *first = pool.untouched;
    pool.untouched += count * PAGE_BYTES;
    pool.untouched_pages -= count;
    return first;
}

void *page_alloc(struct partition *payer)
{
    void *page = take(payer, 1);
    if (page)
        arch_zero_page(page);
    return page;
}

void page_free(struct partition *payer, void *page)
{
    HOLD(&pool.lock);
    ASSERT(payer->used_pages > 0);
    set_used(payer, payer->used_pages - 1);
    struct free_page *freed = page;
    freed->next = pool.freed;
    pool.freed = freed;
}

void *pages_reserve(struct partition *payer, uint32_t count)
{
    uint8_t *first = take(payer, count);
    if (!first)
        panic("a partition's memory is too small for its rings and device queues");
    for (uint32_t page = 0; page < count; page++)
        arch_zero_page(first + page * PAGE_BYTES);
    return first;
}

bool pages_recharge(struct partition *from, struct partition *to, uint32_t count)
{
    if (from == to)
        return true;
    HOLD(&pool.lock);
    ASSERT(count <= from->used_pages);
    if (!has_room(to, count))
        return false;
    set_used(from, from->used_pages - count);
    set_used(to, to->used_pages + count);
    return true;
}
