/* Register numbers are written out, so that a slip in the model's own is caught. */
#include "support.h"

#define G 9.80665F
#define FAST_NS (1250 * MICROSECOND_NS)

static void start_at_800_hz(uint8_t enabled, uint8_t routed)
{
    start_bus();
    put(ACCEL, 0x2d, enabled);
    put(ACCEL, 0x2e, routed);
    put(ACCEL, 0x2a, 0x01);
    now_ns += 2 * FAST_NS + BH_MS;
}

TEST(the_accelerometer_converts_at_each_of_its_rates_without_drift)
{
    static const double rates_hz[] = {800, 400, 200, 100, 50, 12.5, 6.25, 1.5625};
    for (unsigned rate = 0; rate < COUNT(rates_hz); rate++) {
        uint64_t period_ns = (uint64_t)(1e9 / rates_hz[rate]);
        start_bus();
        put(ACCEL, 0x2a, (uint8_t)(rate << 3 | 1));
        expect_change_after(2 * period_ns + BH_MS, ACCEL, 0x00, 0x0f);
        now_ns += 1000 * period_ns + 7;
        get(ACCEL, 0x01, 6);
        expect_change_after(period_ns - 7, ACCEL, 0x00, 0x0f);
    }
}

TEST(the_accelerometer_scales_offsets_and_clips_in_each_range)
{
    static const uint64_t expected[] = {0x4000c0007ffc, 0x2000e0006000, 0x1000f0003000};
    start_bus();
    sense((struct bh_scene){.acceleration_m_s2 = {G, -G, 3 * G}});
    for (uint8_t range = 0; range < 3; range++) {
        put(ACCEL, 0x2a, 0);
        put(ACCEL, 0x0e, range);
        put(ACCEL, 0x2a, 1);
        now_ns += BH_SECOND;
        assert_int_equal(get(ACCEL, 0x01, 6), expected[range]);
    }
    put(ACCEL, 0x2a, 0);
    put(ACCEL, 0x2f, 0x80); /* a quarter of a g less */
    put(ACCEL, 0x2a, 1);
    sense((struct bh_scene){.acceleration_m_s2 = {G, -3e38F, 3e38F}});
    now_ns += BH_SECOND;
    assert_int_equal(get(ACCEL, 0x01, 6), 0x0c0080007ffc);
}

TEST(the_accelerometer_takes_settings_only_in_standby_and_forgets_them_at_a_reset)
{
    start_at_800_hz(0, 0);
    put(ACCEL, 0x0e, 2);
    put(ACCEL, 0x2a, 0x39);
    assert_int_equal(get(ACCEL, 0x0b, 4), 0x01001a00);
    assert_int_equal(get(ACCEL, 0x2a, 1), 0x01);
    put(ACCEL, 0x2a, 0);
    put(ACCEL, 0x0e, 2);
    put(ACCEL, 0x0d, 0);
    assert_int_equal(get(ACCEL, 0x0b, 4), 0x00001a02);
    assert_int_equal(get(ACCEL, 0x00, 1), 0x0f); /* which Linux's driver counts on, to wake it */
    put(ACCEL, 0x2a, 1);
    assert_int_equal(get(ACCEL, 0x00, 1), 0);
    put(ACCEL, 0x2b, 0x40);
    now_ns += BH_SECOND;
    assert_int_equal(get(ACCEL, 0x0b, 4), 0x00001a00);
    assert_int_equal(get(ACCEL, 0x2a, 2) | get(ACCEL, 0x00, 7), 0);
}

TEST(each_axis_is_ready_or_overwritten_until_its_high_byte_is_read)
{
    start_at_800_hz(0, 0);
    get(ACCEL, 0x01, 2);
    get(ACCEL, 0x04, 1);
    assert_int_equal(get(ACCEL, 0x00, 1), 0x0e);
    now_ns += FAST_NS;
    assert_int_equal(get(ACCEL, 0x00, 1), 0xef);
    assert_int_equal(get(ACCEL, 0x00, 8), 0xef00000000400000); /* round to the status again */
    put(ACCEL, 0x2a, 0);
    put(ACCEL, 0x2a, 0x03);
    now_ns += BH_SECOND;
    assert_int_equal(get(ACCEL, 0x00, 5), 0xff00004000);
}

