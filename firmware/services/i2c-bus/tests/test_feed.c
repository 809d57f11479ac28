#include <math.h>
#include <string.h>

#include "support.h"

#define LAG_NS (BH_FEED_LAG_US * MICROSECOND_NS)

static void send_frame(struct bh_feed_frame frame)
{
    bus_feed(&bus, (const uint8_t *)&frame, sizeof frame, now_ns);
}

static void send_pressure(uint64_t time_ms, float pressure_pa)
{
    send_frame(frame_of(time_ms * BH_MS, (struct bh_scene){.pressure_pa = pressure_pa}));
}

static int pressure_at(uint64_t time_ms)
{
    return (int)lroundf(feed_sense(&bus.feed, time_ms * BH_MS + LAG_NS).pressure_pa);
}

TEST(the_scene_is_at_rest_and_then_follows_the_frames_by_their_times)
{
    start_bus();
    assert_int_equal(pressure_at(100), 101325);
    send_pressure(100, 1000);
    send_pressure(120, 2000);
    send_pressure(160, 0);
    static const int expected[][2] = {{0, 1000},   {100, 1000}, {105, 1250},
                                      {120, 2000}, {150, 500},  {9000, 0}};
    for (size_t i = 0; i < COUNT(expected); i++)
        assert_int_equal(pressure_at((uint64_t)expected[i][0]), expected[i][1]);
    assert_string_equal(logged, "");
}

TEST(a_frame_from_the_far_future_does_not_shut_out_the_next)
{
    start_bus();
    send_pressure(100, 1000);
    send_pressure(1000000000, 5);
    send_pressure(120, 2000);
    assert_int_equal(pressure_at(110), 1500);
    assert_int_equal(pressure_at(2000000000), 2000);
}

TEST(a_conversion_senses_its_own_moment_however_late_the_feed_is_read)
{
    start_bus();
    put(BARO, 0x26, 0x32); /* ends at 1258 ms, and so senses 1218 ms */
    now_ns += 5 * BH_SECOND;
    for (uint64_t time_ms = 1000; time_ms < 6000; time_ms += 20)
        send_pressure(time_ms, (float)time_ms);
    assert_int_equal(get(BARO, 0x01, 3) >> 6, 1218);
}

TEST(a_frame_of_another_version_or_with_no_number_is_passed_over_and_logged_once)
{
    start_bus();
    struct bh_feed_frame newer = frame_of(0, (struct bh_scene){0});
    newer.version++;
    newer.checksum = feed_checksum(&newer);
    for (int i = 0; i < 3; i++) {
        send_frame(newer);
        send_pressure(1, NAN);
        send_pressure(2, INFINITY);
    }
    assert_int_equal(pressure_at(2), 101325);
    const char *said = strstr(logged, "version");
    assert_true(said && !strstr(said + 1, "version") && strstr(logged, "not a sound frame"));
}

TEST(every_whole_frame_is_found_among_noise_and_damaged_ones)
{
    struct feed feed = {0};
    struct moment moment;
    for (uint64_t number = 0; number < 20000; number++) {
        struct bh_feed_frame frame = frame_of(number, (struct bh_scene){.light_lux = 7});
        uint8_t bytes[sizeof frame];
        size_t count = sizeof bytes;
        memcpy(bytes, &frame, sizeof frame);
        uint64_t fate = random_below(4);
        if (fate == 1)
            bytes[random_below(count)] ^= 1 << random_below(8);
        if (fate == 2)
            random_fill(bytes, count);
        if (fate >= 2) /* Cut by less, the next one's first bytes could make it whole again. */
            count = random_below(count - 3);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(feed_parse(&feed, bytes[i], &moment) == FEED_FRAME,
                             fate == 0 && i == count - 1);
        if (fate == 0)
            assert_true(moment.time_ns == number && moment.scene.light_lux == 7);
    }
}
