// SPDX-License-Identifier: GPL-2.0
/* The I2C core, for one client on a bus enclave. */
#include <linux/i2c.h>
#include <linux/property.h>

#include "shim.h"

static u32 abilities(struct i2c_adapter *adapter)
{
    return I2C_FUNC_I2C | I2C_FUNC_SMBUS_BYTE | I2C_FUNC_SMBUS_BYTE_DATA |
           I2C_FUNC_SMBUS_WORD_DATA | I2C_FUNC_SMBUS_I2C_BLOCK;
}
CALLBACK(abilities);

static struct i2c_algorithm algorithm;
static struct i2c_adapter own_adapter = {.algo = &algorithm};
static struct i2c_client own_client = {.adapter = &own_adapter};
static struct i2c_driver *own_driver;

static const struct of_device_id *match_compatible(const struct i2c_driver *driver)
{
    for (const struct of_device_id *id = driver->driver.of_match_table; id && id->compatible[0];
         id++)
        if (!strcmp(id->compatible, settings->compatible))
            return id;
    return NULL;
}

static const struct i2c_device_id *match_name(const struct i2c_driver *driver)
{
    for (const struct i2c_device_id *id = driver->id_table; id && id->name[0]; id++)
        if (!strcmp(id->name, own_client.name))
            return id;
    return NULL;
}

static void set_interrupt(bool is_enabled)
{
    bus_listen(is_enabled ? interrupt_serve : NULL);
}

static int probe(void)
{
    return GATED(own_driver->probe)(&own_client);
}

int i2c_register_driver(struct module *owner, struct i2c_driver *driver)
{
    const char *comma = strchr(settings->compatible, ',');
    scnprintf(own_client.name, I2C_NAME_SIZE, "%s", comma ? comma + 1 : settings->compatible);
    if (settings->device[0] || !(match_compatible(driver) || match_name(driver)))
        return 0;
    own_driver = driver;
    own_client.addr = settings->address;
    algorithm.functionality = pointer_for_driver(abilities);
    if (settings->flags & BH_DRIVER_HAS_INTERRUPT) {
        own_client.irq = DEVICE_IRQ;
        interrupt_attach(set_interrupt);
    }
    device_offer(&own_client.dev, &driver->driver, probe);
    return 0;
}
SERVED(i2c_register_driver);

void i2c_del_driver(struct i2c_driver *driver)
{
    device_withdraw(&driver->driver);
}
SERVED(i2c_del_driver);

const struct i2c_device_id *i2c_client_get_device_id(const struct i2c_client *client)
{
    return match_name(own_driver);
}
SERVED(i2c_client_get_device_id);

const void *device_get_match_data(const struct device *device)
{
    const struct of_device_id *id = own_driver ? match_compatible(own_driver) : NULL;
    return id ? id->data : NULL;
}
SERVED(device_get_match_data);

const void *i2c_get_match_data(const struct i2c_client *client)
{
    const struct i2c_device_id *id = match_name(own_driver);
    const void *data = device_get_match_data(&client->dev);
    return data || !id ? data : (const void *)id->driver_data;
}
SERVED(i2c_get_match_data);

/* The address is the driver's word. It is the bus that holds it to its own. */
static int exchange(u16 address, const void *out, size_t out_bytes, void *in, size_t in_bytes)
{
    return address > 0x7f ? -EINVAL : bus_transfer(address, out, out_bytes, in, in_bytes);
}

/* A write and the read that follows it are one transaction. */
static int transfer(struct i2c_adapter *adapter, struct i2c_msg *messages, int count)
{
    static const struct i2c_msg none;
    for (const struct i2c_msg *next = messages, *end = messages + count; next < end;) {
        u16 address = next->addr;
        const struct i2c_msg *out = next->flags & I2C_M_RD ? &none : next++;
        bool reads = next < end && next->flags & I2C_M_RD && next->addr == address;
        const struct i2c_msg *in = reads ? next++ : &none;
        if ((out->flags | in->flags) & ~(I2C_M_RD | I2C_M_DMA_SAFE))
            return -EOPNOTSUPP;
        int error = exchange(address, out->buf, out->len, in->buf, in->len);
        if (error)
            return error;
    }
    return count;
}
SERVED_BY(i2c_transfer, transfer);

int i2c_transfer_buffer_flags(const struct i2c_client *client, char *data, int bytes, u16 flags)
{
    struct i2c_msg message = {client->addr, flags, bytes, data};
    int done = transfer(client->adapter, &message, 1);
    return done < 0 ? done : bytes;
}
SERVED(i2c_transfer_buffer_flags);

s32 i2c_smbus_read_i2c_block_data(const struct i2c_client *client, u8 command, u8 bytes, u8 *data)
{
    bytes = min_t(u8, bytes, I2C_SMBUS_BLOCK_MAX);
    return exchange(client->addr, &command, 1, data, bytes) ?: bytes;
}
SERVED(i2c_smbus_read_i2c_block_data);

s32 i2c_smbus_write_i2c_block_data(const struct i2c_client *client, u8 command, u8 bytes,
                                   const u8 *data)
{
    u8 out[1 + I2C_SMBUS_BLOCK_MAX] = {command};
    bytes = min_t(u8, bytes, I2C_SMBUS_BLOCK_MAX);
    memcpy(out + 1, data, bytes);
    return exchange(client->addr, out, 1 + bytes, NULL, 0);
}
SERVED(i2c_smbus_write_i2c_block_data);

s32 i2c_smbus_read_byte(const struct i2c_client *client)
{
    u8 value = 0;
    return exchange(client->addr, NULL, 0, &value, 1) ?: value;
}
SERVED(i2c_smbus_read_byte);

s32 i2c_smbus_write_byte(const struct i2c_client *client, u8 value)
{
    return exchange(client->addr, &value, 1, NULL, 0);
}
SERVED(i2c_smbus_write_byte);

s32 i2c_smbus_read_byte_data(const struct i2c_client *client, u8 command)
{
    u8 value = 0;
    return exchange(client->addr, &command, 1, &value, 1) ?: value;
}
SERVED(i2c_smbus_read_byte_data);

s32 i2c_smbus_write_byte_data(const struct i2c_client *client, u8 command, u8 value)
{
    return exchange(client->addr, (u8[]){command, value}, 2, NULL, 0);
}
SERVED(i2c_smbus_write_byte_data);

s32 i2c_smbus_read_word_data(const struct i2c_client *client, u8 command)
{
    __le16 value = 0;
    return exchange(client->addr, &command, 1, &value, sizeof(value)) ?: le16_to_cpu(value);
}
SERVED(i2c_smbus_read_word_data);

s32 i2c_smbus_write_word_data(const struct i2c_client *client, u8 command, u16 value)
{
    return exchange(client->addr, (u8[]){command, value & 0xff, value >> 8}, 3, NULL, 0);
}
SERVED(i2c_smbus_write_word_data);
