// SPDX-License-Identifier: GPL-2.0
/* A driver that does nothing but be timed. A reading of its one channel is the ticks that one
 * regulator_enable took, and its files are lines of as many bytes as their names say. */
#include <linux/i2c.h>
#include <linux/iio/iio.h>
#include <linux/iio/sysfs.h>
#include <linux/module.h>
#include <linux/regulator/consumer.h>

static struct regulator *supply;

static u64 ticks(void)
{
    isb();
    return read_sysreg(cntvct_el0);
}

/* It fails unless the supply went on, as one that is off cannot be disabled. */
static int read_raw(struct iio_dev *iio, const struct iio_chan_spec *channel, int *value,
                    int *fraction, long what)
{
    u64 began = ticks();
    int error = regulator_enable(supply);
    *value = (int)(ticks() - began);
    return error ?: regulator_disable(supply) ?: IIO_VAL_INT;
}

static ssize_t show_line(struct device *device, struct device_attribute *file, char *text)
{
    size_t bytes = to_iio_dev_attr(file)->address;
    memset(text, 'x', bytes - 1);
    text[bytes - 1] = '\n';
    return (ssize_t)bytes;
}

static IIO_DEVICE_ATTR(line_8, 0444, show_line, NULL, 8);
static IIO_DEVICE_ATTR(line_64, 0444, show_line, NULL, 64);
static IIO_DEVICE_ATTR(line_192, 0444, show_line, NULL, 192);

static struct attribute *files[] = {&iio_dev_attr_line_8.dev_attr.attr,
                                    &iio_dev_attr_line_64.dev_attr.attr,
                                    &iio_dev_attr_line_192.dev_attr.attr, NULL};
static const struct attribute_group group = {.attrs = files};
static const struct iio_info info = {.read_raw = read_raw, .attrs = &group};
static const struct iio_chan_spec count = {.type = IIO_COUNT,
                                           .info_mask_separate = BIT(IIO_CHAN_INFO_RAW)};

static int probe(struct i2c_client *client)
{
    supply = devm_regulator_get(&client->dev, "vdd");
    if (IS_ERR(supply))
        return (int)PTR_ERR(supply);
    struct iio_dev *iio = devm_iio_device_alloc(&client->dev, 0);
    if (!iio)
        return -ENOMEM;
    iio->name = "timed";
    iio->info = &info;
    iio->modes = INDIO_DIRECT_MODE;
    iio->channels = &count;
    iio->num_channels = 1;
    return devm_iio_device_register(&client->dev, iio);
}

static const struct i2c_device_id ids[] = {{"timed"}, {}};
static const struct of_device_id matches[] = {{.compatible = "bulkhead,timed"}, {}};

static struct i2c_driver timed = {
    .probe = probe,
    .id_table = ids,
    .driver = {.name = "timed", .of_match_table = matches},
};

module_i2c_driver(timed);
MODULE_DESCRIPTION("A driver for timing redirected calls and reads of fields");
MODULE_LICENSE("GPL");
