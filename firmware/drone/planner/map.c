#include "drone/planner/map.h"

enum {
    STEPS_PER_M = 256 / MAP_TILE_SIDE,
    MAX_TOP_M = UINT16_MAX / 10,
    TILE_WORK = 12,
    CELL_WORK = 45,
};

static const float OVERFLIGHT_M = 3;
static const float LOOKED_PAST_M = 2;
static const float TILE_RADIUS_M = MAP_TILE_SIDE * 0.7072F;

static int tile_index(float metres)
{
    return (int)floorf(metres / MAP_TILE_SIDE);
}

static struct vec tile_corner(const struct tile *tile)
{
    return (struct vec){(float)tile->row * MAP_TILE_SIDE, (float)tile->column * MAP_TILE_SIDE};
}

static struct vec tile_centre(const struct tile *tile)
{
    return vec_add(tile_corner(tile), (struct vec){MAP_TILE_SIDE / 2.0F, MAP_TILE_SIDE / 2.0F});
}

static struct vec cell_place(const struct tile *tile, const struct cell *cell)
{
    struct vec within = vec_scale((struct vec){cell->north, cell->east}, 1.0F / STEPS_PER_M);
    return vec_add(tile_corner(tile), within);
}

static struct tile *farthest_tile(struct map *map, struct vec point)
{
    struct tile *farthest = map->tiles;
    float farthest2 = 0;
    for (struct tile *tile = map->tiles; tile < map->tiles + map->tile_count; tile++) {
        float distance2 = vec_distance2(tile_corner(tile), point);
        if (distance2 > farthest2) {
            farthest = tile;
            farthest2 = distance2;
        }
    }
    return farthest;
}

/* `last` is the previous point's tile, or NULL: a scan's points come in order. */
static struct tile *tile_for(struct map *map, struct vec point, struct tile *last)
{
    int row = tile_index(point.north);
    int column = tile_index(point.east);
    if (last && last->row == row && last->column == column)
        return last;
    for (size_t i = map->tile_count; i-- > 0;) {
        if (map->tiles[i].row == row && map->tiles[i].column == column)
            return &map->tiles[i];
    }
    struct tile *tile =
        map->tile_count < MAP_TILES ? &map->tiles[map->tile_count++] : farthest_tile(map, point);
    tile->row = (int16_t)row;
    tile->column = (int16_t)column;
    tile->occupied = 0;
    return tile;
}

static uint8_t steps(float within_tile_m)
{
    return (uint8_t)lesser(greater(within_tile_m * STEPS_PER_M, 0), UINT8_MAX);
}

static uint16_t height_dm(const struct scan *scan)
{
    return (uint16_t)(10 * lesser(greater(scan->up_m, 0), MAX_TOP_M));
}

void map_add(struct map *map, const struct scan *scan)
{
    uint16_t top_dm = height_dm(scan);
    struct tile *tile = NULL;
    for (uint32_t i = 0; i < scan->count && i < SCAN_MAX_POINTS; i++) {
        if (!vec_is_sane(scan->points[i]))
            continue;
        tile = tile_for(map, scan->points[i], tile);
        struct vec within = vec_sub(scan->points[i], tile_corner(tile));
        struct cell seen = {steps(within.north), steps(within.east), top_dm, 0};
        int index = seen.north / STEPS_PER_M * MAP_TILE_SIDE + seen.east / STEPS_PER_M;
        if (tile->occupied >> index & 1 && tile->cells[index].top_dm > top_dm)
            seen.top_dm = tile->cells[index].top_dm;
        tile->cells[index] = seen;
        tile->occupied |= 1ULL << index;
    }
}

/* The neighbouring sectors count too, as the aircraft moves during a scan. */
static bool looked_through(const struct scan *scan, struct vec point)
{
    struct vec offset = vec_sub(point, scan->origin);
    float needed_steps = (vec_length(offset) + LOOKED_PAST_M) * SCAN_STEPS_PER_M;
    unsigned first = scan_sector_towards(offset) + SCAN_SECTORS - 1;
    for (unsigned sector = first; sector < first + 3; sector++) {
        if ((float)scan->clear[sector % SCAN_SECTORS] < needed_steps)
            return false;
    }
    return true;
}

