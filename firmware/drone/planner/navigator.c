#include "drone/planner/navigator.h"

#include "bulkhead.h"

enum {
    SEARCH_WORK = 600000, /* a job's share, in rough instructions: 10 ms */
    RING_PLACES = 8,
    PATIENCE_S = 180, /* beside a second for each metre, or more on a slow journey */
};

static const float WIDE_MARGIN_M = 5;
static const float TIGHT_MARGIN_M = 3.5F; /* when the wide one leaves no way */
static const float PLANNING_STRICTNESS = 0.97F;
static const float CUTTING_STRICTNESS = 0.93F;
static const float KEEPING_STRICTNESS = 0.85F;

/* The least room at a goal. The autopilot overshoots by 0.7 m, and a route may come as near a
 * hazard as its goal is, so only a landing, which cannot be skipped, goes close. */
static const struct {
    float from_obstacle_m, from_fence_m;
} GOAL_ROOM[] = {
    [PURPOSE_WAYPOINT] = {4.5F, 0.7F},
    [PURPOSE_LANDING] = {2.6F, 0.7F},
    [PURPOSE_DETOUR] = {5, 3},
};
static const float GOAL_COMFORT_M = 1;                /* with this to spare, a goal is not moved */
static const float RING_RADII_M[] = {1.2F, 3, 6, 12}; /* a waypoint gets only the first */

/* The aircraft swings wide of its route in a turn, and more so at speed. */
static const struct {
    float within_m, speed_m_s;
} NEAR_OBSTACLES[] = {{8, 5}, {4.2F, 3}};

static const float BRAKING_M_S2 = 2;
static const float REACTION_S = 0.4F;
static const float SLOWING_M_S2 = 1.25F; /* at which the autopilot nears its setpoint */
static const float HOP_EARLY_S = 1;
static const float LEAST_HOP_M = 2;
static const float PASSING_M = 1;
static const float STOPPED_M = 0.4F;
static const float STOPPED_M_S = 0.5F;
static const float LEVEL_M = 0.8F;
static const float EXTRA_HEIGHT_M = 1.2F; /* with it, what is 2 m below the mission is no wall */
static const float EXACTLY_LEVEL_M = 0.15F;

static bool lands(const struct navigator *navigator)
{
    return navigator->destination.purpose == PURPOSE_LANDING;
}

static bool is_detour(const struct navigator *navigator)
{
    return navigator->destination.purpose == PURPOSE_DETOUR;
}

static struct vec stopping_place(const struct odometry *odometry, float at_most_m)
{
    float speed_m_s = vec_length(odometry->velocity);
    float coast_s = REACTION_S + speed_m_s / (2 * BRAKING_M_S2);
    if (coast_s * speed_m_s > at_most_m)
        coast_s = at_most_m / speed_m_s;
    return vec_add(odometry->position, vec_scale(odometry->velocity, coast_s));
}

/* Where a new route can begin. An aircraft that is slowing for its setpoint stops there. */
static struct vec anchor(const struct navigator *navigator, const struct odometry *odometry)
{
    struct vec ahead = vec_sub(navigator->setpoint.place, odometry->position);
    bool approaches = vec_dot(ahead, odometry->velocity) > 0;
    return stopping_place(odometry, approaches ? vec_length(ahead) : INFINITY);
}

static struct airspace airspace(const struct navigator *navigator, const struct odometry *odometry,
                                struct vec start, float margin_m, float strictness)
{
    return (struct airspace){
        .fence = navigator->fence,
        .map = navigator->map,
        .up_m = lesser(odometry->up_m, navigator->setpoint.up_m),
        .margin = {margin_m, strictness, start, navigator->goal, false},
    };
}

/* Whether momentum can take the aircraft straight to that place without danger. */
static bool can_coast_to(const struct navigator *navigator, const struct odometry *odometry,
                         struct vec place)
{
    struct airspace space =
        airspace(navigator, odometry, odometry->position, TIGHT_MARGIN_M, KEEPING_STRICTNESS);
    return vec_length(odometry->velocity) < STOPPED_M_S ||
           airspace_allows(&space, odometry->position, place);
}

/* The clearance that a goal there would have to spare, up to what is comfortable. */
static float room_m(const struct navigator *navigator, struct vec place)
{
    float up_m = lands(navigator) ? 0 : navigator->destination.position.up_m;
    enum purpose purpose = navigator->destination.purpose;
    float needed_m = GOAL_ROOM[purpose].from_obstacle_m;
    unsigned work = 0;
    float obstacle_m = map_clearance_m(navigator->map, place, up_m, 2 * needed_m, &work);
    float fence_m = fence_clearance_m(navigator->fence, place, &work);
    return lesser(GOAL_COMFORT_M,
                  lesser(obstacle_m - needed_m, fence_m - GOAL_ROOM[purpose].from_fence_m));
}

