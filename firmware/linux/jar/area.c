// SPDX-License-Identifier: GPL-2.0
/* The only memory that no watchpoint covers. Linux exports no way to map at a chosen address, so
 * the jar hangs tables of its own from one empty entry of Linux's. Callers take turns. */
#include "jar.h"

#include <asm/tlbflush.h>
#include <linux/mm.h>

#define OUTPUT_ADDRESS GENMASK_ULL(47, PAGE_SHIFT)
#define AREA_LEVEL 1
static_assert(TABLE_SHIFT(AREA_LEVEL) == JAR_AREA_SHIFT);

static u64 *anchor;

u64 *jar_table_at(u64 descriptor)
{
    return phys_to_virt(descriptor & OUTPUT_ADDRESS);
}

u64 *jar_root_table(void)
{
    return jar_table_at(read_sysreg(ttbr1_el1));
}

static u64 *entry_in(u64 *table, int level, unsigned long address)
{
    return &table[(address >> TABLE_SHIFT(level)) % PTRS_PER_PTE];
}

static int fill(u64 *entry, u64 attributes)
{
    void *page = (void *)get_zeroed_page(GFP_KERNEL);

    if (!page)
        return -ENOMEM;
    dsb(ishst);
    WRITE_ONCE(*entry, virt_to_phys(page) | attributes);
    dsb(ishst);
    isb();
    return 0;
}

static void empty(u64 *entry)
{
    void *page = jar_table_at(*entry);

    WRITE_ONCE(*entry, 0);
    flush_tlb_all();
    free_page((unsigned long)page);
}

static u64 *block_entry(unsigned long address)
{
    return entry_in(jar_table_at(*anchor), AREA_LEVEL + 1, address);
}

static u64 *page_entry(unsigned long address)
{
    u64 block = *block_entry(address);

    return block ? entry_in(jar_table_at(block), AREA_LEVEL + 2, address) : NULL;
}

int jar_area_create(void)
{
    u64 above = *entry_in(jar_root_table(), 0, JAR_AREA);

    anchor = above ? entry_in(jar_table_at(above), AREA_LEVEL, JAR_AREA) : NULL;
    if (!anchor || *anchor) {
        pr_err("the addresses from %#lx are not to be had\n", JAR_AREA);
        return -EBUSY;
    }
    return fill(anchor, PUD_TYPE_TABLE | PUD_TABLE_PXN | PUD_TABLE_UXN);
}

void jar_area_destroy(void)
{
    u64 *blocks = jar_table_at(*anchor);

    for (int i = 0; i < PTRS_PER_PTE; i++)
        if (blocks[i])
            empty(&blocks[i]);
    empty(anchor);
}

/* What it has mapped before it fails is left for jar_area_unmap. */
int jar_area_map(unsigned long start, size_t bytes)
{
    for (unsigned long address = start; address < start + bytes; address += PAGE_SIZE) {
        if (!*block_entry(address) && fill(block_entry(address), PMD_TYPE_TABLE))
            return -ENOMEM;
        if (fill(page_entry(address), pgprot_val(PAGE_KERNEL)))
            return -ENOMEM;
    }
    return 0;
}

/* Another driver, on another core, can write these pages until the flush. */
void jar_area_unmap(unsigned long start, size_t bytes)
{
    for (unsigned long address = start; address < start + bytes; address += PAGE_SIZE) {
        u64 *entry = page_entry(address);
        if (entry)
            WRITE_ONCE(*entry, *entry & ~PTE_VALID);
    }
    flush_tlb_all();
    for (unsigned long address = start; address < start + bytes; address += PAGE_SIZE) {
        u64 *entry = page_entry(address);
        if (entry && *entry)
            free_page((unsigned long)jar_table_at(xchg(entry, 0)));
    }
}
