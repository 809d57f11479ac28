/* What travels on the drone's topics. Each size is within its topic's `size` in rules.toml.
 *
 *   odometry    struct odometry          gateway -> obstacles, planner, battery, vision
 *   status      struct autopilot_status  gateway -> planner
 *   battery     struct battery_level     gateway -> battery
 *   mavlink     one MAVLink 2 frame      planner -> gateway
 *   obstacles   struct scan              obstacles -> planner
 *   recall      struct recall            battery, altimeter -> planner
 *   wanted      struct mission_request   planner -> ground-control
 *   mission     struct mission_item      ground-control -> planner
 *   objectives  struct objective         vision -> planner */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "drone/common/geometry.h"
#include "drone/settings.h"

struct odometry {
    uint64_t time_ns; /* when it was true, by bh_now_ns */
    struct vec position;
    struct vec velocity;
    float up_m;
    float yaw_rad; /* clockwise from north */
};
_Static_assert(sizeof(struct odometry) == 32, "topic odometry");

enum autopilot_flag {
    AUTOPILOT_READY = 1, /* its checks before arming pass */
    AUTOPILOT_ARMED = 2,
    AUTOPILOT_GUIDED = 4,
    AUTOPILOT_LANDING = 8,
    AUTOPILOT_RETURNING = 16,
};

struct autopilot_status {
    uint32_t flags;
};
_Static_assert(sizeof(struct autopilot_status) <= 16, "topic status");

struct battery_level {
    uint32_t percent;
};
_Static_assert(sizeof(struct battery_level) <= 16, "topic battery");

enum recall_cause {
    RECALL_BATTERY,  /* the charge left is only just enough for the way */
    RECALL_ALTITUDE, /* the barometer contradicts the autopilot */
};

/* Go home, or on to the mission's landing. */
struct recall {
    uint32_t percent;
    uint16_t goes_on;
    uint16_t cause;
};
_Static_assert(sizeof(struct recall) <= 16, "topic recall");

enum { SCAN_MAX_POINTS = 246, SCAN_SECTORS = 64, SCAN_STEPS_PER_M = 4 };

/* Points on obstacles' surfaces, at most one to a square metre. Only `count` of them are sent.
 * `clear` is how far from `origin` the air was seen to be empty, in sectors clockwise from north.
 * It is in steps of a quarter of a metre, and zero for a sector that was not swept. */
struct scan {
    float up_m; /* the height at which they were seen */
    uint32_t count;
    struct vec origin;
    uint8_t clear[SCAN_SECTORS];
    struct vec points[SCAN_MAX_POINTS];
};
_Static_assert(sizeof(struct scan) <= 2048, "topic obstacles");

/* For any bearing within a few turns of north. */
static inline unsigned scan_sector(float bearing_rad)
{
    return (unsigned)(int)floorf(bearing_rad * (SCAN_SECTORS / (2 * PI_F))) % SCAN_SECTORS;
}

static inline unsigned scan_sector_towards(struct vec offset)
{
    return scan_sector(atan2f(offset.east, offset.north));
}

static inline size_t scan_bytes(const struct scan *scan)
{
    return offsetof(struct scan, points) + scan->count * sizeof scan->points[0];
}

struct mission_request {
    uint32_t index;
};
_Static_assert(sizeof(struct mission_request) <= 16, "topic wanted");

struct mission_item {
    uint32_t index;
    struct objective objective;
};
_Static_assert(sizeof(struct mission_item) <= 32, "topic mission");
_Static_assert(sizeof(struct objective) <= 64, "topic objectives");
