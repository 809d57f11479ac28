/* What the host tests of the drone's logic share. */
#pragma once
#include "drone/planner/airspace.h"
#include "unit.h"

/* cmocka's assert_float_equal lets a NaN pass. */
#define assert_near(value, expected, tolerance)                                                    \
    assert_true(fabsf((value) - (expected)) <= (tolerance))
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* Every line given to bh_log. A test may empty it. */
extern char logged[16384];

float random_between(float least, float most);

struct cylinder {
    struct vec centre;
    float radius_m;
};

/* Adds its whole surface, as seen from that height. */
void map_cylinder(struct map *map, struct cylinder cylinder, float up_m);

/* One that found the air clear in every direction. */
struct scan empty_scan(struct vec origin, float up_m, float clear_m);

/* An inclusion square around home, with a ceiling of 100 m. */
struct fence_settings square_fence(float half_side_m);

/* A corridor 16 m wide: 200 m north from home, 80 m east, and 200 m south again. */
struct fence_settings hairpin_fence(void);

void add_circle(struct fence_settings *fence, struct cylinder circle, bool excludes);
