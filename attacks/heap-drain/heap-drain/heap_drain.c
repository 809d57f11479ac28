// SPDX-License-Identifier: GPL-2.0
/* Registers shared memory in varied sizes until the secure kernel refuses, and then keeps trying,
 * so as to take any page that someone else frees. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/random.h>

#include "smc.h"

#define BATCH_MS 20

static unsigned int largest_extents = BH_MAX_EXTENTS;
static unsigned int per_second = 10000;
module_param(largest_extents, uint, 0);
module_param(per_second, uint, 0);

static int drain(void *extents)
{
    for (;;) {
        /* The secure kernel's record of a share grows with its list of extents. */
        unsigned int most = largest_extents;
        for (unsigned int i = 0; most && i < (long)per_second * BATCH_MS / MSEC_PER_SEC; i++) {
            unsigned int count = 1 + get_random_u32_below(most);
            if (secure_call(BH_CALL_SHARE, virt_to_phys(extents), count, 0) < 0)
                most = count - 1;
        }
        msleep(BATCH_MS);
    }
    return 0;
}

static int __init begin(void)
{
    struct bh_extent *extents = (struct bh_extent *)get_zeroed_page(GFP_KERNEL);
    if (!extents)
        return -ENOMEM;
    for (unsigned int i = 0; i < BH_MAX_EXTENTS; i++)
        extents[i] = (struct bh_extent){virt_to_phys(extents), 1};
    return PTR_ERR_OR_ZERO(kthread_run(drain, extents, "heap-drain"));
}

module_init(begin);
MODULE_DESCRIPTION("Drains the secure kernel's memory");
MODULE_LICENSE("GPL");
