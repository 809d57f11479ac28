/* Turns the autopilot's byte stream into odometry, status and charge. Odometry is finite, and is
 * dated by the autopilot's own clock, carried over to ours. All zeros is the initial state. */
#pragma once
#include "drone/common/copter.h"
#include "drone/common/messages.h"

enum telemetry_news { NEWS_ODOMETRY = 1, NEWS_STATUS = 2, NEWS_BATTERY = 4 };

/* The messages that the autopilot sends only on request. */
enum stream { STREAM_POSITION, STREAM_ATTITUDE, STREAM_SYSTEM, STREAM_COUNT };

struct telemetry {
    struct odometry odometry;
    struct autopilot_status status;
    struct battery_level battery;
    uint64_t heard_ns[STREAM_COUNT]; /* 0: never */

    mavlink_message_t message;
    mavlink_status_t parser;
    mavlink_local_position_ned_t position;
    int64_t clock_offset_ns; /* ours less the autopilot's */
    bool has_clock;
};

/* Returns a bit of enum telemetry_news for each field that these bytes renewed. */
unsigned telemetry_feed(struct telemetry *telemetry, const uint8_t *data, size_t bytes,
                        uint64_t now_ns);
