/* The C library's qsort, on points in space by their distance from the origin. */
#pragma once
#include <stdlib.h>

#include "common.h"

struct sorted_point {
    uint32_t x, y, z, distance2;
};

static int qsort_order(const void *first, const void *second)
{
    const struct sorted_point *a = first, *b = second;
    return (a->distance2 > b->distance2) - (a->distance2 < b->distance2);
}

static uint64_t qsort_points(uint32_t seed)
{
    struct sorted_point points[QSORT_POINTS];
    uint32_t state = seed;
    for (struct sorted_point *point = points; point < points + QSORT_POINTS; point++) {
        point->x = draw(&state) % 10000;
        point->y = draw(&state) % 10000;
        point->z = draw(&state) % 10000;
        point->distance2 = point->x * point->x + point->y * point->y + point->z * point->z;
    }
    qsort(points, QSORT_POINTS, sizeof *points, qsort_order);
    uint64_t checksum = seed;
    for (unsigned i = 0; i < QSORT_POINTS; i++)
        checksum = fold(checksum, points[i].distance2);
    return checksum;
}
