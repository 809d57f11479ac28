// SPDX-License-Identifier: GPL-2.0
/* A module that no enclave may load: it wants what only Linux's kernel has. */
#include <linux/module.h>
#include <linux/reboot.h>

static int __init stranger_init(void)
{
    asm volatile("svc #1");
    kernel_power_off();
    return 0;
}
module_init(stranger_init);

MODULE_DESCRIPTION("To be refused by driver enclaves");
MODULE_LICENSE("GPL");
