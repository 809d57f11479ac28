// SPDX-License-Identifier: GPL-2.0
/* /dev/bulkhead and the doorbell. The module cannot be unloaded, as the secure kernel keeps
 * using the memory of its rings. */
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "module.h"

static int pass_on(struct bulkhead_request *request, enum bh_call number, u64 a, u64 b)
{
    request->result = secure_call_as(request->program, number, a, b, 0);
    return 0;
}

static int serve(struct file *file, unsigned int command, struct bulkhead_request *request)
{
    switch (command) {
    case BULKHEAD_OPEN_TOPIC:
        return topic_open(file, request);
    case BULKHEAD_LIST:
        return topic_list(request);
    case BULKHEAD_RECEIVED:
        return topic_received(file, request);
    case BULKHEAD_START:
        return start_enclave(request);
    case BULKHEAD_FIND_PROCESS:
        return pass_on(request, BH_CALL_PROCESS_FIND, virt_to_phys(request->name),
                       virt_to_phys(&request->rule));
    case BULKHEAD_JOB_DONE:
        return pass_on(request, BH_CALL_PROCESS_DONE, request->a, request->b);
    case BULKHEAD_LOG:
        return pass_on(request, BH_CALL_LOG, virt_to_phys(request->text), request->a);
    case BULKHEAD_NOTE:
        return pass_on(request, BH_CALL_NOTE, request->a, request->b);
    case BULKHEAD_SHUTDOWN:
        return capable(CAP_SYS_BOOT) ? pass_on(request, BH_CALL_SHUTDOWN, 0, 0) : -EPERM;
    default:
        return -ENOTTY;
    }
}

static long handle_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
    /* On the heap, because the stack has no fixed physical address. */
    struct bulkhead_request *request = memdup_user((void __user *)argument, sizeof(*request));
    if (IS_ERR(request))
        return PTR_ERR(request);
    int error = serve(file, command, request);
    if (!error && copy_to_user((void __user *)argument, request, sizeof(*request)))
        error = -EFAULT;
    kfree(request);
    return error;
}

static int handle_open(struct inode *inode, struct file *file)
{
    file->private_data = NULL;
    return 0;
}

static const struct file_operations operations = {
    .owner = THIS_MODULE,
    .open = handle_open,
    .unlocked_ioctl = handle_ioctl,
    .mmap = topic_mmap,
    .poll = topic_poll,
    .read = topic_acknowledge,
    .write = topic_sync,
    .release = topic_release,
};

static struct miscdevice node = {MISC_DYNAMIC_MINOR, "bulkhead", &operations};

static irqreturn_t doorbell(int interrupt, void *unused)
{
    portals_doorbell();
    topics_doorbell();
    ttys_doorbell();
    start_doorbell();
    return IRQ_HANDLED;
}

static int probe(struct platform_device *device)
{
    int interrupt = platform_get_irq(device, 0);
    if (interrupt < 0)
        return interrupt;
    int error = ttys_init();
    if (!error)
        error = devm_request_threaded_irq(&device->dev, interrupt, NULL, doorbell,
                                          IRQF_ONESHOT | IRQF_SHARED, "bulkhead", device);
    if (!error)
        error = portals_init();
    return error ? error : misc_register(&node);
}

static const struct of_device_id matches[] = {{.compatible = "bulkhead,kernel"}, {}};

static struct platform_driver driver = {
    .probe = probe,
    .driver = {.name = "bulkhead", .of_match_table = matches, .suppress_bind_attrs = true},
};

static int __init begin(void)
{
    return platform_driver_register(&driver);
}

module_init(begin);
MODULE_DESCRIPTION("Topics, serial devices, enclaves and portals of the Bulkhead secure kernel");
MODULE_LICENSE("GPL");
