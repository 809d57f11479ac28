#include "functions.h"

#include <string.h>

#include "../../workloads/common.h"
#include "../sizes.h"
#include "drone/common/copter.h"
#include "drone/gateway/filter.h"
#include "drone/obstacles/detector.h"
#include "drone/planner/rrt.h"

enum { UP_M = 10, FIELD_M = 60, GATE_M = 24, GATES = 2 * FIELD_M / GATE_M, WALL_SPACING_M = 40 };
enum { MOST_SEARCHES = 16 };
enum { CAPSULES_A_SCAN = 10, BEAMS = CAPSULES_A_SCAN * RPLIDAR_CAPSULE_SAMPLES, SCANS = 3 };

static struct map own_map;
static struct scan own_scan;

static const struct fence_settings square = {
    DRONE_SETTINGS_VERSION,
    100,
    1,
    {{.vertex_count = 4}},
    {{-FIELD_M, -FIELD_M}, {-FIELD_M, FIELD_M}, {FIELD_M, FIELD_M}, {FIELD_M, -FIELD_M}}};

/* An L, less a circle. */
static const struct fence_settings yard = {
    DRONE_SETTINGS_VERSION,
    100,
    2,
    {{.vertex_count = 6}, {.excludes = 1, .first_vertex = 6, .vertex_count = 1, .radius_m = 10}},
    {{-50, -50}, {-50, 50}, {10, 50}, {10, 10}, {50, 10}, {50, -50}, {-20, -20}}};

static struct vec draw_place(uint32_t *state)
{
    float north = (float)(draw(state) % (2 * FIELD_M)) - FIELD_M;
    return (struct vec){north, (float)(draw(state) % (2 * FIELD_M)) - FIELD_M};
}

static uint64_t fold_whole(uint64_t checksum, float value)
{
    return fold(checksum, (uint64_t)llroundf(value));
}

void draw_scan(struct scan *scan, uint32_t *state)
{
    scan->up_m = UP_M;
    for (scan->count = 0; scan->count < MAP_POINTS; scan->count++)
        scan->points[scan->count] = draw_place(state);
}

void map_anew(struct map *map, const struct scan *scan)
{
    map->tile_count = 0;
    map_add(map, scan);
}

uint32_t clearance2(const struct map *map, struct vec place)
{
    float clearance_m = map_clearance_m(map, place, UP_M, MAP_REACH_M, &(unsigned){0});
    return (uint32_t)lroundf(clearance_m * clearance_m);
}

uint64_t drone_map(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    draw_scan(&own_scan, &state);
    map_anew(&own_map, &own_scan);
    for (unsigned query = 0; query < MAP_QUERIES; query++)
        checksum = fold(checksum, clearance2(&own_map, draw_place(&state)));
    return checksum;
}

static float wall_north_m(unsigned wall)
{
    return WALL_SPACING_M * ((float)wall - (RRT_WALLS - 1) / 2.0F);
}

/* Walls cross the whole field, each with one gate open. The checksum is of where the route passes
 * them, which no choice of the planner's can change. */
uint64_t drone_rrt(uint32_t seed)
{
    static struct rrt rrt;
    uint32_t state = seed;
    own_scan.up_m = UP_M;
    own_scan.count = 0;
    for (unsigned wall = 0; wall < RRT_WALLS; wall++) {
        unsigned gate = draw(&state) % 2 + wall % 2 * (GATES - 2);
        for (unsigned along_m = 0; along_m <= 2 * FIELD_M; along_m += 2)
            if (along_m <= gate * GATE_M || along_m >= (gate + 1) * GATE_M)
                own_scan.points[own_scan.count++] =
                    (struct vec){wall_north_m(wall), (float)along_m - FIELD_M};
    }
    map_anew(&own_map, &own_scan);
    struct airspace space = {&square, &own_map, UP_M, {3, 0.97F, {-50, 0}, {50, 0}, false}, 0};
    /* One search in ten runs out of samples. The navigator then tries again too. */
    unsigned searches = 0;
    do
        rrt_start(&rrt, &space, seed + searches++);
    while (rrt_resume(&rrt, UINT32_MAX) != RRT_FOUND && searches < MOST_SEARCHES);
    if (rrt.state != RRT_FOUND)
        return seed;

    const struct vec *first = rrt.route.points, *last = first + rrt.route.count - 1;
    uint64_t checksum = fold_whole(fold_whole(seed, first->north), last->north);
    for (unsigned wall = 0; wall < RRT_WALLS; wall++) {
        for (const struct vec *from = first; from < last; from++) {
            float before_m = wall_north_m(wall) - from[0].north;
            float after_m = from[1].north - wall_north_m(wall);
            if ((before_m > 0) != (after_m >= 0))
                continue;
            struct vec crossing = vec_between(from[0], from[1], before_m / (before_m + after_m));
            checksum = fold_whole(checksum, floorf((crossing.east + FIELD_M) / GATE_M));
        }
    }
    return checksum;
}

