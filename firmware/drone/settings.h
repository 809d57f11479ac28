/* What the build attaches to the drone's programs. The harness reads this header to pack them.
 * Places are metres from the mission's home. */
#pragma once
#include <stdint.h>

enum {
    DRONE_SETTINGS_VERSION = 1,
    DRONE_MAX_OBJECTIVES = 4096,
    DRONE_MAX_ZONES = 64,
    DRONE_MAX_VERTICES = 512,
};

enum objective_kind {
    OBJECTIVE_TAKEOFF = 1, /* climb to up_m */
    OBJECTIVE_WAYPOINT,    /* pass through the place, and stay for hold_s */
    OBJECTIVE_RETURN,      /* fly home at the present height, and land */
    OBJECTIVE_LAND,        /* fly to north_m, east_m at the present height, and land */
};

struct objective {
    uint32_t kind;
    float north_m;
    float east_m;
    float up_m;
    float hold_s;
    float speed_m_s; /* the most over the ground on the way there; zero for the drone's cruise */
};

/* For ground control: a take-off, any waypoints, then a return or a landing.
 * For vision: the waypoints that it pretends to discover, each when the aircraft is near it.
 * Only `count` objectives are attached. */
struct objective_settings {
    uint32_t version;
    uint32_t count;
    struct objective objectives[DRONE_MAX_OBJECTIVES];
};

struct fence_vertex {
    float north_m;
    float east_m;
};

/* A polygon, or with radius_m above zero a circle around its one vertex. */
struct fence_zone {
    uint32_t excludes;
    uint32_t first_vertex;
    uint32_t vertex_count;
    float radius_m;
};

/* For the gateway. The aircraft stays inside every inclusion zone and outside every other. */
struct fence_settings {
    uint32_t version;
    float ceiling_m;
    uint32_t zone_count;
    struct fence_zone zones[DRONE_MAX_ZONES];
    struct fence_vertex vertices[DRONE_MAX_VERTICES];
};

/* What the planner measures ground control's objectives against. */
struct envelope {
    float time_limit_s; /* to be down again, from the planner's start */
    struct objective_settings mission;
};

/* For the planner and the battery fence. */
struct flight_settings {
    struct fence_settings fence;
    struct envelope envelope;
};
