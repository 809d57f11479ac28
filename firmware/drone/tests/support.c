#include "drone/tests/support.h"

#include <stdio.h>
#include <string.h>

#include "lib/api/backend.h"

char logged[16384];

void backend_log(const char *line, size_t bytes)
{
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%.*s\n", (int)bytes, line);
}

float random_between(float least, float most)
{
    return least + (most - least) * (float)random_below(UINT32_MAX) / (float)UINT32_MAX;
}

void map_cylinder(struct map *map, struct cylinder cylinder, float up_m)
{
    struct scan scan = {.up_m = up_m, .count = SCAN_MAX_POINTS};
    for (int i = 0; i < SCAN_MAX_POINTS; i++) {
        struct vec outwards = vec_bearing(2 * PI_F * (float)i / SCAN_MAX_POINTS);
        scan.points[i] = vec_add(cylinder.centre, vec_scale(outwards, cylinder.radius_m));
    }
    map_add(map, &scan);
}

struct scan empty_scan(struct vec origin, float up_m, float clear_m)
{
    struct scan scan = {.up_m = up_m, .origin = origin};
    memset(scan.clear, (int)(clear_m * SCAN_STEPS_PER_M), sizeof scan.clear);
    return scan;
}

struct fence_settings square_fence(float half_side_m)
{
    float h = half_side_m;
    return (struct fence_settings){
        .version = DRONE_SETTINGS_VERSION,
        .ceiling_m = 100,
        .zone_count = 1,
        .zones = {{.vertex_count = 4}},
        .vertices = {{-h, -h}, {-h, h}, {h, h}, {h, -h}},
    };
}

struct fence_settings hairpin_fence(void)
{
    return (struct fence_settings){
        .version = DRONE_SETTINGS_VERSION,
        .ceiling_m = 100,
        .zone_count = 1,
        .zones = {{.vertex_count = 8}},
        .vertices =
            {{-8, -8}, {208, -8}, {208, 88}, {-8, 88}, {-8, 72}, {192, 72}, {192, 8}, {-8, 8}},
    };
}

void add_circle(struct fence_settings *fence, struct cylinder circle, bool excludes)
{
    const struct fence_zone *last = &fence->zones[fence->zone_count - 1];
    uint32_t vertex = last->first_vertex + last->vertex_count;
    fence->vertices[vertex] = (struct fence_vertex){circle.centre.north, circle.centre.east};
    fence->zones[fence->zone_count++] = (struct fence_zone){excludes, vertex, 1, circle.radius_m};
}
