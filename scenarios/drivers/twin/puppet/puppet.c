// SPDX-License-Identifier: GPL-2.0
/* A driver that makes whichever redirected call is written to its file `order`. Its two channels
 * change with every reading, so that a sample can be told from any other. */
#include <linux/clk.h>
#include <linux/delay.h>
#include <linux/i2c.h>
#include <linux/iio/iio.h>
#include <linux/iio/sysfs.h>
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/regulator/consumer.h>

static struct device *own;
static struct regulator *supply;
static struct clk *clock;
static long result;
static int readings;

static long get_clock(const char *name)
{
    struct clk *got = devm_clk_get(own, name);
    if (!IS_ERR(got))
        clock = got;
    return PTR_ERR_OR_ZERO(got);
}

static long carry_out(const char *order)
{
    if (!strcmp(order, "supply on\n"))
        return regulator_enable(supply);
    if (!strcmp(order, "supply off\n"))
        return regulator_disable(supply);
    if (!strcmp(order, "voltage\n"))
        return regulator_get_voltage(supply);
    if (!strcmp(order, "get clock\n"))
        return get_clock("core");
    if (!strcmp(order, "get other clock\n"))
        return get_clock("other");
    if (!strcmp(order, "rate\n"))
        return (long)clk_get_rate(clock);
    if (!strcmp(order, "clock on\n"))
        return clk_prepare_enable(clock);
    if (!strcmp(order, "power on\n"))
        return pm_runtime_resume_and_get(own);
    if (!strcmp(order, "power off\n"))
        return pm_runtime_put(own);
    if (!strcmp(order, "clock off\n")) {
        clk_disable_unprepare(clock);
        return 0;
    }
    if (!strcmp(order, "crash\n"))
        return *(volatile int *)sizeof(long);
    while (!strcmp(order, "hang\n"))
        msleep(100);
    return -EINVAL;
}

static ssize_t order_store(struct device *device, struct device_attribute *file, const char *text,
                           size_t bytes)
{
    result = carry_out(text);
    return (ssize_t)bytes;
}

static ssize_t order_show(struct device *device, struct device_attribute *file, char *text)
{
    return sysfs_emit(text, "%ld\n", result);
}

static IIO_DEVICE_ATTR_RW(order, 0);
static struct attribute *files[] = {&iio_dev_attr_order.dev_attr.attr, NULL};
static const struct attribute_group group = {.attrs = files};

static int read_raw(struct iio_dev *iio, const struct iio_chan_spec *channel, int *value,
                    int *fraction, long what)
{
    *value = channel->channel ? -7 * readings : ++readings;
    return IIO_VAL_INT;
}

#define CHANNEL(number)                                                                            \
    {                                                                                              \
        .type = IIO_VOLTAGE, .indexed = 1, .channel = (number),                                    \
        .info_mask_separate = BIT(IIO_CHAN_INFO_RAW)                                               \
    }

static const struct iio_chan_spec channels[] = {CHANNEL(0), CHANNEL(1)};
static const struct iio_info info = {.read_raw = read_raw, .attrs = &group};

static int probe(struct i2c_client *client)
{
    own = &client->dev;
    supply = devm_regulator_get(own, "vdd");
    if (IS_ERR(supply))
        return (int)PTR_ERR(supply);
    struct iio_dev *iio = devm_iio_device_alloc(own, 0);
    if (!iio)
        return -ENOMEM;
    iio->name = "puppet";
    iio->info = &info;
    iio->modes = INDIO_DIRECT_MODE;
    iio->channels = channels;
    iio->num_channels = ARRAY_SIZE(channels);
    pm_runtime_enable(own);
    return devm_iio_device_register(own, iio);
}

static const struct i2c_device_id ids[] = {{"puppet"}, {}};
static const struct of_device_id matches[] = {{.compatible = "bulkhead,puppet"}, {}};

static struct i2c_driver puppet = {
    .probe = probe,
    .id_table = ids,
    .driver = {.name = "puppet", .of_match_table = matches},
};

module_i2c_driver(puppet);
MODULE_DESCRIPTION("A driver that makes redirected calls to order");
MODULE_LICENSE("GPL");
