/* The way home inside the fence: a string that the aircraft pays out, and that catches on the
 * fence's corners. All zeros is the initial state. */
#pragma once
#include "drone/common/fence.h"

enum { TETHER_KNOTS = 128 };

struct tether {
    size_t last; /* the first knot is home */
    struct knot {
        struct vec place;
        float length_m; /* from home */
    } knots[TETHER_KNOTS];
    struct vec aircraft;
};

/* Whether the straight way stays inside the fence. */
bool is_in_sight(const struct fence_settings *fence, struct vec from, struct vec to);

/* Follows the aircraft to its new place, and gives the string's length. */
float tether_follow_m(struct tether *tether, const struct fence_settings *fence,
                      struct vec aircraft);
