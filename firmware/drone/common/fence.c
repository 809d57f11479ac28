#include "drone/common/fence.h"

enum { EDGE_WORK = 50, FAR_EDGE_WORK = 20 }; /* roughly, instructions */

static struct vec vertex(const struct fence_settings *fence, const struct fence_zone *zone,
                         uint32_t index)
{
    const struct fence_vertex *at =
        &fence->vertices[zone->first_vertex + index % zone->vertex_count];
    return (struct vec){at->north_m, at->east_m};
}

static bool is_circle(const struct fence_zone *zone)
{
    return zone->radius_m > 0;
}

static bool zone_is_sound(const struct fence_settings *fence, const struct fence_zone *zone)
{
    if (zone->first_vertex >= DRONE_MAX_VERTICES ||
        zone->vertex_count > DRONE_MAX_VERTICES - zone->first_vertex ||
        !coordinate_is_sane(zone->radius_m) ||
        (is_circle(zone) ? zone->vertex_count != 1 : zone->vertex_count < 3))
        return false;
    for (uint32_t i = 0; i < zone->vertex_count; i++) {
        if (!vec_is_sane(vertex(fence, zone, i)))
            return false;
    }
    return true;
}

bool fence_is_sound(const struct fence_settings *fence, size_t bytes)
{
    if (!fence || bytes != sizeof *fence || fence->version != DRONE_SETTINGS_VERSION ||
        fence->zone_count > DRONE_MAX_ZONES || !(fence->ceiling_m > 0))
        return false;
    for (uint32_t z = 0; z < fence->zone_count; z++) {
        if (!zone_is_sound(fence, &fence->zones[z]))
            return false;
    }
    return true;
}

/* How far inside the polygon the point is, by the even-odd rule; negative outside. */
static float polygon_depth_m(const struct fence_settings *fence, const struct fence_zone *zone,
                             struct vec point)
{
    float nearest2 = INFINITY;
    bool inside = false;
    for (uint32_t i = 0; i < zone->vertex_count; i++) {
        struct vec a = vertex(fence, zone, i);
        struct vec b = vertex(fence, zone, i + 1);
        nearest2 = lesser(nearest2, segment_distance2(a, b, point));
        if ((a.east > point.east) != (b.east > point.east))
            inside ^=
                point.north < vec_between(a, b, (point.east - a.east) / (b.east - a.east)).north;
    }
    return inside ? sqrtf(nearest2) : -sqrtf(nearest2);
}

static float zone_clearance_m(const struct fence_settings *fence, const struct fence_zone *zone,
                              struct vec point)
{
    float depth_m = is_circle(zone) ? zone->radius_m - vec_distance(vertex(fence, zone, 0), point)
                                    : polygon_depth_m(fence, zone, point);
    return zone->excludes ? -depth_m : depth_m;
}

float fence_clearance_m(const struct fence_settings *fence, struct vec point, unsigned *work)
{
    float clearance_m = INFINITY;
    for (uint32_t z = 0; z < fence->zone_count; z++) {
        clearance_m = lesser(clearance_m, zone_clearance_m(fence, &fence->zones[z], point));
        *work += EDGE_WORK * fence->zones[z].vertex_count;
    }
    return clearance_m;
}

unsigned fence_corner_count(const struct fence_settings *fence)
{
    uint32_t vertices = 0;
    for (const struct fence_zone *zone = fence->zones; zone < fence->zones + fence->zone_count;
         zone++) {
        if (zone->first_vertex + zone->vertex_count > vertices)
            vertices = zone->first_vertex + zone->vertex_count;
    }
    return 2 * vertices;
}

static struct vec direction(struct vec from, struct vec to)
{
    return vec_scale(vec_sub(to, from), 1 / greater(vec_distance(from, to), 0.001F));
}

