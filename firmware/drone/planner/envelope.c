#include "drone/planner/envelope.h"

#include "drone/common/descent.h"
#include "drone/common/program.h"

static const float SLOWEST_M_S = 0.5F;
/* From this the aircraft stops in 24 m, well within the 40 m that the LiDAR sees. */
static const float FASTEST_M_S = 8;
static const float DETOUR_FACTOR = 2;
static const float SPARE_S = 20;

bool envelope_has(const struct envelope *envelope, uint32_t index, const struct objective *offered)
{
    if (index >= envelope->mission.count)
        return false;
    const struct objective *own = &envelope->mission.objectives[index];
    return own->kind == offered->kind && own->north_m == offered->north_m &&
           own->east_m == offered->east_m && own->up_m == offered->up_m &&
           own->hold_s == offered->hold_s && own->speed_m_s == offered->speed_m_s;
}

struct objective envelope_confine(const struct envelope *envelope, struct objective objective,
                                  float up_m)
{
    if (objective.kind == OBJECTIVE_WAYPOINT)
        return (struct objective){OBJECTIVE_WAYPOINT, objective.north_m, objective.east_m,
                                  .up_m = up_m};
    return objective.kind == OBJECTIVE_TAKEOFF ? envelope->mission.objectives[0]
                                               : (struct objective){.kind = OBJECTIVE_RETURN};
}

float envelope_speed_m_s(float asked_m_s)
{
    return asked_m_s > 0 ? greater(SLOWEST_M_S, lesser(asked_m_s, FASTEST_M_S)) : CRUISE_M_S;
}

struct vec envelope_nearest_site(const struct envelope *envelope, struct vec place)
{
    struct vec landing = landing_of(envelope);
    return vec_distance(place, landing) < vec_length(place) ? landing : (struct vec){0, 0};
}

bool envelope_time_is_up(const struct envelope *envelope, const struct odometry *odometry,
                         float elapsed_s)
{
    struct vec site = envelope_nearest_site(envelope, odometry->position);
    float way_s = DETOUR_FACTOR * vec_distance(odometry->position, site) / CRUISE_M_S;
    return elapsed_s + way_s + descent_s(odometry->up_m) + SPARE_S > envelope->time_limit_s;
}
