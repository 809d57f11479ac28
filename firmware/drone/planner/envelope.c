#include "drone/planner/envelope.h"

#include "drone/common/descent.h"

static const float SLOWEST_M_S = 0.5F;
/* From this the aircraft stops in 24 m, well within the 40 m that the LiDAR sees. */
static const float FASTEST_M_S = 8;
static const float DETOUR_FACTOR = 2;
static const float SPARE_S = 20;

static bool are_same(const struct objective *a, const struct objective *b)
{
    return a->kind == b->kind && a->north_m == b->north_m && a->east_m == b->east_m &&
           a->up_m == b->up_m && a->hold_s == b->hold_s && a->speed_m_s == b->speed_m_s;
}

struct objective envelope_confine(const struct envelope *envelope, uint32_t index,
                                  struct objective objective, float up_m)
{
    const struct objective *planned = envelope->mission.objectives;
    if (index < envelope->mission.count && are_same(&objective, &planned[index]))
        return objective;
    if (objective.kind == OBJECTIVE_WAYPOINT)
        return (struct objective){OBJECTIVE_WAYPOINT, objective.north_m, objective.east_m,
                                  .up_m = up_m};
    return objective.kind == OBJECTIVE_TAKEOFF ? planned[0]
                                               : (struct objective){.kind = OBJECTIVE_RETURN};
}

float envelope_speed_m_s(float asked_m_s)
{
    return asked_m_s > 0 ? greater(SLOWEST_M_S, lesser(asked_m_s, FASTEST_M_S)) : CRUISE_M_S;
}

struct vec envelope_landing(const struct envelope *envelope)
{
    const struct objective *last = &envelope->mission.objectives[envelope->mission.count - 1];
    return (struct vec){last->north_m, last->east_m};
}

struct vec envelope_nearest_site(const struct envelope *envelope, struct vec place)
{
    struct vec landing = envelope_landing(envelope);
    return vec_distance(place, landing) < vec_length(place) ? landing : (struct vec){0, 0};
}

bool envelope_time_is_up(const struct envelope *envelope, const struct odometry *odometry,
                         float elapsed_s)
{
    struct vec site = envelope_nearest_site(envelope, odometry->position);
    float way_s = DETOUR_FACTOR * vec_distance(odometry->position, site) / CRUISE_M_S;
    return elapsed_s + way_s + descent_s(odometry->up_m) + SPARE_S > envelope->time_limit_s;
}
