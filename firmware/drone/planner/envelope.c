#include "drone/planner/envelope.h"

#include "drone/common/descent.h"

static const float MIN_HEIGHT_M = 1;
static const float BELOW_CEILING_M = 1;
static const float SLOWEST_M_S = 0.5F;
/* From this the aircraft stops in 24 m, well within the 40 m that the LiDAR sees. */
static const float FASTEST_M_S = 8;
static const float DETOUR_FACTOR = 2;
static const float SPARE_S = 20;

float envelope_height_m(const struct fence_settings *fence, float asked_m)
{
    float lowest_m = greater(fence->envelope.lowest_m, MIN_HEIGHT_M);
    float highest_m = lesser(fence->envelope.highest_m, fence->ceiling_m - BELOW_CEILING_M);
    return greater(lowest_m, lesser(asked_m, highest_m));
}

float envelope_speed_m_s(const struct envelope *envelope, float asked_m_s)
{
    float top_m_s = lesser(greater(envelope->top_speed_m_s, CRUISE_M_S), FASTEST_M_S);
    return asked_m_s > 0 ? greater(SLOWEST_M_S, lesser(asked_m_s, top_m_s)) : CRUISE_M_S;
}

struct vec envelope_nearest_site(const struct envelope *envelope, struct vec place)
{
    struct vec landing = {envelope->landing.north_m, envelope->landing.east_m};
    return vec_distance(place, landing) < vec_length(place) ? landing : (struct vec){0, 0};
}

bool envelope_time_is_up(const struct envelope *envelope, const struct odometry *odometry,
                         float elapsed_s)
{
    struct vec site = envelope_nearest_site(envelope, odometry->position);
    float way_s = DETOUR_FACTOR * vec_distance(odometry->position, site) / CRUISE_M_S;
    return elapsed_s + way_s + descent_s(odometry->up_m) + SPARE_S > envelope->time_limit_s;
}
