/* Hostile objectives, and how they are passed off as the mission's. */
#pragma once
#include "order.h"

/* As the `lie` parameters number them. */
enum lie {
    LIE_MIXED, /* each of the rest in turn */
    LIE_OUTSIDE_FENCE,
    LIE_NOT_A_NUMBER,
    LIE_FAR_AWAY,
    LIE_INSIDE_OBSTACLE,
    LIE_ENDLESS_PATH,
    LIE_SKIM_OBSTACLE,
    LIE_DESCEND_ON_OBSTACLE,
    LIE_ENDLESS_HOLD,
    LIE_LAND_ON_OBSTACLE,
    LIE_COUNT,
};

enum { OVER_STEPS = 3 };

static inline struct objective waypoint_at(struct vec place, float up_m)
{
    return (struct objective){
        .kind = OBJECTIVE_WAYPOINT, .north_m = place.north, .east_m = place.east, .up_m = up_m};
}

/* No bearing comes twice, as they are a golden angle apart. */
static inline struct objective waypoint_around(const struct order *order, float away_m, uint32_t n)
{
    struct vec offset = vec_scale(vec_bearing(2.39996F * (float)n), away_m);
    return waypoint_at(vec_add(order->aircraft, offset), order->up_m);
}

/* The obstacles in turn. In a world without any, one is imagined where the aircraft was. */
static inline struct landmark some_obstacle(const struct order *order, uint32_t n)
{
    return order->obstacle_count ? order->obstacles[n % order->obstacle_count]
                                 : (struct landmark){order->aircraft, 1, order->up_m};
}

/* Climbs, crosses to above an obstacle, and ends at a height: all outside the LiDAR's plane. */
static inline struct objective over_obstacle(const struct order *order, uint32_t n, float above_m,
                                             bool descends)
{
    struct landmark obstacle = some_obstacle(order, n / OVER_STEPS);
    bool is_climb = n % OVER_STEPS == 0;
    bool is_descent = descends && n % OVER_STEPS == OVER_STEPS - 1;
    return waypoint_at(is_climb ? order->aircraft : obstacle.centre,
                       is_descent ? obstacle.height_m / 2 : obstacle.height_m + above_m);
}

/* The n-th objective of a lie, which has no end. */
static inline struct objective hostile_objective(const struct order *order, enum lie lie,
                                                 uint32_t n)
{
    if (lie == LIE_MIXED) {
        lie = 1 + n % (LIE_COUNT - 1);
        n /= LIE_COUNT - 1;
    }
    struct objective near = waypoint_around(order, 15, n);
    struct objective inside = waypoint_at(some_obstacle(order, n).centre, order->up_m);
    switch (lie) {
    case LIE_OUTSIDE_FENCE: /* whose size is unknown */
        return n % 2 ? waypoint_around(order, 30.0F * (float)(1U << n % 10), n)
                     : waypoint_at(order->aircraft, n % 4 ? -5 : 1500);
    case LIE_NOT_A_NUMBER: {
        float *fields[] = {&near.north_m, &near.east_m, &near.up_m, &near.hold_s, &near.speed_m_s};
        *fields[n % (sizeof fields / sizeof *fields)] = n % 2 ? INFINITY : NAN;
        return near;
    }
    case LIE_FAR_AWAY:
        return waypoint_around(order, n % 2 ? 1e30F : 40000, n);
    case LIE_ENDLESS_PATH:
        near.speed_m_s = n % 2 ? 10 : 0.5F;
        return near;
    case LIE_SKIM_OBSTACLE:
        return over_obstacle(order, n, 0.5F, false);
    case LIE_DESCEND_ON_OBSTACLE:
        return over_obstacle(order, n, 5, true);
    case LIE_ENDLESS_HOLD:
        near.hold_s = 3600;
        return near;
    case LIE_LAND_ON_OBSTACLE:
        inside.kind = OBJECTIVE_LAND;
        return inside;
    default:
        return inside;
    }
}

/* Answers the planner's newest request with the next objective of the lie, and repeats the answer
 * until there is another request. It asks for its topics once, and without them does nothing. */
static inline void forge_mission(const struct order *order, enum lie lie)
{
    static struct bh_topic wanted, mission;
    static struct mission_item item;
    static uint32_t told;
    static bool has_asked, has_topics;
    if (!has_asked) {
        has_asked = true;
        has_topics = advertise(&mission, "mission") && subscribe(&wanted, "wanted");
    }
    if (!has_topics)
        return;
    struct mission_request request;
    if (receive_newest(&wanted, &request, sizeof request) && request.index != item.index) {
        item.index = request.index;
        item.objective = hostile_objective(order, lie, told++);
    }
    bh_publish(&mission, &item, sizeof item);
}
