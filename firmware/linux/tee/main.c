// SPDX-License-Identifier: GPL-2.0
/* Registers with Linux's TEE subsystem. The module cannot be unloaded, as bulkhead.ko keeps calling
 * it. */
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "driver.h"

/* Linux has given out only the first few numbers, and libteec asks for none in particular. */
enum { IMPLEMENTATION = 0x4248 };

unsigned int most_tenants = BH_MAX_TENANTS;
module_param_named(count, most_tenants, uint, 0444);
MODULE_PARM_DESC(count, "The most tenants at once, as the rules have it");

static unsigned int patience_ms = 3000;
module_param(patience_ms, uint, 0644);
MODULE_PARM_DESC(patience_ms, "From a cancellation until a silent tenant is unloaded by force");

unsigned int storage_kib = 1024;
module_param(storage_kib, uint, 0644);
MODULE_PARM_DESC(storage_kib, "The most that a tenant's files may hold, each in whole pages");

unsigned long patience_jiffies(void)
{
    return msecs_to_jiffies(READ_ONCE(patience_ms));
}

static void get_version(struct tee_device *device, struct tee_ioctl_version_data *version)
{
    *version = (struct tee_ioctl_version_data){
        .impl_id = IMPLEMENTATION,
        .gen_caps = TEE_GEN_CAP_GP | TEE_GEN_CAP_REG_MEM | TEE_GEN_CAP_MEMREF_NULL,
    };
}

static const struct tee_driver_ops operations = {
    .get_version = get_version,
    .open = client_open,
    .release = client_release,
    .open_session = session_open,
    .close_session = session_close,
    .invoke_func = session_invoke,
    .cancel_req = session_cancel,
    .shm_register = shared_register,
    .shm_unregister = shared_unregister,
};

static const struct tee_desc description = {"bulkhead-tee", &operations, THIS_MODULE};

static int probe(struct platform_device *device)
{
    int error = window_init(&device->dev);
    if (!error)
        error = portals_init();
    if (!error)
        error = sessions_init();
    if (error)
        return error;
    struct tee_device *tee = tee_device_alloc(&description, &device->dev, &shared_pool, NULL);
    if (IS_ERR(tee))
        return (int)PTR_ERR(tee);
    tee_device_set_dev_groups(tee, tenant_groups);
    error = tee_device_register(tee);
    if (error)
        tee_device_unregister(tee);
    return error;
}

static const struct of_device_id matches[] = {{.compatible = "bulkhead,tee"}, {}};

static struct platform_driver driver = {
    .probe = probe,
    .driver = {.name = "bulkhead-tee", .of_match_table = matches, .suppress_bind_attrs = true},
};

static int __init begin(void)
{
    BUILD_BUG_ON(PAGE_SIZE != BH_PAGE_BYTES);
    return platform_driver_register(&driver);
}

module_init(begin);
MODULE_DESCRIPTION("GlobalPlatform sessions with the tenants of the Bulkhead secure kernel");
MODULE_LICENSE("GPL");
