/* The air that the LiDAR has just seen to be empty. The autopilot is never sent beyond it, and
 * brakes for its target by itself, so the aircraft stops in clear air even if no further order
 * reaches it. All zeros is a view of nothing. */
#pragma once
#include "drone/common/messages.h"

struct view {
    struct vec origin;
    float clear_m[SCAN_SECTORS];
};

void view_update(struct view *view, const struct scan *scan);

/* How far the aircraft may go from `from` towards `to`, which is `from` itself at the least. */
struct vec view_farthest(const struct view *view, struct vec from, struct vec to);