/* Takes the roomiest place on the smallest ring around the destination that has any room. */
static bool choose_goal(struct navigator *navigator)
{
    struct vec centre = navigator->destination.position.place;
    size_t rings = lands(navigator) ? sizeof RING_RADII_M / sizeof RING_RADII_M[0] : 1;
    navigator->goal = centre;
    float best_m = room_m(navigator, centre);
    for (size_t ring = 0; ring < rings && best_m < (ring ? 0 : GOAL_COMFORT_M); ring++) {
        for (int i = 0; i < RING_PLACES; i++) {
            struct vec outwards = vec_bearing(2 * PI_F * (float)i / RING_PLACES);
            struct vec place = vec_add(centre, vec_scale(outwards, RING_RADII_M[ring]));
            float spare_m = room_m(navigator, place);
            if (spare_m > best_m) {
                best_m = spare_m;
                navigator->goal = place;
            }
        }
    }
    return best_m >= 0;
}

void navigator_halt(struct navigator *navigator, const struct odometry *odometry)
{
    struct vec stop = anchor(navigator, odometry);
    /* A setpoint that falls behind the aircraft makes the autopilot brake as hard as it may. */
    navigator->setpoint.place = can_coast_to(navigator, odometry, stop) ? stop : odometry->position;
    navigator->leg = LEG_CLIMB;
}

void navigator_start(struct navigator *navigator, struct destination destination,
                     const struct odometry *odometry)
{
    navigator->destination = destination;
    navigator->speed_m_s = lesser(navigator->speed_m_s, destination.speed_m_s);
    navigator->highest_m = greater(navigator->highest_m, odometry->up_m);
    navigator->has_climbed = false;
    navigator->goal = destination.position.place;
    navigator_halt(navigator, odometry);
    /* A descent that was cut short goes no further. */
    if (odometry->up_m > navigator->setpoint.up_m + 2 * LEVEL_M)
        navigator->setpoint.up_m = odometry->up_m;
    if (destination.position.up_m > navigator->setpoint.up_m - LEVEL_M)
        navigator->setpoint.up_m = destination.position.up_m;

    float slowness = greater(1, 2 / destination.speed_m_s);
    float journey_m = vec_distance(odometry->position, destination.position.place) +
                      fabsf(destination.position.up_m - odometry->up_m);
    navigator->give_up_ns =
        odometry->time_ns + (PATIENCE_S + (uint64_t)(journey_m * slowness)) * BH_SECOND;
}

static void start_search(struct navigator *navigator, const struct odometry *odometry,
                         float margin_m)
{
    struct airspace space =
        airspace(navigator, odometry, navigator->setpoint.place, margin_m, PLANNING_STRICTNESS);
    navigator->margin_m = margin_m;
    rrt_start(&navigator->rrt, &space, ++navigator->searches);
    navigator->leg = LEG_SEARCH;
}

static float safe_speed_m_s(const struct navigator *navigator, const struct odometry *odometry,
                            struct airspace *space)
{
    float range_m = NEAR_OBSTACLES[0].within_m;
    float clearance_m = lesser(
        map_clearance_m(space->map, odometry->position, space->up_m, range_m, &space->work),
        map_clearance_m(space->map, space->margin.start, space->up_m, range_m, &space->work));
    float speed_m_s = navigator->destination.speed_m_s;
    for (size_t i = 0; i < sizeof NEAR_OBSTACLES / sizeof NEAR_OBSTACLES[0]; i++) {
        if (clearance_m < NEAR_OBSTACLES[i].within_m)
            speed_m_s = lesser(speed_m_s, NEAR_OBSTACLES[i].speed_m_s);
    }
    return speed_m_s;
}

/* Moves the setpoint on towards the corner, if the aircraft would soon slow for it. */
static void hop(struct navigator *navigator, const struct odometry *odometry,
                struct airspace *space)
{
    struct vec from = space->margin.start;
    struct vec corner = navigator->rrt.route.points[navigator->corner];
    struct vec *setpoint = &navigator->setpoint.place;
    float speed_m_s = navigator->destination.speed_m_s;
    float slowing_m = speed_m_s * (HOP_EARLY_S + speed_m_s / (2 * SLOWING_M_S2)) + LEAST_HOP_M;
    bool stands =
        navigator->aimed_corner == navigator->corner && airspace_allows(space, from, *setpoint);
    if (stands && vec_distance(odometry->position, *setpoint) > slowing_m)
        return;
    struct vec farthest = view_farthest(navigator->view, from, corner);
    float least_m = lesser(LEAST_HOP_M, vec_distance(odometry->position, *setpoint));
    if (!stands ||
        vec_distance(farthest, corner) <= greater(0, vec_distance(*setpoint, corner) - least_m))
        *setpoint = farthest;
    navigator->aimed_corner = navigator->corner;
}

