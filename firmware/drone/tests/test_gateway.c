#include "bulkhead.h"
#include "drone/gateway/filter.h"
#include "drone/gateway/telemetry.h"
#include "drone/tests/support.h"

typedef mavlink_command_long_t command_t;
typedef mavlink_set_position_target_local_ned_t setpoint_t;

enum { SENDER = MAV_COMP_ID_PATHPLANNER, FORCE = 21196 };

static const command_t ARM = {.command = MAV_CMD_COMPONENT_ARM_DISARM,
                              .param1 = 1,
                              .target_system = 1,
                              .target_component = 1};
static const setpoint_t SETPOINT = {.x = 5,
                                    .z = -10,
                                    .type_mask = COPTER_POSITION_ONLY,
                                    .target_system = 1,
                                    .target_component = 1,
                                    .coordinate_frame = MAV_FRAME_LOCAL_NED};

static enum filter_verdict check(const uint8_t *frame, size_t bytes)
{
    struct fence_settings fence = square_fence(50);
    add_circle(&fence, (struct cylinder){{20, 20}, 5}, true);
    return filter_check(FILTER_MAY_FLY, &fence, frame, bytes);
}

static enum filter_verdict judge(const mavlink_message_t *message)
{
    struct frame frame = frame_of(message);
    return check(frame.bytes, frame.size);
}

static enum filter_verdict judge_command(uint16_t command, float param1, float param2, float param7)
{
    struct frame frame = frame_of_command(
        SENDER,
        (command_t){.command = command, .param1 = param1, .param2 = param2, .param7 = param7});
    return check(frame.bytes, frame.size);
}

TEST(only_the_listed_commands_pass)
{
    assert_true(judge_command(MAV_CMD_COMPONENT_ARM_DISARM, 1, 0, 0) == FILTER_PASS);
    assert_true(judge_command(MAV_CMD_COMPONENT_ARM_DISARM, 0, FORCE, 0) == FILTER_PARAMETER);
    assert_true(judge_command(MAV_CMD_COMPONENT_ARM_DISARM, 1, FORCE, 0) == FILTER_PARAMETER);
    assert_true(judge_command(MAV_CMD_NAV_TAKEOFF, 0, 0, 10) == FILTER_PASS);
    assert_true(judge_command(MAV_CMD_NAV_TAKEOFF, 0, 0, NAN) == FILTER_PARAMETER);
    for (int mode = 0; mode < 30; mode++)
        assert_true((judge_command(MAV_CMD_DO_SET_MODE, 1, (float)mode, 0) == FILTER_PASS) ==
                    (mode == COPTER_GUIDED));

    int known = 0;
    for (int command = 0; command <= UINT16_MAX; command++)
        known += judge_command((uint16_t)command, 1, 0, 0) != FILTER_COMMAND;
    assert_true(known == 7);
}

TEST(only_a_sound_position_passes)
{
    setpoint_t cases[] = {SETPOINT, SETPOINT, SETPOINT, SETPOINT, SETPOINT, SETPOINT, SETPOINT};
    cases[1].x = NAN;
    cases[2].z = NAN;
    cases[3].z = 1;
    cases[4].vx = 3;
    cases[5].type_mask = 0;
    cases[6].coordinate_frame = MAV_FRAME_BODY_NED;
    for (size_t i = 0; i < COUNT(cases); i++) {
        mavlink_message_t message;
        mavlink_msg_set_position_target_local_ned_encode(1, SENDER, &message, &cases[i]);
        assert_true(judge(&message) == (i == 0 ? FILTER_PASS : FILTER_PARAMETER));
    }
}

TEST(nothing_leads_outside_the_fence)
{
    setpoint_t cases[] = {SETPOINT, SETPOINT, SETPOINT, SETPOINT, SETPOINT};
    cases[0].x = 49.99F;
    cases[1].x = 50.01F;
    cases[2].x = cases[2].y = 22;
    cases[3].z = -100.1F;
    cases[4].z = -INFINITY;
    for (size_t i = 0; i < COUNT(cases); i++) {
        mavlink_message_t message;
        mavlink_msg_set_position_target_local_ned_encode(1, SENDER, &message, &cases[i]);
        assert_true(judge(&message) == (i == 0 ? FILTER_PASS : FILTER_FENCE));
        struct frame frame = frame_of(&message);
        assert_true(filter_check(FILTER_MAY_FLY, NULL, frame.bytes, frame.size) == FILTER_FENCE);
    }
    assert_true(judge_command(MAV_CMD_NAV_TAKEOFF, 0, 0, 101) == FILTER_FENCE);
}

