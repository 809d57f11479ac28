// SPDX-License-Identifier: GPL-2.0
/* /dev/hatch: contiguous pages that never move, so that the rig can find them by one address. */
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "linux/hatch/hatch.h"

static unsigned long address;
module_param(address, ulong, 0444);
MODULE_PARM_DESC(address, "The physical address of the pages, once the module is loaded");

static int hatch_map(struct file *file, struct vm_area_struct *area)
{
    return vm_iomap_memory(area, address, HATCH_BYTES);
}

static const struct file_operations operations = {.owner = THIS_MODULE, .mmap = hatch_map};
static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "hatch", .fops = &operations};

static int __init hatch_init(void)
{
    void *pages = alloc_pages_exact(HATCH_BYTES, GFP_KERNEL | __GFP_ZERO);
    if (!pages)
        return -ENOMEM;
    address = virt_to_phys(pages);
    int error = misc_register(&device);
    if (error)
        free_pages_exact(pages, HATCH_BYTES);
    return error;
}

module_init(hatch_init);
MODULE_DESCRIPTION("Memory through which Bulkhead's rig moves a program's files and streams");
MODULE_LICENSE("GPL");
