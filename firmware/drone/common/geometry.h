/* Points and segments in the horizontal plane, in metres from home. */
#pragma once
#include <math.h>
#include <stdbool.h>

#define PI_F 3.14159265F

/* Also a displacement, or in metres a second a velocity. */
struct vec {
    float north;
    float east;
};

/* fminf and fmaxf, without the library call that their care for NaN costs on some hosts. */
static inline float lesser(float a, float b)
{
    return a < b ? a : b;
}

static inline float greater(float a, float b)
{
    return a > b ? a : b;
}

static inline struct vec vec_add(struct vec a, struct vec b)
{
    return (struct vec){a.north + b.north, a.east + b.east};
}

static inline struct vec vec_sub(struct vec a, struct vec b)
{
    return (struct vec){a.north - b.north, a.east - b.east};
}

static inline struct vec vec_scale(struct vec a, float factor)
{
    return (struct vec){a.north * factor, a.east * factor};
}

static inline float vec_dot(struct vec a, struct vec b)
{
    return a.north * b.north + a.east * b.east;
}

static inline float vec_cross(struct vec a, struct vec b)
{
    return a.north * b.east - a.east * b.north;
}

static inline float vec_length(struct vec a)
{
    return sqrtf(vec_dot(a, a));
}

static inline float vec_distance2(struct vec a, struct vec b)
{
    struct vec between = vec_sub(a, b);
    return vec_dot(between, between);
}

static inline float vec_distance(struct vec a, struct vec b)
{
    return sqrtf(vec_distance2(a, b));
}

static inline struct vec vec_between(struct vec a, struct vec b, float fraction)
{
    return vec_add(a, vec_scale(vec_sub(b, a), fraction));
}

/* The unit vector at a bearing, clockwise from north. */
static inline struct vec vec_bearing(float bearing_rad)
{
    return (struct vec){cosf(bearing_rad), sinf(bearing_rad)};
}

/* Turns `a` clockwise by the bearing of the unit vector `turn`. */
static inline struct vec vec_rotate(struct vec a, struct vec turn)
{
    return (struct vec){a.north * turn.north - a.east * turn.east,
                        a.north * turn.east + a.east * turn.north};
}

/* The square of the distance from `point` to the segment from `a` to `b`. */
static inline float segment_distance2(struct vec a, struct vec b, struct vec point)
{
    struct vec along = vec_sub(b, a);
    float reach = vec_dot(vec_sub(point, a), along);
    float length2 = vec_dot(along, along);
    if (reach <= 0)
        return vec_distance2(a, point);
    if (reach >= length2)
        return vec_distance2(b, point);
    return vec_distance2(vec_between(a, b, reach / length2), point);
}

/* Whether a coordinate is a number within the 50 km in which a float still resolves 4 mm. */
static inline bool coordinate_is_sane(float metres)
{
    return fabsf(metres) <= 50000.0F;
}

static inline bool vec_is_sane(struct vec a)
{
    return coordinate_is_sane(a.north) && coordinate_is_sane(a.east);
}