bool fence_corner(const struct fence_settings *fence, unsigned index, float distance_m,
                  struct vec *place)
{
    for (const struct fence_zone *zone = fence->zones; zone < fence->zones + fence->zone_count;
         zone++) {
        uint32_t i = index / 2 - zone->first_vertex;
        if (i >= zone->vertex_count || is_circle(zone))
            continue;
        struct vec at = vertex(fence, zone, i);
        struct vec near = vertex(fence, zone, index % 2 ? i + 1 : i + zone->vertex_count - 1);
        struct vec far = vertex(fence, zone, index % 2 ? i + zone->vertex_count - 1 : i + 1);
        struct vec in = direction(near, at);
        struct vec out = direction(at, far);
        float sine = vec_cross(in, out);
        float cosine = vec_dot(in, out);
        /* Up to a right angle the two places meet in a mitre. A sharper corner gets a square cap.
         */
        struct vec offset = {cosine < 0 ? 1 : fabsf(sine) / (1 + cosine), sine > 0 ? -1 : 1};
        *place = vec_add(at, vec_scale(vec_rotate(offset, in), distance_m));
        return index % 2 == 0 || cosine < 0;
    }
    return false;
}

static bool straddles(struct vec a, struct vec b, struct vec c, struct vec d)
{
    struct vec line = vec_sub(b, a);
    return (vec_cross(line, vec_sub(c, a)) > 0) != (vec_cross(line, vec_sub(d, a)) > 0);
}

static float gap_m(struct vec a, struct vec b, struct vec c, struct vec d)
{
    if (straddles(a, b, c, d) && straddles(c, d, a, b))
        return 0;
    return sqrtf(lesser(lesser(segment_distance2(a, b, c), segment_distance2(a, b, d)),
                        lesser(segment_distance2(c, d, a), segment_distance2(c, d, b))));
}

static bool polygon_allows(const struct fence_settings *fence, const struct fence_zone *zone,
                           struct vec from, struct vec to, const struct margin *margin,
                           unsigned *work)
{
    const float south = lesser(from.north, to.north) - margin->distance_m;
    const float north = greater(from.north, to.north) + margin->distance_m;
    const float west = lesser(from.east, to.east) - margin->distance_m;
    const float east = greater(from.east, to.east) + margin->distance_m;
    const struct fence_vertex *vertices = &fence->vertices[zone->first_vertex];
    struct vec b = vertex(fence, zone, zone->vertex_count - 1);
    for (uint32_t i = 0; i < zone->vertex_count; i++) {
        struct vec a = b;
        b = (struct vec){vertices[i].north_m, vertices[i].east_m};
        *work += FAR_EDGE_WORK;
        if ((a.north < south && b.north < south) || (a.north > north && b.north > north) ||
            (a.east < west && b.east < west) || (a.east > east && b.east > east))
            continue;
        *work += 4 * EDGE_WORK;
        float distance_m = gap_m(from, to, a, b);
        if (distance_m < margin->distance_m &&
            distance_m <= margin_needed_m(margin, sqrtf(segment_distance2(a, b, margin->start)),
                                          sqrtf(segment_distance2(a, b, margin->goal))))
            return false;
    }
    return true;
}

static bool circle_allows(const struct fence_settings *fence, const struct fence_zone *zone,
                          struct vec from, struct vec to, const struct margin *margin)
{
    float distance_m =
        zone->excludes
            ? sqrtf(segment_distance2(from, to, vertex(fence, zone, 0))) - zone->radius_m
            : lesser(zone_clearance_m(fence, zone, from), zone_clearance_m(fence, zone, to));
    return distance_m > margin_needed_m(margin, zone_clearance_m(fence, zone, margin->start),
                                        zone_clearance_m(fence, zone, margin->goal));
}

bool fence_allows(const struct fence_settings *fence, struct vec from, struct vec to,
                  const struct margin *margin, unsigned *work)
{
    for (uint32_t z = 0; z < fence->zone_count; z++) {
        const struct fence_zone *zone = &fence->zones[z];
        *work += EDGE_WORK;
        bool allows = is_circle(zone) ? circle_allows(fence, zone, from, to, margin)
                                      : polygon_allows(fence, zone, from, to, margin, work);
        if (allows)
            continue;
        if (margin->starts_inside)
            return false;
        *work += EDGE_WORK * zone->vertex_count;
        if (zone_clearance_m(fence, zone, margin->start) > 0)
            return false;
    }
    return true;
}