/* Flies to the next corner, or past it once the one after is in sight. */
static bool follow_route(struct navigator *navigator, const struct odometry *odometry)
{
    const struct route *route = &navigator->rrt.route;
    struct vec from = anchor(navigator, odometry);
    struct airspace space =
        airspace(navigator, odometry, from, navigator->margin_m, CUTTING_STRICTNESS);
    if (navigator->corner + 1 < route->count) {
        struct vec next = route->points[navigator->corner + 1];
        if (vec_distance(odometry->position, route->points[navigator->corner]) < STOPPED_M ||
            (airspace_allows(&space, from, next) && can_coast_to(navigator, odometry, next)))
            navigator->corner++;
    }

    const struct vec *corner = &route->points[navigator->corner];
    space.margin.strictness = KEEPING_STRICTNESS;
    if (!can_coast_to(navigator, odometry, from) || !airspace_allows(&space, from, corner[0]))
        return false;
    struct airspace beyond = space;
    beyond.margin.start = corner[0];
    if (navigator->corner + 1 < route->count && !airspace_allows(&beyond, corner[0], corner[1]))
        return false;
    navigator->speed_m_s = safe_speed_m_s(navigator, odometry, &space);
    hop(navigator, odometry, &space);
    return true;
}

static bool is_over_goal(const struct navigator *navigator, const struct odometry *odometry)
{
    if (vec_distance(odometry->position, navigator->goal) < STOPPED_M)
        return !lands(navigator) || vec_length(odometry->velocity) < STOPPED_M_S;
    return !lands(navigator) &&
           vec_distance(odometry->position, navigator->destination.position.place) < PASSING_M;
}

/* A waypoint that is shut out may lie inside an obstacle, so the aircraft does not rise above that.
 */
static void climb_for_a_way(struct navigator *navigator, const struct odometry *odometry)
{
    float *up_m = &navigator->setpoint.up_m;
    if (lands(navigator) || rrt_is_shut_in(&navigator->rrt))
        *up_m = greater(*up_m, navigator->highest_m);
    *up_m += EXTRA_HEIGHT_M;
    navigator->has_climbed = true;
    navigator_halt(navigator, odometry);
}

/* False once there is nothing more to try. */
static bool try_again(struct navigator *navigator, const struct odometry *odometry)
{
    if (is_detour(navigator))
        return false;
    if (navigator->margin_m == WIDE_MARGIN_M)
        start_search(navigator, odometry, TIGHT_MARGIN_M);
    else if (!navigator->has_climbed)
        climb_for_a_way(navigator, odometry);
    else
        return false;
    return true;
}

/* The legs are in order, and one that ends lets the next begin within the same job. */
enum progress navigator_step(struct navigator *navigator, const struct odometry *odometry)
{
    if (odometry->time_ns > navigator->give_up_ns)
        return PROGRESS_NO_WAY;
    if (navigator->leg >= LEG_SEARCH && room_m(navigator, navigator->goal) < 0)
        navigator_halt(navigator, odometry);
    if (navigator->leg == LEG_FOLLOW && !follow_route(navigator, odometry))
        navigator_halt(navigator, odometry);

    float short_m = navigator->has_climbed ? EXACTLY_LEVEL_M : LEVEL_M;
    if (navigator->leg == LEG_CLIMB && odometry->up_m > navigator->setpoint.up_m - short_m)
        navigator->leg = LEG_BRAKE;
    if (navigator->leg == LEG_BRAKE &&
        can_coast_to(navigator, odometry, anchor(navigator, odometry))) {
        if (!choose_goal(navigator))
            return PROGRESS_TOO_NEAR;
        start_search(navigator, odometry, WIDE_MARGIN_M);
    }
    if (navigator->leg == LEG_SEARCH) {
        enum rrt_state state = rrt_resume(&navigator->rrt, SEARCH_WORK);
        if (state == RRT_NO_WAY && !try_again(navigator, odometry))
            return PROGRESS_NO_WAY;
        if (state == RRT_FOUND) {
            navigator->leg = LEG_FOLLOW;
            navigator->corner = 1;
            navigator->aimed_corner = 0;
            if (!follow_route(navigator, odometry))
                navigator_halt(navigator, odometry);
        }
    }
    if (navigator->leg == LEG_FOLLOW && is_over_goal(navigator, odometry)) {
        navigator->setpoint =
            (struct position){navigator->goal, navigator->destination.position.up_m};
        navigator->leg = LEG_DESCEND;
    }
    if (navigator->leg == LEG_DESCEND && fabsf(odometry->up_m - navigator->setpoint.up_m) < LEVEL_M)
        return PROGRESS_ARRIVED;
    return PROGRESS_UNDER_WAY;
}
