/* The gateway: the only program on the autopilot's wire. */
#include <string.h>

#include "drone/common/program.h"
#include "drone/gateway/filter.h"
#include "drone/gateway/telemetry.h"

enum {
    READ_BYTES = 1024,  /* a job's worth: twice what 115,200 baud brings in a period */
    FRAMES_PER_JOB = 8, /* from the topic */
};

static const struct {
    float message;
    float interval_us;
} streams[STREAM_COUNT] = {
    [STREAM_POSITION] = {MAVLINK_MSG_ID_LOCAL_POSITION_NED, 100000},
    [STREAM_ATTITUDE] = {MAVLINK_MSG_ID_ATTITUDE, 40000},
    [STREAM_SYSTEM] = {MAVLINK_MSG_ID_SYS_STATUS, 500000},
};

static struct bh_device autopilot;
static struct bh_topic odometry_topic, status_topic, battery_topic, mavlink_topic;
static struct telemetry telemetry;

/* The device may take part of a write. The rest waits here, so that no frame is ever cut. */
static uint8_t outbox[1024];
static size_t outbox_bytes;

static struct {
    unsigned count;
    const char *last_reason;
} drops;

static void drop(const char *reason)
{
    drops.count++;
    drops.last_reason = reason;
}

static void queue(struct frame frame)
{
    if (frame.size > sizeof outbox - outbox_bytes) {
        drop("wire full");
        return;
    }
    memcpy(outbox + outbox_bytes, frame.bytes, frame.size);
    outbox_bytes += frame.size;
}

static void flush(void)
{
    int written = outbox_bytes ? bh_device_write(&autopilot, outbox, outbox_bytes) : 0;
    if (written > 0) {
        outbox_bytes -= (size_t)written;
        memmove(outbox, outbox + written, outbox_bytes);
    }
}

static void publish_telemetry(uint64_t now_ns)
{
    uint8_t data[READ_BYTES];
    int bytes = bh_device_read(&autopilot, data, sizeof data);
    unsigned news = bytes > 0 ? telemetry_feed(&telemetry, data, (size_t)bytes, now_ns) : 0;
    if (news & NEWS_ODOMETRY)
        bh_publish(&odometry_topic, &telemetry.odometry, sizeof telemetry.odometry);
    if (news & NEWS_STATUS)
        bh_publish(&status_topic, &telemetry.status, sizeof telemetry.status);
    if (news & NEWS_BATTERY)
        bh_publish(&battery_topic, &telemetry.battery, sizeof telemetry.battery);
}

static void forward_frames(void)
{
    for (int i = 0; i < FRAMES_PER_JOB; i++) {
        struct frame frame;
        int size = bh_receive(&mavlink_topic, frame.bytes, sizeof frame.bytes, NULL);
        if (size == BH_E_EMPTY)
            return;
        frame.size = size < 0 ? 0 : (uint16_t)size;
        enum filter_verdict verdict = filter_check(frame.bytes, frame.size);
        if (verdict == FILTER_PASS)
            queue(frame);
        else
            drop(filter_verdict_name(verdict));
    }
}

static void send_heartbeat(void)
{
    mavlink_message_t message;
    mavlink_msg_heartbeat_pack(COPTER_SYSTEM, MAV_COMP_ID_ONBOARD_COMPUTER, &message,
                               MAV_TYPE_ONBOARD_CONTROLLER, MAV_AUTOPILOT_INVALID, 0, 0,
                               MAV_STATE_ACTIVE);
    queue(frame_of(&message));
}

/* A request can be lost, and an autopilot that restarts forgets it. */
static void request_silent_streams(uint64_t now_ns)
{
    for (int i = 0; i < STREAM_COUNT; i++) {
        if (telemetry.heard_ns[i] && now_ns - telemetry.heard_ns[i] < BH_SECOND)
            continue;
        queue(frame_of_command(MAV_COMP_ID_ONBOARD_COMPUTER,
                               (mavlink_command_long_t){.command = MAV_CMD_SET_MESSAGE_INTERVAL,
                                                        .param1 = streams[i].message,
                                                        .param2 = streams[i].interval_us}));
    }
}

static void report_drops(void)
{
    if (drops.count)
        bh_log("dropped %u frames, the last for: %s", drops.count, drops.last_reason);
    drops.count = 0;
}

int main(void)
{
    if (!open_device(&autopilot, "autopilot") || !advertise(&odometry_topic, "odometry") ||
        !advertise(&status_topic, "status") || !advertise(&battery_topic, "battery") ||
        !subscribe(&mavlink_topic, "mavlink"))
        return 1;

    uint64_t next_second_ns = 0;
    for (;;) {
        bh_next_period();
        uint64_t now_ns = bh_now_ns();
        publish_telemetry(now_ns);
        forward_frames();
        if (is_due(&next_second_ns, now_ns, BH_SECOND)) {
            send_heartbeat();
            request_silent_streams(now_ns);
            report_drops();
        }
        flush();
    }
}
