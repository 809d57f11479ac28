// SPDX-License-Identifier: GPL-2.0
/* The pages of a portal, and the waking of its enclave. They are ordinary pages, charged to the
 * proxy's cgroup, so that io_uring can pin them. */
#include <linux/eventfd.h>
#include <linux/file.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>

#include "abi/portal.h"
#include "portal.h"

#define LENT_FLAGS (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

static DEFINE_SPINLOCK(counting);
static long all_pages;
module_param_named(lent_pages, all_pages, long, 0444);
MODULE_PARM_DESC(lent_pages, "Pages that are held for enclaves' portals");

static void count_pages(long change)
{
    guard(spinlock)(&counting);
    all_pages += change;
}

/* In runs where there are any, as the secure kernel takes one call for each. */
static int allocate(struct portal *portal, unsigned long pages)
{
    if (!portal->pages)
        portal->pages = kvmalloc_array(portal->most_pages, sizeof(void *), GFP_KERNEL_ACCOUNT);
    while (portal->pages && portal->page_count < pages) {
        size_t count = min_t(size_t, pages - portal->page_count, BH_PORTAL_STEP_PAGES);
        u8 *run = alloc_pages_exact(count * PAGE_SIZE, LENT_FLAGS | __GFP_NORETRY);
        if (!run) {
            count = 1;
            run = alloc_pages_exact(PAGE_SIZE, LENT_FLAGS | __GFP_RETRY_MAYFAIL);
        }
        if (!run)
            break;
        for (size_t i = 0; i < count; i++)
            portal->pages[portal->page_count++] = virt_to_page(run + i * PAGE_SIZE);
        count_pages((long)count);
    }
    return portal->page_count < pages ? -ENOMEM : 0;
}

int portal_map(struct portal *portal, struct vm_area_struct *area)
{
    unsigned long count = vma_pages(area);
    if (PAGE_SIZE != BH_PAGE_BYTES || !(area->vm_flags & VM_SHARED) ||
        area->vm_pgoff > portal->most_pages || count > portal->most_pages - area->vm_pgoff)
        return -EINVAL;
    guard(mutex)(&portal->lock);
    int error = allocate(portal, area->vm_pgoff + count);
    if (error)
        return error;
    vm_flags_set(area, VM_DONTCOPY | VM_DONTEXPAND);
    return vm_insert_pages(area, area->vm_start, &portal->pages[area->vm_pgoff], &count);
}

int portal_lend(struct portal *portal, unsigned long pages)
{
    guard(mutex)(&portal->lock);
    if (pages > portal->page_count)
        return -EINVAL;
    while (portal->lent_pages < pages) {
        struct page **run = &portal->pages[portal->lent_pages];
        u32 count = 1, most = min_t(u32, pages - portal->lent_pages, BH_PORTAL_STEP_PAGES);
        while (count < most && page_to_pfn(run[count]) == page_to_pfn(run[0]) + count)
            count++;
        int status = secure_call(BH_CALL_PORTAL_LEND, portal->ticket, page_to_phys(run[0]), count);
        if (status < 0)
            return status == BH_E_GONE ? -ENOLINK : -EDQUOT;
        portal->lent_pages += count;
    }
    return 0;
}

void portal_free_pages(struct portal *portal)
{
    for (u32 i = 0; i < portal->page_count; i++)
        put_page(portal->pages[i]);
    count_pages(-(long)portal->page_count);
    kvfree(portal->pages);
}

int portal_wake(const struct portal *portal, bool leaves)
{
    return secure_call(BH_CALL_PORTAL_WAKE, portal->ticket, leaves, 0) < 0 ? -ENOLINK : 0;
}

/* In whichever thread posted the completion, so that no other has to be scheduled. */
static int on_event(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
    if (key_to_poll(key) & EPOLLIN)
        portal_wake(container_of(entry, struct portal, on_event), false);
    return 0;
}

static void join_queue(struct file *file, wait_queue_head_t *queue, poll_table *table)
{
    struct portal *portal = container_of(table, struct portal, event_table);
    portal->event_queue = queue;
    add_wait_queue(queue, &portal->on_event);
}

int portal_watch(struct portal *portal, int descriptor)
{
    guard(mutex)(&portal->lock);
    if (portal->events)
        return -EBUSY;
    struct file *events = eventfd_fget(descriptor);
    if (IS_ERR(events))
        return (int)PTR_ERR(events);
    portal->events = events;
    init_waitqueue_func_entry(&portal->on_event, on_event);
    init_poll_funcptr(&portal->event_table, join_queue);
    vfs_poll(events, &portal->event_table);
    return 0;
}

void portal_unwatch(struct portal *portal)
{
    if (!portal->events)
        return;
    remove_wait_queue(portal->event_queue, &portal->on_event);
    fput(portal->events);
}
