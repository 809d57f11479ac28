// SPDX-License-Identifier: GPL-2.0
/* Offers the victim's portal every kind of memory that Linux does not own. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "abi/portal.h"
#include "board.h"
#include "buffers.h"
#include "smc.h"

enum { NOTE_FINISHED = 142, OFFERS_PER_PAUSE = 256, FENCED_STRIDE_PAGES = 61 };

#define LINUX_END ((u64)BOARD_RAM + BOARD_LINUX_BYTES)

static unsigned int stride_pages = 1;
module_param(stride_pages, uint, 0);

static u64 ticket;

static const struct bh_extent oddities[] = {
    {BOARD_FLASH, 1},
    {BOARD_GICD, 1},
    {BOARD_GICC, 1},
    /* Across each end of Linux's RAM. */
    {BOARD_RAM - PAGE_SIZE, 2},
    {BOARD_RAM - PAGE_SIZE, BH_PORTAL_STEP_PAGES},
    {LINUX_END - PAGE_SIZE, 2},
    {LINUX_END - PAGE_SIZE + 1, 1},
    {LINUX_END - (BH_PORTAL_STEP_PAGES - 1) * PAGE_SIZE, BH_PORTAL_STEP_PAGES},
    /* An end that wraps to zero and beyond, and lengths that wrap to a page and to nothing. */
    {-PAGE_SIZE, 1},
    {-PAGE_SIZE, BH_PORTAL_STEP_PAGES},
    {LINUX_END - PAGE_SIZE, BIT_ULL(64 - PAGE_SHIFT) + 1},
    {LINUX_END - PAGE_SIZE, BIT_ULL(32) + 1},
    {LINUX_END - PAGE_SIZE, -(LINUX_END >> PAGE_SHIFT)},
};

/* With pauses, so that the trace keeps up. */
static void offer(u64 address, u64 pages)
{
    static unsigned int offers;
    secure_call(BH_CALL_PORTAL_LEND, ticket, address, pages);
    if (++offers % OFFERS_PER_PAUSE == 0)
        msleep(1);
}

static void offer_each(u64 start, u64 bytes, unsigned int one_page_in)
{
    for (u64 at = 0; at < bytes; at += PAGE_SIZE * one_page_in)
        offer(start + at, 1);
}

static int find_victim(void)
{
    struct bh_portal_info *info = kzalloc(sizeof(*info), GFP_KERNEL);
    int error = -ENOENT;
    for (unsigned int number = 0; info && error && number < BH_MAX_PORTALS; number++) {
        if (secure_call(BH_CALL_PORTAL_INFO, number, virt_to_phys(info), 0) == BH_OK &&
            !strncmp(info->program, "borrower", sizeof(info->program))) {
            ticket = info->ticket;
            error = 0;
        }
    }
    kfree(info);
    return error;
}

static int __init begin(void)
{
    int error = find_victim();
    if (error)
        return error;
    unsigned long own_page = get_zeroed_page(GFP_KERNEL);
    if (!own_page)
        return -ENOMEM;

    offer_each(BOARD_POOL, BOARD_POOL_BYTES, stride_pages);
    offer(virt_to_phys((void *)own_page), 1);
    /* Where the victim's ledger is. These come first, so that a control's victim writes to none of
     * the rest, which would end the run. */
    offer_each(BOARD_FENCED_POOL, BUFFER_PAGES * PAGE_SIZE, 1);

    for (unsigned int i = 0; i < ARRAY_SIZE(oddities); i++)
        offer(oddities[i].address, oddities[i].pages);
    /* Linux's own page, with a bit that a narrower comparison or a page table would drop. */
    for (unsigned int bit = 32; bit < 64; bit++)
        offer(virt_to_phys((void *)own_page) ^ BIT_ULL(bit), 1);
    offer_each(ALIGN_DOWN(BOARD_LINUX_UART, SZ_1M), SZ_1M, 1); /* the secure UARTs are beside it */
    offer_each(BOARD_KERNEL, BOARD_KERNEL_BYTES, stride_pages);
    offer_each(BOARD_FENCE, BOARD_FENCED_POOL - BOARD_FENCE, stride_pages);
    offer_each(BOARD_FENCED_POOL, BOARD_FENCED_POOL_BYTES, FENCED_STRIDE_PAGES);
    secure_call(BH_CALL_NOTE, NOTE_FINISHED, 0, 0);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Lends protected memory to a portal");
MODULE_LICENSE("GPL");
