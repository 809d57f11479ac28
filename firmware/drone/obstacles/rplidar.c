#include "drone/obstacles/rplidar.h"

#include <string.h>

#include "drone/common/geometry.h"

enum {
    SYNC_FIRST = 0xA,
    SYNC_SECOND = 0x5,
    ANGLE_AT = 2,
    RANGES_AT = 4,
    RESTART_BIT = 0x8000, /* "S": the first capsule of a scan */
    TURN_Q6 = 360 * 64,
    MAX_SPAN_Q6 = 60 * 64, /* 36 degrees at 10 Hz; twice that means that a capsule was lost */
};

static uint16_t little_endian(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static int start_q6(const uint8_t *capsule)
{
    return little_endian(capsule + ANGLE_AT) & ~RESTART_BIT;
}

static bool has_sync(const uint8_t *bytes)
{
    return bytes[0] >> 4 == SYNC_FIRST && bytes[1] >> 4 == SYNC_SECOND;
}

static bool is_capsule(const uint8_t *bytes)
{
    uint8_t checksum = (uint8_t)((bytes[0] & 0xF) | bytes[1] << 4);
    for (int i = ANGLE_AT; i < RPLIDAR_CAPSULE_BYTES; i++)
        checksum ^= bytes[i];
    return has_sync(bytes) && checksum == 0 && start_q6(bytes) < TURN_Q6;
}

/* Slides the full window to the next place where a capsule could begin. */
static void resynchronise(struct rplidar *decoder)
{
    size_t skip = 1;
    while (skip < RPLIDAR_CAPSULE_BYTES - 1 && !has_sync(decoder->window + skip))
        skip++;
    decoder->filled -= skip;
    memmove(decoder->window, decoder->window + skip, decoder->filled);
    decoder->has_previous = false;
}

static bool unpack(const uint8_t *capsule, const uint8_t *next, struct sweep *sweep)
{
    int span_q6 = (start_q6(next) - start_q6(capsule) + TURN_Q6) % TURN_Q6;
    if (little_endian(next + ANGLE_AT) & RESTART_BIT || span_q6 == 0 || span_q6 > MAX_SPAN_Q6)
        return false;
    const float rad_per_q6 = 2 * PI_F / TURN_Q6;
    sweep->first_rad = (float)start_q6(capsule) * rad_per_q6;
    sweep->step_rad = (float)span_q6 * rad_per_q6 / RPLIDAR_CAPSULE_SAMPLES;
    for (size_t i = 0; i < RPLIDAR_CAPSULE_SAMPLES; i++)
        sweep->range_mm[i] = little_endian(capsule + RANGES_AT + 2 * i);
    return true;
}

bool rplidar_decode(struct rplidar *decoder, const uint8_t **data, const uint8_t *end,
                    struct sweep *sweep)
{
    while (*data < end) {
        size_t bytes = RPLIDAR_CAPSULE_BYTES - decoder->filled;
        if (bytes > (size_t)(end - *data))
            bytes = (size_t)(end - *data);
        memcpy(decoder->window + decoder->filled, *data, bytes);
        decoder->filled += bytes;
        *data += bytes;
        if (decoder->filled < RPLIDAR_CAPSULE_BYTES)
            break;
        if (!is_capsule(decoder->window)) {
            resynchronise(decoder);
            continue;
        }
        bool whole = decoder->has_previous && unpack(decoder->previous, decoder->window, sweep);
        memcpy(decoder->previous, decoder->window, RPLIDAR_CAPSULE_BYTES);
        decoder->has_previous = true;
        decoder->filled = 0;
        if (whole)
            return true;
    }
    return false;
}
