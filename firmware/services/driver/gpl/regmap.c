// SPDX-License-Identifier: GPL-2.0
/* Register maps on I2C, with addresses of one byte and values of one or two. */
#include <linux/i2c.h>
#include <linux/regmap.h>

#include "shim.h"

enum { REGISTERS = 256 };

struct regmap {
    struct i2c_client *client;
    struct regmap_config config;
    unsigned int value_bytes;
    bool is_little_endian;
    bool is_known[REGISTERS];
    u16 cache[REGISTERS];
};

static bool is_supported(const struct regmap_config *config)
{
    return config->reg_bits == 8 && (config->val_bits == 8 || config->val_bits == 16) &&
           config->reg_stride <= 1 && !config->pad_bits && !config->reg_shift &&
           !config->reg_base && !config->num_ranges && !config->reg_read && !config->reg_write &&
           !config->read_flag_mask && !config->write_flag_mask && !config->reg_defaults_raw;
}

struct regmap *__devm_regmap_init_i2c(struct i2c_client *client, const struct regmap_config *config,
                                      struct lock_class_key *key, const char *lock_name)
{
    if (!is_supported(config)) {
        bh_log("the runtime has no register map of this form");
        return ERR_PTR(-EOPNOTSUPP);
    }
    struct regmap *map = managed_take(sizeof(*map));
    if (!map)
        return ERR_PTR(-ENOMEM);
    map->client = client;
    map->config = *config;
    map->value_bytes = config->val_bits / 8;
    map->is_little_endian = config->val_format_endian == REGMAP_ENDIAN_LITTLE ||
                            config->val_format_endian == REGMAP_ENDIAN_NATIVE;
    for (unsigned int index = 0; index < config->num_reg_defaults; index++) {
        u8 number = config->reg_defaults[index].reg;
        map->cache[number] = config->reg_defaults[index].def;
        map->is_known[number] = true;
    }
    return map;
}
SERVED(__devm_regmap_init_i2c);

struct device *regmap_get_device(struct regmap *map)
{
    return &map->client->dev;
}
SERVED(regmap_get_device);

static bool is_in(unsigned int number, const struct regmap_range *ranges, unsigned int count)
{
    for (unsigned int index = 0; index < count; index++)
        if (number >= ranges[index].range_min && number <= ranges[index].range_max)
            return true;
    return false;
}

/* A driver says such things with a function, with a table, or not at all. */
static bool ask(struct regmap *map, unsigned int number,
                bool (*function)(struct device *, unsigned),
                const struct regmap_access_table *table, bool otherwise)
{
    if (function)
        return GATED(function)(&map->client->dev, number);
    if (!table)
        return otherwise;
    return !is_in(number, table->no_ranges, table->n_no_ranges) &&
           (!table->n_yes_ranges || is_in(number, table->yes_ranges, table->n_yes_ranges));
}

static bool exists(const struct regmap *map, unsigned int number)
{
    return number <= (map->config.max_register ?: REGISTERS - 1) && number < REGISTERS;
}

static bool is_cached(struct regmap *map, unsigned int number)
{
    return map->config.cache_type != REGCACHE_NONE &&
           !ask(map, number, map->config.volatile_reg, map->config.volatile_table, false);
}

/* Between a value and its bytes on the wire, either way. */
static u16 reorder(const struct regmap *map, u16 value)
{
    return map->value_bytes == 1 || map->is_little_endian ? value : swab16(value);
}

int regmap_read(struct regmap *map, unsigned int number, unsigned int *value)
{
    if (!exists(map, number))
        return -EIO;
    if (!map->is_known[number] || !is_cached(map, number)) {
        if (!ask(map, number, map->config.readable_reg, map->config.rd_table, true))
            return -EIO;
        u16 wire = 0;
        int bytes =
            i2c_smbus_read_i2c_block_data(map->client, number, map->value_bytes, (u8 *)&wire);
        if (bytes < 0)
            return bytes;
        map->cache[number] = reorder(map, wire);
        map->is_known[number] = true;
    }
    *value = map->cache[number];
    return 0;
}
SERVED(regmap_read);

int regmap_write(struct regmap *map, unsigned int number, unsigned int value)
{
    if (!exists(map, number) ||
        !ask(map, number, map->config.writeable_reg, map->config.wr_table, true))
        return -EIO;
    u16 wire = reorder(map, value);
    int error = i2c_smbus_write_i2c_block_data(map->client, number, map->value_bytes, (u8 *)&wire);
    map->cache[number] = value & GENMASK(map->config.val_bits - 1, 0);
    map->is_known[number] = !error;
    return error;
}
SERVED(regmap_write);

int regmap_update_bits_base(struct regmap *map, unsigned int number, unsigned int mask,
                            unsigned int bits, bool *has_changed, bool is_async, bool is_forced)
{
    unsigned int old = 0;
    int error = regmap_read(map, number, &old);
    unsigned int value = (old & ~mask) | (bits & mask);
    bool writes = !error && (is_forced || value != old);
    if (writes)
        error = regmap_write(map, number, value);
    if (has_changed)
        *has_changed = writes && !error;
    return error;
}
SERVED(regmap_update_bits_base);

/* One transaction, unless a register among them may come from the cache. */
int regmap_bulk_read(struct regmap *map, unsigned int first, void *values, size_t count)
{
    bool is_live = !map->config.use_single_read;
    for (size_t index = 0; index < count; index++) {
        if (!exists(map, first + index))
            return -EIO;
        is_live &= !is_cached(map, first + index);
    }
    size_t bytes = count * map->value_bytes;
    int error = count ? 0 : -EINVAL;
    if (!error && is_live)
        error = bus_transfer(map->client->addr, (u8[]){first}, 1, values, bytes);
    for (size_t index = 0; index < count && !error; index++) {
        unsigned int value = 0;
        memcpy(&value, values + index * map->value_bytes, map->value_bytes);
        if (is_live)
            value = reorder(map, value);
        else
            error = regmap_read(map, first + index, &value);
        memcpy(values + index * map->value_bytes, &value, map->value_bytes);
    }
    return error;
}
SERVED(regmap_bulk_read);
