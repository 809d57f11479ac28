/* Register numbers are written out, so that a slip in a model's own is caught. */
#include "support.h"

TEST(the_magnetometer_measures_once_or_steadily_at_the_rate_of_its_settings)
{
    start_bus();
    assert_int_equal(get(MAGNET, 0x07, 2), 0xc400);
    for (unsigned rate = 0; rate < 8; rate++)
        for (unsigned ratio = 0; ratio < 4; ratio++) {
            uint64_t period_ns = (BH_SECOND * (16 << ratio) << rate) / 1280;
            uint8_t control = (uint8_t)(rate << 5 | ratio << 3);
            put(MAGNET, 0x10, control | 2);
            expect_change_after(period_ns, MAGNET, 0x00, 0x0f);
            assert_int_equal(get(MAGNET, 0x10, 1), control);
            get(MAGNET, 0x01, 6);
            now_ns += 3 * period_ns;
            assert_int_equal(get(MAGNET, 0x00, 1) | get(MAGNET, 0x08, 1), 0);

            put(MAGNET, 0x10, control | 1);
            put(MAGNET, 0x10, 1); /* too late for another rate */
            assert_int_equal(get(MAGNET, 0x08, 1), 2);
            expect_change_after(period_ns, MAGNET, 0x00, 0x0f);
            expect_change_after(period_ns, MAGNET, 0x00, 0xf0);
            put(MAGNET, 0x10, 0);
            get(MAGNET, 0x01, 6);
        }
}

TEST(the_magnetometer_clips_and_takes_its_offsets_off_unless_it_is_raw)
{
    start_bus();
    sense((struct bh_scene){.field_ut = {25.6F, -0.1F, -5000}, .temperature_c = -40});
    put(MAGNET, 0x10, 1);
    ask(MAGNET, (struct bh_i2c_request){.write_bytes = 5, .data = {0x09, 0x02, 0x01, 0xff, 0xfc}});
    now_ns += BH_SECOND;
    assert_int_equal(get(MAGNET, 0x09, 4), 0x0200fffc);
    assert_int_equal(get(MAGNET, 0x01, 6), 0x00000001d8f0);
    assert_int_equal(get(MAGNET, 0x0f, 1), 0xd8);
    put(MAGNET, 0x11, 0xa0);
    now_ns += BH_SECOND;
    assert_int_equal(get(MAGNET, 0x01, 6), 0x0100ffffd8f0);
    assert_int_equal(get(MAGNET, 0x08, 1), 1);
}

TEST(a_one_shot_of_the_barometer_takes_as_long_as_its_oversampling)
{
    static const uint64_t times_ms[] = {6, 10, 18, 34, 66, 130, 258, 512};
    start_bus();
    for (unsigned ratio = 0; ratio < COUNT(times_ms); ratio++) {
        sense(
            (struct bh_scene){.pressure_pa = 65536.25F + (float)ratio * 4, .temperature_c = -1.5F});
        put(BARO, 0x26, (uint8_t)(ratio << 3 | 2));
        expect_change_after(times_ms[ratio] * BH_MS, BARO, 0x26, 0x02);
        sense((struct bh_scene){0});
        now_ns += 10 * BH_SECOND;
        assert_int_equal(get(BARO, 0x01, 5), 0x400010fe80 + (ratio << 24));
    }
}

TEST(an_active_barometer_flags_each_step_and_a_reset_is_not_acknowledged)
{
    start_bus();
    put(BARO, 0x13, 0x07);
    put(BARO, 0x27, 1);
    put(BARO, 0x26, 0x01);
    expect_change_after(6 * BH_MS, BARO, 0x00, 0x0e);
    expect_change_after(2 * BH_SECOND, BARO, 0x06, 0xe0);
    get(BARO, 0x01, 3);
    assert_int_equal(get(BARO, 0x00, 1) & 0x66, 0x22);
    assert_int_equal(get(BARO, 0x04, 3), 0x0f0000);
    assert_int_equal(put(BARO, 0x26, 0x04), BH_E_NACK);
    now_ns += 10 * BH_SECOND;
    assert_int_equal(get(BARO, 0x00, 6) | get(BARO, 0x26, 2), 0);
    assert_int_equal(get(BARO, 0x0c, 1), 0xc4);
    assert_int_equal(get(BARO, 0x14, 2), 0xc5e7);
}

TEST(the_barometer_adds_its_offsets_and_gives_the_standard_altitude)
{
    start_bus();
    sense((struct bh_scene){.pressure_pa = 89874.6F + 8, .temperature_c = 500});
    put(BARO, 0x2b, 0xfe);
    put(BARO, 0x2d, 24);
    put(BARO, 0x26, 0x82);
    now_ns += BH_SECOND;
    assert_int_equal(get(BARO, 0x01, 2), 1024);
    assert_int_equal(get(BARO, 0x04, 2), 0x7ff0);
}

static uint16_t light_count(uint8_t operation)
{
    put(LIGHT, 0x00, (uint8_t)(operation << 5));
    now_ns += 100 * BH_MS;
    return __builtin_bswap16((uint16_t)get(LIGHT, 0x02, 2));
}

TEST(the_light_sensor_has_four_ranges_and_four_resolutions_each_with_its_time)
{
    static const uint64_t times_us[] = {90000, 5630, 351, 21};
    static const float ranges_lux[] = {1000, 4000, 16000, 64000};
    for (unsigned setting = 0; setting < 16; setting++) {
        unsigned full = 65536 >> setting / 4 * 4;
        float range_lux = ranges_lux[setting % 4];
        start_bus();
        put(LIGHT, 0x01, (uint8_t)setting);
        sense((struct bh_scene){.light_lux = 2 * range_lux, .infrared_lux = range_lux / 4});
        put(LIGHT, 0x00, 0x20);
        expect_change_after(times_us[setting / 4] * MICROSECOND_NS, LIGHT, 0x02, 0x0f);
        assert_int_equal(light_count(1), full - 1);
        assert_int_equal(light_count(2), full / 4);
    }
}

TEST(the_light_sensor_has_two_schemes_of_proximity_and_follows_only_when_continuous)
{
    start_bus();
    sense((struct bh_scene){.light_lux = 500, .infrared_lux = 250, .reflected_lux = 125});
    assert_int_equal(light_count(3), 0x6000);
    put(LIGHT, 0x01, 0x80);
    assert_int_equal(light_count(3), 0x2000);
    for (uint8_t operation = 1; operation <= 5; operation += 4) {
        sense((struct bh_scene){.light_lux = 500});
        assert_int_equal(light_count(operation), 0x8000);
        sense((struct bh_scene){.light_lux = -1});
        now_ns += BH_SECOND;
        assert_int_equal(get(LIGHT, 0x03, 1), operation == 1 ? 0x80 : 0);
    }
}
