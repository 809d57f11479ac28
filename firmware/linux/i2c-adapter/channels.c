// SPDX-License-Identifier: GPL-2.0
/* The adapter's file `channels`: for each input channel of its chip's IIO device, a line with the
 * file that has its value. They are in the order of the driver's table, which is that of a sample,
 * and which sysfs does not otherwise show. */
#include <linux/iio/iio.h>

#include <linux/iio/iio-opaque.h>
#include <linux/iio/sysfs.h>

#include "adapter.h"

static int has_prefix(struct device *device, void *prefix)
{
    return strstarts(dev_name(device), prefix);
}

static const char *find_file(struct iio_dev *iio, const struct iio_chan_spec *channel,
                             const char *ending)
{
    struct iio_dev_attr *file;
    list_for_each_entry (file, &to_iio_dev_opaque(iio)->channel_attr_list, l) {
        const char *last_word = strrchr(file->dev_attr.attr.name, '_');
        if (file->c == channel && last_word && !strcmp(last_word, ending))
            return file->dev_attr.attr.name;
    }
    return NULL;
}

static ssize_t list_channels(struct iio_dev *iio, char *text)
{
    int bytes = 0;
    for (int index = 0; index < iio->num_channels; index++) {
        const char *file = find_file(iio, &iio->channels[index], "_raw");
        if (!file)
            file = find_file(iio, &iio->channels[index], "_input");
        if (file && !iio->channels[index].output)
            bytes += sysfs_emit_at(text, bytes, "%s\n", file);
    }
    return bytes;
}

static ssize_t channels_show(struct device *device, struct device_attribute *file, char *text)
{
    struct device *chip __free(put_device) = device_find_child(device, "i2c-bulkhead-", has_prefix);
    if (!chip)
        return -ENODEV;
    guard(device)(chip); /* which waits for the end of a probe, and keeps the driver bound */
    struct device *iio __free(put_device) = device_find_child(chip, "iio:device", has_prefix);
    return iio ? list_channels(dev_to_iio_dev(iio), text) : -ENODEV;
}

static DEVICE_ATTR_RO(channels);
static struct attribute *files[] = {&dev_attr_channels.attr, NULL};
static const struct attribute_group group = {.attrs = files};
const struct attribute_group *adapter_files[] = {&group, NULL};