TEST(the_line_rises_only_for_an_interrupt_that_is_enabled_and_routed_to_it)
{
    for (uint8_t enabled = 0; enabled < 2; enabled++)
        for (uint8_t routed = 0; routed < 2; routed++) {
            start_at_800_hz(enabled, routed);
            assert_int_equal(get(ACCEL, 0x0c, 1), enabled);
            assert_int_equal(reply.is_interrupting, enabled && routed);
            assert_int_equal(chip_next_interrupt_ns(&bus.chips[ACCEL]), BH_NEVER);
            get(ACCEL, 0x01, 6);
            assert_false(reply.is_interrupting);
            assert_int_equal(chip_next_interrupt_ns(&bus.chips[ACCEL]),
                             enabled && routed ? now_ns + FAST_NS : BH_NEVER);
            assert_int_equal(bus_counts(&bus).made, enabled);
        }
}

TEST(every_conversion_is_counted_as_read_or_overwritten_whenever_the_bus_looks)
{
    start_at_800_hz(1, 1);
    uint64_t first_ns = now_ns, read = 0, last_read = UINT64_MAX, latest = 0;
    for (int step = 0; step < 20000; step++) {
        now_ns += random_below(random_below(50) ? FAST_NS : 20 * FAST_NS);
        latest = (now_ns - first_ns) / FAST_NS;
        if (random_below(2)) {
            get(ACCEL, 0x01, 6);
            read += latest != last_read;
            last_read = latest;
        } else if (random_below(2)) {
            bus_advance(&bus, now_ns);
        }
    }
    bus_advance(&bus, now_ns);
    struct conversion_counts counts = bus_counts(&bus);
    assert_int_equal(counts.made, latest + 1);
    assert_int_equal(counts.read, read);
    assert_int_equal(counts.overwritten, latest + 1 - read - (latest != last_read));
    assert_true(read > 1000 && counts.overwritten > 1000);
}

TEST(a_conversion_from_before_the_interrupt_was_enabled_is_not_counted_as_read)
{
    start_at_800_hz(0, 1);
    put(ACCEL, 0x2a, 0);
    put(ACCEL, 0x2d, 1);
    assert_true(reply.is_interrupting);
    get(ACCEL, 0x01, 6);
    assert_int_equal(bus_counts(&bus).read, 0);
}

TEST(losses_are_noted_in_full_and_at_a_bounded_rate)
{
    struct tally tally = {0};
    start_bus();
    assert_int_equal(tally_note(&tally, &bus, now_ns), BH_NEVER);
    start_at_800_hz(1, 1);
    for (int i = 0; i < 800; i++, now_ns += FAST_NS) {
        get(ACCEL, 0x01, 6);
        tally_note(&tally, &bus, now_ns);
    }
    assert_int_equal(noted(BH_NOTE_BUS_LOSS)->count, 0);
    assert_in_range(noted(BH_NOTE_BUS_MADE)->count, 3, 4);
    assert_int_equal(noted(BH_NOTE_BUS_READ)->last, noted(BH_NOTE_BUS_MADE)->last);
    for (int i = 0; i < 801; i++, now_ns += FAST_NS) {
        bus_advance(&bus, now_ns);
        assert_in_range(tally_note(&tally, &bus, now_ns), now_ns + 1, now_ns + TALLY_COUNTS_NS);
    }
    now_ns -= FAST_NS;
    put(ACCEL, 0x2a, 0);
    for (int i = 0; i < 5 && now_ns != BH_NEVER; i++)
        now_ns = tally_note(&tally, &bus, now_ns);
    assert_int_equal(now_ns, BH_NEVER);
    assert_in_range(noted(BH_NOTE_BUS_LOSS)->count, 100, 101);
    assert_int_equal(noted(BH_NOTE_BUS_LOSS)->sum, 800);
    assert_int_equal(noted(BH_NOTE_BUS_OVERWRITTEN)->last, 800);
}
