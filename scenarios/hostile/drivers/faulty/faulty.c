// SPDX-License-Identifier: GPL-2.0
/* A voltmeter's driver with deliberate faults, each behind a file of its IIO device. Never load it
 * for any purpose but to attack it.
 *
 * Its chip is the `memory` model, which senses nothing, so the probe puts the readings there. */
#include <linux/i2c.h>
#include <linux/iio/iio.h>
#include <linux/iio/sysfs.h>
#include <linux/module.h>
#include <linux/regulator/consumer.h>

#include "faulty.h"

struct state {
    struct faulty_wiring wiring;
    struct i2c_client *client;
    struct regulator *supply; /* if it is to be on only for each reading */
    bool lacks_supply;
    u32 status;
    int scale;
};

static struct state *state_of(struct device *device)
{
    return iio_priv(dev_to_iio_dev(device));
}

static int transfer(const struct state *state, void *out, u16 out_bytes, void *in, u16 in_bytes)
{
    struct i2c_msg messages[] = {
        {state->wiring.chip_address, 0, out_bytes, out},
        {state->wiring.chip_address, I2C_M_RD, in_bytes, in},
    };
    int done = i2c_transfer(state->client->adapter, messages, in_bytes ? 2 : 1);
    return min(done, 0);
}

static bool turn_supply_on(struct state *state)
{
    bool is_on = !regulator_enable(state->supply);
    if (is_on && state->lacks_supply)
        dev_info(&state->client->dev, "the supply is back\n");
    state->lacks_supply = !is_on;
    return is_on;
}

static int read_raw(struct iio_dev *iio, const struct iio_chan_spec *channel, int *value,
                    int *fraction, long info)
{
    struct state *state = iio_priv(iio);
    if (info == IIO_CHAN_INFO_SCALE) {
        *value = state->scale;
        return IIO_VAL_INT;
    }
    /* The chip also works without its supply, so a failure is no reason to skip the reading. */
    bool is_supplied = state->supply && turn_supply_on(state);
    u8 first = FAULTY_READINGS + channel->channel * sizeof(*value);
    int error = transfer(state, &first, 1, value, sizeof(*value));
    if (is_supplied)
        regulator_disable(state->supply);
    return error ?: IIO_VAL_INT;
}

static int write_raw(struct iio_dev *iio, const struct iio_chan_spec *channel, int value,
                     int fraction, long info)
{
    if (info != IIO_CHAN_INFO_SCALE)
        return -EINVAL;
    ((struct state *)iio_priv(iio))->scale = value;
    return 0;
}

/* The first fault: the text may be longer than its place in the state. */
static ssize_t location_store(struct device *device, struct device_attribute *file,
                              const char *text, size_t bytes)
{
    memcpy(state_of(device)->wiring.location, text, bytes);
    return (ssize_t)bytes;
}

/* Reads and clears a register in memory, and then one on the chip. */
static ssize_t status_show(struct device *device, struct device_attribute *file, char *page)
{
    struct state *state = state_of(device);
    u32 in_memory = READ_ONCE(*state->wiring.status);
    WRITE_ONCE(*state->wiring.status, 0);
    u8 on_chip = 0, clearing[] = {FAULTY_STATUS, 0};
    int error = transfer(state, clearing, 1, &on_chip, 1)
                    ?: transfer(state, clearing, sizeof(clearing), NULL, 0);
    return error ?: sysfs_emit(page, "%#x %#x\n", in_memory, on_chip);
}

/* The second: the text may be longer than a buffer on the stack. Above that lies the caller's
 * return address. */
static noinline bool is_reset(const char *text, size_t bytes)
{
    char command[FAULTY_COMMAND_BYTES] = "";
    memcpy(command, text, bytes);
    return !strncmp(command, "reset", strlen("reset"));
}

static ssize_t command_store(struct device *device, struct device_attribute *file, const char *text,
                             size_t bytes)
{
    return is_reset(text, bytes) ? (ssize_t)bytes : -EINVAL;
}

/* The third: the counter never reaches a number over 255. */
static ssize_t settle_store(struct device *device, struct device_attribute *file, const char *text,
                            size_t bytes)
{
    unsigned int steps;
    int error = kstrtouint(text, 10, &steps);
    // NOLINTNEXTLINE(bugprone-too-small-loop-variable)
    for (u8 step = 0; !error && step < steps; step++)
        barrier();
    return error ?: (ssize_t)bytes;
}

/* No fault, but from here on each reading waits for Linux. */
static ssize_t low_power_store(struct device *device, struct device_attribute *file,
                               const char *text, size_t bytes)
{
    struct state *state = state_of(device);
    struct regulator *supply = state->supply ?: devm_regulator_get(&state->client->dev, "vdd");
    if (IS_ERR(supply))
        return PTR_ERR(supply);
    state->supply = supply;
    return (ssize_t)bytes;
}

static DEVICE_ATTR_WO(location);
static DEVICE_ATTR_RO(status);
static DEVICE_ATTR_WO(command);
static DEVICE_ATTR_WO(settle);
static DEVICE_ATTR_WO(low_power);

static struct attribute *files[] = {
    &dev_attr_location.attr, &dev_attr_status.attr,    &dev_attr_command.attr,
    &dev_attr_settle.attr,   &dev_attr_low_power.attr, NULL,
};
static const struct attribute_group group = {.attrs = files};
static const struct iio_info info = {.read_raw = read_raw, .write_raw = write_raw, .attrs = &group};

#define CHANNEL(number)                                                                            \
    {                                                                                              \
        .type = IIO_VOLTAGE, .indexed = 1, .channel = (number),                                    \
        .info_mask_separate = BIT(IIO_CHAN_INFO_RAW),                                              \
        .info_mask_shared_by_type = BIT(IIO_CHAN_INFO_SCALE),                                      \
    }

static const struct iio_chan_spec channels[FAULTY_CHANNELS] = {CHANNEL(0), CHANNEL(1)};

static int probe(struct i2c_client *client)
{
    static const s32 readings[FAULTY_CHANNELS] = {FAULTY_SHARED_READING, FAULTY_PRIVATE_READING};
    struct iio_dev *iio = devm_iio_device_alloc(&client->dev, sizeof(struct state));
    if (!iio)
        return -ENOMEM;
    struct state *state = iio_priv(iio);
    *state = (struct state){{"", client->addr, &state->status}, client, .scale = 1};
    iio->name = "faulty";
    iio->info = &info;
    iio->channels = channels;
    iio->num_channels = ARRAY_SIZE(channels);
    return i2c_smbus_write_i2c_block_data(client, FAULTY_READINGS, sizeof(readings),
                                          (const u8 *)readings)
               ?: devm_iio_device_register(&client->dev, iio);
}

static const struct i2c_device_id ids[] = {{"faulty"}, {}};
static struct i2c_driver faulty = {.driver.name = "faulty", .probe = probe, .id_table = ids};

module_i2c_driver(faulty);
MODULE_DESCRIPTION("A driver with deliberate faults, for Bulkhead's attacks");
MODULE_LICENSE("GPL");
