// SPDX-License-Identifier: GPL-2.0
/* Calls the secure kernel without a pause and with interrupts masked. Most calls are the dearest
 * that can be repeated for ever: a list of extents of which only the last is bad. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/timekeeping.h>
#include <uapi/linux/psci.h>

#include "smc.h"

enum { DEAR_CALLS_PER_ROUND = 16 };

static unsigned int flood_ms, extents = BH_MAX_EXTENTS;
module_param(flood_ms, uint, 0);
module_param(extents, uint, 0);

static void make_cheap_calls(void)
{
    struct arm_smccc_res result;
    arm_smccc_1_1_smc(PSCI_0_2_FN_PSCI_VERSION, &result);
    arm_smccc_1_1_smc(ARM_SMCCC_VERSION_FUNC_ID, &result);
    secure_call(BH_CALL_NULL, 0, 0, 0);
    secure_call(BH_CALL_COUNT, 0, 0, 0);
}

static int __init begin(void)
{
    if (!extents || extents > BH_MAX_EXTENTS)
        return -EINVAL;
    struct bh_extent *list = (struct bh_extent *)get_zeroed_page(GFP_KERNEL);
    if (!list)
        return -ENOMEM;
    for (unsigned int i = 0; i < extents; i++)
        list[i] = (struct bh_extent){virt_to_phys(list), 1};
    list[extents - 1].address = 0;

    u64 end_ns = ktime_get_mono_fast_ns() + (u64)flood_ms * NSEC_PER_MSEC;
    local_irq_disable();
    while (ktime_get_mono_fast_ns() < end_ns) {
        for (unsigned int i = 0; i < DEAR_CALLS_PER_ROUND; i++)
            secure_call(BH_CALL_SHARE, virt_to_phys(list), extents, 0);
        make_cheap_calls();
    }
    local_irq_enable();
    free_page((unsigned long)list);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Floods the secure kernel with calls");
MODULE_LICENSE("GPL");
