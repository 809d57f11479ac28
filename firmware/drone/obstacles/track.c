#include "drone/obstacles/track.h"

#include <string.h>

#include "drone/common/program.h"

static const float MIN_SPACING_S = 0.01F; /* any closer, and the yaw rate is noise */
static const float MAX_GUESS_S = 0.15F;

void track_add(struct track *track, const struct odometry *odometry)
{
    if (track->count) {
        float step_s = seconds_between(track->samples[track->count - 1].time_ns, odometry->time_ns);
        if (step_s < -MAX_GUESS_S)
            track->count = 0; /* the gateway has corrected its clock */
        else if (step_s < MIN_SPACING_S)
            return;
    }
    if (track->count == TRACK_LENGTH)
        memmove(track->samples, track->samples + 1, --track->count * sizeof *odometry);
    track->samples[track->count++] = *odometry;
}

bool track_pose(const struct track *track, uint64_t time_ns, struct pose *pose)
{
    if (track->count < 2)
        return false;
    const struct odometry *before = &track->samples[track->count - 2];
    while (before > track->samples && before->time_ns > time_ns)
        before--;
    const struct odometry *after = before + 1;

    float since_s = seconds_between(before->time_ns, time_ns);
    float span_s = seconds_between(before->time_ns, after->time_ns);
    if (lesser(fabsf(since_s), fabsf(since_s - span_s)) > MAX_GUESS_S)
        return false;

    float fraction = since_s / span_s;
    float turn_rad = after->yaw_rad - before->yaw_rad;
    turn_rad -= 2 * PI_F * roundf(turn_rad / (2 * PI_F));
    *pose = (struct pose){
        .position = vec_between(before->position, after->position, fraction),
        .up_m = before->up_m + (after->up_m - before->up_m) * fraction,
        .yaw_rad = before->yaw_rad + turn_rad * fraction,
        .yaw_rate_rad_s = turn_rad / span_s,
    };
    return true;
}