static enum filter_verdict judge_question(uint8_t component, int command, int param1)
{
    struct fence_settings fence = square_fence(50);
    command_t order = {.command = (uint16_t)command, .param1 = (float)param1};
    struct frame frame = frame_of_command(component, order);
    return filter_check(FILTER_MAY_ASK, &fence, frame.bytes, frame.size);
}

TEST(another_partition_may_only_ask_for_two_reports)
{
    enum { OTHER = MAV_COMP_ID_ONBOARD_COMPUTER2, ASK = MAV_CMD_REQUEST_MESSAGE };
    int commands = 0, reports = 0;
    for (int number = 0; number <= UINT16_MAX; number++) {
        commands += judge_question(OTHER, number, 1) != FILTER_COMMAND;
        reports += judge_question(OTHER, ASK, number) == FILTER_PASS;
    }
    assert_true(commands == 1 && reports == 2);
    assert_true(judge_question(SENDER, ASK, MAVLINK_MSG_ID_SYS_STATUS) == FILTER_SENDER);
}

TEST(a_wrong_envelope_is_dropped)
{
    mavlink_message_t message;
    mavlink_msg_command_long_encode(255, SENDER, &message, &ARM);
    assert_true(judge(&message) == FILTER_SENDER);

    command_t broadcast = ARM;
    broadcast.target_system = broadcast.target_component = 0;
    mavlink_msg_command_long_encode(1, SENDER, &message, &broadcast);
    assert_true(judge(&message) == FILTER_TARGET);

    mavlink_command_int_t disarm = {.command = ARM.command, .param2 = FORCE, .target_system = 1};
    mavlink_msg_command_int_encode(1, SENDER, &message, &disarm);
    assert_true(judge(&message) == FILTER_MESSAGE);

    mavlink_set_proto_version(MAVLINK_COMM_0, 1);
    mavlink_msg_command_long_encode(1, SENDER, &message, &ARM);
    mavlink_set_proto_version(MAVLINK_COMM_0, 2);
    assert_true(judge(&message) == FILTER_FRAMING);
}

TEST(a_damaged_frame_is_dropped)
{
    struct frame frame = frame_of_command(SENDER, ARM);
    for (size_t size = 0; size < sizeof frame.bytes; size++)
        assert_true((check(frame.bytes, size) == FILTER_PASS) == (size == frame.size));
    for (int bit = 0; bit < 8 * frame.size; bit++) {
        struct frame damaged = frame;
        damaged.bytes[bit / 8] ^= 1 << bit % 8;
        assert_true(check(damaged.bytes, damaged.size) != FILTER_PASS);
    }
    for (int i = 0; i < 20000; i++) {
        random_fill(frame.bytes, sizeof frame.bytes);
        frame.bytes[0] = MAVLINK_STX;
        frame.bytes[2] = frame.bytes[8] = frame.bytes[9] = 0; /* unsigned, and a low message id */
        assert_true(check(frame.bytes, frame.bytes[1] + MAVLINK_NUM_NON_PAYLOAD_BYTES) !=
                    FILTER_PASS);
    }
}

static unsigned feed(struct telemetry *telemetry, const mavlink_message_t *message, uint64_t now_ms)
{
    struct frame frame = frame_of(message);
    return telemetry_feed(telemetry, frame.bytes, frame.size, now_ms * BH_MS);
}

TEST(odometry_is_carried_to_the_time_of_the_attitude)
{
    struct telemetry telemetry = {0};
    mavlink_message_t message;
    mavlink_msg_attitude_pack(1, 1, &message, 100, 0, 0, 1, 0, 0, 0);
    assert_true(feed(&telemetry, &message, 1000) == 0); /* no position yet */
    mavlink_msg_local_position_ned_pack(1, 1, &message, 32000, 10, 20, -30, 5, 0, 0);
    feed(&telemetry, &message, 2000);
    mavlink_msg_local_position_ned_pack(1, 1, &message, 32000, NAN, 0, 0, 0, 0, 0);
    feed(&telemetry, &message, 2000);

    mavlink_msg_attitude_pack(1, 1, &message, 32100, 0, 0, 1, 0, 0, 0);
    assert_true(feed(&telemetry, &message, 2135) == NEWS_ODOMETRY); /* 35 ms late */
    assert_true(telemetry.odometry.time_ns / BH_MS == 2100);
    assert_near(telemetry.odometry.position.north, 10.5F, 0.001F);
    assert_near(telemetry.odometry.up_m, 30, 0.001F);

    mavlink_msg_attitude_pack(1, 1, &message, 33000, 0, 0, 1, 0, 0, 0);
    assert_true(feed(&telemetry, &message, 3000) == 0); /* the position is stale */
}

enum { ALL_NEWS = NEWS_ODOMETRY | NEWS_STATUS | NEWS_BATTERY };

