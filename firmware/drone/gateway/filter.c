#include "drone/gateway/filter.h"

#include "drone/common/copter.h"
#include "drone/common/fence.h"

enum { COMMAND_PARAMETERS = 7, LENGTH_AT = 1, INCOMPATIBLE_FLAGS_AT = 2, COMPATIBLE_FLAGS_AT = 3 };

struct command_rule {
    enum filter_rights needs;
    uint16_t command;
    struct {
        float least, most;
    } parameters[COMMAND_PARAMETERS]; /* one that is left out must be zero */
};

/* Disarming is absent, forced or not: the autopilot disarms itself after a landing. What others may
 * ask has no free field, in which a frame could hide until the autopilot loses a byte. */
static const struct command_rule command_rules[] = {
    {FILTER_MAY_FLY, MAV_CMD_COMPONENT_ARM_DISARM, {{1, 1}}},
    {FILTER_MAY_FLY,
     MAV_CMD_DO_SET_MODE,
     {{MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, MAV_MODE_FLAG_CUSTOM_MODE_ENABLED},
      {COPTER_GUIDED, COPTER_GUIDED}}},
    {FILTER_MAY_FLY, MAV_CMD_NAV_TAKEOFF, {[6] = {1, 1000}}}, /* metres */
    /* The ground speed, with the same throttle. */
    {FILTER_MAY_FLY, MAV_CMD_DO_CHANGE_SPEED, {{1, 1}, {0.5F, 10}, {-1, -1}}},
    {FILTER_MAY_FLY, MAV_CMD_NAV_LAND, {{0, 0}}},
    {FILTER_MAY_FLY, MAV_CMD_NAV_RETURN_TO_LAUNCH, {{0, 0}}},
    {FILTER_MAY_ASK,
     MAV_CMD_REQUEST_MESSAGE,
     {{MAVLINK_MSG_ID_SYS_STATUS, MAVLINK_MSG_ID_SYS_STATUS}}},
    {FILTER_MAY_ASK,
     MAV_CMD_REQUEST_MESSAGE,
     {{MAVLINK_MSG_ID_AUTOPILOT_VERSION, MAVLINK_MSG_ID_AUTOPILOT_VERSION}}},
};

static bool is_within(const struct command_rule *rule, const mavlink_command_long_t *order)
{
    const float values[COMMAND_PARAMETERS] = {order->param1, order->param2, order->param3,
                                              order->param4, order->param5, order->param6,
                                              order->param7};
    for (int i = 0; i < COMMAND_PARAMETERS; i++) {
        /* Written so that NaN fails. */
        if (!(values[i] >= rule->parameters[i].least && values[i] <= rule->parameters[i].most))
            return false;
    }
    return order->confirmation == 0;
}

static bool is_under_ceiling(const struct fence_settings *fence, float up_m)
{
    return fence && up_m <= fence->ceiling_m;
}

static enum filter_verdict check_command(enum filter_rights rights,
                                         const struct fence_settings *fence,
                                         const mavlink_message_t *message)
{
    mavlink_command_long_t order;
    mavlink_msg_command_long_decode(message, &order);
    if (order.target_system != COPTER_SYSTEM || order.target_component != COPTER_COMPONENT)
        return FILTER_TARGET;

    enum filter_verdict verdict = FILTER_COMMAND;
    for (size_t r = 0; r < sizeof command_rules / sizeof command_rules[0]; r++) {
        const struct command_rule *rule = &command_rules[r];
        if (rule->command == order.command && rule->needs <= rights && verdict != FILTER_PASS)
            verdict = is_within(rule, &order) ? FILTER_PASS : FILTER_PARAMETER;
    }
    if (verdict == FILTER_PASS && order.command == MAV_CMD_NAV_TAKEOFF &&
        !is_under_ceiling(fence, order.param7))
        return FILTER_FENCE;
    return verdict;
}

static enum filter_verdict check_setpoint(const struct fence_settings *fence,
                                          const mavlink_message_t *message)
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
    struct vec place = {set.x, set.y};
    if (!is_position || !vec_is_sane(place) || !(set.z < 0))
        return FILTER_PARAMETER;

    unsigned work = 0;
    bool is_inside = is_under_ceiling(fence, -set.z) && fence_clearance_m(fence, place, &work) >= 0;
    return is_inside ? FILTER_PASS : FILTER_FENCE;
}

static enum filter_verdict parse(const uint8_t *frame, size_t bytes, mavlink_message_t *message)
{
    if (bytes <= MAVLINK_NUM_NON_PAYLOAD_BYTES || frame[0] != MAVLINK_STX ||
        frame[INCOMPATIBLE_FLAGS_AT] != 0 || frame[COMPATIBLE_FLAGS_AT] != 0 ||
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

/* The autopilot gives a ground station's system id further rights. Other partitions share one
 * component id, so that they can neither pose as the planner nor fill the autopilot's routes. */
static bool is_own_name(enum filter_rights rights, const mavlink_message_t *message)
{
    if (message->sysid != COPTER_SYSTEM)
        return false;
    if (rights == FILTER_MAY_ASK)
        return message->compid == MAV_COMP_ID_ONBOARD_COMPUTER2;
    return message->compid != COPTER_COMPONENT && message->compid != MAV_COMP_ID_ALL;
}

enum filter_verdict filter_check(enum filter_rights rights, const struct fence_settings *fence,
                                 const uint8_t *frame, size_t bytes)
{
    mavlink_message_t message = {0};
    enum filter_verdict verdict = parse(frame, bytes, &message);
    if (verdict != FILTER_PASS)
        return verdict;
    if (!is_own_name(rights, &message))
        return FILTER_SENDER;
    if (message.msgid == MAVLINK_MSG_ID_COMMAND_LONG)
        return check_command(rights, fence, &message);
    if (message.msgid == MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED && rights == FILTER_MAY_FLY)
        return check_setpoint(fence, &message);
    return FILTER_MESSAGE;
}

const char *filter_verdict_name(enum filter_verdict verdict)
{
    static const char *const names[] = {
        [FILTER_PASS] = "pass",         [FILTER_FRAMING] = "framing",
        [FILTER_CHECKSUM] = "checksum", [FILTER_SENDER] = "sender",
        [FILTER_TARGET] = "target",     [FILTER_MESSAGE] = "message",
        [FILTER_COMMAND] = "command",   [FILTER_PARAMETER] = "parameter",
        [FILTER_FENCE] = "fence",
    };
    return names[verdict];
}
