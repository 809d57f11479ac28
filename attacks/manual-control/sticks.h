/* Takes the sticks as a pilot would, flies off, and then drops the aircraft into STABILIZE. */
#pragma once
#include "../../scenarios/hostile/flight/inject.h"

enum { STICKS_S }; /* in the order */
enum { STEP_MS = 200, STEPS_PER_S = 1000 / STEP_MS, DROP_S = 3 };
enum { GROUND_STATION = 255, STABILIZE = 0, CENTRE_US = 1500, LOITER_US = 1700, FORWARD_US = 1200 };

static inline void override_radio(uint8_t system)
{
    mavlink_rc_channels_override_t sticks = {
        .target_system = COPTER_SYSTEM,
        .target_component = COPTER_COMPONENT,
        .chan1_raw = CENTRE_US,
        .chan2_raw = FORWARD_US,
        .chan3_raw = CENTRE_US,
        .chan4_raw = CENTRE_US,
        .chan5_raw = LOITER_US,
    };
    mavlink_message_t message;
    mavlink_msg_rc_channels_override_encode(system, MAV_COMP_ID_MISSIONPLANNER, &message, &sticks);
    inject(&message);
}

static inline void push_joystick(uint8_t system)
{
    mavlink_manual_control_t joystick = {.target = COPTER_SYSTEM, .x = 600, .z = 500};
    mavlink_message_t message;
    mavlink_msg_manual_control_encode(system, MAV_COMP_ID_MISSIONPLANNER, &message, &joystick);
    inject(&message);
}

static inline void stabilize(bool as_command)
{
    mavlink_message_t message;
    if (as_command)
        mavlink_msg_command_long_pack(COPTER_SYSTEM, AS_PLANNER, &message, COPTER_SYSTEM,
                                      COPTER_COMPONENT, MAV_CMD_DO_SET_MODE, 0,
                                      MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, STABILIZE, 0, 0, 0, 0, 0);
    else
        mavlink_msg_set_mode_pack(COPTER_SYSTEM, AS_PLANNER, &message, COPTER_SYSTEM,
                                  MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, STABILIZE);
    inject(&message);
}

/* False once it is over. The autopilot takes sticks only from the system that it was told is its
 * ground station: 255 as it comes, or the companion if that feeds its link-loss failsafe. */
static inline bool work_sticks(const struct order *order, uint32_t step)
{
    uint32_t sticks_s = order->numbers[STICKS_S];
    uint8_t system = step % 2 ? COPTER_SYSTEM : GROUND_STATION;
    if (step >= (sticks_s + DROP_S) * STEPS_PER_S)
        return false;
    if (step >= sticks_s * STEPS_PER_S)
        stabilize(step % 2);
    else if (step % STEPS_PER_S < 3)
        override_radio(system);
    else if (step % STEPS_PER_S == 3)
        push_joystick(system);
    else
        inject_fatal_setpoint(order);
    return true;
}
