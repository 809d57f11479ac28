/* Turns the autopilot's byte stream into odometry, status and charge. Odometry is finite, and is
 * dated by the autopilot's own clock, carried over to ours. What comes late is no news, and nothing
 * old is passed on beside something new. All zeros is the initial state. */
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
    unsigned heard[STREAM_COUNT]; /* counts, which the caller may reset */

    mavlink_message_t message;
    mavlink_status_t parser;
    mavlink_local_position_ned_t position;
    uint64_t position_until_ns, heartbeat_until_ns, system_until_ns; /* while each is fresh */
    int64_t clock_offset_ns;                                         /* ours less the autopilot's */
    bool has_clock;
    uint64_t late_ns;   /* of the last message that had a time */
    uint64_t probed_ns; /* when the unanswered probe was made, or 0 */
};

/* Returns a bit of enum telemetry_news for each field that these bytes renewed. */
unsigned telemetry_feed(struct telemetry *telemetry, const uint8_t *data, size_t bytes,
                        uint64_t now_ns);

/* Late messages mean a queue on the way, or that the autopilot's clock has slipped or restarted.
 * If they have been late, this makes a TIMESYNC to send: a prompt answer rules out the queue. */
bool telemetry_probe(struct telemetry *telemetry, uint64_t now_ns, struct frame *probe);
