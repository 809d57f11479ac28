/* The translation tables of a client's open view. Stage 1 passes addresses on as they are, so stage
 * 2 alone says what exists, and it holds only what is mapped here. */
#pragma once
#include "abi/channel.h"
#include "kernel/core/base.h"

enum {
    VIEW_TABLE_ENTRIES = 512,
    VIEW_STAGE1_ADDRESS = BH_VIEW_END - BH_PAGE_BYTES,
    /* Stage 1 lets EL1 fetch from here and stage 2 has nothing here, so each exception traps. */
    VIEW_VECTORS_ADDRESS = 0x40000000,
};

struct view {
    uint64_t root[VIEW_TABLE_ENTRIES], middle[VIEW_TABLE_ENTRIES];
    uint64_t pages[BH_VIEW_END / BH_PAGE_BYTES];
    uint64_t stage1[VIEW_TABLE_ENTRIES];
};

/* In zeroed memory. */
void view_init(struct view *view);

/* Neither tells a TLB: arch_forget_views does. */
void view_map(struct view *view, uint64_t address, const void *page, uint64_t access);
void view_unmap_image(struct view *view);
