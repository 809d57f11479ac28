#include "drone/gateway/telemetry.h"

#include "bulkhead.h"

enum {
    POSITION_LIFE_MS = 500,
    STATUS_LIFE_MS = 2500, /* two heartbeats, and a half */
    PROMPT_MS = 250,
    CLOCK_DRIFT_NS = 10000, /* allowed for each message: 350 ppm at 35 a second */
    FULL_PERCENT = 100,
};

/* The message that was delayed least gives the best offset between the clocks. */
static void follow_clock(struct telemetry *telemetry, uint32_t boot_ms, uint64_t now_ns)
{
    int64_t offset_ns = (int64_t)now_ns - (int64_t)(boot_ms * BH_MS);
    if (!telemetry->has_clock || offset_ns - telemetry->clock_offset_ns < CLOCK_DRIFT_NS)
        telemetry->clock_offset_ns = offset_ns;
    else
        telemetry->clock_offset_ns += CLOCK_DRIFT_NS;
    telemetry->has_clock = true;
    telemetry->late_ns = (uint64_t)(offset_ns - telemetry->clock_offset_ns);
}

/* A message without a time is taken to be as late as the last that had one. */
static bool is_stale(const struct telemetry *telemetry)
{
    return telemetry->late_ns > POSITION_LIFE_MS * BH_MS;
}

bool telemetry_probe(struct telemetry *telemetry, uint64_t now_ns, struct frame *probe)
{
    if (telemetry->late_ns <= PROMPT_MS * BH_MS)
        return false;
    telemetry->probed_ns = now_ns;
    mavlink_message_t message;
    mavlink_msg_timesync_encode(COPTER_SYSTEM, MAV_COMP_ID_ONBOARD_COMPUTER, &message,
                                &(mavlink_timesync_t){.ts1 = (int64_t)now_ns});
    *probe = frame_of(&message);
    return true;
}

static void on_timesync(struct telemetry *telemetry, uint64_t now_ns)
{
    mavlink_timesync_t answer;
    mavlink_msg_timesync_decode(&telemetry->message, &answer);
    uint64_t probed_ns = telemetry->probed_ns;
    if (probed_ns && answer.tc1 && (uint64_t)answer.ts1 == probed_ns &&
        now_ns - probed_ns <= PROMPT_MS * BH_MS) {
        telemetry->has_clock = false;
        telemetry->late_ns = telemetry->probed_ns = 0;
    }
}

static void set_flag(struct autopilot_status *status, uint32_t flag, bool value)
{
    status->flags = value ? status->flags | flag : status->flags & ~flag;
}

static unsigned on_heartbeat(struct telemetry *telemetry, uint64_t now_ns)
{
    if (is_stale(telemetry))
        return 0;
    telemetry->heartbeat_until_ns = now_ns + STATUS_LIFE_MS * BH_MS;
    mavlink_heartbeat_t beat;
    mavlink_msg_heartbeat_decode(&telemetry->message, &beat);
    set_flag(&telemetry->status, AUTOPILOT_ARMED, beat.base_mode & MAV_MODE_FLAG_SAFETY_ARMED);
    set_flag(&telemetry->status, AUTOPILOT_GUIDED, beat.custom_mode == COPTER_GUIDED);
    set_flag(&telemetry->status, AUTOPILOT_LANDING, beat.custom_mode == COPTER_LAND);
    set_flag(&telemetry->status, AUTOPILOT_RETURNING, beat.custom_mode == COPTER_RTL);
    if (now_ns >= telemetry->system_until_ns)
        set_flag(&telemetry->status, AUTOPILOT_READY, false);
    return NEWS_STATUS;
}

