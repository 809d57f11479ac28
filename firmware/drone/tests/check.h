/* What the host tests of the drone's logic share. Each test_*.c is a program of its own. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include "drone/planner/airspace.h"

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define CHECK_NEAR(value, expected, tolerance) CHECK(fabsf((value) - (expected)) <= (tolerance))
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

static inline void check(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        abort();
    }
}

/* Every line given to bh_log. A test may empty it. */
extern char logged[16384];

/* One fixed sequence, so that a failure repeats. */
uint32_t random_bits(void);
float random_between(float least, float most);
void random_fill(void *data, size_t bytes);

struct cylinder {
    struct vec centre;
    float radius_m;
};

/* Adds its whole surface, as seen from that height. */
void map_cylinder(struct map *map, struct cylinder cylinder, float up_m);

/* An inclusion square around home, with a ceiling of 100 m. */
struct fence_settings square_fence(float half_side_m);
void add_circle(struct fence_settings *fence, struct cylinder circle, bool excludes);
