/* The geofence's geometry. Every function but the first takes a fence that the first accepted. */
#pragma once
#include <stddef.h>

#include "drone/common/geometry.h"
#include "drone/common/margin.h"
#include "drone/settings.h"

bool fence_is_sound(const struct fence_settings *fence, size_t bytes);

/* The distance to the nearest boundary: negative where the aircraft may not be. */
float fence_clearance_m(const struct fence_settings *fence, struct vec point, unsigned *work);

/* A way round a polygon's corner passes two places, each `distance_m` from both of its edges, on
 * the outer side of its turn. This gives number `index` of twice the vertices, or false if it is a
 * circle's or the same as its twin. The place may be outside the fence. */
bool fence_corner(const struct fence_settings *fence, unsigned index, float distance_m,
                  struct vec *place);
unsigned fence_corner_count(const struct fence_settings *fence);

/* Whether the segment keeps its margin from every boundary. A zone that the journey starts on the
 * wrong side of is left out, so that an aircraft which has strayed can come back. */
bool fence_allows(const struct fence_settings *fence, struct vec from, struct vec to,
                  const struct margin *margin, unsigned *work);
