#include "drone/battery/tether.h"

bool is_in_sight(const struct fence_settings *fence, struct vec from, struct vec to)
{
    const struct margin touching = {0.01F, 1, from, to, false};
    unsigned work = 0;
    return fence_allows(fence, from, to, &touching, &work);
}

static float length_m(const struct tether *tether)
{
    const struct knot *knot = &tether->knots[tether->last];
    return knot->length_m + vec_distance(knot->place, tether->aircraft);
}

float tether_follow_m(struct tether *tether, const struct fence_settings *fence,
                      struct vec aircraft)
{
    const struct knot *knot = &tether->knots[tether->last];
    if (tether->last > 0 && is_in_sight(fence, knot[-1].place, aircraft)) {
        tether->last--;
    } else if (!is_in_sight(fence, knot->place, aircraft)) {
        /* With no knot to spare, the last one moves up. The length stays right. */
        struct knot caught = {tether->aircraft, length_m(tether)};
        tether->last += tether->last + 1 < TETHER_KNOTS;
        tether->knots[tether->last] = caught;
    }
    tether->aircraft = aircraft;
    return length_m(tether);
}
