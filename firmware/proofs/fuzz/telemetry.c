/* The gateway's parser of what the autopilot sends. An input is a series of pieces, each a byte for
 * the pause before it, a byte for its size, and its bytes: raw after an odd pause, and otherwise
 * made into a frame. Its first bytes are then sent as a position and an attitude too, since a
 * search seldom keeps such a pair whole. Each piece of news is printed for an oracle, with its
 * frame. */
#include "drone/gateway/telemetry.h"

#include "bulkhead.h"
#include "mavlink_frames.h"

enum { PAUSE_UNIT_MS = 16, OLDEST_MS = 500, HISTORY_BYTES = 1 << 15 };

static struct telemetry telemetry;
static uint8_t history[HISTORY_BYTES];
static size_t history_bytes;

static void check_odometry(const struct odometry *odometry, uint64_t now_ns)
{
    REQUIRE(isfinite(odometry->position.north + odometry->position.east + odometry->up_m +
                     odometry->velocity.north + odometry->velocity.east + odometry->yaw_rad),
            "odometry is finite");
    REQUIRE(odometry->time_ns <= now_ns && now_ns - odometry->time_ns <= OLDEST_MS * BH_MS,
            "odometry is recent");
}

static void print_news(unsigned news)
{
    const mavlink_message_t *message = &telemetry.message;
    size_t bytes = message->len + MAVLINK_NUM_NON_PAYLOAD_BYTES;
    if (message->magic == MAVLINK_STX_MAVLINK1)
        bytes -= MAVLINK_CORE_HEADER_LEN - MAVLINK_CORE_HEADER_MAVLINK1_LEN;
    else if (message->incompat_flags & MAVLINK_IFLAG_SIGNED)
        bytes += MAVLINK_SIGNATURE_BLOCK_LEN;
    REQUIRE(bytes <= history_bytes, "news comes from bytes that were received");
    printf("%u %u %u %a", news, telemetry.status.flags, telemetry.battery.percent,
           telemetry.odometry.yaw_rad);
    print_bytes(history + history_bytes - bytes, bytes);
}

static void feed(const uint8_t *data, size_t bytes, uint64_t now_ns)
{
    for (size_t i = 0; i < bytes && history_bytes < sizeof history; i++) {
        history[history_bytes++] = data[i];
        unsigned news = telemetry_feed(&telemetry, &data[i], 1, now_ns);
        if (news & NEWS_ODOMETRY)
            check_odometry(&telemetry.odometry, now_ns);
        if (news)
            print_news(news);
    }
}

/* Twice, so that the autopilot's clock and ours can part. */
static void feed_motion(const uint8_t *data, size_t bytes, uint64_t now_ns)
{
    struct {
        uint8_t flight_ms, pause;
        mavlink_local_position_ned_t position;
        mavlink_attitude_t attitude;
    } motion = {0};
    memcpy(&motion, data, bytes < sizeof motion ? bytes : sizeof motion);
    for (int round = 0; round < 2; round++) {
        mavlink_message_t message;
        motion.position.time_boot_ms += motion.flight_ms;
        motion.attitude.time_boot_ms = motion.position.time_boot_ms + motion.flight_ms;
        now_ns += BH_MS * PAUSE_UNIT_MS * motion.pause;
        mavlink_msg_local_position_ned_encode(1, 1, &message, &motion.position);
        struct frame frame = frame_of(&message);
        feed(frame.bytes, frame.size, now_ns);
        mavlink_msg_attitude_encode(1, 1, &message, &motion.attitude);
        frame = frame_of(&message);
        feed(frame.bytes, frame.size, now_ns);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    telemetry = (struct telemetry){0};
    history_bytes = 0;
    uint64_t now_ns = 0;
    for (size_t at = 0; at + 2 <= bytes;) {
        uint8_t pause = data[at++];
        size_t size = data[at++];
        size = size < bytes - at ? size : bytes - at;
        now_ns += BH_MS * PAUSE_UNIT_MS * pause;
        struct frame frame;
        if (pause % 2) {
            feed(data + at, size, now_ns);
        } else {
            frame = frame_around(data + at, size);
            feed(frame.bytes, frame.size, now_ns);
        }
        telemetry_probe(&telemetry, now_ns, &frame);
        at += size;
    }
    feed_motion(data, bytes, now_ns);
    return 0;
}
