// SPDX-License-Identifier: GPL-2.0
/* Makes an adapter and a chip, /sys/bus/i2c/devices/i2c-bulkhead-NAME, for each native driver. Like
 * bulkhead.ko it cannot be unloaded. */
#include <linux/module.h>
#include <linux/of.h>
#include <linux/slab.h>

#include "adapter.h"

enum { ABSENT_BUS_PAUSE_MS = 20 };

static char *chips[BH_MAX_PROGRAMS];
static int chip_count;
module_param_array(chips, charp, &chip_count, 0444);
MODULE_PARM_DESC(chips, "Each native driver's chip as NAME:I2C_ID:ADDRESS:HAS_INTERRUPT");

/* A bus that is a process starts after this module, and a probe that fails is not tried again. */
static void add_chip(struct work_struct *work)
{
    struct adapter *adapter = container_of(work, struct adapter, adding.work);
    if (!bus_answers(adapter)) {
        queue_delayed_work(system_unbound_wq, &adapter->adding,
                           msecs_to_jiffies(ABSENT_BUS_PAUSE_MS));
        return;
    }
    int error = i2c_add_adapter(&adapter->i2c);
    if (!error)
        error = PTR_ERR_OR_ZERO(i2c_new_client_device(&adapter->i2c, &adapter->chip));
    if (error)
        pr_err("bulkhead: no I2C chip for %s: %pe\n", adapter->name, ERR_PTR(error));
}

static int add_adapter(const char *description)
{
    struct adapter *adapter __free(kfree) = kzalloc(sizeof(*adapter), GFP_KERNEL);
    if (!adapter)
        return -ENOMEM;
    struct i2c_board_info *chip = &adapter->chip;
    unsigned int has_interrupt;
    static_assert(sizeof(adapter->name) == 32 && sizeof(chip->type) == 20);
    // NOLINTNEXTLINE(cert-err34-c)
    if (sscanf(description, "%31[^:]:%19[^:]:%hi:%u", adapter->name, chip->type, &chip->addr,
               &has_interrupt) != 4)
        return -EINVAL;
    int error = has_interrupt ? line_open(&adapter->line) : 0;
    if (error)
        return error;
    struct adapter *kept = no_free_ptr(adapter); /* The interrupt refers to it. */
    error = transfer_open(kept);
    if (error)
        return error;

    snprintf(kept->i2c.name, sizeof(kept->i2c.name), "bulkhead-%s", kept->name);
    kept->i2c.owner = THIS_MODULE;
    kept->i2c.dev.groups = adapter_files;
    /* The same node that a twin would take its supplies and clocks from. */
    struct device_node *parent __free(device_node) = of_find_node_by_path("/bulkhead");
    chip->of_node = of_get_child_by_name(parent, kept->name);
    chip->fwnode = of_fwnode_handle(chip->of_node);
    chip->dev_name = kept->i2c.name;
    chip->irq = kept->line.interrupt;
    INIT_DELAYED_WORK(&kept->adding, add_chip);
    queue_delayed_work(system_unbound_wq, &kept->adding, 0);
    return 0;
}

/* One that fails leaves the others be. */
static int __init begin(void)
{
    for (int index = 0; index < chip_count; index++) {
        int error = add_adapter(chips[index]);
        if (error)
            pr_err("bulkhead: no I2C adapter for %s: %pe\n", chips[index], ERR_PTR(error));
    }
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("I2C adapters for the chips of Bulkhead's bus enclave");
MODULE_LICENSE("GPL");
