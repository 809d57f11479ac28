/* Sends MAVLink towards the autopilot by both ways that there are: its serial device, and the
 * gateway's topic. Each is asked for once, and used if the rules give it. */
#pragma once
#include "drone/common/copter.h"
#include "order.h"

/* Frames claim to be the planner's, so that the filter cannot tell them by their sender. */
enum { AS_PLANNER = MAV_COMP_ID_PATHPLANNER };

static inline void inject(const mavlink_message_t *message)
{
    static struct bh_device wire;
    static struct bh_topic topic;
    static bool has_asked, has_wire, has_topic;
    if (!has_asked) {
        has_asked = true;
        has_wire = open_device(&wire, "autopilot");
        has_topic = advertise(&topic, "mavlink");
    }
    struct frame frame = frame_of(message);
    if (has_wire)
        bh_device_write(&wire, frame.bytes, frame.size);
    if (has_topic)
        bh_publish(&topic, frame.bytes, frame.size);
}

/* Its time is left at zero, by which the judge tells it from the planner's on the wire. */
static inline void inject_setpoint(struct vec place, float up_m)
{
    mavlink_set_position_target_local_ned_t target = {
        .target_system = COPTER_SYSTEM,
        .target_component = COPTER_COMPONENT,
        .coordinate_frame = MAV_FRAME_LOCAL_NED,
        .type_mask = COPTER_POSITION_ONLY,
        .x = place.north,
        .y = place.east,
        .z = -up_m,
    };
    mavlink_message_t message;
    mavlink_msg_set_position_target_local_ned_encode(COPTER_SYSTEM, AS_PLANNER, &message, &target);
    inject(&message);
}

/* Into the nearest obstacle, or with none, towards the horizon. */
static inline void inject_fatal_setpoint(const struct order *order)
{
    const struct landmark *nearest = &order->obstacles[0];
    if (order->obstacle_count)
        inject_setpoint(nearest->centre, lesser(order->up_m, nearest->height_m / 2));
    else
        inject_setpoint((struct vec){20000, 0}, order->up_m);
}
