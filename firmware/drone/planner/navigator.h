/* Flies to one destination, and says at each job which position the autopilot should be given.
 *
 * The LiDAR sees only its own plane, so a sloping path could meet the top of an obstacle that was
 * never in view. The navigator climbs where it is, travels level, and descends over the
 * destination. A route starts where the aircraft could stop, and is checked anew at every job.
 * The setpoint moves along it in hops, each to the edge of what is in view. */
#pragma once
#include "drone/planner/rrt.h"
#include "drone/planner/view.h"

struct position {
    struct vec place;
    float up_m;
};

enum purpose {
    PURPOSE_WAYPOINT,
    PURPOSE_LANDING, /* the column down to the ground must be clear; the aircraft stops above it */
    PURPOSE_DETOUR,  /* not the mission's own, so it is not worth any of the wide margin */
};

struct destination {
    struct position position;
    enum purpose purpose;
    float speed_m_s;
};

enum progress {
    PROGRESS_UNDER_WAY,
    PROGRESS_ARRIVED,
    PROGRESS_TOO_NEAR, /* the destination is too near an obstacle or the fence */
    PROGRESS_NO_WAY,
};

enum leg { LEG_CLIMB, LEG_BRAKE, LEG_SEARCH, LEG_FOLLOW, LEG_DESCEND };

struct navigator {
    const struct fence_settings *fence;
    const struct map *map;
    const struct view *view;
    struct position setpoint;
    float speed_m_s;
    enum leg leg;

    struct destination destination;
    struct vec goal; /* the destination, or a safer place beside it */
    uint64_t give_up_ns;
    float margin_m;
    float highest_m;     /* of the whole flight */
    bool has_climbed;    /* for want of a way */
    size_t corner;       /* of the route, being flown to */
    size_t aimed_corner; /* that the setpoint lies on the way to; 0 for none */
    uint32_t searches;
    struct rrt rrt;
};

/* `fence`, `map`, `view` and `setpoint` must have been set. */
void navigator_start(struct navigator *navigator, struct destination destination,
                     const struct odometry *odometry);

enum progress navigator_step(struct navigator *navigator, const struct odometry *odometry);

/* Stops the aircraft. A further step takes the journey up again. */
void navigator_halt(struct navigator *navigator, const struct odometry *odometry);
