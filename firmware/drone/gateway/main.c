/* The gateway: the only program on the autopilot's wire. */
#include <string.h>

#include "abi/rules.h"
#include "drone/common/fence.h"
#include "drone/common/program.h"
#include "drone/gateway/filter.h"
#include "drone/gateway/telemetry.h"

enum {
    READ_BYTES = 1024,   /* a job's worth: twice what 115,200 baud brings in a period */
    FRAMES_PER_JOB = 32, /* bh_receive gives every other one to our own partition, if it has any */
    ASK_INTERVAL_MS = 500, /* for each of the other partitions */
    MICROSECONDS = 1000000,
};

static const struct {
    uint16_t message;
    uint16_t per_second;
} streams[STREAM_COUNT] = {
    [STREAM_POSITION] = {MAVLINK_MSG_ID_LOCAL_POSITION_NED, 10},
    [STREAM_ATTITUDE] = {MAVLINK_MSG_ID_ATTITUDE, 25},
    [STREAM_SYSTEM] = {MAVLINK_MSG_ID_SYS_STATUS, 2},
};

static struct bh_device autopilot;
static struct bh_topic odometry_topic, status_topic, battery_topic, mavlink_topic;
static struct telemetry telemetry;
static const struct fence_settings *fence;

/* The device may take part of a write. The rest waits here, so that no frame is ever cut. */
static uint8_t outbox[1024];
static size_t outbox_bytes;

/* Another partition's frame goes last in its job, and only if nothing else is waiting. */
static struct frame question;
static uint64_t next_question_ns[BH_MAX_PARTITIONS];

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

static void hold_question(struct frame frame, uint32_t sender, uint64_t now_ns)
{
    if (!question.size && sender < BH_MAX_PARTITIONS &&
        is_due(&next_question_ns[sender], now_ns, ASK_INTERVAL_MS * BH_MS))
        question = frame;
    else
        drop("rate");
}

static void send_question(void)
{
    if (question.size && !outbox_bytes) {
        queue(question);
        question.size = 0;
        flush();
    }
}

static void forward_frames(uint64_t now_ns)
{
    for (int i = 0; i < FRAMES_PER_JOB; i++) {
        struct frame frame;
        struct bh_message_info info;
        int size = bh_receive(&mavlink_topic, frame.bytes, sizeof frame.bytes, &info);
        if (size == BH_E_EMPTY)
            return;
        if (size < 0) {
            drop(filter_verdict_name(FILTER_FRAMING));
            continue;
        }
        frame.size = (uint16_t)size;
        bool is_ours = info.sender == bh_own_sender(&mavlink_topic);
        enum filter_verdict verdict =
            filter_check(is_ours ? FILTER_MAY_FLY : FILTER_MAY_ASK, fence, frame.bytes, frame.size);
        if (verdict != FILTER_PASS)
            drop(filter_verdict_name(verdict));
        else if (is_ours)
            queue(frame);
        else
            hold_question(frame, info.sender, now_ns);
    }
}

/* An autopilot's link-loss failsafe listens for this, and for no command or setpoint. */
static void send_heartbeat(void)
{
    mavlink_message_t message;
    mavlink_msg_heartbeat_pack(COPTER_SYSTEM, MAV_COMP_ID_ONBOARD_COMPUTER, &message,
                               MAV_TYPE_ONBOARD_CONTROLLER, MAV_AUTOPILOT_INVALID, 0, 0,
                               MAV_STATE_ACTIVE);
    queue(frame_of(&message));
}

/* Once a second. A request can be lost, an autopilot that restarts forgets it, and one that was
 * never asked may have a slower rate of its own. */
static void request_thin_streams(void)
{
    for (int i = 0; i < STREAM_COUNT; i++) {
        mavlink_command_long_t request = {.command = MAV_CMD_SET_MESSAGE_INTERVAL,
                                          .param1 = streams[i].message,
                                          .param2 = MICROSECONDS / (float)streams[i].per_second};
        if (telemetry.heard[i] < 3U * streams[i].per_second / 4)
            queue(frame_of_command(MAV_COMP_ID_ONBOARD_COMPUTER, request));
        telemetry.heard[i] = 0;
    }
}

static void probe_if_late(uint64_t now_ns)
{
    struct frame probe;
    if (telemetry_probe(&telemetry, now_ns, &probe))
        queue(probe);
}

static void report_drops(void)
{
    if (drops.count)
        bh_log("dropped %u frames, the last for: %s", drops.count, drops.last_reason);
    drops.count = 0;
}

static const struct fence_settings *load_fence(void)
{
    size_t bytes = 0;
    const struct fence_settings *settings = bh_settings(&bytes);
    if (fence_is_sound(settings, bytes))
        return settings;
    bh_log("there is no sound fence, so no take-off or setpoint will pass");
    return NULL;
}

int main(void)
{
    if (!open_device(&autopilot, "autopilot") || !advertise(&odometry_topic, "odometry") ||
        !advertise(&status_topic, "status") || !advertise(&battery_topic, "battery") ||
        !subscribe(&mavlink_topic, "mavlink"))
        return 1;
    fence = load_fence();

    uint64_t next_second_ns = 0;
    for (;;) {
        bh_next_period();
        uint64_t now_ns = bh_now_ns();
        publish_telemetry(now_ns);
        forward_frames(now_ns);
        if (is_due(&next_second_ns, now_ns, BH_SECOND)) {
            send_heartbeat();
            request_thin_streams();
            probe_if_late(now_ns);
            report_drops();
        }
        flush();
        send_question();
    }
}
