/* A rapidly-exploring random tree that works in bounded instalments.
 *
 * Samples come from an ellipse around the start and the goal, which widens until there is a way,
 * then narrows to the places that could give a shorter one. The best is pulled taut. The same
 * seed and airspace give the same route, however the work is divided. */
#pragma once
#include "drone/planner/airspace.h"

enum { RRT_MAX_NODES = 768, ROUTE_MAX_POINTS = 48 };

/* From the start to the goal, both included. */
struct route {
    size_t count;
    struct vec points[ROUTE_MAX_POINTS];
};

enum rrt_state { RRT_GROWING, RRT_SMOOTHING, RRT_FOUND, RRT_NO_WAY };

struct rrt {
    struct route route; /* once the state is RRT_FOUND */
    enum rrt_state state;
    struct airspace space;
    uint32_t random;
    unsigned samples, sample_limit;
    size_t best; /* the node before the goal on the shortest way so far */
    float best_length_m;
    size_t corner; /* being smoothed */
    unsigned passes;
    size_t node_count;
    struct rrt_node {
        struct vec place;
        float length_m; /* from the start */
        uint16_t parent, depth;
    } nodes[RRT_MAX_NODES];
};

/* The start and the goal are those of the airspace's margin. */
void rrt_start(struct rrt *rrt, const struct airspace *space, uint32_t seed);

/* Stops at the end of the step that passes `work`, in rough instructions. A step makes at most
 * eleven queries of the airspace. */
enum rrt_state rrt_resume(struct rrt *rrt, unsigned work);
