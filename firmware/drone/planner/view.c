#include "drone/planner/view.h"

enum {
    MAX_STEPS = 40, /* of a metre: the LiDAR's range */
    HALVINGS = 4,   /* of the last one */
};

static const float SHORT_OF_THE_EDGE_M = 5;
static const float AGEING_M = 0.5F;

void view_update(struct view *view, const struct scan *scan)
{
    if (!vec_is_sane(scan->origin))
        return;
    /* A scan is not exactly one turn. A sector that it missed fades, and is not lost at once. */
    float faded_m = AGEING_M + vec_distance(view->origin, scan->origin);
    for (size_t i = 0; i < SCAN_SECTORS; i++) {
        view->clear_m[i] = scan->clear[i] ? (float)scan->clear[i] / SCAN_STEPS_PER_M
                                          : greater(0, view->clear_m[i] - faded_m);
    }
    view->origin = scan->origin;
}

/* Close to a surface the map decides how near to go, so there half of the way is allowed. */
static bool view_holds(const struct view *view, struct vec place)
{
    struct vec offset = vec_sub(place, view->origin);
    float clear_m = view->clear_m[scan_sector_towards(offset)];
    return vec_length(offset) <= greater(clear_m - SHORT_OF_THE_EDGE_M, clear_m / 2);
}

/* In open air the limit is a whole number of metres. Without this, a millimetre's drift would
 * decide whether the last of them is flown. */
static struct vec limit_between(const struct view *view, struct vec within, struct vec beyond)
{
    for (int i = 0; i < HALVINGS; i++) {
        struct vec middle = vec_between(within, beyond, 0.5F);
        *(view_holds(view, middle) ? &within : &beyond) = middle;
    }
    return within;
}

struct vec view_farthest(const struct view *view, struct vec from, struct vec to)
{
    float length_m = vec_distance(from, to);
    struct vec farthest = from;
    for (int step = 1; step <= MAX_STEPS; step++) {
        bool is_last = (float)step >= length_m;
        struct vec place = is_last ? to : vec_between(from, to, (float)step / length_m);
        if (!view_holds(view, place))
            return limit_between(view, farthest, place);
        farthest = place;
        if (is_last)
            break;
    }
    return farthest;
}
