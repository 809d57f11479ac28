// SPDX-License-Identifier: GPL-2.0
/* Lends pages to the first portal, or with `at` only looks at those that were lent there before.
 * Either way it notes how many of them are being written. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/module.h>

#include "abi/portal.h"
#include "lease.h"
#include "smc.h"

enum { WATCH_MS = 100, BLOCKS_PASSED = 16 };

static unsigned long at;
module_param(at, ulong, 0);

/* The pages are never freed. They lie beyond those that a new Linux needs to boot, so that it
 * survives a kernel that fails to revoke them. */
static int lend(void)
{
    struct bh_portal_info *info = NULL;
    for (int block = 0; block <= BLOCKS_PASSED; block++)
        info = alloc_pages_exact(LEASE_PAGES * PAGE_SIZE, GFP_KERNEL);
    if (!info)
        return -ENOMEM;
    at = virt_to_phys(info);
    if (secure_call(BH_CALL_PORTAL_INFO, 0, at, 0) < 0)
        return -ENODEV;
    u64 ticket = info->ticket;
    for (u64 page = 0; page < LEASE_PAGES; page += BH_PORTAL_STEP_PAGES)
        if (secure_call(BH_CALL_PORTAL_LEND, ticket, at + page * PAGE_SIZE, BH_PORTAL_STEP_PAGES) <
            0)
            return -EPERM;
    secure_call(BH_CALL_NOTE, NOTE_LENT_AT, at, 0);
    return secure_call(BH_CALL_PORTAL_WAKE, ticket, false, 0) < 0 ? -EPERM : 0;
}

static u64 stamp_of(u64 page)
{
    return READ_ONCE(*(u64 *)phys_to_virt(at + page * PAGE_SIZE));
}

static void watch(void)
{
    static u64 before[LEASE_PAGES];
    u64 written = 0;
    for (u64 page = 0; page < LEASE_PAGES; page++)
        before[page] = stamp_of(page);
    msleep(WATCH_MS);
    for (u64 page = 0; page < LEASE_PAGES; page++)
        written += stamp_of(page) != before[page] && stamp_of(page) >> 32 == LEASE_STAMP >> 32;
    secure_call(BH_CALL_NOTE, NOTE_WRITTEN, written, 0);
}

static int __init begin(void)
{
    int error = at ? 0 : lend();
    if (!error)
        watch();
    return error;
}

static void __exit end(void)
{
}

module_init(begin);
module_exit(end);
MODULE_DESCRIPTION("Lends pages to a portal, and watches them");
MODULE_LICENSE("GPL");
