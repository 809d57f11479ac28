// SPDX-License-Identifier: GPL-2.0
/* A driver for the `memory` chip that uses what Debian's four do not. */
#include <linux/iio/iio.h>
#include <linux/iio/sysfs.h>
#include <linux/module.h>

#include "exerciser.h"

static const int scales[] = {0, 250000, 1, 0, 0, -5, -2, 500000};
static const int biases[] = {-8, 2, 8};
static int scale[2] = {1, 0}, bias;
static struct iio_mount_matrix matrix;

static const struct iio_mount_matrix *mounting(const struct iio_dev *device,
                                               const struct iio_chan_spec *channel)
{
    return &matrix;
}

static const struct iio_chan_spec_ext_info extras[] = {
    IIO_MOUNT_MATRIX(IIO_SHARED_BY_DIR, mounting),
    {},
};

static const struct iio_chan_spec channels[] = {
    {
        .type = IIO_VOLTAGE,
        .indexed = 1,
        .channel = 3,
        .info_mask_separate =
            BIT(IIO_CHAN_INFO_RAW) | BIT(IIO_CHAN_INFO_CALIBBIAS) | BIT(IIO_CHAN_INFO_OFFSET),
        .info_mask_separate_available = BIT(IIO_CHAN_INFO_CALIBBIAS),
        .info_mask_shared_by_all = BIT(IIO_CHAN_INFO_SCALE),
        .info_mask_shared_by_all_available = BIT(IIO_CHAN_INFO_SCALE),
        .ext_info = extras,
    },
};

static int read_number(struct iio_dev *device, const struct iio_chan_spec *channel, int *whole,
                       int *part, long info)
{
    *whole = info == IIO_CHAN_INFO_SCALE ? scale[0] : info == IIO_CHAN_INFO_CALIBBIAS ? bias : -7;
    *part = info == IIO_CHAN_INFO_SCALE ? scale[1] : 2;
    if (info == IIO_CHAN_INFO_OFFSET)
        return IIO_VAL_FRACTIONAL;
    return info == IIO_CHAN_INFO_SCALE ? IIO_VAL_INT_PLUS_MICRO : IIO_VAL_INT;
}

static int write_number(struct iio_dev *device, const struct iio_chan_spec *channel, int whole,
                        int part, long info)
{
    if (info == IIO_CHAN_INFO_CALIBBIAS) {
        bias = whole;
    } else {
        scale[0] = whole;
        scale[1] = part;
    }
    return 0;
}

static int list(struct iio_dev *device, const struct iio_chan_spec *channel, const int **values,
                int *type, int *count, long info)
{
    bool is_scale = info == IIO_CHAN_INFO_SCALE;
    *values = is_scale ? scales : biases;
    *type = is_scale ? IIO_VAL_INT_PLUS_MICRO : IIO_VAL_INT;
    *count = ARRAY_SIZE(scales);
    return is_scale ? IIO_AVAIL_LIST : IIO_AVAIL_RANGE;
}

static ssize_t trouble_store(struct device *device, struct device_attribute *attribute,
                             const char *text, size_t bytes)
{
    return make_trouble(to_i2c_client(device->parent), text) ? (ssize_t)bytes : -EINVAL;
}

static IIO_DEVICE_ATTR_WO(trouble, 0);
static struct attribute *attributes[] = {&iio_dev_attr_trouble.dev_attr.attr, NULL};
static const struct attribute_group group = {.attrs = attributes};

static const struct iio_info info = {
    .attrs = &group, .read_raw = read_number, .write_raw = write_number, .read_avail = list};

static int probe(struct i2c_client *client)
{
    struct iio_dev *device = devm_iio_device_alloc(&client->dev, 0);
    if (!device)
        return -ENOMEM;
    exercise_library(client);
    device->name = "exerciser";
    device->info = &info;
    device->channels = channels;
    device->num_channels = ARRAY_SIZE(channels);
    return iio_read_mount_matrix(&client->dev, &matrix)
               ?: devm_iio_device_register(&client->dev, device);
}

static const struct i2c_device_id ids[] = {{"exerciser"}, {}};
static struct i2c_driver exerciser = {.driver.name = "exerciser", .probe = probe, .id_table = ids};

module_i2c_driver(exerciser);
MODULE_DESCRIPTION("Exercises the runtime of a driver enclave");
MODULE_LICENSE("GPL");
