/* Decodes the dense capsules of a Slamtec RPLIDAR S1. After noise or lost bytes it finds the next
 * capsule by its sync nibbles and checksum. All zeros is the initial state. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RPLIDAR_CAPSULE_BYTES = 84,
    RPLIDAR_CAPSULE_SAMPLES = 40,
    RPLIDAR_CAPSULE_NS = 10000000, /* at 4,000 samples a second */
};

/* One capsule's samples, evenly spaced clockwise from the nose. */
struct sweep {
    float first_rad;
    float step_rad;
    uint16_t range_mm[RPLIDAR_CAPSULE_SAMPLES]; /* 0: no return */
};

struct rplidar {
    uint8_t window[RPLIDAR_CAPSULE_BYTES];
    size_t filled;
    uint8_t previous[RPLIDAR_CAPSULE_BYTES];
    bool has_previous;
};

/* Takes bytes from `*data` until a sweep is whole, and returns false when they run out first.
 * A capsule's spacing follows from the next one's start, so sweeps come one capsule late. */
bool rplidar_decode(struct rplidar *decoder, const uint8_t **data, const uint8_t *end,
                    struct sweep *sweep);
