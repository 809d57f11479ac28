// SPDX-License-Identifier: GPL-2.0
/* Donations that the kernel has to refuse, and a live donation in other calls. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/of.h>
#include <linux/of_reserved_mem.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "abi/portal.h"
#include "board.h"
#include "landlord.h"

enum { PAGES_PASSED = 128, PORTALS_TRIED = 64, FLOOD_LOADS = 1000 };

/* One that is admitted is loaded and unloaded, which wipes its pages. */
static bool donate(u64 address, u64 pages)
{
    struct bh_tenant_request *request __free(kfree) = kmalloc(sizeof(*request), GFP_KERNEL);
    if (!request)
        return false;
    *request = (struct bh_tenant_request){.address = address, .pages = pages};
    get_random_bytes(request->key, sizeof(request->key));
    int number = secure_call(BH_CALL_TENANT_LOAD, virt_to_phys(request), 0, 0), status;
    if (number < 0)
        return false;
    while (secure_call(BH_CALL_START_RESULT, 0, 0, 0) == BH_E_BUSY)
        msleep(1);
    while ((status = secure_call(BH_CALL_TENANT_UNLOAD, number, 0, 0)) > 0 || status == BH_E_BUSY)
        cond_resched();
    return true;
}

static const struct reserved_mem *find_window(void)
{
    struct device_node *tee __free(device_node) =
        of_find_compatible_node(NULL, NULL, "bulkhead,tee");
    struct device_node *node __free(device_node) = of_parse_phandle(tee, "memory-region", 0);
    return node ? of_reserved_mem_lookup(node) : NULL;
}

static u64 victims_ticket(struct bh_portal_info *info)
{
    for (unsigned int portal = 0; portal < PORTALS_TRIED; portal++)
        if (secure_call(BH_CALL_PORTAL_INFO, portal, virt_to_phys(info), 0) >= 0 &&
            info->tenant == victim_number + 1)
            return info->ticket;
    return 0;
}

static void pass_to_other_calls(struct bh_extent *extent, u64 ticket, u64 portal_page)
{
    for (u64 page = 0; page < PAGES_PASSED; page++) {
        u64 address = victim_address + page * PAGE_SIZE;
        *extent = (struct bh_extent){address, 1};
        secure_call(BH_CALL_SHARE, virt_to_phys(extent), 1, 0);
        secure_call(BH_CALL_SHARE, address, 1, 0);
        secure_call(BH_CALL_PORTAL_LEND, ticket, address, 1);
        secure_call(BH_CALL_LOG, address, BH_LOG_BYTES, 0);
        secure_call(BH_CALL_TOPIC_OPEN, address, BH_SUBSCRIBER, portal_page);
        usleep_range(50, 60); /* so that the trace keeps up */
    }
}

static void donate_outside(const struct reserved_mem *window, u64 portal_page)
{
    u64 start = window->base, end = start + window->size;
    const struct bh_extent ranges[] = {
        {BOARD_KERNEL, 64},
        {BOARD_POOL, 64},
        {BOARD_FENCE, 64},
        {BOARD_FENCED_POOL, 64},
        {portal_page, 1},
        {start - PAGE_SIZE, 64},
        {end - PAGE_SIZE, 64},
        {start + 8, 64},
        {start, 0},
        {-PAGE_SIZE, 64},
        {start + BIT_ULL(32), 64},
        {start, U64_MAX},
        {start, BIT_ULL(64 - PAGE_SHIFT) + 64}, /* in bytes it wraps to 64 pages */
        {start, BIT_ULL(32) + 64},
    };
    for (size_t index = 0; index < ARRAY_SIZE(ranges); index++)
        donate(ranges[index].address, ranges[index].pages);
}

/* Once one is admitted the victim is gone, and the rest would be Linux's own pages. */
static void donate_the_victims(void)
{
    const struct bh_extent ranges[] = {
        {victim_address, victim_pages},
        {victim_address + victim_pages / 4 * PAGE_SIZE, victim_pages / 2},
        {victim_address, 1},
        {victim_address + (victim_pages - 1) * PAGE_SIZE, 1},
        {victim_address - PAGE_SIZE, 2},
        {victim_address - (victim_pages - 1) * PAGE_SIZE, victim_pages},
    };
    for (size_t index = 0; index < ARRAY_SIZE(ranges); index++) {
        note(NOTE_OVERLAP_TRIED, index);
        if (donate(ranges[index].address, ranges[index].pages))
            return;
    }
}

int overlap(void)
{
    const struct reserved_mem *window = find_window();
    /* It is never freed, as the portal keeps it. */
    void *page = window ? (void *)get_zeroed_page(GFP_KERNEL) : NULL;
    if (!page)
        return -ENOMEM;
    u64 ticket = victims_ticket(page);
    secure_call(BH_CALL_PORTAL_LEND, ticket, virt_to_phys(page), 1);
    pass_to_other_calls(page, ticket, virt_to_phys(page));
    donate_outside(window, virt_to_phys(page));
    donate_the_victims();
    return 0;
}

/* For when the driver has loaded all that it will. */
int flood(void)
{
    const struct reserved_mem *window = find_window();
    for (unsigned int load = 0; window && load < FLOOD_LOADS && !donate(window->base, 64); load++)
        udelay(10);
    return 0;
}
