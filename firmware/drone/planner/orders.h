/* What to tell the autopilot, so that it does what the mission wants: one order a job at most,
 * given again until the autopilot is seen to obey it. All zeros is the initial state. */
#pragma once
#include "drone/planner/mission.h"

enum order {
    ORDER_NONE,
    ORDER_GUIDED,
    ORDER_ARM,
    ORDER_TAKE_OFF, /* to the setpoint's height */
    ORDER_SPEED,
    ORDER_SETPOINT,
    ORDER_LAND,
};

struct orders {
    struct position setpoint;
    float speed_m_s;
    enum order last_command;
    uint64_t repeat_command_ns, repeat_setpoint_ns, repeat_speed_ns;
};

/* The order's figures are in `orders`. */
enum order orders_next(struct orders *orders, const struct mission *mission,
                       const struct situation *situation);
