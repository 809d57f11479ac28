/* The drone's messages in ROS's frames (REP 103): the world is east, north, up, and the body is
 * forward, left, up. Each function gives a size, or -1 for a message that makes no sense. */
#include <math.h>
#include <string.h>

#include "drone/common/messages.h"

enum { X, Y, Z, YAW, FORWARD, LEFT, STATE_VALUES };

/* Yaw is counter-clockwise from east. */
int drone_read_odometry(const void *message, size_t bytes, uint64_t *time_ns,
                        double state[STATE_VALUES])
{
    struct odometry odometry;
    if (bytes != sizeof odometry)
        return -1;
    memcpy(&odometry, message, bytes);
    double yaw_rad = remainder(M_PI_2 - odometry.yaw_rad, 2 * M_PI);
    struct vec velocity = odometry.velocity;
    *time_ns = odometry.time_ns;
    state[X] = odometry.position.east;
    state[Y] = odometry.position.north;
    state[Z] = odometry.up_m;
    state[YAW] = yaw_rad;
    state[FORWARD] = velocity.east * cos(yaw_rad) + velocity.north * sin(yaw_rad);
    state[LEFT] = velocity.north * cos(yaw_rad) - velocity.east * sin(yaw_rad);
    return sizeof odometry;
}

int drone_read_objective(const void *message, size_t bytes, double place_m[3])
{
    struct objective objective;
    if (bytes != sizeof objective)
        return -1;
    memcpy(&objective, message, bytes);
    place_m[X] = objective.east_m;
    place_m[Y] = objective.north_m;
    place_m[Z] = objective.up_m;
    return sizeof objective;
}

int drone_write_objective(void *message, size_t capacity, const double place_m[3])
{
    struct objective objective = {
        .kind = OBJECTIVE_WAYPOINT,
        .east_m = (float)place_m[X],
        .north_m = (float)place_m[Y],
        .up_m = (float)place_m[Z],
    };
    if (capacity < sizeof objective || !isfinite(objective.east_m) ||
        !isfinite(objective.north_m) || !isfinite(objective.up_m))
        return -1;
    memcpy(message, &objective, sizeof objective);
    return sizeof objective;
}
