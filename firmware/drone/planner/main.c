/* The planner: objectives and obstacles in, MAVLink for the gateway out. */
#include "drone/common/copter.h"
#include "drone/common/program.h"
#include "drone/common/sightings.h"
#include "drone/planner/orders.h"

enum { SCANS_PER_JOB = 3, OBJECTIVES_PER_JOB = 4, COMPONENT = MAV_COMP_ID_PATHPLANNER };

static struct bh_topic odometry_topic, status_topic, obstacles_topic, recall_topic, mission_topic;
static sightings from_vision;
static struct bh_topic wanted_topic, mavlink_topic;
static struct map map;
static struct view view;
static struct mission mission;
static struct orders orders;
static struct situation situation;

static void receive_from_safety(void)
{
    receive_newest(&odometry_topic, &situation.odometry, sizeof situation.odometry);
    receive_newest(&status_topic, &situation.status, sizeof situation.status);
    situation.is_recalled |=
        receive_newest(&recall_topic, &situation.recall, sizeof situation.recall);

    for (int i = 0; i < SCANS_PER_JOB; i++) {
        struct scan scan;
        struct bh_message_info info;
        int size = bh_receive(&obstacles_topic, &scan, sizeof scan, &info);
        if (size == BH_E_EMPTY)
            return;
        if (size >= (int)offsetof(struct scan, points) && (size_t)size == scan_bytes(&scan)) {
            if (i == 0) /* once a job, for its cost */
                map_forget(&map, &scan);
            map_add(&map, &scan);
            view_update(&view, &scan);
            situation.scanned_ns = info.sent_ns;
        }
    }
}

/* Ground control and Linux have a way in each, so that neither can crowd out the other. */
static void receive_objectives(void)
{
    struct mission_item item;
    if (receive_newest(&mission_topic, &item, sizeof item))
        mission_offer_item(&mission, &item);

    for (int i = 0; i < OBJECTIVES_PER_JOB; i++) {
        struct objective objective;
        int size = sightings_receive(&from_vision, &objective);
        if (size == BH_E_EMPTY)
            return;
        if (size != sizeof objective)
            objective = (struct objective){0}; /* to be refused like any other junk */
        detours_offer(&mission.detours, &objective, mission.navigator.fence,
                      situation.odometry.position);
    }
}

static struct frame frame_of_setpoint(struct position setpoint)
{
    mavlink_set_position_target_local_ned_t target = {
        .time_boot_ms = (uint32_t)(situation.now_ns / BH_MS),
        .target_system = COPTER_SYSTEM,
        .target_component = COPTER_COMPONENT,
        .coordinate_frame = MAV_FRAME_LOCAL_NED,
        .type_mask = COPTER_POSITION_ONLY,
        .x = setpoint.place.north,
        .y = setpoint.place.east,
        .z = -setpoint.up_m,
    };
    mavlink_message_t message;
    mavlink_msg_set_position_target_local_ned_encode(COPTER_SYSTEM, COMPONENT, &message, &target);
    return frame_of(&message);
}

static void send_order(enum order order)
{
    const mavlink_command_long_t commands[] = {
        [ORDER_GUIDED] = {.command = MAV_CMD_DO_SET_MODE,
                          .param1 = MAV_MODE_FLAG_CUSTOM_MODE_ENABLED,
                          .param2 = COPTER_GUIDED},
        [ORDER_ARM] = {.command = MAV_CMD_COMPONENT_ARM_DISARM, .param1 = 1},
        [ORDER_TAKE_OFF] = {.command = MAV_CMD_NAV_TAKEOFF, .param7 = orders.setpoint.up_m},
        [ORDER_SPEED] = {.command = MAV_CMD_DO_CHANGE_SPEED,
                         .param1 = 1,
                         .param2 = orders.speed_m_s,
                         .param3 = -1},
        [ORDER_LAND] = {.command = MAV_CMD_NAV_LAND},
    };
    struct frame frame = order == ORDER_SETPOINT ? frame_of_setpoint(orders.setpoint)
                                                 : frame_of_command(COMPONENT, commands[order]);
    bh_publish(&mavlink_topic, frame.bytes, frame.size);
}

int main(void)
{
    const struct flight_settings *settings = load_flight();
    if (!settings || !subscribe(&odometry_topic, "odometry") ||
        !subscribe(&status_topic, "status") || !subscribe(&obstacles_topic, "obstacles") ||
        !subscribe(&recall_topic, "recall") || !subscribe(&mission_topic, "mission") ||
        !sightings_open(&from_vision, false) || !advertise(&wanted_topic, "wanted") ||
        !advertise(&mavlink_topic, "mavlink"))
        return 1;
    mission_init(&mission, settings, &map, &view);

    for (;;) {
        bh_next_period();
        receive_from_safety();
        receive_objectives();
        situation.now_ns = bh_now_ns();
        mission_step(&mission, &situation);
        enum order order = orders_next(&orders, &mission, &situation);
        if (order != ORDER_NONE)
            send_order(order);
        if (mission_wants_item(&mission)) {
            struct mission_request request = {mission.next_index};
            bh_publish(&wanted_topic, &request, sizeof request);
        }
    }
}
