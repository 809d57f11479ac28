// SPDX-License-Identifier: GPL-2.0
/* In /sys/class/tee/tee0: `load` and `unload` take a developer's key in hexadecimal, or the UUID of
 * one of their TAs, and add or drop a hold on that tenant. `tenants` has a line for each: its
 * number, key, address, pages, sessions and holds. */
#include <linux/string.h>

#include "driver.h"

static int parse(const char *text, size_t bytes, u8 key[BH_KEY_BYTES])
{
    uuid_t uuid;
    bytes -= bytes && text[bytes - 1] == '\n';
    if (bytes == UUID_STRING_LEN && !uuid_parse(text, &uuid))
        return ta_find_key(uuid.b, key);
    return bytes == (size_t)2 * BH_KEY_BYTES ? hex2bin(key, text, BH_KEY_BYTES) : -EINVAL;
}

static ssize_t load_store(struct device *device, struct device_attribute *attribute,
                          const char *text, size_t bytes)
{
    u8 key[BH_KEY_BYTES];
    return parse(text, bytes, key) ?: tenant_hold(key) ?: (ssize_t)bytes;
}

static ssize_t unload_store(struct device *device, struct device_attribute *attribute,
                            const char *text, size_t bytes)
{
    u8 key[BH_KEY_BYTES];
    return parse(text, bytes, key) ?: tenant_release(key) ?: (ssize_t)bytes;
}

static ssize_t list_show(struct device *device, struct device_attribute *attribute, char *page)
{
    return tenants_show(page);
}

static DEVICE_ATTR_WO(load);
static DEVICE_ATTR_WO(unload);
static struct device_attribute list = __ATTR(tenants, 0400, list_show, NULL);

static struct attribute *attributes[] = {&dev_attr_load.attr, &dev_attr_unload.attr, &list.attr,
                                         NULL};
static const struct attribute_group group = {.attrs = attributes};
const struct attribute_group *tenant_groups[] = {&group, NULL};
