/* The planner's state machine: objectives, its envelope, and hard ways.
 */
#include <string.h>

#include "bulkhead.h"
#include "drone/tests/point_mass.h"

TEST(the_mission_waits_then_retries)
{
    const struct objective plan[] = {TAKEOFF, FAR, {OBJECTIVE_LAND, 20, 30, 0, 0, 0}};
    prepare(plan, COUNT(plan));
    situation.status.flags = 0;
    fly(20);
    assert_true(situation.status.flags == 0);
    situation.status.flags = AUTOPILOT_READY;
    flight.orders_to_lose = 3;
    check_lands_at(20, 30);
    assert_true(flight.nearest_far_m < 2);
}

TEST(it_takes_off_whatever_height_the_ground_reads)
{
    const struct objective plan[] = {TAKEOFF, FAR, RETURN};
    const float readings_m[] = {-1, -0.7F, 0.4F, 1};
    for (size_t i = 0; i < COUNT(readings_m); i++) {
        prepare(plan, COUNT(plan));
        flight.ground_reads_m = readings_m[i];
        check_lands_at(0, 0);
        assert_true(flight.nearest_far_m < 2);
    }
}

TEST(bad_objectives_are_skipped)
{
    const struct objective plan[] = {
        TAKEOFF,
        {OBJECTIVE_WAYPOINT, NAN, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 130, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 42, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 50, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 0, 0, 101, 0, 0},
        FAR,
        {OBJECTIVE_WAYPOINT, 0, 0, 10, 0, NAN},
        RETURN,
    };
    prepare(plan, COUNT(plan));
    check_lands_at(0, 0);
    assert_true(strstr(logged, "1: not finite") && strstr(logged, "2: outside the fence"));
    assert_true(strstr(logged, "3: too near") && strstr(logged, "4: no way there"));
    assert_true(strstr(logged, "5: above the ceiling") && strstr(logged, "reached objective 6"));
    assert_true(strstr(logged, "7: not finite"));
}

TEST(the_setpoint_stays_within_sight_and_the_speed_within_what_was_asked)
{
    const struct {
        float sight_m, asked_m_s, least_m_s, most_m_s;
    } cases[] = {{40, 0, 4.5F, 5.1F}, {40, 2, 1.9F, 2.1F}, {40, 10, 7, 8.1F}, {8, 10, 0.5F, 3}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        float asked_m_s = cases[i].asked_m_s;
        const struct objective plan[] = {TAKEOFF,
                                         {OBJECTIVE_WAYPOINT, 100, 0, 10, 0, asked_m_s},
                                         {OBJECTIVE_RETURN, .speed_m_s = asked_m_s}};
        prepare(plan, COUNT(plan));
        flight.sight_m = cases[i].sight_m;
        check_lands_at(0, 0);
        assert_true(flight.nearest_far_m < 2 && flight.longest_hop_m <= cases[i].sight_m - 3);
        assert_true(flight.fastest_m_s > cases[i].least_m_s &&
                    flight.fastest_m_s < cases[i].most_m_s);
    }
}

TEST(only_the_missions_own_objectives_climb_hurry_hold_or_land)
{
    const struct objective plan[] = {TAKEOFF, FAR, FAR, RETURN};
    const struct objective lies[] = {
        {OBJECTIVE_TAKEOFF, .up_m = 50},
        {OBJECTIVE_WAYPOINT, 100, 50, 99, 3600, 8},
        {OBJECTIVE_WAYPOINT, 100, -50, 1, 3600, 8},
        {OBJECTIVE_LAND, 100, -50, 0, 0, 0},
    };
    prepare(plan, COUNT(plan));
    flight.objectives = lies;
    check_lands_at(0, 0);
    assert_true(flight.highest_m < 10.1F && flight.lowest_away_m > 9.4F);
    assert_true(flight.fastest_m_s < 5.1F && strstr(logged, "reached objective 2"));
}

