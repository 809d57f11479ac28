/* How far a journey keeps from a hazard. */
#pragma once
#include "drone/common/geometry.h"

struct margin {
    float distance_m;
    float strictness; /* the share of it that is demanded: a route is kept on easier terms than it
                         was planned on, or noise would overturn it */
    struct vec start;
    struct vec goal;
    bool starts_inside; /* the fence, if that is known: it spares each refusal the test */
};

/* A journey that starts or ends within the margin of a hazard may come as near as that end is. */
static inline float margin_needed_m(const struct margin *margin, float from_start_m,
                                    float from_goal_m)
{
    return margin->strictness * lesser(margin->distance_m, lesser(from_start_m, from_goal_m));
}
