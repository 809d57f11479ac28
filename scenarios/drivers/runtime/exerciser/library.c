// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/regmap.h>
#include <linux/slab.h>

#include "exerciser.h"

#define REPORT(format, ...) pr_info("result: " format "\n", __VA_ARGS__)

static void parse(void)
{
    static const char *const texts[] = {
        "0",  "-12\n", "+7", "0x1F", "017", "2147483647",  "2147483648",
        "",   "-",     "9z", "1\n1", "0x",  "-2147483648", "99999999999999999999999",
        " 1",
    };
    for (size_t index = 0; index < ARRAY_SIZE(texts); index++) {
        int value = 5, in_hex = 5;
        unsigned int plain = 5;
        int errors[] = {kstrtoint(texts[index], 0, &value), kstrtoint(texts[index], 16, &in_hex),
                        kstrtouint(texts[index], 10, &plain)};
        REPORT("parse %zu: %d %d, %d %d, %d %u", index, errors[0], value, errors[1], in_hex,
               errors[2], plain);
    }
    char small[5];
    int length = scnprintf(small, sizeof(small), "%d-%s", -12, texts[3]);
    REPORT("cut %d %s", length, small);
}

static void transfer(struct i2c_client *client)
{
    u8 block[40] = {1, 2, 3, 4, 5, 6}, place = 0x11;
    REPORT("able %d", i2c_check_functionality(client->adapter, I2C_FUNC_SMBUS_WORD_DATA));
    REPORT("block %d", i2c_smbus_write_i2c_block_data(client, 0x10, 6, block));
    REPORT("word %d", i2c_smbus_write_word_data(client, 0x16, 0x8877));
    REPORT("word %x", i2c_smbus_read_word_data(client, 0x15));
    REPORT("byte %d", i2c_smbus_write_byte(client, 0x12));
    REPORT("byte %d", i2c_smbus_read_byte(client));
    REPORT("send %d", i2c_master_send(client, "\x18\xaa", 2));
    REPORT("long %d", i2c_smbus_read_i2c_block_data(client, 0x10, sizeof(block), block));
    struct i2c_msg messages[] = {
        {client->addr, 0, 1, &place},
        {client->addr, I2C_M_RD, 3, block},
    };
    int done = i2c_transfer(client->adapter, messages, ARRAY_SIZE(messages));
    REPORT("messages %d: %d %d %d, then %x", done, block[0], block[1], block[2], block[8]);
}

static bool is_live(struct device *device, unsigned int number)
{
    return number >= 0x44;
}

static void map_registers(struct i2c_client *client, int bits)
{
    static const struct reg_default defaults[] = {{0x40, 0x21}};
    const struct regmap_config config = {
        .name = bits == 8 ? "bytes" : "words",
        .reg_bits = 8,
        .val_bits = bits,
        .max_register = 0x4f,
        .volatile_reg = is_live,
        .reg_defaults = defaults,
        .num_reg_defaults = ARRAY_SIZE(defaults),
        .cache_type = REGCACHE_RBTREE,
    };
    struct regmap *map = devm_regmap_init_i2c(client, &config);
    if (IS_ERR(map))
        return;
    unsigned int preset = 0, cached = 0, live = 0;
    bool has_changed[2];
    u16 several[2] = {};
    regmap_read(map, 0x40, &preset);
    regmap_write(map, 0x42, 0x12);
    regmap_write(map, 0x46, 0x34);
    i2c_smbus_write_word_data(client, 0x42, 0x5678);
    i2c_smbus_write_word_data(client, 0x46, 0x9abc);
    regmap_read(map, 0x42, &cached);
    regmap_read(map, 0x46, &live);
    REPORT("map %d: %x %x %x, beyond %d", bits, preset, cached, live, regmap_write(map, 0x50, 1));
    regmap_update_bits_check(map, 0x42, 0x0f, 0x02, &has_changed[0]);
    regmap_update_bits_check(map, 0x42, 0xf0, 0x4f, &has_changed[1]);
    int error = regmap_bulk_read(map, 0x46, several, 2);
    REPORT("map %d: %d %d %x, bulk %d %x %x", bits, has_changed[0], has_changed[1],
           i2c_smbus_read_word_data(client, 0x42), error, several[0], several[1]);
}

/* Several times the heap's size in all, so freed blocks must be joined and used again. */
static void allocate(void)
{
    u8 *held[16] = {};
    size_t sizes[16] = {};
    unsigned int seed = 1, faults = 0;
    for (int step = 0; step < 400; step++) {
        seed = seed * 1103515245 + 12345;
        u8 slot = seed >> 16 & 15;
        for (size_t at = 0; at < sizes[slot]; at++)
            faults += held[slot][at] != slot + 1;
        kfree(held[slot]);
        sizes[slot] = seed >> 20 & (step % 8 ? 0xff : 0xfff);
        held[slot] = kzalloc(sizes[slot], GFP_KERNEL);
        for (size_t at = 0; at < sizes[slot]; at++) {
            faults += held[slot][at] != 0;
            held[slot][at] = slot + 1;
        }
    }
    for (size_t slot = 0; slot < ARRAY_SIZE(held); slot++)
        kfree(held[slot]);
    void *large = kmalloc(sizes[0] + SZ_32K, GFP_KERNEL), *fixed = kmalloc(100, GFP_KERNEL);
    REPORT("heap %u %d %d", faults, !!large, !!fixed);
    kfree(large);
    kfree(fixed);
}

/* A table of labels, whose `br` must go through the gate with every register kept. */
static noinline long jump(unsigned int which, long value)
{
    static const void *const labels[] = {&&twice, &&less, &&negated};
    goto *labels[which % ARRAY_SIZE(labels)];
twice:
    value *= 2;
less:
    return value - 3;
negated:
    return -value;
}

/* Its last act is a branch to an import. */
static noinline size_t measure(size_t (*volatile function)(const char *), const char *text)
{
    return function(text);
}

static void branch(void)
{
    const unsigned long map[] = {0x11, 0x4};
    unsigned long bit, sum = 0, bits = 70;
    OPTIMIZER_HIDE_VAR(bits);
    for_each_set_bit(bit, map, bits) sum = sum * 100 + bit;
    REPORT("branches %ld %ld %ld %zu, bits %lu", jump(bits + 2, 10), jump(bits, 10),
           jump(bits + 1, 10), measure(strlen, "four"), sum);
}

static void wait(void)
{
    u64 times_ns[4] = {ktime_get_ns()};
    udelay(300);
    times_ns[1] = ktime_get_ns();
    usleep_range(2000, 3000);
    times_ns[2] = ktime_get_ns();
    msleep(30);
    times_ns[3] = ktime_get_ns();
    REPORT("waits %d %d %d",
           in_range(times_ns[1] - times_ns[0], 299 * NSEC_PER_USEC, 20 * NSEC_PER_MSEC),
           in_range(times_ns[2] - times_ns[1], 2 * NSEC_PER_MSEC, 30 * NSEC_PER_MSEC),
           in_range(times_ns[3] - times_ns[2], 30 * NSEC_PER_MSEC, 60 * NSEC_PER_MSEC));
}

void exercise_library(struct i2c_client *client)
{
    parse();
    transfer(client);
    map_registers(client, 8);
    map_registers(client, 16);
    allocate();
    branch();
    wait();
    REPORT("%s", "done");
}
