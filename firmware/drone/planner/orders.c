#include "drone/planner/orders.h"

#include "drone/common/program.h"

/* A new command goes at once, and the same one again after a second. */
static enum order command(struct orders *orders, const struct situation *situation,
                          enum order order)
{
    if (order != orders->last_command)
        orders->repeat_command_ns = 0;
    orders->last_command = order;
    orders->repeat_setpoint_ns = orders->repeat_speed_ns = 0; /* a change of mode clears both */
    return is_due(&orders->repeat_command_ns, situation->now_ns, BH_SECOND) ? order : ORDER_NONE;
}

/* Setpoints get no answer and the speed is not reported, so both are repeated for good. The speed
 * comes second, as a mode's first setpoint resets it. */
static enum order steer(struct orders *orders, uint64_t now_ns)
{
    if (is_due(&orders->repeat_setpoint_ns, now_ns, BH_SECOND))
        return ORDER_SETPOINT;
    return is_due(&orders->repeat_speed_ns, now_ns, BH_SECOND) ? ORDER_SPEED : ORDER_NONE;
}

/* No setpoint is sent until the climb has ended: one before lift-off would silently cancel the
 * take-off. */
static enum order take_off(struct orders *orders, const struct situation *situation)
{
    uint32_t flags = situation->status.flags;
    if (!(flags & AUTOPILOT_GUIDED))
        return command(orders, situation, ORDER_GUIDED);
    if (!(flags & AUTOPILOT_ARMED))
        return command(orders, situation, ORDER_ARM);

    /* The motors take 4 s to lift the aircraft, and a repeat would start that again. */
    enum order order = command(orders, situation, ORDER_TAKE_OFF);
    if (order == ORDER_TAKE_OFF)
        orders->repeat_command_ns = situation->now_ns + 6 * BH_SECOND;
    return order;
}

static void take_up_changes(struct orders *orders, const struct navigator *navigator)
{
    struct position setpoint = navigator->setpoint;
    if (vec_distance2(setpoint.place, orders->setpoint.place) > 0 ||
        setpoint.up_m != orders->setpoint.up_m)
        orders->repeat_setpoint_ns = 0;
    if (navigator->speed_m_s != orders->speed_m_s)
        orders->repeat_speed_ns = 0;
    orders->setpoint = setpoint;
    orders->speed_m_s = navigator->speed_m_s;
}

enum order orders_next(struct orders *orders, const struct mission *mission,
                       const struct situation *situation)
{
    take_up_changes(orders, &mission->navigator);
    if (mission->phase == PHASE_WAITING || mission->phase == PHASE_LANDED)
        return ORDER_NONE;
    if (mission->phase == PHASE_TAKING_OFF)
        return mission->silence ? ORDER_NONE : take_off(orders, situation);
    if (mission->takes_back)
        return command(orders, situation, ORDER_GUIDED);
    if (mission->phase == PHASE_LANDING || mission->silence == SILENCE_OF_AUTOPILOT_TOO_LONG) {
        bool obeys = situation->status.flags & AUTOPILOT_LANDING;
        return obeys ? ORDER_NONE : command(orders, situation, ORDER_LAND);
    }
    return mission->phase == PHASE_CLIMBING ? ORDER_NONE : steer(orders, situation->now_ns);
}
