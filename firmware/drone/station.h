/* What ground control and the ground station say to each other inside TLS, and the settings of the
 * programs that carry it. The harness reads this header. Each direction has one kind of message,
 * of a fixed size, and numbers are little-endian. */
#pragma once
#include <stdint.h>

#include "drone/settings.h"

enum {
    STATION_VERSION = 1,
    STATION_ADDRESS = 0xc0000201,       /* 192.0.2.1, from the range kept for examples */
    STATION_DRONE_ADDRESS = 0xc0000202, /* Linux's end of the line */
    STATION_NETMASK = 0xffffff00,
    STATION_PORT = 4433,
    STATION_WINDOW = 64, /* the most orders beyond those that a report has counted */
    STATION_BEAT_MS = 1000,
    STATION_SILENCE_MS = 4000, /* after which either end gives a connection up */
    STATION_HANDSHAKE_MS = 30000,
};

enum station_order_kind {
    STATION_BEAT = 1,  /* only a sign of life; its serial is that of the next order */
    STATION_OBJECTIVE, /* sets the objective at `index` */
    STATION_START,     /* the mission is whole, and has `index` objectives */
};

/* Orders count from 0 in a flight, over all its connections. Each is taken once, and in turn. */
struct station_order {
    uint16_t version;
    uint16_t kind;
    uint32_t serial;
    uint32_t index;
    struct objective objective;
};

struct station_report {
    uint16_t version;
    uint8_t autopilot_flags; /* of enum autopilot_flag */
    uint8_t battery_percent;
    uint32_t orders_taken;
    uint32_t objectives_served; /* those below this index can no longer be changed */
    uint32_t odometry_ms;       /* since power-on; zero until there is any */
    float north_m;
    float east_m;
    float up_m;
    float north_m_s;
    float east_m_s;
    float yaw_rad;
};

/* Tags of bh_note. An order's fingerprint is the 64-bit FNV-1a of its bytes. */
enum station_note {
    STATION_NOTE_TAKEN = 210,       /* an order's fingerprint */
    STATION_NOTE_LATE,              /* the same, for one that had its turn and changed nothing */
    STATION_NOTE_CONNECTED,         /* the handshake's length in nanoseconds */
    STATION_NOTE_FALSE_CERTIFICATE, /* Mbed TLS's flags */
    STATION_NOTE_FALSE_RECORD,
};

/* For ground control: what it donates to each connection's enclave. */
enum { STATION_RELAY_MAGIC = 0x31594c52 }; /* "RLY1", which no list of objectives begins with */

struct relay_settings {
    uint32_t magic;
    uint32_t link_budget_us;
    uint32_t link_memory_bytes;
};

/* For that enclave. Texts end with a zero. */
struct link_settings {
    uint32_t version;
    uint32_t key_bytes;
    int64_t built_unix_s;
    char station_name[256];
    char authorities[8192];  /* PEM */
    char certificates[8192]; /* PEM: the drone's, then any that lead to an authority */
    uint8_t key[2560];       /* DER */
};
