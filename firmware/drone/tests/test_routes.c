#include <string.h>

#include "drone/planner/rrt.h"
#include "drone/tests/check.h"

static struct map map;
static struct rrt rrt;
static unsigned work;

static bool fence_passes(const struct fence_settings *fence, struct vec from, struct vec to)
{
    return fence_allows(fence, from, to, &(struct margin){3, 0.97F, from, to}, &work);
}

static void test_fence(void)
{
    struct fence_settings fence = square_fence(50);
    fence.vertices[2] = (struct fence_vertex){-10, -10}; /* a dart, whose notch holds home */
    CHECK(fence_clearance_m(&fence, (struct vec){0, 0}, &work) < 0);
    CHECK_NEAR(fence_clearance_m(&fence, (struct vec){-46, 0}, &work), 4, 0.01F);
    CHECK(!fence_passes(&fence, (struct vec){-45, 30}, (struct vec){30, -45}));
    CHECK(fence_passes(&fence, (struct vec){-49, 30}, (struct vec){-30, -30}));

    fence = square_fence(50);
    add_circle(&fence, (struct cylinder){{20, 0}, 10}, true);
    add_circle(&fence, (struct cylinder){{0, 0}, 55}, false);
    CHECK(fence_is_sound(&fence, sizeof fence));
    CHECK_NEAR(fence_clearance_m(&fence, (struct vec){20, 4}, &work), -6, 0.01F);
    CHECK(!fence_passes(&fence, (struct vec){0, 12}, (struct vec){40, 12}));
    CHECK(fence_passes(&fence, (struct vec){0, 14}, (struct vec){40, 14}));
    CHECK(!fence_passes(&fence, (struct vec){0, 0}, (struct vec){-45, -45}));
    CHECK(fence_passes(&fence, (struct vec){-52, 0}, (struct vec){0, 0})); /* coming back in */

    CHECK(!fence_is_sound(&fence, sizeof fence - 1) && !fence_is_sound(NULL, sizeof fence));
    fence.zones[0].vertex_count = UINT32_MAX;
    CHECK(!fence_is_sound(&fence, sizeof fence));
}

static void test_map(void)
{
    struct vec home = {0, 0};
    map_cylinder(&map, (struct cylinder){{-8, 0}, 2}, 10);
    map_cylinder(&map, (struct cylinder){{-8, 0}, 2}, 4);
    map_cylinder(&map, (struct cylinder){{NAN, 1e30F}, 2}, NAN);
    CHECK_NEAR(map_clearance_m(&map, home, 12, 9, &work), 6, 0.3F);
    CHECK(map_clearance_m(&map, home, 14, 9, &work) == 9); /* well above it */

    for (int i = 1; i <= MAP_TILES; i++) /* a long flight overfills the map */
        map_cylinder(&map, (struct cylinder){{20.0F * (float)i, 0}, 1}, 10);
    CHECK(map.tile_count == MAP_TILES);
    CHECK(map_clearance_m(&map, home, 10, 9, &work) == 9);
    CHECK_NEAR(map_clearance_m(&map, (struct vec){20 * MAP_TILES - 25, 0}, 10, 9, &work), 4, 0.3F);
}

static enum rrt_state search(const struct fence_settings *fence, uint32_t seed, unsigned share)
{
    struct airspace space = {fence, &map, 10, {5, 0.97F, {-90, 0}, {90, 0}}, 0};
    rrt_start(&rrt, &space, seed);
    while (rrt_resume(&rrt, share) < RRT_FOUND)
        CHECK(rrt.space.work < share + 500000);
    return rrt.state;
}

static void test_random_worlds(void)
{
    struct fence_settings fence = square_fence(150);
    for (uint32_t seed = 0; seed < 60; seed++) {
        struct cylinder cylinders[8];
        map.tile_count = 0;
        for (size_t i = 0; i < COUNT(cylinders); i++) {
            cylinders[i] = (struct cylinder){{random_between(-50, 50), random_between(-50, 50)},
                                             random_between(0.3F, i % 2 ? 30 : 3)};
            map_cylinder(&map, cylinders[i], 10);
        }
        CHECK(search(&fence, seed, 100000) == RRT_FOUND);
        struct route route = rrt.route;
        CHECK(route.points[0].north == -90 && route.points[route.count - 1].north == 90);
        float length_m = 0;
        for (const struct vec *to = route.points + 1; to < route.points + route.count; to++) {
            length_m += vec_distance(to[-1], *to);
            for (const struct cylinder *c = cylinders; c < cylinders + COUNT(cylinders); c++)
                CHECK(sqrtf(segment_distance2(to[-1], *to, c->centre)) - c->radius_m > 4);
        }
        CHECK(length_m < 300);

        CHECK(search(&fence, seed, 1) == RRT_FOUND && rrt.route.count == route.count);
        for (size_t i = 0; i < route.count; i++)
            CHECK(vec_distance2(rrt.route.points[i], route.points[i]) == 0);
    }
}

static void test_no_way(void)
{
    struct fence_settings fence = square_fence(100);
    map.tile_count = 0;
    for (int east = -100; east <= 100; east += 5) /* a wall from fence to fence */
        map_cylinder(&map, (struct cylinder){{0, (float)east}, 1}, 10);
    CHECK(search(&fence, 1, 100000) == RRT_NO_WAY);
    fence = square_fence(130);
    CHECK(search(&fence, 1, 100000) == RRT_FOUND);
}

int main(void)
{
    test_fence();
    test_map();
    test_random_worlds();
    test_no_way();
}
