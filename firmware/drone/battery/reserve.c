#include "drone/battery/reserve.h"

#include "drone/common/descent.h"
#include "drone/common/program.h"

static const float LANDED_PERCENT = 10;                 /* to be left on the ground */
static const float RATED_PERCENT_PER_S = 100.0F / 1200; /* twenty minutes of flight */
static const float HOMEWARD_M_S = 4.2F;                 /* cruise, less detours and corners */
static const float AIRBORNE_M = 0.5F;
static const float LEARNING_S = 20;

/* The rated drain, or the measured one if that is worse. */
static float drain_percent_per_s(const struct reserve *reserve, uint64_t now_ns, uint32_t percent)
{
    float flown_s = seconds_between(reserve->lifted_ns, now_ns);
    /* Charge is reported in whole percent, so one of those used may be rounding. */
    float used_percent = (float)reserve->lifted_percent - (float)percent - 1;
    return greater(RATED_PERCENT_PER_S, used_percent / greater(flown_s, LEARNING_S));
}

bool reserve_is_reached(struct reserve *reserve, const struct odometry *odometry, float way_m,
                        uint32_t percent)
{
    if (odometry->up_m < AIRBORNE_M)
        return false;
    if (!reserve->has_flown)
        *reserve = (struct reserve){true, odometry->time_ns, percent};

    float home_s = way_m / HOMEWARD_M_S + descent_s(odometry->up_m);
    return (float)percent <=
           LANDED_PERCENT + home_s * drain_percent_per_s(reserve, odometry->time_ns, percent);
}
