/* The surfaces that the LiDAR has seen: at most a point to a square metre, in tiles of 8 m.
 *
 * Obstacles stand on the ground, so a point blocks all heights up to a margin above the greatest
 * at which it was seen. It stays while it is out of sight, and goes once the LiDAR has looked
 * through it for long enough. A full map gives up its farthest tile. All zeros is an empty map.
 * Queries add their cost, in rough instructions, to `*work`. */
#pragma once
#include "drone/common/margin.h"
#include "drone/common/messages.h"

enum {
    MAP_TILES = 448,
    MAP_TILE_SIDE = 8,
    MAP_FORGETTING_MISSES = 50, /* a far pole 5 cm wide is hit in one scan of twelve */
};

struct map {
    size_t tile_count;
    struct tile {
        int16_t row, column; /* northwards and eastwards, in tiles from home */
        uint64_t occupied;   /* a bit for each cell */
        struct cell {
            uint8_t north, east; /* within the tile, in 256ths of its side */
            uint16_t top_dm;
            uint8_t misses; /* scans that have looked through it since it was last seen */
        } cells[MAP_TILE_SIDE * MAP_TILE_SIDE];
    } tiles[MAP_TILES];
};

/* Points that are not numbers are left out. */
void map_add(struct map *map, const struct scan *scan);

/* Counts a miss for each point that this scan should have met, and did not. */
void map_forget(struct map *map, const struct scan *scan);

/* The distance to the nearest point that blocks this height, or `limit_m` if that is less. */
float map_clearance_m(const struct map *map, struct vec point, float up_m, float limit_m,
                      unsigned *work);

/* Whether the level segment keeps its margin from every point that blocks this height. */
bool map_allows(const struct map *map, struct vec from, struct vec to, float up_m,
                const struct margin *margin, unsigned *work);
