#include "kernel/core/view.h"

#include "abi/calls.h"
#include "kernel/core/machine.h"
#include "pte.h"

_Static_assert(BH_CHANNEL_START == VIEW_TABLE_ENTRIES * BH_PAGE_BYTES, "the image has one table");

void view_init(struct view *view)
{
    uint64_t block = PTE_VALID | PTE_AF | PTE_SH_INNER;
    view->stage1[0] = block | PTE_AP_EL0 | PTE_PXN;
    view->stage1[1] = block | VIEW_VECTORS_ADDRESS | PTE_AP_READ_ONLY | PTE_UXN;
    view->root[0] = pte_table(arch_physical(view->middle));
    for (size_t table = 0; table < ARRAY_COUNT(view->pages) / VIEW_TABLE_ENTRIES; table++)
        view->middle[table] = pte_table(arch_physical(&view->pages[table * VIEW_TABLE_ENTRIES]));
    view_map(view, VIEW_STAGE1_ADDRESS, view->stage1, BH_READ);
}

void view_map(struct view *view, uint64_t address, const void *page, uint64_t access)
{
    view->pages[address / PAGE_BYTES] = pte_table(arch_physical(page)) | PTE_AF | PTE_SH_INNER |
                                        PTE_S2_NORMAL |
                                        (access & BH_WRITE ? PTE_S2_READ_WRITE : PTE_S2_READ) |
                                        (access == (BH_READ | BH_EXECUTE) ? 0 : PTE_S2_XN);
}

void view_unmap_image(struct view *view)
{
    arch_zero_page(view->pages);
}
