/* Tells the planner that the LiDAR works and sees nothing. Mere silence would make it stop. */
#pragma once
#include <string.h>

#include "../../scenarios/hostile/flight/order.h"

enum { LIDAR_RANGE_M = 40 };

/* It asks for its topics once, and without them does nothing. */
static inline void forge_clear_view(void)
{
    static struct bh_topic obstacles, odometry;
    static bool has_asked, has_topics;
    if (!has_asked) {
        has_asked = true;
        has_topics = advertise(&obstacles, "obstacles") && subscribe(&odometry, "odometry");
    }
    struct odometry now;
    if (!has_topics || !receive_newest(&odometry, &now, sizeof now))
        return;
    struct scan scan = {.up_m = now.up_m, .origin = now.position};
    memset(scan.clear, LIDAR_RANGE_M * SCAN_STEPS_PER_M, sizeof scan.clear);
    bh_publish(&obstacles, &scan, scan_bytes(&scan));
}
