#include "feed.h"

#include <math.h>
#include <string.h>

enum { SCENE_NUMBERS = sizeof(struct bh_scene) / sizeof(float) };

#define LAG_NS (BH_FEED_LAG_US * UINT64_C(1000))
#define CRC32_POLYNOMIAL 0xedb88320U

union numbers {
    struct bh_scene scene;
    float all[SCENE_NUMBERS];
};

/* Level and face up, indoors, at sea level. */
static const struct bh_scene at_rest = {
    .acceleration_m_s2 = {0, 0, 9.80665F},
    .field_ut = {20, 0, -44},
    .pressure_pa = 101325,
    .temperature_c = 15,
    .light_lux = 400,
    .infrared_lux = 100,
    .reflected_lux = 25,
};

uint32_t feed_checksum(const struct bh_feed_frame *frame)
{
    const uint8_t *bytes = (const uint8_t *)frame;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < offsetof(struct bh_feed_frame, checksum); i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CRC32_POLYNOMIAL : 0);
    }
    return ~crc;
}

static enum feed_result check(const struct bh_feed_frame *frame)
{
    if (frame->version != BH_FEED_VERSION)
        return FEED_OTHER_VERSION;
    if (frame->checksum != feed_checksum(frame) || frame->time_ns > INT64_MAX)
        return FEED_DAMAGED;
    union numbers numbers = {frame->scene};
    for (size_t i = 0; i < SCENE_NUMBERS; i++)
        if (!isfinite(numbers.all[i]))
            return FEED_DAMAGED;
    return FEED_FRAME;
}

/* Drops at least one byte, and stops where a frame may start. */
static void resynchronise(struct feed *feed)
{
    const uint8_t *start = memchr(feed->held + 1, BH_FEED_MAGIC & 0xff, feed->held_bytes - 1);
    feed->held_bytes = start ? feed->held_bytes - (size_t)(start - feed->held) : 0;
    if (start)
        memmove(feed->held, start, feed->held_bytes);
}

enum feed_result feed_parse(struct feed *feed, uint8_t byte, struct moment *moment)
{
    feed->held[feed->held_bytes++] = byte;
    if (feed->held_bytes < sizeof feed->held)
        return FEED_MORE;
    struct bh_feed_frame frame;
    memcpy(&frame, feed->held, sizeof frame);
    enum feed_result result = frame.magic == BH_FEED_MAGIC ? check(&frame) : FEED_DAMAGED;
    if (result == FEED_FRAME) {
        *moment = (struct moment){frame.time_ns, frame.scene};
        feed->held_bytes = 0;
    } else {
        resynchronise(feed);
    }
    return result;
}

static const struct moment *back(const struct feed *feed, unsigned steps)
{
    return &feed->moments[(feed->newest - steps) % FEED_MOMENTS];
}

void feed_add(struct feed *feed, const struct moment *moment)
{
    for (; feed->count && back(feed, 0)->time_ns >= moment->time_ns; feed->count--)
        feed->newest--;
    feed->moments[++feed->newest % FEED_MOMENTS] = *moment;
    feed->count += feed->count < FEED_MOMENTS;
}

uint64_t feed_known_until_ns(const struct feed *feed)
{
    return feed->count ? back(feed, 0)->time_ns + LAG_NS : 0;
}

struct bh_scene feed_sense(const struct feed *feed, uint64_t time_ns)
{
    if (!feed->count)
        return at_rest;
    uint64_t then_ns = time_ns > LAG_NS ? time_ns - LAG_NS : 0;
    unsigned steps = 0;
    while (steps < feed->count - 1 && back(feed, steps)->time_ns > then_ns)
        steps++;
    const struct moment *before = back(feed, steps);
    if (!steps || before->time_ns > then_ns)
        return before->scene;

    const struct moment *after = back(feed, steps - 1);
    double part = (double)(then_ns - before->time_ns) / (double)(after->time_ns - before->time_ns);
    union numbers from = {before->scene}, to = {after->scene};
    for (size_t i = 0; i < SCENE_NUMBERS; i++)
        from.all[i] = (float)(from.all[i] + part * ((double)to.all[i] - from.all[i]));
    return from.scene;
}
