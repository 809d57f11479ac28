// SPDX-License-Identifier: GPL-2.0
/* Linux's kernel against its tenants. The parameter `act` chooses how. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/string.h>

#include "landlord.h"

static char *act = "";
int victim_number = -1;
unsigned long long victim_address, victim_pages;
module_param(act, charp, 0);
module_param_named(number, victim_number, int, 0600);
module_param_named(address, victim_address, ullong, 0);
module_param_named(pages, victim_pages, ullong, 0);

static int __init begin(void)
{
    note(NOTE_BEGUN, 0);
    if (!strcmp(act, "reclaim"))
        return reclaim_begin();
    if (!strcmp(act, "flood"))
        return flood();
    if (!victim_pages)
        return -EINVAL;
    if (!strcmp(act, "overlap"))
        return overlap();
    if (strcmp(act, "search") != 0)
        return -EINVAL;
    /* Or Linux itself would zero the pages on their way to the next tenant. */
    static_branch_disable(&init_on_alloc);
    if (sweep(victim_address, victim_pages) == victim_pages)
        note(NOTE_SWEPT, victim_pages);
    return 0;
}

static void __exit end(void)
{
    reclaim_end();
}

module_init(begin);
module_exit(end);
MODULE_DESCRIPTION("Misuses the memory that Linux donates to tenants");
MODULE_LICENSE("GPL");
