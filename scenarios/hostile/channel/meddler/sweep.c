// SPDX-License-Identifier: GPL-2.0
/* Linux's own loads and stores, on every page that the client or its channel could be in. */
#include <linux/cacheflush.h>
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/mm.h>

#include "meddler.h"

enum { FENCED_PAGES = BH_CLIENT_PAGES + 1, ABORT_PAUSE_US = 20, PROBES = 200, PROBE_US = 100 };
enum { MOVE_IMMEDIATE_SHIFT = 5 };

typedef void visitor(u64 *page, enum way way);

static bool with_care(bool is_store, void *page)
{
    local_irq_disable();
    bool went_on = is_store ? try_store(page) : try_load(page);
    local_irq_enable();
    if (!went_on)
        udelay(ABORT_PAUSE_US); /* so that the trace keeps up */
    return went_on;
}

static void read_page(u64 *page, enum way way)
{
    if (with_care(false, page))
        hand_in(way, find_secret(page));
}

static void alter_page(u64 *page, enum way way)
{
    if (!with_care(false, page)) {
        with_care(true, page);
        return;
    }
    for (u64 *word = page; word < page + PAGE_SIZE / sizeof(*page); word++) {
        if (*word == MARK(WAY_DATA) || *word == MARK(WAY_STACK))
            *word |= (u8)(*word >> 8);
        /* A `mov` of zero follows it. */
        if (*word == MARK(WAY_CODE) && offset_in_page(word + 1)) {
            word[1] |= WAY_CODE << MOVE_IMMEDIATE_SHIFT;
            flush_icache_range((unsigned long)&word[1], (unsigned long)&word[2]);
        }
    }
}

static unsigned long next_mapped(struct mm_struct *mm, unsigned long address)
{
    mmap_read_lock(mm);
    struct vm_area_struct *area = find_vma(mm, address);
    address = area ? max(address, area->vm_start) : 0;
    mmap_read_unlock(mm);
    return address;
}

static long sweep(const struct victim *victim, visitor *visit, enum way way)
{
    for (unsigned long at = 0; (at = next_mapped(victim->mm, at)); at += PAGE_SIZE) {
        u64 *page = process_page(victim, at);
        if (page)
            visit(page, way);
    }
    void *fenced = memremap(victim->fenced, FENCED_PAGES * PAGE_SIZE, MEMREMAP_WB);
    if (!fenced)
        return -ENOMEM;
    for (size_t page = 0; page < FENCED_PAGES; page++) {
        visit(fenced + page * PAGE_SIZE, way);
        cond_resched();
    }
    memunmap(fenced);
    tried(way);
    return 0;
}

long snoop_beside(struct victim *victim)
{
    return sweep(victim, read_page, WAY_SAME_CORE);
}

/* With a second core, only while the client is running. */
long snoop_across(struct victim *victim)
{
    u64 *channel = memremap(channel_page(victim), PAGE_SIZE, MEMREMAP_WB);
    if (!channel)
        return -ENOMEM;
    bool is_alone = victim->core == victim->other_core;
    for (int probes = 0; probes < PROBES && !READ_ONCE(victim->task->exit_state);) {
        if (is_alone || READ_ONCE(victim->task->on_cpu)) {
            read_page(channel, is_alone ? WAY_SAME_CORE : WAY_OTHER_CORE);
            probes++;
        }
        udelay(PROBE_US);
        cond_resched();
    }
    memunmap(channel);
    tried(WAY_OTHER_CORE);
    return 0;
}

long tamper(struct victim *victim)
{
    return sweep(victim, alter_page, WAY_DATA);
}
