#include "drone/gateway/telemetry.h"

#include "bulkhead.h"

enum {
    POSITION_LIFE_MS = 500,
    CLOCK_DRIFT_NS = 10000,     /* allowed for each message: 350 ppm at 35 a second */
    CLOCK_JUMP_NS = 2000000000, /* more than any queue's delay, so the autopilot has restarted */
};

/* The message that was delayed least gives the best offset between the clocks. */
static uint64_t our_time_ns(struct telemetry *telemetry, uint32_t boot_ms, uint64_t now_ns)
{
    int64_t boot_ns = (int64_t)(boot_ms * BH_MS);
    int64_t offset_ns = (int64_t)now_ns - boot_ns;
    int64_t delay_ns = offset_ns - telemetry->clock_offset_ns;
    if (!telemetry->has_clock || delay_ns < CLOCK_DRIFT_NS || delay_ns > CLOCK_JUMP_NS)
        telemetry->clock_offset_ns = offset_ns;
    else
        telemetry->clock_offset_ns += CLOCK_DRIFT_NS;
    telemetry->has_clock = true;
    return (uint64_t)(boot_ns + telemetry->clock_offset_ns);
}

static void set_flag(struct autopilot_status *status, uint32_t flag, bool value)
{
    status->flags = value ? status->flags | flag : status->flags & ~flag;
}

static unsigned on_heartbeat(struct telemetry *telemetry)
{
    mavlink_heartbeat_t beat;
    mavlink_msg_heartbeat_decode(&telemetry->message, &beat);
    set_flag(&telemetry->status, AUTOPILOT_ARMED, beat.base_mode & MAV_MODE_FLAG_SAFETY_ARMED);
    set_flag(&telemetry->status, AUTOPILOT_GUIDED, beat.custom_mode == COPTER_GUIDED);
    set_flag(&telemetry->status, AUTOPILOT_LANDING, beat.custom_mode == COPTER_LAND);
    return NEWS_STATUS;
}

static unsigned on_system(struct telemetry *telemetry, uint64_t now_ns)
{
    mavlink_sys_status_t system;
    mavlink_msg_sys_status_decode(&telemetry->message, &system);
    telemetry->heard_ns[STREAM_SYSTEM] = now_ns;
    uint32_t failing = system.onboard_control_sensors_present &
                       ~system.onboard_control_sensors_health & MAV_SYS_STATUS_PREARM_CHECK;
    set_flag(&telemetry->status, AUTOPILOT_READY, !failing);
    if (system.battery_remaining < 0) /* there is no battery monitor */
        return NEWS_STATUS;
    telemetry->battery.percent = (uint32_t)system.battery_remaining;
    return NEWS_STATUS | NEWS_BATTERY;
}

static unsigned on_position(struct telemetry *telemetry, uint64_t now_ns)
{
    mavlink_local_position_ned_t position;
    mavlink_msg_local_position_ned_decode(&telemetry->message, &position);
    if (vec_is_sane((struct vec){position.x, position.y}) && coordinate_is_sane(position.z) &&
        vec_is_sane((struct vec){position.vx, position.vy}) && coordinate_is_sane(position.vz)) {
        our_time_ns(telemetry, position.time_boot_ms, now_ns);
        telemetry->position = position;
        telemetry->heard_ns[STREAM_POSITION] = now_ns;
    }
    return 0;
}

/* Yaw changes fastest, so it sets the pace, and the last position is carried forward to it. */
static unsigned on_attitude(struct telemetry *telemetry, uint64_t now_ns)
{
    mavlink_attitude_t attitude;
    mavlink_msg_attitude_decode(&telemetry->message, &attitude);
    telemetry->heard_ns[STREAM_ATTITUDE] = now_ns;
    uint64_t time_ns = our_time_ns(telemetry, attitude.time_boot_ms, now_ns);

    const mavlink_local_position_ned_t *position = &telemetry->position;
    int32_t age_ms = (int32_t)(attitude.time_boot_ms - position->time_boot_ms);
    if (!telemetry->heard_ns[STREAM_POSITION] || age_ms > POSITION_LIFE_MS ||
        age_ms < -POSITION_LIFE_MS || !(fabsf(attitude.yaw) <= 2 * PI_F))
        return 0;

    float age_s = (float)age_ms / 1000;
    telemetry->odometry = (struct odometry){
        .time_ns = time_ns,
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
        return on_heartbeat(telemetry);
    case MAVLINK_MSG_ID_SYS_STATUS:
        return on_system(telemetry, now_ns);
    case MAVLINK_MSG_ID_LOCAL_POSITION_NED:
        return on_position(telemetry, now_ns);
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
