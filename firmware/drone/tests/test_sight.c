/* What the LiDAR's clear air does: it limits the view, and wears stale points off the map. */
#include "drone/obstacles/detector.h"
#include "drone/planner/view.h"
#include "drone/tests/support.h"

static const struct vec HOME = {0, 0};
static const struct cylinder POST = {{20, 0}, 1};

static struct map map;

static bool post_outlasts(const struct scan *scan, int scans)
{
    map.tile_count = 0;
    map_cylinder(&map, POST, 10);
    for (int i = 0; i < scans; i++)
        map_forget(&map, scan);
    unsigned work = 0;
    return map_clearance_m(&map, POST.centre, 10, 5, &work) < 5;
}

TEST(a_point_goes_once_the_lidar_has_looked_through_it)
{
    struct scan scan = empty_scan(HOME, 10, 40);
    assert_true(post_outlasts(&scan, MAP_FORGETTING_MISSES - 1));
    assert_false(post_outlasts(&scan, MAP_FORGETTING_MISSES));
    assert_int_equal(map.tile_count, 0);

    assert_true(post_outlasts(&scan, MAP_FORGETTING_MISSES - 1));
    map_cylinder(&map, POST, 10);
    map_forget(&map, &scan);
    assert_true(map.tile_count > 0);
}

TEST(a_point_that_is_hidden_too_far_or_below_the_beam_stays)
{
    const struct scan scans[] = {
        empty_scan(HOME, 10, 15),
        empty_scan((struct vec){-30, 0}, 10, 40),
        empty_scan(HOME, 10.5F, 40),
        empty_scan(HOME, 10, 0),
        empty_scan((struct vec){NAN, 0}, 10, 40),
    };
    for (size_t i = 0; i < COUNT(scans); i++)
        assert_true(post_outlasts(&scans[i], 300));
}

TEST(the_clear_air_ends_at_any_return_and_at_the_trusted_range)
{
    static struct detector detector;
    const struct sweep sweep = {
        .first_rad = 0.01F, .step_rad = 0.9F * PI_F / 180, .range_mm = {0, 12000}};
    const uint8_t *clear = detector.scan.clear;
    detector_begin_scan(&detector);
    detector_add(&detector, &sweep, &(struct pose){.yaw_rad = -PI_F / 2});
    assert_int_equal(detector.scan.count, 0);
    assert_int_equal(clear[47], 0);
    assert_int_equal(clear[48], 12 * SCAN_STEPS_PER_M);
    assert_int_equal(clear[49], 40 * SCAN_STEPS_PER_M);

    detector_begin_scan(&detector);
    detector_add(&detector, &sweep, &(struct pose){.yaw_rate_rad_s = 1.25F});
    assert_in_range(clear[2], 19 * SCAN_STEPS_PER_M, 20 * SCAN_STEPS_PER_M);
    assert_int_equal(clear[48], 0);
}

TEST(the_view_stops_short_of_its_edge_and_fades_where_unswept)
{
    const struct vec north = {100, 1};
    struct view view = {0};
    assert_near(view_farthest(&view, HOME, north).north, 0, 0);

    struct scan scan = empty_scan(HOME, 10, 40);
    scan.clear[16] = 6 * SCAN_STEPS_PER_M;
    view_update(&view, &scan);
    assert_near(view_farthest(&view, HOME, north).north, 35, 0.1F);
    assert_near(view_farthest(&view, (struct vec){0.001F, 0}, north).north, 35, 0.1F);
    assert_near(view_farthest(&view, HOME, (struct vec){-1, 100}).east, 3, 0.1F);
    assert_near(view_farthest(&view, HOME, (struct vec){7.3F, 0}).north, 7.3F, 0);

    scan.clear[0] = 0;
    for (int i = 0; i < 20; i++)
        view_update(&view, &scan);
    assert_near(view_farthest(&view, HOME, north).north, 25, 0.1F);
}
