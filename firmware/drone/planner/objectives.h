/* Checks objectives, which come from other partitions and may hold anything, and rations those
 * from Linux. A struct detours that is all zeros is in its initial state. */
#pragma once
#include "drone/common/fence.h"

enum {
    DETOURS_PER_FLIGHT = 8,
    DETOUR_REACH_M = 40,
    DETOUR_LIMIT_S = 20,
    DETOURS_LIMIT_S = 60, /* all of them together, */
    DETOURS_SHARE = 5, /* and one part in this of the time limit, since each has a way back too */
};

/* Why the objective cannot be flown, or NULL if it can. */
const char *objective_fault(const struct objective *objective, const struct fence_settings *fence);

struct detours {
    struct vec places[DETOURS_PER_FLIGHT];
    unsigned accepted, taken, refused;
    float spent_s;
};

/* Accepts a sound waypoint near the aircraft while the ration lasts. Logs only the first few
 * refusals, since Linux chooses how many there are. */
void detours_offer(struct detours *detours, const struct objective *objective,
                   const struct fence_settings *fence, struct vec aircraft);

/* The oldest accepted place that is still within reach, while there is time left. */
bool detours_take(struct detours *detours, const struct envelope *envelope, struct vec aircraft,
                  struct vec *place);
