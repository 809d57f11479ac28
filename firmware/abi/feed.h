/* The feed: what simulated chips sense, as frames on a serial line to their bus enclave.
 *
 * Frames follow each other with nothing between them. A receiver that has lost its place tries
 * every byte as the start of one. */
#pragma once
#include <stdint.h>

enum {
    BH_FEED_MAGIC = 0x44464842, /* "BHFD" */
    BH_FEED_VERSION = 1,
    /* A chip senses the scene of this long ago, so that it has a frame on either side. */
    BH_FEED_LAG_US = 40000,
};

/* In the chips' own axes. Every number is finite. */
struct bh_scene {
    float acceleration_m_s2[3]; /* specific force: 9.81 upwards at rest */
    float field_ut[3];
    float pressure_pa;
    float temperature_c;
    float light_lux;
    float infrared_lux;  /* ambient, as the visible light that would give the same count */
    float reflected_lux; /* the same for what comes back of a proximity sensor's own LED */
};

struct bh_feed_frame {
    uint32_t magic;
    uint32_t version;
    uint64_t time_ns; /* on the guest's clock */
    struct bh_scene scene;
    uint32_t checksum; /* CRC-32 of all before it */
};
