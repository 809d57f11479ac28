#include "drone/gateway/filter.h"

#include "drone/common/copter.h"
#include "drone/common/geometry.h"

enum { COMMAND_PARAMETERS = 7, LENGTH_AT = 1, INCOMPATIBLE_FLAGS_AT = 2 };

struct command_rule {
    uint16_t command;
    struct {
        float least, most;
    } parameters[COMMAND_PARAMETERS]; /* one that is left out must be zero */
};

/* Disarming is absent, forced or not: the autopilot disarms itself after a landing. */
static const struct command_rule command_rules[] = {
    {MAV_CMD_COMPONENT_ARM_DISARM, {{1, 1}}},
    {MAV_CMD_DO_SET_MODE,
     {{MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, MAV_MODE_FLAG_CUSTOM_MODE_ENABLED},
      {COPTER_GUIDED, COPTER_GUIDED}}},
    {MAV_CMD_NAV_TAKEOFF, {[6] = {1, 1000}}},                  /* metres */
    {MAV_CMD_DO_CHANGE_SPEED, {{1, 1}, {0.5F, 10}, {-1, -1}}}, /* ground speed, same throttle */
    {MAV_CMD_NAV_LAND, {{0, 0}}},
    {MAV_CMD_NAV_RETURN_TO_LAUNCH, {{0, 0}}},
};

static enum filter_verdict check_command(const mavlink_message_t *message)
{
    mavlink_command_long_t order;
    mavlink_msg_command_long_decode(message, &order);
    if (order.target_system != COPTER_SYSTEM || order.target_component != COPTER_COMPONENT)
        return FILTER_TARGET;

    const float values[COMMAND_PARAMETERS] = {order.param1, order.param2, order.param3,
                                              order.param4, order.param5, order.param6,
                                              order.param7};
    for (size_t r = 0; r < sizeof command_rules / sizeof command_rules[0]; r++) {
        const struct command_rule *rule = &command_rules[r];
        if (rule->command != order.command)
            continue;
        for (int i = 0; i < COMMAND_PARAMETERS; i++) {
            /* Written so that NaN fails. */
            if (!(values[i] >= rule->parameters[i].least && values[i] <= rule->parameters[i].most))
                return FILTER_PARAMETER;
        }
        return FILTER_PASS;
    }
    return FILTER_COMMAND;
}

static enum filter_verdict check_setpoint(const mavlink_message_t *message)
{
    mavlink_set_position_target_local_ned_t set;
    mavlink_msg_set_position_target_local_ned_decode(message, &set);
    if (set.target_system != COPTER_SYSTEM || set.target_component != COPTER_COMPONENT)
        return FILTER_TARGET;

    const float unused[] = {set.vx,  set.vy,  set.vz,  set.afx,
                            set.afy, set.afz, set.yaw, set.yaw_rate};
    for (size_t i = 0; i < sizeof unused / sizeof unused[0]; i++) {
        if (unused[i] != 0)
            return FILTER_PARAMETER;
    }
    bool is_position =
        set.coordinate_frame == MAV_FRAME_LOCAL_NED && set.type_mask == COPTER_POSITION_ONLY;
    bool is_in_the_air =
        vec_is_sane((struct vec){set.x, set.y}) && coordinate_is_sane(set.z) && set.z < 0;
    return is_position && is_in_the_air ? FILTER_PASS : FILTER_PARAMETER;
}

static enum filter_verdict parse(const uint8_t *frame, size_t bytes, mavlink_message_t *message)
{
    if (bytes <= MAVLINK_NUM_NON_PAYLOAD_BYTES || frame[0] != MAVLINK_STX ||
        frame[INCOMPATIBLE_FLAGS_AT] != 0 ||
        bytes != (size_t)frame[LENGTH_AT] + MAVLINK_NUM_NON_PAYLOAD_BYTES)
        return FILTER_FRAMING;

    mavlink_status_t parser = {0};
    uint8_t framing = MAVLINK_FRAMING_INCOMPLETE;
    for (size_t i = 0; i < bytes; i++)
        framing = mavlink_frame_char_buffer(message, &parser, frame[i], NULL, NULL);

    const mavlink_msg_entry_t *entry = mavlink_get_msg_entry(message->msgid);
    if (!entry)
        return FILTER_MESSAGE;
    if (framing != MAVLINK_FRAMING_OK)
        return FILTER_CHECKSUM;
    /* Bytes beyond the fields that we know would reach the autopilot unchecked. */
    return message->len <= entry->max_msg_len ? FILTER_PASS : FILTER_FRAMING;
}

enum filter_verdict filter_check(const uint8_t *frame, size_t bytes)
{
    mavlink_message_t message = {0};
    enum filter_verdict verdict = parse(frame, bytes, &message);
    if (verdict != FILTER_PASS)
        return verdict;
    /* The autopilot gives a ground station's system id further rights. */
    if (message.sysid != COPTER_SYSTEM || message.compid == COPTER_COMPONENT)
        return FILTER_SENDER;

    switch (message.msgid) {
    case MAVLINK_MSG_ID_COMMAND_LONG:
        return check_command(&message);
    case MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED:
        return check_setpoint(&message);
    default:
        return FILTER_MESSAGE;
    }
}

const char *filter_verdict_name(enum filter_verdict verdict)
{
    static const char *const names[] = {
        [FILTER_PASS] = "pass",         [FILTER_FRAMING] = "framing",
        [FILTER_CHECKSUM] = "checksum", [FILTER_SENDER] = "sender",
        [FILTER_TARGET] = "target",     [FILTER_MESSAGE] = "message",
        [FILTER_COMMAND] = "command",   [FILTER_PARAMETER] = "parameter",
    };
    return names[verdict];
}