static void forget_in_tile(struct tile *tile, const struct scan *scan)
{
    uint16_t up_dm = height_dm(scan);
    for (uint64_t left = tile->occupied; left; left &= left - 1) {
        int index = __builtin_ctzll(left);
        struct cell *cell = &tile->cells[index];
        /* From above the height at which it was seen, the beam may merely pass over its top. */
        if (up_dm <= cell->top_dm && looked_through(scan, cell_place(tile, cell)) &&
            ++cell->misses == MAP_FORGETTING_MISSES)
            tile->occupied &= ~(1ULL << index);
    }
}

void map_forget(struct map *map, const struct scan *scan)
{
    if (!vec_is_sane(scan->origin))
        return;
    float reach_m = 0;
    for (size_t i = 0; i < SCAN_SECTORS; i++)
        reach_m = greater(reach_m, (float)scan->clear[i] / SCAN_STEPS_PER_M + TILE_RADIUS_M);
    for (size_t i = map->tile_count; i-- > 0;) {
        struct tile *tile = &map->tiles[i];
        if (vec_distance2(tile_centre(tile), scan->origin) > reach_m * reach_m)
            continue;
        forget_in_tile(tile, scan);
        if (!tile->occupied)
            *tile = map->tiles[--map->tile_count];
    }
}

/* A walk over the points that block a height and may lie within reach of a segment. */
struct walk {
    struct vec from, to;
    float tile_reach2;
    int first_row, last_row, first_column, last_column;
    int min_top_dm;
    const struct tile *tile, *next_tile, *end;
    uint64_t cells_left;
};

static struct walk walk_near(const struct map *map, struct vec from, struct vec to, float up_m,
                             float reach_m, unsigned *work)
{
    *work += TILE_WORK * (unsigned)map->tile_count;
    return (struct walk){
        .from = from,
        .to = to,
        .tile_reach2 = (reach_m + TILE_RADIUS_M) * (reach_m + TILE_RADIUS_M),
        .first_row = tile_index(lesser(from.north, to.north) - reach_m),
        .last_row = tile_index(greater(from.north, to.north) + reach_m),
        .first_column = tile_index(lesser(from.east, to.east) - reach_m),
        .last_column = tile_index(greater(from.east, to.east) + reach_m),
        .min_top_dm = (int)(10 * (up_m - OVERFLIGHT_M)),
        .next_tile = map->tiles,
        .end = map->tiles + map->tile_count,
    };
}

static bool walk_to_next_tile(struct walk *walk, unsigned *work)
{
    for (const struct tile *tile = walk->next_tile; tile < walk->end; tile++) {
        if (tile->row < walk->first_row || tile->row > walk->last_row ||
            tile->column < walk->first_column || tile->column > walk->last_column)
            continue;
        *work += CELL_WORK;
        if (segment_distance2(walk->from, walk->to, tile_centre(tile)) <= walk->tile_reach2) {
            walk->tile = tile;
            walk->next_tile = tile + 1;
            walk->cells_left = tile->occupied;
            return true;
        }
    }
    return false;
}

static bool walk_next(struct walk *walk, struct vec *point, unsigned *work)
{
    while (walk->cells_left || walk_to_next_tile(walk, work)) {
        const struct cell *cell = &walk->tile->cells[__builtin_ctzll(walk->cells_left)];
        walk->cells_left &= walk->cells_left - 1;
        *work += CELL_WORK;
        if (cell->top_dm >= walk->min_top_dm) {
            *point = cell_place(walk->tile, cell);
            return true;
        }
    }
    return false;
}

float map_clearance_m(const struct map *map, struct vec point, float up_m, float limit_m,
                      unsigned *work)
{
    float nearest2 = limit_m * limit_m;
    struct walk walk = walk_near(map, point, point, up_m, limit_m, work);
    for (struct vec hazard; walk_next(&walk, &hazard, work);)
        nearest2 = lesser(nearest2, vec_distance2(hazard, point));
    return sqrtf(nearest2);
}

bool map_allows(const struct map *map, struct vec from, struct vec to, float up_m,
                const struct margin *margin, unsigned *work)
{
    float reach_m = margin->distance_m * margin->strictness;
    struct walk walk = walk_near(map, from, to, up_m, reach_m, work);
    for (struct vec hazard; walk_next(&walk, &hazard, work);) {
        float distance2 = segment_distance2(from, to, hazard);
        if (distance2 < reach_m * reach_m &&
            sqrtf(distance2) < margin_needed_m(margin, vec_distance(hazard, margin->start),
                                               vec_distance(hazard, margin->goal)))
            return false;
    }
    return true;
}
