#include <string.h>

#include "bulkhead.h"
#include "drone/obstacles/detector.h"
#include "drone/tests/support.h"

enum { CAPSULE = RPLIDAR_CAPSULE_BYTES, CAPSULES = 20 };

static const float DEGREE = PI_F / 180;

/* Capsule n starts at 340 + 36 n degrees, and its sample i is 1000 + 100 n + i mm away. */
static void encode_stream(uint8_t *stream)
{
    for (int n = 0; n < CAPSULES; n++, stream += CAPSULE) {
        uint16_t words[1 + RPLIDAR_CAPSULE_SAMPLES] = {(uint16_t)((340 + 36 * n) % 360 * 64)};
        for (int i = 0; i < RPLIDAR_CAPSULE_SAMPLES; i++)
            words[1 + i] = (uint16_t)(1000 + 100 * n + i);
        memcpy(stream + 2, words, sizeof words);
        uint8_t checksum = 0;
        for (int i = 2; i < CAPSULE; i++)
            checksum ^= stream[i];
        stream[0] = 0xA0 | (checksum & 0xF);
        stream[1] = 0x50 | checksum >> 4;
    }
}

/* Feeds the bytes in pieces of random size, and counts the sweeps that are as encoded. */
static int decode(struct rplidar *decoder, const uint8_t *data, size_t bytes)
{
    int sound = 0;
    for (const uint8_t *end = data + bytes; data < end;) {
        const uint8_t *piece_end = data + 1 + random_below(end - data);
        for (struct sweep sweep; rplidar_decode(decoder, &data, piece_end, &sweep);) {
            int n = (sweep.range_mm[0] - 1000) / 100;
            assert_true(sweep.range_mm[39] == sweep.range_mm[0] + 39);
            assert_near(sweep.first_rad, (float)((340 + 36 * n) % 360) * DEGREE, 1e-4F);
            assert_near(sweep.step_rad, 0.9F * DEGREE, 1e-5F);
            sound++;
        }
    }
    return sound;
}

TEST(the_decoder_recovers_from_junk_and_loss)
{
    uint8_t stream[CAPSULES * CAPSULE];
    encode_stream(stream);
    assert_true(decode(&(struct rplidar){0}, stream, sizeof stream) == CAPSULES - 1);

    struct rplidar decoder = {0};
    decode(&decoder, stream, 5 * (size_t)CAPSULE);
    assert_true(decode(&decoder, stream + 6 * (size_t)CAPSULE, 2 * (size_t)CAPSULE) ==
                1); /* one lost */

    for (int round = 0; round < 500; round++) {
        uint8_t junk[700];
        random_fill(junk, sizeof junk);
        decoder = (struct rplidar){0};
        assert_true(decode(&decoder, junk, random_below(sizeof junk)) == 0);
        assert_true(decode(&decoder, stream, sizeof stream) >= CAPSULES - 2);
    }

    stream[10 * CAPSULE + 30] ^= 4;
    assert_true(decode(&(struct rplidar){0}, stream, sizeof stream) == CAPSULES - 3);
}

TEST(a_pose_is_interpolated_but_not_guessed)
{
    struct track track = {0};
    struct pose pose;
    assert_true(!track_pose(&track, BH_SECOND, &pose));
    for (uint64_t ms = 0; ms <= 900; ms += 40)
        track_add(&track, &(struct odometry){.time_ns = ms * BH_MS});
    track_add(&track, &(struct odometry){1000 * BH_MS, {0, 0}, .yaw_rad = 178 * DEGREE});
    track_add(&track, &(struct odometry){1040 * BH_MS, {0.2F, 0}, .yaw_rad = -178 * DEGREE});

    assert_true(track_pose(&track, 1020 * BH_MS, &pose));
    assert_near(pose.yaw_rad, PI_F, 1e-3F);
    assert_near(pose.yaw_rate_rad_s, 100 * DEGREE, 1e-3F);
    assert_true(track_pose(&track, 1080 * BH_MS, &pose));
    assert_near(pose.position.north, 0.4F, 1e-3F);
    assert_true(!track_pose(&track, 1300 * BH_MS, &pose));
}

static struct detector detector;

/* One scan with one return, to the right of an aircraft that faces east. */
static uint32_t sight(uint16_t range_mm, float yaw_rate_rad_s)
{
    struct sweep sweep = {.first_rad = 90 * DEGREE, .step_rad = DEGREE, .range_mm = {range_mm}};
    struct pose pose = {{-100.5F, 7.5F}, 12, 90 * DEGREE, yaw_rate_rad_s};
    detector_begin_scan(&detector);
    detector_add(&detector, &sweep, &pose);
    return detector.scan.count;
}

TEST(only_returns_that_recur_are_reported)
{
    assert_true(sight(20000, 0) == 0 && sight(20000, 0) == 0 && sight(0, 0) == 0);
    assert_true(sight(20000, 0) == 1);
    assert_true(vec_distance(detector.scan.points[0], (struct vec){-120.5F, 7.5F}) < 0.01F);
    assert_true(detector.scan.up_m == 12);

    for (int i = 0; i < 50; i++) {
        assert_true(sight(i % 10 ? 0 : 10000, 0) == 0); /* glints, too far apart in time */
    }
    for (int i = 0; i < 5; i++)
        assert_true(sight(38000, 1) == 0); /* too far to place while turning */
}

TEST(hits_around_the_corner_of_four_cells_count_together)
{
    const struct vec corners[] = {{0.02F, 0.02F}, {-0.02F, 0.02F}, {-0.02F, -0.02F}};
    for (size_t i = 0; i < COUNT(corners); i++) {
        struct pose pose = {.position = vec_add(corners[i], (struct vec){-10, 0})};
        detector_begin_scan(&detector);
        detector_add(&detector, &(struct sweep){.range_mm = {10000}}, &pose);
        assert_int_equal(detector.scan.count, i == 2);
    }
}

TEST(one_scan_confirms_nothing)
{
    struct sweep wall = {.step_rad = 0.9F * DEGREE};
    for (size_t i = 0; i < RPLIDAR_CAPSULE_SAMPLES; i++)
        wall.range_mm[i] = 20000;
    for (int scan = 1; scan <= 3; scan++) {
        detector_begin_scan(&detector);
        detector_add(&detector, &wall, &(struct pose){0});
        assert_int_equal(detector.scan.count > 0, scan == 3);
    }
}

/* Flies at a pole from 30 m at 5 m/s, with the beams falling anywhere in each scan. */
static float range_when_reported_m(struct vec pole, float radius_m)
{
    memset(&detector, 0, sizeof detector);
    for (int scans_left = 60; scans_left > 0; scans_left--) {
        float range_m = 0.5F * (float)scans_left;
        struct sweep sweep = {.first_rad = random_between(-0.45F, 0.45F) * DEGREE};
        if (fabsf(sweep.first_rad) * range_m < radius_m)
            sweep.range_mm[0] = (uint16_t)(1000 * range_m + random_between(-50, 50));
        detector_begin_scan(&detector);
        detector_add(&detector, &sweep,
                     &(struct pose){.position = {pole.north - range_m, pole.east}});
        if (detector.scan.count)
            return range_m;
    }
    return 0;
}

TEST(a_pole_10_cm_wide_is_reported_in_time_to_stop)
{
    for (int round = 0; round < 300; round++)
        assert_true(range_when_reported_m((struct vec){(float)round, 0}, 0.05F) >= 11);
}
