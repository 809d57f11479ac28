/* The aircraft's recent odometry, from which to tell where it was when a sample was taken.
 * All zeros is the initial state. */
#pragma once
#include "drone/common/messages.h"

enum { TRACK_LENGTH = 16 };

struct pose {
    struct vec position;
    float up_m;
    float yaw_rad;
    float yaw_rate_rad_s;
};

struct track {
    struct odometry samples[TRACK_LENGTH]; /* oldest first */
    size_t count;
};

void track_add(struct track *track, const struct odometry *odometry);

/* False when no odometry is near enough to that time to be trusted. */
bool track_pose(const struct track *track, uint64_t time_ns, struct pose *pose);
