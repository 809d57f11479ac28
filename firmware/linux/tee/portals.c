// SPDX-License-Identifier: GPL-2.0
/* Tenants' portals: their news, and the pages that they are lent. */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "driver.h"

#define LENT_FLAGS (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)
#define MAILBOX_BYTES (BH_TEE_MEMORY_PAGE * PAGE_SIZE)

/* An honest tenant rings once for each wake. A bell costs Linux far more than the ringer. */
enum { MOST_BELLS = 16 };

static DEFINE_SPINLOCK(numbering);
static struct tenant *numbered[BH_MAX_TENANTS];
static u64 early_news; /* of portals that opened before Linux had learnt their tenants' numbers */

static void hear(struct tenant *tenant, unsigned int portal, const struct bh_portal_info *info)
{
    if (!tenant->is_open && info->room_pages == info->most_pages) {
        tenant->ticket = info->ticket;
        tenant->portal = portal;
        tenant->most_pages = info->most_pages;
        smp_store_release(&tenant->is_open, true);
    }
    if (atomic_inc_return(&tenant->bells) > MOST_BELLS)
        tenant_evict(tenant, "it rings for nothing");
    wake_up(&tenant->news);
}

static void on_news(unsigned int portal, const struct bh_portal_info *info)
{
    guard(spinlock)(&numbering);
    for (unsigned int number = 0; number < BH_MAX_TENANTS; number++) {
        struct tenant *tenant = numbered[number];
        if (tenant && tenant->is_open && tenant->portal == portal &&
            (!info || info->ticket != tenant->ticket))
            tenant_evict(tenant, "its OS has ended, or closed its portal");
    }
    if (info && numbered[info->tenant - 1])
        hear(numbered[info->tenant - 1], portal, info);
    else if (info)
        early_news |= BIT_ULL(portal);
}

int portals_init(void)
{
    return bulkhead_watch_tenants(on_news);
}

void portal_expect(struct tenant *tenant)
{
    u64 missed;
    scoped_guard(spinlock, &numbering)
    {
        numbered[tenant->number] = tenant;
        missed = early_news;
        early_news = 0;
    }
    bulkhead_look_at_portals(missed);
}

void portal_forget(const struct tenant *tenant)
{
    /* Or news that is on its way on another core could reach the next tenant of that number. */
    bulkhead_look_at_portals(0);
    guard(spinlock)(&numbering);
    numbered[tenant->number] = NULL;
}

static int lend(const struct tenant *tenant, phys_addr_t address, unsigned int pages)
{
    return secure_call(BH_CALL_PORTAL_LEND, tenant->ticket, address, pages) < 0 ? -ENOLINK : 0;
}

int portal_connect(struct tenant *tenant)
{
    if (wait_event_killable_timeout(tenant->news, smp_load_acquire(&tenant->is_open),
                                    patience_jiffies()) < 0)
        return -EINTR;
    if (!smp_load_acquire(&tenant->is_open) || tenant->most_pages < BH_TEE_MEMORY_PAGE) {
        pr_warn_ratelimited("tenant %d has opened no portal that holds a mailbox\n",
                            tenant->number);
        return -ENOLINK;
    }
    tenant->pages = kvcalloc(tenant->most_pages, sizeof(void *), GFP_KERNEL_ACCOUNT);
    tenant->mailbox = alloc_pages_exact(MAILBOX_BYTES, LENT_FLAGS);
    if (!tenant->pages || !tenant->mailbox)
        return -ENOMEM;
    tenant->mailbox->version = BH_TEE_VERSION;
    return lend(tenant, virt_to_phys(tenant->mailbox), BH_TEE_MEMORY_PAGE);
}

int portal_make_room(struct tenant *tenant, u64 parameter_bytes)
{
    u64 pages = DIV_ROUND_UP(parameter_bytes, PAGE_SIZE);
    if (pages > tenant->most_pages - BH_TEE_MEMORY_PAGE)
        return -E2BIG;
    while (tenant->page_count < pages) {
        struct page *page = alloc_page(LENT_FLAGS | __GFP_RETRY_MAYFAIL);
        if (!page)
            return -ENOMEM;
        if (lend(tenant, page_to_phys(page), 1)) {
            __free_page(page);
            return -ENOLINK;
        }
        tenant->pages[tenant->page_count++] = page;
    }
    return 0;
}

/* If the portal has closed, the doorbell says so. */
void portal_wake(struct tenant *tenant)
{
    atomic_set(&tenant->bells, 0);
    secure_call(BH_CALL_PORTAL_WAKE, tenant->ticket, false, 0);
}

void portal_free(struct tenant *tenant)
{
    for (unsigned int index = 0; index < tenant->page_count; index++)
        __free_page(tenant->pages[index]);
    kvfree(tenant->pages);
    if (tenant->mailbox)
        free_pages_exact(tenant->mailbox, MAILBOX_BYTES);
}
