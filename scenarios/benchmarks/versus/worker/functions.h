/* The drone's functions as workloads. Places are whole metres, so that no checksum turns on how a
 * float was rounded. benchmarks/workloads_drone.py says what is due from each. */
#pragma once
#include "drone/common/uplink.h"
#include "drone/planner/map.h"

uint64_t drone_rrt(uint32_t seed);
uint64_t drone_map(uint32_t seed);
uint64_t drone_detector(uint32_t seed);
uint64_t drone_geometry(uint32_t seed);
uint64_t drone_filter(uint32_t seed);
uint64_t drone_uplink(uint32_t seed);

/* Fills the scan with MAP_POINTS points. */
void draw_scan(struct scan *scan, uint32_t *state);

/* Makes the map of this scan alone. */
void map_anew(struct map *map, const struct scan *scan);

/* The square of the clearance, up to that of MAP_REACH_M. */
uint32_t clearance2(const struct map *map, struct vec place);

/* Gives ground control a mission of UPLINK_OBJECTIVES. Returns a checksum of the orders taken. */
uint64_t upload_mission(struct uplink *uplink, uint32_t seed);

uint64_t fold_item(uint64_t checksum, const struct mission_item *item);
