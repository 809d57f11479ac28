/* What the drone does when things fall silent, and when the battery is low. */
#include <string.h>

#include "bulkhead.h"
#include "drone/battery/reserve.h"
#include "drone/battery/tether.h"
#include "drone/tests/point_mass.h"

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
    struct vec blinded = flight.truth.position;
    fly(14);
    assert_true(mission.phase == PHASE_LANDED);
    assert_true(vec_distance(flight.truth.position, blinded) < 15); /* a second, and braking */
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

TEST(a_recall_or_a_silence_in_the_climb_is_heeded)
{
    const struct objective plan[] = {{OBJECTIVE_TAKEOFF, .up_m = 90}, FAR, RETURN};
    for (int is_cut = 0; is_cut < 2; is_cut++) {
        prepare(plan, COUNT(plan));
        fly(4);
        situation.is_recalled = !is_cut;
        flight.is_cut_off = is_cut;
        fly(6);
        if (is_cut) {
            situation.status.flags ^= AUTOPILOT_GUIDED | AUTOPILOT_RETURNING;
            flight.target.up_m = 0;
        }
        flight.is_cut_off = false;
        check_lands_at(0, 0);
        assert_true(flight.highest_m < 30);
    }
}

TEST(a_landing_that_the_autopilot_broke_off_is_flown_again)
{
    const struct objective plan[] = {TAKEOFF, FAR, {OBJECTIVE_LAND, 100, .up_m = 0}};
    prepare(plan, COUNT(plan));
    for (int second = 0; second < 100 && mission.phase != PHASE_APPROACH; second++)
        fly(1);
    flight.orders_to_lose = 1000;
    fly(8);
    assert_true(mission.phase == PHASE_LANDING);
    flight.is_cut_off = true;
    flight.target.place = (struct vec){75, 0};
    fly(8);
    situation.status.flags ^= AUTOPILOT_GUIDED | AUTOPILOT_RETURNING;
    flight.is_cut_off = false;
    flight.orders_to_lose = 0;
    check_lands_at(100, 0);
}

TEST(the_tether_catches_on_the_fence_and_comes_free_again)
{
    static struct tether tether;
    const struct fence_settings fence = hairpin_fence();
    const struct vec turns[] = {{0, 0}, {200, 0}, {200, 80}, {0, 80}, {200, 80}, {200, 0}, {50, 0}};
    const float lengths_m[] = {0, 200, 267, 451, 267, 200, 50};
    for (size_t leg = 1; leg < COUNT(turns); leg++) {
        float length_m = 0;
        for (int step = 1; step <= 100; step++)
            length_m = tether_follow_m(&tether, &fence,
                                       vec_between(turns[leg - 1], turns[leg], (float)step / 100));
        assert_near(length_m, lengths_m[leg], 0.07F * lengths_m[leg]);
    }
}

TEST(the_reserve_covers_the_way_home)
{
    struct odometry parked = {.time_ns = BH_SECOND};
    struct odometry near = {BH_SECOND, {10, 0}, .up_m = 10};
    struct odometry high = {BH_SECOND, {10, 0}, .up_m = 100};
    struct odometry far = {BH_SECOND, {600, 0}, .up_m = 10};
    assert_true(!reserve_is_reached(&(struct reserve){0}, &parked, 0, 5));
    assert_true(!reserve_is_reached(&(struct reserve){0}, &near, 10, 15));
    assert_true(reserve_is_reached(&(struct reserve){0}, &high, 10, 15));
    assert_true(reserve_is_reached(&(struct reserve){0}, &far, 600, 23));

    struct reserve worn = {0};
    assert_true(!reserve_is_reached(&worn, &near, 10, 100));
    far.time_ns = 121 * BH_SECOND;
    assert_true(!reserve_is_reached(&(struct reserve){0}, &far, 600, 60));
    assert_true(reserve_is_reached(&worn, &far, 600, 60)); /* 40% went in two minutes */
}
