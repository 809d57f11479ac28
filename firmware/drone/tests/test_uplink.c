/* The mission that the ground station orders. */
#include <string.h>

#include "drone/common/uplink.h"
#include "drone/tests/support.h"

static struct uplink uplink;

static enum uplink_result order(uint16_t kind, uint32_t serial, uint32_t index, float north_m)
{
    struct station_order sent = {
        STATION_VERSION, kind, serial, index, {.kind = OBJECTIVE_WAYPOINT, .north_m = north_m}};
    return uplink_take(&uplink, &sent);
}

TEST(nothing_is_served_until_the_station_says_that_the_mission_is_whole)
{
    struct mission_item item;
    assert_int_equal(order(STATION_OBJECTIVE, 0, 0, 7), UPLINK_TAKEN);
    assert_false(uplink_serve(&uplink, 0, &item));
    assert_int_equal(order(STATION_START, 1, 1, 0), UPLINK_TAKEN);
    assert_true(uplink_serve(&uplink, 0, &item));
    assert_near(item.objective.north_m, 7, 0);
    assert_true(uplink_serve(&uplink, UINT32_MAX, &item));
    assert_int_equal(item.objective.kind, OBJECTIVE_RETURN);
}

TEST(an_order_is_taken_once_and_in_its_turn)
{
    assert_int_equal(order(STATION_BEAT, 0, 0, 1), UPLINK_IGNORED);
    assert_int_equal(order(STATION_OBJECTIVE, 1, 0, 2), UPLINK_IGNORED);
    assert_int_equal(order(STATION_OBJECTIVE, 0, 0, 3), UPLINK_TAKEN);
    assert_int_equal(order(STATION_OBJECTIVE, 0, 0, 4), UPLINK_IGNORED);
    struct station_order newer = {STATION_VERSION + 1, STATION_OBJECTIVE, 1, 0, {0}};
    assert_int_equal(uplink_take(&uplink, &newer), UPLINK_IGNORED);
    assert_near(uplink.objectives[0].north_m, 3, 0);
    assert_int_equal(uplink.orders_taken, 1);
}

TEST(no_orders_change_what_the_planner_has_been_given)
{
    static const uint32_t indices[] = {0, 1, 2, 3, 5, 8, 13, 4095, 4096, 4097, UINT32_MAX};
    unsigned results[UPLINK_UNSOUND + 1] = {0};
    for (int flight = 0; flight < 50; flight++) {
        struct objective given[16];
        uint32_t wanted = 0;
        memset(&uplink, 0, sizeof uplink);
        for (int step = 0; step < 200; step++) {
            results[order((uint16_t)random_below(5), uplink.orders_taken - !random_below(4),
                          indices[random_below(COUNT(indices))], random_between(-9, 9))]++;
            struct mission_item item;
            if (wanted < COUNT(given) && !random_below(8) && uplink_serve(&uplink, wanted, &item))
                given[wanted++] = item.objective;
            for (uint32_t index = 0; index < wanted; index++) {
                assert_true(uplink_serve(&uplink, index, &item));
                assert_int_equal(item.objective.kind, given[index].kind);
                assert_near(item.objective.north_m, given[index].north_m, 0);
            }
        }
    }
    for (size_t result = 0; result < COUNT(results); result++)
        assert_true(results[result] > 0);
}
