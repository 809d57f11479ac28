// SPDX-License-Identifier: GPL-2.0
/* Asks the secure kernel for each serial device of the board. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "smc.h"

static const char names[][BH_NAME_BYTES] = {"autopilot", "lidar", "aux"};

static int __init begin(void)
{
    /* A module's own data has no fixed physical address. */
    char *name = kmalloc(BH_NAME_BYTES, GFP_KERNEL);
    if (!name)
        return -ENOMEM;
    for (unsigned int i = 0; i < ARRAY_SIZE(names); i++) {
        memcpy(name, names[i], BH_NAME_BYTES);
        secure_call(BH_CALL_DEVICE_OPEN, virt_to_phys(name), 0, 0);
    }
    kfree(name);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Opens the serial devices of other partitions");
MODULE_LICENSE("GPL");
