// SPDX-License-Identifier: GPL-2.0
/* The enclave's one device, and its probe. It has no node of a device tree or of ACPI. */
#include <linux/acpi.h>
#include <linux/property.h>

#include "shim.h"

static struct device *device;
static struct device_driver *driver;
static int (*probe)(void);
static void (*start)(void);
static bool is_retrying;

void device_offer(struct device *offered, struct device_driver *its_driver, int (*its_probe)(void))
{
    if (device)
        give_up("%s and %s both drive this device", driver->name, its_driver->name);
    device = offered;
    driver = its_driver;
    probe = its_probe;
}

void device_withdraw(const struct device_driver *leaving)
{
    if (leaving == driver)
        device = NULL;
}

void device_on_ready(void (*starter)(void))
{
    start = starter;
}

bool device_is_retrying(void)
{
    return is_retrying;
}

static void try_probe(void);
static struct chore probing = {try_probe, NULL, BH_NEVER};

static void try_probe(void)
{
    unsigned int failed_before = failed_redirects;
    device->init_name = device->kobj.name = settings->name;
    device->driver = driver;
    device->driver_data = NULL;
    power_init(device);
    int error = probe();
    if (!error) {
        is_retrying = false;
        if (!start)
            give_up("%s has registered no device that the runtime can read", driver->name);
        start();
        bh_note(BH_NOTE_DRIVER_READY, 0);
        return;
    }
    managed_release_all();
    if (failed_redirects == failed_before)
        give_up("the probe of %s failed with error %d", driver->name, error);
    if (!is_retrying)
        bh_log("the probe of %s needs Linux, and will be tried again", driver->name);
    is_retrying = true;
    probing.due_ns = bh_now_ns() + LINUX_RETRY_NS;
}

void device_start(void)
{
    if (!device)
        give_up("no module has a driver for %s%s", settings->device, settings->compatible);
    chore_add(&probing);
    try_probe();
}

/* Devices last until a probe fails or the enclave ends, so their users need no counting. */
struct device *get_device(struct device *held)
{
    return held;
}
SERVED(get_device);

void put_device(struct device *held)
{
}
SERVED(put_device);

struct fwnode_handle *__dev_fwnode(struct device *asked)
{
    return asked->fwnode;
}
SERVED(__dev_fwnode);

int fwnode_irq_get_byname(const struct fwnode_handle *node, const char *name)
{
    return -EINVAL;
}
SERVED(fwnode_irq_get_byname);

bool is_acpi_device_node(const struct fwnode_handle *node)
{
    return false;
}
SERVED(is_acpi_device_node);

const struct acpi_device_id *acpi_match_device(const struct acpi_device_id *table,
                                               const struct device *asked)
{
    return NULL;
}
SERVED(acpi_match_device);