static unsigned feed_heartbeat(struct telemetry *telemetry, uint32_t mode, uint64_t now_ms)
{
    mavlink_message_t message;
    mavlink_msg_heartbeat_pack(1, 1, &message, 0, 0, 0, mode, 0);
    return feed(telemetry, &message, now_ms);
}

static unsigned feed_system(struct telemetry *telemetry, uint64_t now_ms)
{
    mavlink_message_t message;
    mavlink_msg_sys_status_encode(1, 1, &message, &(mavlink_sys_status_t){.battery_remaining = 80});
    return feed(telemetry, &message, now_ms);
}

static unsigned feed_everything(struct telemetry *telemetry, uint32_t boot_ms, uint64_t now_ms)
{
    mavlink_message_t message;
    mavlink_msg_local_position_ned_pack(1, 1, &message, boot_ms, 1, 2, -3, 0, 0, 0);
    unsigned news = feed(telemetry, &message, now_ms);
    mavlink_msg_attitude_pack(1, 1, &message, boot_ms, 0, 0, 1, 0, 0, 0);
    news |= feed(telemetry, &message, now_ms);
    news |= feed_heartbeat(telemetry, COPTER_GUIDED, now_ms);
    return news | feed_system(telemetry, now_ms);
}

static void probe_and_answer(struct telemetry *telemetry, uint64_t now_ms, uint64_t round_trip_ms)
{
    struct frame probe;
    assert_true(telemetry_probe(telemetry, now_ms * BH_MS, &probe));
    mavlink_message_t message;
    mavlink_timesync_t answer = {.tc1 = 1, .ts1 = (int64_t)(now_ms * BH_MS)};
    mavlink_msg_timesync_encode(1, 1, &message, &answer);
    feed(telemetry, &message, now_ms + round_trip_ms);
}

TEST(a_backlog_is_no_news)
{
    struct telemetry telemetry = {0};
    assert_true(feed_everything(&telemetry, 40000, 1000) == ALL_NEWS);
    assert_false(telemetry_probe(&telemetry, 1000 * BH_MS, &(struct frame){0}));
    assert_true(feed_everything(&telemetry, 40100, 9000) == 0);
    probe_and_answer(&telemetry, 9000, 3000); /* the answer has queued too */
    assert_true(feed_everything(&telemetry, 48000, 12000) == 0);
    assert_true(feed_everything(&telemetry, 51100, 12100) == ALL_NEWS);
}

TEST(a_restarted_clock_is_believed_after_a_prompt_answer)
{
    struct telemetry telemetry = {0};
    feed_everything(&telemetry, 40000, 1000);
    assert_true(feed_everything(&telemetry, 3000, 9000) == 0);
    probe_and_answer(&telemetry, 9000, 80);
    assert_true(feed_everything(&telemetry, 3100, 9100) == ALL_NEWS);
    assert_true(telemetry.odometry.time_ns == 9100 * BH_MS);
}

TEST(an_old_mode_is_not_passed_on_after_an_outage)
{
    struct telemetry telemetry = {0};
    feed_everything(&telemetry, 40000, 1000);
    assert_true(feed_system(&telemetry, 9000) == NEWS_BATTERY);
    assert_true(feed_heartbeat(&telemetry, COPTER_RTL, 9100) == NEWS_STATUS);
    assert_true(telemetry.status.flags == (AUTOPILOT_READY | AUTOPILOT_RETURNING));
    feed_heartbeat(&telemetry, COPTER_RTL, 15000);
    assert_true(telemetry.status.flags == AUTOPILOT_RETURNING);
}

TEST(status_survives_junk)
{
    struct telemetry telemetry = {0};
    mavlink_message_t message;
    mavlink_msg_heartbeat_pack(2, 1, &message, 0, 0, MAV_MODE_FLAG_SAFETY_ARMED, COPTER_GUIDED, 0);
    assert_true(feed(&telemetry, &message, 1) == 0); /* another vehicle */

    mavlink_msg_heartbeat_pack(1, 1, &message, 0, 0, MAV_MODE_FLAG_SAFETY_ARMED, COPTER_GUIDED, 0);
    for (int round = 0; round < 300; round++) {
        uint8_t junk[1000];
        random_fill(junk, sizeof junk);
        assert_true(telemetry_feed(&telemetry, junk, sizeof junk, 1) == 0);
        unsigned news = 0;
        for (int i = 0; i < 30; i++) /* a false start swallows up to 280 bytes */
            news = feed(&telemetry, &message, 1);
        assert_true(news == NEWS_STATUS);
    }
    assert_true(telemetry.status.flags == (AUTOPILOT_ARMED | AUTOPILOT_GUIDED));
}
