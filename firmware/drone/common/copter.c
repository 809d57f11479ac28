#include "drone/common/copter.h"

struct frame frame_of(const mavlink_message_t *message)
{
    struct frame frame;
    frame.size = mavlink_msg_to_send_buffer(frame.bytes, message);
    return frame;
}

struct frame frame_of_command(uint8_t from_component, mavlink_command_long_t command)
{
    mavlink_message_t message;
    command.target_system = COPTER_SYSTEM;
    command.target_component = COPTER_COMPONENT;
    mavlink_msg_command_long_encode(COPTER_SYSTEM, from_component, &message, &command);
    return frame_of(&message);
}
