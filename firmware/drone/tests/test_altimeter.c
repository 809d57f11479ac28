/* The cross-check of the autopilot's height against the barometer. */
#include "bulkhead.h"
#include "drone/altimeter/check.h"
#include "drone/tests/support.h"

/* From the tables of the standard atmosphere: 1,000 m, and what a metre takes off there. */
static const float HOME_PA = 89874.6F, PA_PER_M = 10.9F;

static struct check check;
static uint64_t now_ns;

static enum check_result offer(float pressure_pa, float autopilot_m, bool is_armed)
{
    now_ns += 500 * BH_MS;
    struct odometry odometry = {.time_ns = now_ns - 40 * BH_MS, .up_m = autopilot_m};
    return check_reading(&check, pressure_pa, now_ns, &odometry, is_armed);
}

static enum check_result fly_at(float true_m, float autopilot_m)
{
    return offer(HOME_PA - true_m * PA_PER_M + random_between(-2, 2), autopilot_m, true);
}

static void stand(void)
{
    for (int i = 0; i < 10; i++)
        assert_int_equal(offer(HOME_PA + random_between(-2, 2), 0, false), CHECK_NONE);
}

TEST(only_a_lasting_disagreement_in_either_direction_fails_the_check)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        check = (struct check){0};
        stand();
        for (int i = 0; i < 100; i++) {
            float error_m = (float)sign * (i % 5 == 4 ? 2.4F : 20);
            assert_int_equal(fly_at(30, 30 + error_m), CHECK_MADE);
            assert_near(check.height_m, 30, 0.4F);
            assert_near(check.difference_m, error_m, 0.4F);
            assert_false(check_has_failed(&check));
        }
        for (int i = 0; i < 5; i++)
            fly_at(30, 30 + (float)sign * 3.6F);
        assert_true(check_has_failed(&check));
    }
}

TEST(a_silent_stuck_or_absurd_barometer_is_stale_and_ends_no_disagreement)
{
    assert_true(check_is_stale(&check, 4 * BH_SECOND));
    stand();
    for (int i = 0; i < 4; i++)
        fly_at(10, 20);
    assert_false(check_is_stale(&check, now_ns + 2 * BH_SECOND));
    assert_true(check_is_stale(&check, now_ns + 4 * BH_SECOND));
    const float readings_pa[] = {check.pressure_pa, NAN, INFINITY, 0, -HOME_PA, 2e5F};
    for (size_t i = 0; i < 2 * COUNT(readings_pa); i++)
        assert_int_equal(offer(readings_pa[i / 2], 10, true), CHECK_NONE);
    assert_true(check_is_stale(&check, now_ns) && !check_has_failed(&check));
    fly_at(10, 20);
    assert_true(!check_is_stale(&check, now_ns) && check_has_failed(&check));
}

TEST(an_old_height_is_not_checked_and_a_datum_taken_in_flight_is_reported)
{
    assert_int_equal(fly_at(10, 12), CHECK_LATE_DATUM);
    assert_int_equal(fly_at(20, 22), CHECK_MADE);
    assert_near(check.difference_m, 0, 0.5F);
    struct odometry old = {.time_ns = now_ns, .up_m = 22};
    assert_int_equal(check_reading(&check, HOME_PA, now_ns + BH_SECOND, &old, true), CHECK_NONE);
}
