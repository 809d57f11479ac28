// SPDX-License-Identifier: GPL-2.0
/* Asks the secure kernel for the serial devices that are named, in turn, once for each line. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "smc.h"

static char *devices[3];
static unsigned int count;
module_param_array(devices, charp, &count, 0);

static int __init begin(void)
{
    /* A module's own data has no fixed physical address. */
    char *name = kmalloc(BH_NAME_BYTES, GFP_KERNEL);
    if (!name)
        return -ENOMEM;
    for (unsigned int i = 0; count && i < ARRAY_SIZE(devices); i++) {
        strscpy_pad(name, devices[i % count], BH_NAME_BYTES);
        secure_call(BH_CALL_DEVICE_OPEN, virt_to_phys(name), 0, 0);
    }
    kfree(name);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Opens the serial devices of other partitions");
MODULE_LICENSE("GPL");
