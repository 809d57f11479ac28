#include "kernel/core/page.h"

#include "kernel/core/trace.h"

enum { MAX_FENCED_PAGES = UINT16_MAX + 1 };

struct free_page {
    struct free_page *next;
};

static struct {
    struct lock lock;
    struct free_page *freed;
    uint8_t *untouched;
    uint32_t untouched_pages;
} pool;

/* Pages by their number, under the same lock. */
static struct {
    uint32_t touched, freed_count;
    uint16_t freed[MAX_FENCED_PAGES];
} fenced;

void pages_init(void)
{
    pool.lock = (struct lock){.rank = RANK_PAGES};
    pool.freed = NULL;
    pool.untouched = arch_virtual(board->pool_address);
    pool.untouched_pages = (uint32_t)(board->pool_bytes / PAGE_BYTES);
    fenced.touched = fenced.freed_count = 0;

    uint64_t promised = 0, promised_fenced = 0;
    for (uint32_t id = 0; id < rules->partition_count; id++) {
        promised += rules->partitions[id].quota_pages;
        promised_fenced += rules->partitions[id].fenced_pages;
    }
    ASSERT(promised <= pool.untouched_pages);
    ASSERT(promised_fenced <= min(board->fenced_bytes / PAGE_BYTES, MAX_FENCED_PAGES));
}

static bool fits(const struct quota *quota, uint32_t count)
{
    return count <= quota->pages - quota->used;
}

static bool has_room(const struct account *payer, uint32_t count)
{
    return fits(&payer->secure, count);
}

/* A grant counts in full as its partition's use, so its own changes are no news. */
static void report(const struct account *payer)
{
    if (payer == &payer->partition->account)
        trace(payer->partition, BH_PROGRAM_KERNEL, BH_EVENT_QUOTA,
              payer->secure.used + payer->fenced.used, payer->secure.pages + payer->fenced.pages,
              0);
}

static void charge(struct account *payer, uint32_t pages, uint32_t fenced_pages)
{
    payer->secure.used += pages;
    payer->fenced.used += fenced_pages;
    report(payer);
}

static void refund(struct account *payer, uint32_t pages, uint32_t fenced_pages)
{
    ASSERT(pages <= payer->secure.used && fenced_pages <= payer->fenced.used);
    payer->secure.used -= pages;
    payer->fenced.used -= fenced_pages;
    report(payer);
}

static void *take(struct account *payer, uint32_t count)
{
    HOLD(&pool.lock);
    if (!has_room(payer, count))
        return NULL;
    charge(payer, count, 0);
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

static void *take_fenced(struct account *payer)
{
    HOLD(&pool.lock);
    if (!fits(&payer->fenced, 1))
        return NULL;
    charge(payer, 0, 1);
    uint32_t number = fenced.freed_count ? fenced.freed[--fenced.freed_count] : fenced.touched++;
    return arch_virtual(board->fenced_address + number * PAGE_BYTES);
}

static void *zeroed(void *page)
{
    if (page)
        arch_zero_page(page);
    return page;
}

void *page_alloc(struct account *payer)
{
    return zeroed(take(payer, 1));
}

void *page_alloc_fenced(struct account *payer)
{
    return payer->fenced.pages ? zeroed(take_fenced(payer)) : NULL;
}

void page_free(struct account *payer, void *page)
{
    if (payer->wipes)
        arch_zero_page(page);
    page_free_as_is(payer, page);
}

void page_free_as_is(struct account *payer, void *page)
{
    HOLD(&pool.lock);
    if (page_is_fenced(page)) {
        refund(payer, 0, 1);
        fenced.freed[fenced.freed_count++] =
            (uint16_t)((arch_physical(page) - board->fenced_address) / PAGE_BYTES);
        return;
    }
    refund(payer, 1, 0);
    struct free_page *freed = page;
    freed->next = pool.freed;
    pool.freed = freed;
}

void *pages_reserve(struct account *payer, uint32_t count)
{
    uint8_t *first = take(payer, count);
    if (!first)
        panic("a partition's memory is too small for its rings and device queues");
    for (uint32_t page = 0; page < count; page++)
        arch_zero_page(first + page * PAGE_BYTES);
    return first;
}

/* None has been freed yet, so they follow each other. */
void *pages_reserve_fenced(struct account *payer, uint32_t count)
{
    if (!count || !fits(&payer->fenced, count))
        panic("a partition's fenced memory is too small for its channels");
    void *first = page_alloc_fenced(payer);
    for (uint32_t page = 1; page < count; page++)
        page_alloc_fenced(payer);
    return first;
}

bool pages_recharge(struct account *from, struct account *to, uint32_t count)
{
    if (from == to)
        return true;
    HOLD(&pool.lock);
    if (!has_room(to, count))
        return false;
    refund(from, count, 0);
    charge(to, count, 0);
    return true;
}

bool pages_donate(struct account *donor, const struct account *to)
{
    HOLD(&pool.lock);
    if (!has_room(donor, to->secure.pages) || !fits(&donor->fenced, to->fenced.pages))
        return false;
    charge(donor, to->secure.pages, to->fenced.pages);
    return true;
}

void pages_take_back(struct account *donor, const struct account *from)
{
    HOLD(&pool.lock);
    ASSERT(!from->secure.used && !from->fenced.used);
    refund(donor, from->secure.pages, from->fenced.pages);
}
