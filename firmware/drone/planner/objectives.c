#include "drone/planner/objectives.h"

#include "bulkhead.h"

enum { MAX_HOLD_S = 3600, MAX_SPEED_M_S = 100, LOGGED_REFUSALS = 8 };

const char *objective_fault(const struct objective *objective, const struct fence_settings *fence)
{
    struct vec place = {objective->north_m, objective->east_m};
    unsigned work = 0;
    if (objective->kind < OBJECTIVE_TAKEOFF || objective->kind > OBJECTIVE_LAND)
        return "of an unknown kind";
    if (!vec_is_sane(place) || !coordinate_is_sane(objective->up_m) ||
        !(objective->hold_s >= 0 && objective->hold_s <= MAX_HOLD_S) ||
        !(objective->speed_m_s >= 0 && objective->speed_m_s <= MAX_SPEED_M_S))
        return "not finite, or out of range";
    if (objective->up_m < 0)
        return "below the ground";
    if (objective->up_m > fence->ceiling_m)
        return "above the ceiling";
    if ((objective->kind == OBJECTIVE_WAYPOINT || objective->kind == OBJECTIVE_LAND) &&
        fence_clearance_m(fence, place, &work) < 0)
        return "outside the fence";
    return NULL;
}

static const char *detour_fault(const struct detours *detours, const struct objective *objective,
                                const struct fence_settings *fence, struct vec aircraft)
{
    if (detours->accepted == DETOURS_PER_FLIGHT)
        return "one too many";
    if (objective->kind != OBJECTIVE_WAYPOINT)
        return "not a waypoint";
    if (vec_distance((struct vec){objective->north_m, objective->east_m}, aircraft) >
        DETOUR_REACH_M)
        return "too far away";
    return objective_fault(objective, fence);
}

void detours_offer(struct detours *detours, const struct objective *objective,
                   const struct fence_settings *fence, struct vec aircraft)
{
    const char *fault = detour_fault(detours, objective, fence, aircraft);
    if (!fault) {
        detours->places[detours->accepted++] = (struct vec){objective->north_m, objective->east_m};
    } else if (detours->refused < LOGGED_REFUSALS) {
        detours->refused++;
        bh_log("refused an objective from Linux: %s%s", fault,
               detours->refused == LOGGED_REFUSALS ? " (no more are logged)" : "");
    }
}

bool detours_take(struct detours *detours, const struct envelope *envelope, struct vec aircraft,
                  struct vec *place)
{
    float ration_s = lesser(DETOURS_LIMIT_S, envelope->time_limit_s / DETOURS_SHARE);
    while (detours->taken < detours->accepted) {
        *place = detours->places[detours->taken++];
        if (detours->spent_s + DETOUR_LIMIT_S > ration_s)
            bh_log("skipped a detour: their time is used up");
        else if (vec_distance(*place, aircraft) > DETOUR_REACH_M)
            bh_log("skipped a detour: left too far behind");
        else
            return true;
    }
    return false;
}
