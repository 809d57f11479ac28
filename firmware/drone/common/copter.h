/* The MAVLink dialect, and the numbers that ArduCopter adds to it. */
#pragma once

/* The library's static state, for each channel. Every program here has one link at most. */
#define MAVLINK_COMM_NUM_BUFFERS 1
#include <common/mavlink.h>

enum {
    COPTER_SYSTEM = 1,
    COPTER_COMPONENT = MAV_COMP_ID_AUTOPILOT1,

    /* A setpoint's type_mask for a position and nothing else. */
    COPTER_POSITION_ONLY = POSITION_TARGET_TYPEMASK_VX_IGNORE | POSITION_TARGET_TYPEMASK_VY_IGNORE |
                           POSITION_TARGET_TYPEMASK_VZ_IGNORE | POSITION_TARGET_TYPEMASK_AX_IGNORE |
                           POSITION_TARGET_TYPEMASK_AY_IGNORE | POSITION_TARGET_TYPEMASK_AZ_IGNORE |
                           POSITION_TARGET_TYPEMASK_YAW_IGNORE |
                           POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE,
};

enum copter_mode { COPTER_GUIDED = 4, COPTER_RTL = 6, COPTER_LAND = 9 };

struct frame {
    uint16_t size;
    uint8_t bytes[MAVLINK_MAX_PACKET_LEN];
};

struct frame frame_of(const mavlink_message_t *message);

/* A COMMAND_LONG from the companion computer to the autopilot. */
struct frame frame_of_command(uint8_t from_component, mavlink_command_long_t command);
