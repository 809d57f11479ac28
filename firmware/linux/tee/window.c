// SPDX-License-Identifier: GPL-2.0
/* The window: a CMA area that nothing else allocates from, cut into places of one donation each.
 *
 * Linux does not export cma_alloc, and the DMA interface would align each donation to a power of
 * two, and fall back on pages from elsewhere. So this asks for a range, as cma_alloc itself does.
 * Linux lends the rest only to movable pages, and none of those is ever named in a secure call. */
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/of.h>
#include <linux/of_reserved_mem.h>

#include "driver.h"

/* A page can be pinned for a moment, by I/O or by a fault. */
enum { ROUNDS = 3 };

static unsigned long first_frame, end_frame;
static u32 donation_pages;
static unsigned int place_count;
static DECLARE_BITMAP(taken, BH_MAX_WINDOW_PAGES);

int window_init(const struct device *device)
{
    struct device_node *node = of_parse_phandle(device->of_node, "memory-region", 0);
    const struct reserved_mem *window = node ? of_reserved_mem_lookup(node) : NULL;
    /* CMA leaves its record in `priv` once it has accepted the area. */
    bool is_cma = window && window->priv && of_property_read_bool(node, "reusable");
    of_node_put(node);
    if (!is_cma || PHYS_PFN(window->size) > BH_MAX_WINDOW_PAGES)
        return dev_err_probe(device, -EINVAL, "memory-region is not a CMA area for a window\n");
    first_frame = PHYS_PFN(window->base);
    end_frame = first_frame + PHYS_PFN(window->size);
    if (of_property_read_u32(device->of_node, "bulkhead,donation-pages", &donation_pages) ||
        !donation_pages || donation_pages > end_frame - first_frame)
        return dev_err_probe(device, -EINVAL, "bulkhead,donation-pages does not fit the window\n");
    place_count = (end_frame - first_frame) / donation_pages;
    return 0;
}

bool window_has(const struct page *page)
{
    return page_to_pfn(page) >= first_frame && page_to_pfn(page) < end_frame;
}

int window_take(struct bh_tenant_request *donation)
{
    if (bitmap_full(taken, place_count)) {
        pr_warn_ratelimited("the window has room for only %u tenants\n", place_count);
        return -ENOMEM;
    }
    for (unsigned int round = 0; round < ROUNDS; round++) {
        unsigned int place;
        for_each_clear_bit (place, taken, place_count) {
            unsigned long frame = end_frame - (place + 1UL) * donation_pages;
            int error = alloc_contig_range(frame, frame + donation_pages, MIGRATE_CMA,
                                           GFP_KERNEL | __GFP_NOWARN);
            if (error == -EINTR)
                return error;
            if (error)
                continue;
            __set_bit(place, taken);
            donation->address = PFN_PHYS(frame);
            donation->pages = donation_pages;
            return 0;
        }
    }
    pr_warn_ratelimited("Linux cannot move its pages out of the window\n");
    return -ENOMEM;
}

void window_return(const struct bh_tenant_request *donation)
{
    unsigned long frame = PHYS_PFN(donation->address);
    free_contig_range(frame, donation_pages);
    __clear_bit((end_frame - frame) / donation_pages - 1, taken);
}