static unsigned on_system(struct telemetry *telemetry, uint64_t now_ns)
{
    telemetry->heard[STREAM_SYSTEM]++;
    if (is_stale(telemetry))
        return 0;
    telemetry->system_until_ns = now_ns + STATUS_LIFE_MS * BH_MS;
    mavlink_sys_status_t system;
    mavlink_msg_sys_status_decode(&telemetry->message, &system);
    uint32_t failing = system.onboard_control_sensors_present &
                       ~system.onboard_control_sensors_health & MAV_SYS_STATUS_PREARM_CHECK;
    set_flag(&telemetry->status, AUTOPILOT_READY, !failing);
    unsigned news = now_ns < telemetry->heartbeat_until_ns ? NEWS_STATUS : 0;
    if (system.battery_remaining < 0 || system.battery_remaining > FULL_PERCENT)
        return news; /* there is no battery monitor */
    telemetry->battery.percent = (uint32_t)system.battery_remaining;
    return news | NEWS_BATTERY;
}

static void on_position(struct telemetry *telemetry, uint64_t now_ns)
{
    mavlink_local_position_ned_t position;
    mavlink_msg_local_position_ned_decode(&telemetry->message, &position);
    telemetry->heard[STREAM_POSITION]++;
    follow_clock(telemetry, position.time_boot_ms, now_ns);
    if (!is_stale(telemetry) && vec_is_sane((struct vec){position.x, position.y}) &&
        coordinate_is_sane(position.z) && vec_is_sane((struct vec){position.vx, position.vy}) &&
        coordinate_is_sane(position.vz)) {
        telemetry->position = position;
        telemetry->position_until_ns = now_ns + POSITION_LIFE_MS * BH_MS;
    }
}

/* Yaw changes fastest, so it sets the pace, and the last position is carried forward to it. */
static unsigned on_attitude(struct telemetry *telemetry, uint64_t now_ns)
{
    mavlink_attitude_t attitude;
    mavlink_msg_attitude_decode(&telemetry->message, &attitude);
    telemetry->heard[STREAM_ATTITUDE]++;
    follow_clock(telemetry, attitude.time_boot_ms, now_ns);
    if (is_stale(telemetry) || telemetry->late_ns > now_ns)
        return 0;

    const mavlink_local_position_ned_t *position = &telemetry->position;
    int32_t age_ms = (int32_t)(attitude.time_boot_ms - position->time_boot_ms);
    if (now_ns >= telemetry->position_until_ns || age_ms > POSITION_LIFE_MS ||
        age_ms < -POSITION_LIFE_MS || !(fabsf(attitude.yaw) <= 2 * PI_F))
        return 0;

    float age_s = (float)age_ms / 1000;
    telemetry->odometry = (struct odometry){
        .time_ns = now_ns - telemetry->late_ns,
        .position = {position->x + position->vx * age_s, position->y + position->vy * age_s},
        .velocity = {position->vx, position->vy},
        .up_m = -(position->z + position->vz * age_s),
        .yaw_rad = attitude.yaw,
    };
    return NEWS_ODOMETRY;
}

static unsigned on_message(struct telemetry *telemetry, uint64_t now_ns)
{
    if (telemetry->message.sysid != COPTER_SYSTEM || telemetry->message.compid != COPTER_COMPONENT)
        return 0;
    switch (telemetry->message.msgid) {
    case MAVLINK_MSG_ID_HEARTBEAT:
        return on_heartbeat(telemetry, now_ns);
    case MAVLINK_MSG_ID_SYS_STATUS:
        return on_system(telemetry, now_ns);
    case MAVLINK_MSG_ID_LOCAL_POSITION_NED:
        on_position(telemetry, now_ns);
        return 0;
    case MAVLINK_MSG_ID_TIMESYNC:
        on_timesync(telemetry, now_ns);
        return 0;
    case MAVLINK_MSG_ID_ATTITUDE:
        return on_attitude(telemetry, now_ns);
    default:
        return 0;
    }
}

unsigned telemetry_feed(struct telemetry *telemetry, const uint8_t *data, size_t bytes,
                        uint64_t now_ns)
{
    unsigned news = 0;
    for (size_t i = 0; i < bytes; i++) {
        if (mavlink_frame_char_buffer(&telemetry->message, &telemetry->parser, data[i], NULL,
                                      NULL) == MAVLINK_FRAMING_OK)
            news |= on_message(telemetry, now_ns);
    }
    return news;
}
