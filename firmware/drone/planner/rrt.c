#include "drone/planner/rrt.h"

#include <string.h>

enum {
    MAX_SAMPLES = 1200,
    IMPROVING_SAMPLES = 200, /* after the first way is found */
    SMOOTHING_PASSES = 2,
    BISECTIONS = 5,
    SHORTENINGS = 2,
    LOCAL_EVERY = 3, /* samples */
    THOROUGH_CORNER_TRIES = 1000,
    MAX_CORNER_TRIES = 8000,
    NO_NODE = RRT_MAX_NODES,
    SAMPLE_WORK = 300,
    NODE_WORK = 11,
    CORNER_WORK = 60,
};

static const float FIRST_DETOUR_M = 20;
static const float DETOUR_PER_SAMPLE_M = 0.4F;
static const float LONG_JOURNEY_M = 200; /* each such length widens the ellipse by as much again */
static const float MIN_STEP_M = 10;
static const float LOCAL_M = 25;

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

    if (rrt->corners.count && !has_way(rrt) && rrt->samples % LOCAL_EVERY == 0) {
        size_t index = (size_t)((draw(rrt) + 1) / 2 * (float)rrt->node_count) % rrt->node_count;
        struct vec offset = {draw(rrt), 0};
        offset.east = draw(rrt);
        return vec_add(rrt->nodes[index].place, vec_scale(offset, LOCAL_M));
    }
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

/* `place` is in sight of the parent. */
static void add_node(struct rrt *rrt, size_t parent, struct vec place, bool looks_for_corners)
{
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
        .looks_for_corners = looks_for_corners,
    };
    try_goal(rrt, rrt->node_count++);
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
    for (int i = 0; !airspace_allows(&rrt->space, from, place); i++) {
        place = vec_between(from, place, 1.0F / 3);
        if (i == SHORTENINGS || vec_distance(from, place) < MIN_STEP_M)
            return;
    }
    add_node(rrt, parent, place, !has_way(rrt));
}

/* Of those that have yet to look, the one through which the way could be shortest. Among
 * hundreds of corners that takes too long, so in the end it is the one that has come farthest. */
static size_t most_promising_node(struct rrt *rrt)
{
    size_t best = NO_NODE;
    float best_m = rrt->best_length_m;
    bool hurries = rrt->corners.tries > THOROUGH_CORNER_TRIES;
    if (hurries && has_way(rrt))
        return NO_NODE;
    for (size_t i = 0; i < rrt->node_count; i++) {
        const struct rrt_node *node = &rrt->nodes[i];
        if (!node->looks_for_corners)
            continue;
        float length_m = hurries
                             ? -node->length_m
                             : node->length_m + vec_distance(node->place, rrt->space.margin.goal);
        if (length_m < best_m) {
            best = i;
            best_m = length_m;
        }
    }
    rrt->space.work += NODE_WORK * (unsigned)rrt->node_count;
    return best;
}

/* Tries one corner from one node. False if there is none left to try. */
static bool grow_to_corner(struct rrt *rrt)
{
    if (!rrt->corners.count || rrt->corners.tries == MAX_CORNER_TRIES)
        return false;
    if (rrt->corners.next == 0) {
        rrt->corners.from = most_promising_node(rrt);
        if (rrt->corners.from == NO_NODE)
            return false;
        rrt->nodes[rrt->corners.from].looks_for_corners = false;
    }
    unsigned index = rrt->corners.next;
    rrt->corners.next = (index + 1) % rrt->corners.count;
    rrt->space.work += CORNER_WORK;
    bool *is_spent = &rrt->corners.is_spent[index];
    if (*is_spent)
        return true;

    struct airspace *space = &rrt->space;
    struct vec place;
    float distance_m = FENCE_SHARE * space->margin.distance_m;
    *is_spent = !fence_corner(space->fence, index, distance_m, &place) ||
                (rrt->corners.from == 0 && fence_clearance_m(space->fence, place, &space->work) <
                                               space->margin.strictness * distance_m);
    if (*is_spent)
        return true;
    rrt->corners.tries++;
    if (airspace_allows(space, rrt->nodes[rrt->corners.from].place, place)) {
        *is_spent = true;
        add_node(rrt, rrt->corners.from, place, true);
    }
    return true;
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
    rrt->nodes[0] = (struct rrt_node){.place = space->margin.start, .looks_for_corners = true};
    rrt->node_count = 1;
    rrt->space.margin.starts_inside =
        fence_clearance_m(space->fence, space->margin.start, &rrt->space.work) > 0;
    memset(&rrt->corners, 0, sizeof rrt->corners);
    if (!airspace_fence_allows(&rrt->space, space->margin.start, space->margin.goal))
        rrt->corners.count = fence_corner_count(space->fence);
    try_goal(rrt, 0);
}

enum rrt_state rrt_resume(struct rrt *rrt, unsigned work)
{
    for (rrt->space.work = 0; rrt->space.work < work && rrt->state < RRT_FOUND;) {
        if (rrt->state == RRT_SMOOTHING) {
            smooth(rrt);
        } else if (rrt->samples < rrt->sample_limit && rrt->node_count < RRT_MAX_NODES) {
            if (!grow_to_corner(rrt))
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

bool rrt_is_shut_in(const struct rrt *rrt)
{
    struct vec start = rrt->space.margin.start;
    float direct2 = vec_distance2(start, rrt->space.margin.goal);
    for (size_t i = 0; i < rrt->node_count; i++) {
        if (vec_distance2(start, rrt->nodes[i].place) > direct2)
            return false;
    }
    return true;
}
