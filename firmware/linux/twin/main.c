// SPDX-License-Identifier: GPL-2.0
/* Makes /sys/class/bulkhead-twin/NAME for each driver enclave. Like bulkhead.ko it cannot be
 * unloaded, which would take a running driver's supplies away. */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/pm_domain.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>

#include "twin.h"

static char *drivers[BH_MAX_PROGRAMS];
static int driver_count;
module_param_array(drivers, charp, &driver_count, 0444);
MODULE_PARM_DESC(drivers, "Each driver enclave as NAME:READ_TIMEOUT_MS:SHARES_FIELDS");

static void release(struct device *device)
{
    of_node_put(device->of_node);
    kfree(container_of(device, struct twin, device));
}

static const struct class twins = {.name = "bulkhead-twin", .dev_release = release};

/* The board's supplies, clocks and power domain for the driver are in the node /bulkhead/NAME. */
static int add_device(struct twin *twin, const char *name)
{
    struct device_node *parent __free(device_node) = of_find_node_by_path("/bulkhead");
    device_initialize(&twin->device);
    device_set_node(&twin->device, of_fwnode_handle(of_get_child_by_name(parent, name)));
    twin->device.class = &twins;
    int error = dev_set_name(&twin->device, "%s", name);
    if (!error)
        error = device_add(&twin->device);
    if (error)
        put_device(&twin->device);
    return error;
}

static int start(struct twin *twin)
{
    int error = dev_pm_domain_attach(&twin->device, false);
    if (!error)
        error = link_open(twin);
    if (error)
        return error;
    pm_runtime_enable(&twin->device);
    const char *name = dev_name(&twin->device);
    struct task_struct *server = kthread_run(serve_calls, twin, "twin/%s", name);
    if (IS_ERR(server))
        return (int)PTR_ERR(server);
    sched_set_fifo(server); /* A busy Linux must not make the driver's calls time out. */
    return PTR_ERR_OR_ZERO(kthread_run(show_fields, twin, "twin-iio/%s", name));
}

static int add_twin(const char *description)
{
    char name[BH_NAME_BYTES];
    unsigned int timeout_ms, shares;
    static_assert(sizeof(name) == 32);
    // NOLINTNEXTLINE(cert-err34-c)
    if (sscanf(description, "%31[^:]:%u:%u", name, &timeout_ms, &shares) != 3)
        return -EINVAL;
    struct twin *twin = kzalloc(sizeof(*twin), GFP_KERNEL);
    if (!twin)
        return -ENOMEM;
    twin->timeout_jiffies = msecs_to_jiffies(timeout_ms);
    twin->shares = shares;
    int error = add_device(twin, name);
    return error ? error : start(twin);
}

/* One that fails leaves the others be. */
static int __init begin(void)
{
    int error = class_register(&twins);
    for (int index = 0; index < driver_count && !error; index++) {
        int failure = add_twin(drivers[index]);
        if (failure)
            pr_err("bulkhead: no twin for %s: %pe\n", drivers[index], ERR_PTR(failure));
    }
    return error;
}

module_init(begin);
MODULE_DESCRIPTION("The twins of Bulkhead's driver enclaves");
MODULE_LICENSE("GPL");
