#include <string.h>

#include "drone/planner/rrt.h"
#include "drone/tests/support.h"

static struct map map;
static struct rrt rrt;
static unsigned work;

static bool fence_passes(const struct fence_settings *fence, struct vec from, struct vec to)
{
    return fence_allows(fence, from, to, &(struct margin){3, 0.97F, from, to, false}, &work);
}

TEST(the_fence_keeps_a_route_in_and_out)
{
    struct fence_settings fence = square_fence(50);
    fence.vertices[2] = (struct fence_vertex){-10, -10}; /* a dart, whose notch holds home */
    assert_true(fence_clearance_m(&fence, (struct vec){0, 0}, &work) < 0);
    assert_near(fence_clearance_m(&fence, (struct vec){-46, 0}, &work), 4, 0.01F);
    assert_true(!fence_passes(&fence, (struct vec){-45, 30}, (struct vec){30, -45}));
    assert_true(fence_passes(&fence, (struct vec){-49, 30}, (struct vec){-30, -30}));

    fence = square_fence(50);
    add_circle(&fence, (struct cylinder){{20, 0}, 10}, true);
    add_circle(&fence, (struct cylinder){{0, 0}, 55}, false);
    assert_true(fence_is_sound(&fence, sizeof fence));
    assert_near(fence_clearance_m(&fence, (struct vec){20, 4}, &work), -6, 0.01F);
    assert_true(!fence_passes(&fence, (struct vec){0, 12}, (struct vec){40, 12}));
    assert_true(fence_passes(&fence, (struct vec){0, 14}, (struct vec){40, 14}));
    assert_true(!fence_passes(&fence, (struct vec){0, 0}, (struct vec){-45, -45}));
    assert_true(
        fence_passes(&fence, (struct vec){-52, 0}, (struct vec){0, 0})); /* coming back in */

    assert_true(!fence_is_sound(&fence, sizeof fence - 1) && !fence_is_sound(NULL, sizeof fence));
    fence.zones[0].vertex_count = UINT32_MAX;
    assert_true(!fence_is_sound(&fence, sizeof fence));
}

TEST(the_map_keeps_heights_and_forgets_the_farthest)
{
    struct vec home = {0, 0};
    map_cylinder(&map, (struct cylinder){{-8, 0}, 2}, 10);
    map_cylinder(&map, (struct cylinder){{-8, 0}, 2}, 4);
    map_cylinder(&map, (struct cylinder){{NAN, 1e30F}, 2}, NAN);
    assert_near(map_clearance_m(&map, home, 12, 9, &work), 6, 0.3F);
    assert_true(map_clearance_m(&map, home, 14, 9, &work) == 9); /* well above it */

    for (int i = 1; i <= MAP_TILES; i++) /* a long flight overfills the map */
        map_cylinder(&map, (struct cylinder){{20.0F * (float)i, 0}, 1}, 10);
    assert_true(map.tile_count == MAP_TILES);
    assert_true(map_clearance_m(&map, home, 10, 9, &work) == 9);
    assert_near(map_clearance_m(&map, (struct vec){20 * MAP_TILES - 25, 0}, 10, 9, &work), 4, 0.3F);
}

static enum rrt_state search(const struct fence_settings *fence, uint32_t seed, unsigned share)
{
    struct airspace space = {fence, &map, 10, {5, 0.97F, {-90, 0}, {90, 0}, false}, 0};
    rrt_start(&rrt, &space, seed);
    while (rrt_resume(&rrt, share) < RRT_FOUND)
        assert_true(rrt.space.work < share + 500000);
    return rrt.state;
}

TEST(routes_through_random_worlds_keep_clear)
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
        assert_true(search(&fence, seed, 100000) == RRT_FOUND);
        struct route route = rrt.route;
        assert_true(route.points[0].north == -90 && route.points[route.count - 1].north == 90);
        float length_m = 0;
        for (const struct vec *to = route.points + 1; to < route.points + route.count; to++) {
            length_m += vec_distance(to[-1], *to);
            for (const struct cylinder *c = cylinders; c < cylinders + COUNT(cylinders); c++)
                assert_true(sqrtf(segment_distance2(to[-1], *to, c->centre)) - c->radius_m > 4);
        }
        assert_true(length_m < 300);

        assert_true(search(&fence, seed, 1) == RRT_FOUND && rrt.route.count == route.count);
        for (size_t i = 0; i < route.count; i++)
            assert_true(vec_distance2(rrt.route.points[i], route.points[i]) == 0);
    }
}

TEST(a_wall_leaves_no_way)
{
    struct fence_settings fence = square_fence(100);
    map.tile_count = 0;
    for (int east = -100; east <= 100; east += 5) /* a wall from fence to fence */
        map_cylinder(&map, (struct cylinder){{0, (float)east}, 1}, 10);
    assert_true(search(&fence, 1, 100000) == RRT_NO_WAY);
    fence = square_fence(130);
    assert_true(search(&fence, 1, 100000) == RRT_FOUND);
}