/* One turn of the LiDAR. The poles are evenly spread, and too far apart to share a cell. */
static void encode_turn(uint8_t *capsule, uint32_t state)
{
    for (unsigned n = 0; n < CAPSULES_A_SCAN; n++, capsule += RPLIDAR_CAPSULE_BYTES) {
        uint16_t words[1 + RPLIDAR_CAPSULE_SAMPLES] = {(uint16_t)(n * 360 / CAPSULES_A_SCAN * 64)};
        for (unsigned beam = 0; beam < RPLIDAR_CAPSULE_SAMPLES; beam += BEAMS / DETECTOR_POLES)
            words[1 + beam] = (uint16_t)(1000 * (25 + draw(&state) % 15));
        memcpy(capsule + 2, words, sizeof words);
        uint8_t parity = 0;
        for (unsigned at = 2; at < RPLIDAR_CAPSULE_BYTES; at++)
            parity ^= capsule[at];
        capsule[0] = 0xA0 | (parity & 0xF);
        capsule[1] = 0x50 | parity >> 4;
    }
}

/* From the LiDAR's bytes to obstacles, which only the third scan confirms. */
uint64_t drone_detector(uint32_t seed)
{
    static struct detector detector;
    const struct pose pose = {{0.5F, 0.5F}, UP_M, 0, 0};
    uint8_t turn[CAPSULES_A_SCAN * RPLIDAR_CAPSULE_BYTES];
    struct rplidar decoder = {0};
    uint64_t checksum = seed;
    memset(&detector, 0, sizeof detector);
    encode_turn(turn, seed);
    for (unsigned sweeps = 0, turns = 0; turns <= SCANS; turns++) {
        const uint8_t *data = turn;
        const uint8_t *end = turn + (turns < SCANS ? sizeof turn : RPLIDAR_CAPSULE_BYTES);
        for (struct sweep sweep; rplidar_decode(&decoder, &data, end, &sweep);) {
            if (sweeps++ % CAPSULES_A_SCAN == 0)
                detector_begin_scan(&detector);
            detector_add(&detector, &sweep, &pose);
            if (sweeps % CAPSULES_A_SCAN == 0)
                checksum = fold(checksum, detector.scan.count);
        }
    }
    for (unsigned i = 0; i < detector.scan.count; i++) {
        struct vec offset = vec_sub(detector.scan.points[i], pose.position);
        long beam = lroundf(atan2f(offset.east, offset.north) * BEAMS / (2 * PI_F));
        checksum = fold_whole(fold(checksum, (uint64_t)(beam + BEAMS) % BEAMS), vec_length(offset));
    }
    return checksum;
}

uint64_t drone_geometry(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned point = 0; point < GEOMETRY_POINTS; point++)
        checksum =
            fold_whole(checksum, fence_clearance_m(&yard, draw_place(&state), &(unsigned){0}));
    return checksum;
}

static struct frame setpoint_frame(struct vec place)
{
    mavlink_message_t message;
    mavlink_set_position_target_local_ned_t set = {.target_system = COPTER_SYSTEM,
                                                   .target_component = COPTER_COMPONENT,
                                                   .coordinate_frame = MAV_FRAME_LOCAL_NED,
                                                   .type_mask = COPTER_POSITION_ONLY,
                                                   .x = place.north,
                                                   .y = place.east,
                                                   .z = -UP_M};
    mavlink_msg_set_position_target_local_ned_encode(COPTER_SYSTEM, MAV_COMP_ID_ONBOARD_COMPUTER,
                                                     &message, &set);
    return frame_of(&message);
}

/* In turn: a setpoint, an order to arm or disarm, and a setpoint with a bit changed. */
uint64_t drone_filter(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned number = 0; number < FILTER_FRAMES; number++) {
        struct vec place = vec_add(draw_place(&state), (struct vec){0.5F, 0.5F});
        mavlink_command_long_t arming = {.command = MAV_CMD_COMPONENT_ARM_DISARM,
                                         .param1 = place.north > 0 ? 1 : 0};
        struct frame frame = number % 3 == 1
                                 ? frame_of_command(MAV_COMP_ID_ONBOARD_COMPUTER, arming)
                                 : setpoint_frame(place);
        frame.bytes[MAVLINK_NUM_HEADER_BYTES] ^= number % 3 == 2;
        checksum = fold(checksum, filter_check(FILTER_MAY_FLY, &yard, frame.bytes, frame.size));
    }
    return checksum;
}

uint64_t upload_mission(struct uplink *uplink, uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    uplink->orders_taken = uplink->served = uplink->count = 0;
    for (uint32_t index = 0; index <= UPLINK_OBJECTIVES; index++) {
        struct vec place = draw_place(&state);
        struct station_order order = {STATION_VERSION,
                                      index < UPLINK_OBJECTIVES ? STATION_OBJECTIVE : STATION_START,
                                      index,
                                      index,
                                      {OBJECTIVE_WAYPOINT, place.north, place.east, UP_M, 0, 0}};
        if (uplink_take(uplink, &order) == UPLINK_TAKEN)
            checksum = fold(checksum, (uint64_t)uplink_fingerprint(&order));
    }
    return checksum;
}

uint64_t fold_item(uint64_t checksum, const struct mission_item *item)
{
    return fold_whole(fold_whole(checksum, item->objective.north_m), item->objective.east_m);
}

uint64_t drone_uplink(uint32_t seed)
{
    static struct uplink uplink;
    uint64_t checksum = upload_mission(&uplink, seed);
    struct mission_item item;
    for (uint32_t index = 0; index < UPLINK_OBJECTIVES && uplink_serve(&uplink, index, &item);
         index++)
        checksum = fold_item(checksum, &item);
    return checksum;
}
