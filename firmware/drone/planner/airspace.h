/* Where one level journey may go: the fence and the map together. */
#pragma once
#include "drone/common/fence.h"
#include "drone/planner/map.h"

struct airspace {
    const struct fence_settings *fence;
    const struct map *map;
    float up_m;
    struct margin margin; /* from obstacles; the fence gets FENCE_SHARE of it */
    unsigned work;        /* rough instructions spent on queries so far */
};

#define FENCE_SHARE 0.6F

static inline bool airspace_fence_allows(struct airspace *space, struct vec from, struct vec to)
{
    struct margin from_fence = space->margin;
    from_fence.distance_m *= FENCE_SHARE;
    return fence_allows(space->fence, from, to, &from_fence, &space->work);
}

static inline bool airspace_allows(struct airspace *space, struct vec from, struct vec to)
{
    return map_allows(space->map, from, to, space->up_m, &space->margin, &space->work) &&
           airspace_fence_allows(space, from, to);
}
