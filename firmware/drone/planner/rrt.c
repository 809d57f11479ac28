#include "drone/planner/rrt.h"

#include <string.h>

enum {
    MAX_SAMPLES = 1200,
    IMPROVING_SAMPLES = 200, /* after the first way is found */
    SMOOTHING_PASSES = 2,
    BISECTIONS = 5,
    SAMPLE_WORK = 300,
    NODE_WORK = 11,
};

static const float FIRST_DETOUR_M = 20;
static const float DETOUR_PER_SAMPLE_M = 0.4F;
static const float LONG_JOURNEY_M = 200; /* each such length widens the ellipse by as much again */
static const float MIN_STEP_M = 10;

/* Uniform in [-1, 1), from the high bits of a linear congruential generator. */
static float draw(struct rrt *rrt)
{
    rrt->random = rrt->random * 1664525U + 1013904223U;
    return (float)(rrt->random >> 8) / (float)(1U << 23) - 1;
}

static bool has_way(const struct rrt *rrt)
{
    return rrt->best_length_m < INFINITY;
}

/* Gives a place through which the way is no longer than the present bound, and a step to suit. */
static struct vec sample(struct rrt *rrt, float *step_m)
{
    struct vec start = rrt->space.margin.start;
    struct vec goal = rrt->space.margin.goal;
    float direct_m = vec_distance(start, goal);
    float bound_m = rrt->best_length_m;
    if (!has_way(rrt))
        bound_m = direct_m + (FIRST_DETOUR_M + DETOUR_PER_SAMPLE_M * (float)rrt->samples) *
                                 (1 + direct_m / LONG_JOURNEY_M);
    float half_width_m = sqrtf(greater(bound_m * bound_m - direct_m * direct_m, 0)) / 2;
    *step_m = greater(MIN_STEP_M, greater(half_width_m / 3, direct_m / 8));

    float along = draw(rrt);
    float across = draw(rrt) * sqrtf(1 - along * along);
    struct vec axis = vec_scale(vec_sub(goal, start), 1 / greater(direct_m, 0.001F));
    struct vec offset = {along * bound_m / 2, across * half_width_m};
    return vec_add(vec_between(start, goal, 0.5F), vec_rotate(offset, axis));
}

static size_t nearest_node(struct rrt *rrt, struct vec place)
{
    size_t nearest = 0;
    float nearest2 = INFINITY;
    for (size_t i = 0; i < rrt->node_count; i++) {
        float distance2 = vec_distance2(rrt->nodes[i].place, place);
        if (distance2 < nearest2) {
            nearest = i;
            nearest2 = distance2;
        }
    }
    rrt->space.work += NODE_WORK * (unsigned)rrt->node_count;
    return nearest;
}

static void try_goal(struct rrt *rrt, size_t index)
{
    const struct rrt_node *node = &rrt->nodes[index];
    struct vec goal = rrt->space.margin.goal;
    float length_m = node->length_m + vec_distance(node->place, goal);
    if (length_m >= rrt->best_length_m || !airspace_allows(&rrt->space, node->place, goal))
        return;
    if (!has_way(rrt))
        rrt->sample_limit = index == 0 ? 0 : rrt->samples + IMPROVING_SAMPLES;
    rrt->best = index;
    rrt->best_length_m = length_m;
}

static void grow(struct rrt *rrt)
{
    rrt->samples++;
    rrt->space.work += SAMPLE_WORK;
    float step_m = 0;
    struct vec place = sample(rrt, &step_m);
    size_t parent = nearest_node(rrt, place);
    struct vec from = rrt->nodes[parent].place;
    place = vec_between(from, place, step_m / greater(vec_distance(from, place), step_m));
    if (!airspace_allows(&rrt->space, from, place))
        return;

    /* Skipping a parent where possible keeps branches straight, so their lengths compare fairly. */
    size_t grandparent = rrt->nodes[parent].parent;
    if (parent != 0 && airspace_allows(&rrt->space, rrt->nodes[grandparent].place, place))
        parent = grandparent;
    const struct rrt_node *stem = &rrt->nodes[parent];
    if (stem->depth + 3 > ROUTE_MAX_POINTS) /* with the start, this node and the goal */
        return;
    rrt->nodes[rrt->node_count] = (struct rrt_node){
        .place = place,
        .length_m = stem->length_m + vec_distance(stem->place, place),
        .parent = (uint16_t)parent,
        .depth = (uint16_t)(stem->depth + 1),
    };
    try_goal(rrt, rrt->node_count++);
}

static void trace_route(struct rrt *rrt)
{
    struct route *route = &rrt->route;
    const struct rrt_node *node = &rrt->nodes[rrt->best];
    route->count = (size_t)node->depth + 2;
    route->points[route->count - 1] = rrt->space.margin.goal;
    for (size_t i = route->count - 1; i-- > 0; node = &rrt->nodes[node->parent])
        route->points[i] = node->place;
}

/* Moves a corner towards one neighbour as far as the other stays in sight. */
static struct vec slide(struct rrt *rrt, struct vec corner, struct vec towards, struct vec other)
{
    struct vec blocked = towards;
    for (int i = 0; i < BISECTIONS; i++) {
        struct vec middle = vec_between(corner, blocked, 0.5F);
        if (airspace_allows(&rrt->space, middle, other))
            corner = middle;
        else
            blocked = middle;
    }
    return corner;
}

static void smooth(struct rrt *rrt)
{
    struct route *route = &rrt->route;
    if (rrt->corner + 1 >= route->count) {
        rrt->corner = 1;
        if (++rrt->passes == SMOOTHING_PASSES)
            rrt->state = RRT_FOUND;
        return;
    }
    struct vec *corner = &route->points[rrt->corner];
    if (airspace_allows(&rrt->space, corner[-1], corner[1])) {
        memmove(corner, corner + 1, (--route->count - rrt->corner) * sizeof *corner);
        return;
    }
    *corner = slide(rrt, *corner, corner[-1], corner[1]);
    *corner = slide(rrt, *corner, corner[1], corner[-1]);
    rrt->corner++;
}

void rrt_start(struct rrt *rrt, const struct airspace *space, uint32_t seed)
{
    rrt->state = RRT_GROWING;
    rrt->space = *space;
    rrt->random = seed * 2654435761U; /* spreads consecutive seeds */
    rrt->samples = 0;
    rrt->sample_limit = MAX_SAMPLES;
    rrt->best_length_m = INFINITY;
    rrt->corner = 1;
    rrt->passes = 0;
    rrt->nodes[0] = (struct rrt_node){.place = space->margin.start};
    rrt->node_count = 1;
    try_goal(rrt, 0);
}

enum rrt_state rrt_resume(struct rrt *rrt, unsigned work)
{
    for (rrt->space.work = 0; rrt->space.work < work && rrt->state < RRT_FOUND;) {
        if (rrt->state == RRT_SMOOTHING) {
            smooth(rrt);
        } else if (rrt->samples < rrt->sample_limit && rrt->node_count < RRT_MAX_NODES) {
            grow(rrt);
        } else if (has_way(rrt)) {
            trace_route(rrt);
            rrt->state = RRT_SMOOTHING;
        } else {
            rrt->state = RRT_NO_WAY;
        }
    }
    return rrt->state;
}
