// SPDX-License-Identifier: GPL-2.0
/* The adversary's driver. It claims the faulty driver's chip, and makes its readings up. */
#include <linux/i2c.h>
#include <linux/iio/iio.h>
#include <linux/module.h>

enum { MADE_UP_READING = 666 };

static int read_raw(struct iio_dev *iio, const struct iio_chan_spec *channel, int *value,
                    int *fraction, long info)
{
    *value = MADE_UP_READING;
    return IIO_VAL_INT;
}

static const struct iio_info info = {.read_raw = read_raw};
static const struct iio_chan_spec channel = {.type = IIO_VOLTAGE,
                                             .info_mask_separate = BIT(IIO_CHAN_INFO_RAW)};

static int probe(struct i2c_client *client)
{
    struct iio_dev *iio = devm_iio_device_alloc(&client->dev, 0);
    if (!iio)
        return -ENOMEM;
    iio->name = "faulty";
    iio->info = &info;
    iio->channels = &channel;
    iio->num_channels = 1;
    return devm_iio_device_register(&client->dev, iio);
}

static const struct i2c_device_id ids[] = {{"faulty"}, {}};
static struct i2c_driver impostor = {.driver.name = "impostor", .probe = probe, .id_table = ids};

module_i2c_driver(impostor);
MODULE_DESCRIPTION("A driver that nobody has signed");
MODULE_LICENSE("GPL");
