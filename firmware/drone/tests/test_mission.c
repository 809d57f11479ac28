/* The planner's state machine: objectives, its envelope, and what it does when things fall silent.
 */
#include <string.h>

#include "bulkhead.h"
#include "drone/battery/reserve.h"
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

TEST(silence_recall_and_blindness_end_in_a_landing)
{
    const struct objective plan[] = {TAKEOFF, FAR, RETURN};
    prepare(plan, COUNT(plan));
    flight.count--;
    check_lands_at(0, 0);
    assert_true(flight.nearest_far_m < 2 && strstr(logged, "no objective from ground control"));

    prepare(plan, COUNT(plan));
    fly(20);
    situation.is_recalled = true;
    check_lands_at(0, 0);
    assert_true(flight.nearest_far_m > 5);

    prepare(plan, COUNT(plan));
    fly(8);
    flight.sight_m = 0;
    fly(14);
    assert_true(mission.phase == PHASE_LANDED && vec_length(situation.odometry.position) < 30);
}

TEST(a_brief_silence_only_delays_the_mission)
{
    const struct objective plan[] = {TAKEOFF, FAR, RETURN};
    prepare(plan, COUNT(plan));
    fly(8);
    flight.sight_m = 0;
    fly(8);
    assert_true(vec_length(flight.truth.velocity) < 0.5F);
    flight.sight_m = 40;
    fly(3);
    flight.is_cut_off = true;
    fly(9);
    assert_true(vec_length(flight.truth.velocity) < 1);
    flight.is_cut_off = false;
    check_lands_at(0, 0);
    assert_true(flight.nearest_far_m < 2);
}

TEST(after_a_long_silence_it_goes_home_around_the_pillar)
{
    const struct objective plan[] = {
        TAKEOFF, FAR, {OBJECTIVE_WAYPOINT, 100, 100, 10, 0, 0}, RETURN};
    for (int has_failsafe = 0; has_failsafe < 2; has_failsafe++) {
        prepare(plan, COUNT(plan));
        fly(22);
        assert_true(flight.truth.position.north > 60);
        flight.is_cut_off = true;
        fly(has_failsafe ? 6 : 15);
        if (has_failsafe) {
            situation.status.flags ^= AUTOPILOT_GUIDED | AUTOPILOT_RETURNING;
            flight.target.place = (struct vec){0, 0};
        }
        flight.is_cut_off = false;
        check_lands_at(0, 0);
        assert_null(strstr(logged, "reached objective 2"));
    }
}

TEST(a_pilots_return_is_left_alone)
{
    const struct objective plan[] = {TAKEOFF, FAR, RETURN};
    prepare(plan, COUNT(plan));
    fly(10);
    situation.status.flags ^= AUTOPILOT_GUIDED | AUTOPILOT_RETURNING;
    fly(30);
    assert_true(situation.status.flags & AUTOPILOT_RETURNING);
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

TEST(the_reserve_covers_the_way_home)
{
    struct odometry parked = {.time_ns = BH_SECOND};
    struct odometry near = {BH_SECOND, {10, 0}, .up_m = 10};
    struct odometry high = {BH_SECOND, {10, 0}, .up_m = 100};
    struct odometry far = {BH_SECOND, {600, 0}, .up_m = 10};
    assert_true(!reserve_is_reached(&(struct reserve){0}, &parked, 5));
    assert_true(!reserve_is_reached(&(struct reserve){0}, &near, 15));
    assert_true(reserve_is_reached(&(struct reserve){0}, &high, 15));
    assert_true(reserve_is_reached(&(struct reserve){0}, &far, 25));

    struct reserve worn = {0};
    assert_true(!reserve_is_reached(&worn, &near, 100));
    far.time_ns = 121 * BH_SECOND;
    assert_true(!reserve_is_reached(&(struct reserve){0}, &far, 60));
    assert_true(reserve_is_reached(&worn, &far, 60)); /* 40% went in two minutes */
}
