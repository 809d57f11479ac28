#include "support.h"

#include <stdio.h>
#include <string.h>

struct bus bus;
uint64_t now_ns = BH_SECOND;
struct bh_i2c_reply reply;
char logged[1024];

struct bh_i2c_settings settings = {
    .version = BH_I2C_VERSION,
    .client_count = 6,
    .chip_count = 5,
    .clients = {{"accel", 0x1c},
                {"magnet", 0x0e},
                {"baro", 0x60},
                {"light", 0x44},
                {"memory", 0x50},
                {"nobody", 0x51}},
    .chips = {{BH_CHIP_MMA8451, 0x1c},
              {BH_CHIP_MAG3110, 0x0e},
              {BH_CHIP_MPL3115, 0x60},
              {BH_CHIP_ISL29018, 0x44},
              {BH_CHIP_MEMORY, 0x50}},
};

struct noted *noted(enum bh_i2c_note tag)
{
    static struct noted notes[BH_NOTE_BUS_LOSS - BH_NOTE_BUS_REFUSED + 1];
    return &notes[tag - BH_NOTE_BUS_REFUSED];
}

void bh_note(uint16_t tag, int64_t value)
{
    *noted(tag) = (struct noted){noted(tag)->count + 1, value, noted(tag)->sum + value};
}

void bh_log(const char *format, ...)
{
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s\n", format);
}

void start_bus(void)
{
    assert_null(bus_init(&bus, &settings, sizeof settings));
}

void sense(struct bh_scene scene)
{
    bus_advance(&bus, now_ns);
    feed_add(&bus.feed, &(struct moment){0, scene});
}

struct bh_feed_frame frame_of(uint64_t time_ns, struct bh_scene scene)
{
    struct bh_feed_frame frame = {BH_FEED_MAGIC, BH_FEED_VERSION, time_ns, scene, 0};
    frame.checksum = feed_checksum(&frame);
    return frame;
}

int ask(enum client client, struct bh_i2c_request request)
{
    static uint32_t tag;
    request.tag = ++tag;
    request.address = request.address ?: (uint8_t)settings.clients[client].address;
    size_t bytes = offsetof(struct bh_i2c_request, data) + request.write_bytes;
    bytes = bus_serve(&bus, client, &request, bytes, &reply, now_ns);
    assert_int_equal(bytes, offsetof(struct bh_i2c_reply, data) + reply.read_bytes);
    assert_int_equal(reply.tag, tag);
    return reply.status;
}

int put(enum client client, uint8_t at, uint8_t value)
{
    return ask(client, (struct bh_i2c_request){.write_bytes = 2, .data = {at, value}});
}

uint64_t get(enum client client, uint8_t at, uint8_t bytes)
{
    struct bh_i2c_request request = {.write_bytes = 1, .read_bytes = bytes, .data = {at}};
    assert_int_equal(ask(client, request), BH_OK);
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++)
        value = value << 8 | reply.data[i];
    return value;
}

void expect_change_after(uint64_t wait_ns, enum client client, uint8_t at, uint8_t bits)
{
    uint64_t before = get(client, at, 1) & bits;
    now_ns += wait_ns - 1;
    assert_int_equal(get(client, at, 1) & bits, before);
    now_ns++;
    assert_int_equal(get(client, at, 1) & bits, before ^ bits);
}