TEST(it_is_home_in_time_however_long_ground_control_goes_on)
{
    struct objective plan[90] = {TAKEOFF};
    for (size_t i = 1; i < COUNT(plan); i++)
        plan[i] = (struct objective){OBJECTIVE_WAYPOINT, 100, i % 2 ? 50 : -50, .up_m = 10};
    prepare(plan, COUNT(plan));
    settings.envelope.mission.objectives[COUNT(plan) - 1] = RETURN;
    settings.envelope.time_limit_s = 200;
    check_lands_at(0, 0);
    assert_true(strstr(logged, "reached objective 2") && strstr(logged, "the time is nearly up"));
    assert_true(situation.now_ns < 180 * BH_SECOND); /* which leaves the descent its time */

    prepare(plan, COUNT(plan));
    settings.envelope.mission.count = 3;
    check_lands_at(0, 0);
    assert_true(strstr(logged, "have run out") && !strstr(logged, "reached objective 3"));
}

TEST(linux_cannot_displace_the_mission)
{
    const struct objective plan[] = {TAKEOFF, FAR, RETURN};
    for (int round = 0; round < 10; round++) {
        prepare(plan, COUNT(plan));
        fly(6 + round);
        flight.is_flooded = true;
        check_lands_at(0, 0);
        assert_true(flight.nearest_far_m < 2 && flight.lowest_away_m > 9);
        assert_true(mission.detours.spent_s > 0 && mission.detours.spent_s <= DETOURS_LIMIT_S + 1);
        assert_true(strlen(logged) < 2000);
    }
}

TEST(it_follows_a_winding_corridor_out_and_back)
{
    const struct objective plan[] = {TAKEOFF, {OBJECTIVE_WAYPOINT, 0, 80, .up_m = 10}, RETURN};
    prepare(plan, COUNT(plan));
    flown_map.tile_count = 0;
    settings.fence = hairpin_fence();
    fly(400);
    assert_true(mission.phase == PHASE_LANDED && vec_length(flight.truth.position) < 1);
    assert_non_null(strstr(logged, "reached objective 1"));
}

TEST(a_ragged_fence_of_500_vertices_does_not_keep_it_waiting)
{
    const struct vec centre = {-52, 0};
    const struct vec goal = vec_add(centre, vec_scale(vec_bearing(3.9F), 52));
    const struct objective plan[] = {
        TAKEOFF, {OBJECTIVE_WAYPOINT, goal.north, goal.east, .up_m = 10}, RETURN};
    prepare(plan, COUNT(plan));
    settings.fence.zones[0].vertex_count = 500;
    for (int i = 0; i < 500; i++) { /* a C: out along its back, and home along its inside */
        float bearing_rad = 4.6F * (float)(i < 250 ? i : 499 - i) / 249 - 0.3F;
        float radius_m = (i < 250 ? 75.0F : 30.0F) + random_between(0, 2);
        struct vec at = vec_add(centre, vec_scale(vec_bearing(bearing_rad), radius_m));
        settings.fence.vertices[i] = (struct fence_vertex){at.north, at.east};
    }
    fly(20);
    assert_true(vec_length(flight.truth.position) > 5);
    check_lands_at(0, 0);
    assert_non_null(strstr(logged, "reached objective 1"));
}

TEST(it_climbs_out_of_a_clearing_but_not_over_a_waypoints_obstacle)
{
    const struct objective plan[] = {
        {OBJECTIVE_TAKEOFF, .up_m = 20}, {OBJECTIVE_WAYPOINT, 0, 70, .up_m = 5}, RETURN};
    prepare(plan, COUNT(plan));
    map_cylinder(&flown_map, (struct cylinder){{0, 70}, 15}, 10);
    check_lands_at(0, 0);
    assert_non_null(strstr(logged, "reached objective 1"));

    const struct objective low[] = {{OBJECTIVE_TAKEOFF, .up_m = 20},
                                    {OBJECTIVE_WAYPOINT, 0, 20, .up_m = 5},
                                    {OBJECTIVE_WAYPOINT, 0, 70, .up_m = 5},
                                    RETURN};
    prepare(low, COUNT(low));
    map_cylinder(&flown_map, (struct cylinder){{0, 70}, 15}, 10);
    check_lands_at(0, 0);
    assert_non_null(strstr(logged, "2: no way there"));
}
