/* A rapidly-exploring random tree that works in bounded instalments.
 *
 * Samples come from an ellipse around the start and the goal, which widens until there is a way,
 * then narrows to the places that could give a shorter one. Chance would seldom follow a corridor,
 * so where the fence is in the way the tree also grows straight to its corners, the most promising
 * node first. The best way is pulled taut. The same seed and airspace give the same route, however
 * the work is divided. */
#pragma once
#include "drone/planner/airspace.h"

enum { RRT_MAX_NODES = 768, ROUTE_MAX_POINTS = 128 };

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
    struct {
        unsigned count, next, tries;
        size_t from; /* the node that is trying each of them, or NO_NODE */
        bool is_spent[2 * DRONE_MAX_VERTICES];
    } corners;
    size_t node_count;
    struct rrt_node {
        struct vec place;
        float length_m; /* from the start */
        uint16_t parent, depth;
        bool looks_for_corners;
    } nodes[RRT_MAX_NODES];
};

/* The start and the goal are those of the airspace's margin. */
void rrt_start(struct rrt *rrt, const struct airspace *space, uint32_t seed);

/* Stops at the end of the step that passes `work`, in rough instructions. A step makes at most
 * eleven queries of the airspace. */
enum rrt_state rrt_resume(struct rrt *rrt, unsigned work);

/* After RRT_NO_WAY: whether it is the start that is shut in, more than the goal shut out. */
bool rrt_is_shut_in(const struct rrt *rrt);
