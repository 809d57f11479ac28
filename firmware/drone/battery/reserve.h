/* The battery fence's rule: how much charge the way home takes. All zeros is the initial state. */
#pragma once
#include "drone/common/messages.h"

struct reserve {
    bool has_flown;
    uint64_t lifted_ns;
    uint32_t lifted_percent;
};

/* Whether the aircraft must turn back now, with `way_m` to go. Also learns how fast the battery
 * drains. */
bool reserve_is_reached(struct reserve *reserve, const struct odometry *odometry, float way_m,
                        uint32_t percent);
