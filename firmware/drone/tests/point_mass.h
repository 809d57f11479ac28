/* The planner flying a point mass that obeys it, past one pillar, with a LiDAR that sees 40 m. */
#pragma once
#include "drone/planner/orders.h"
#include "drone/tests/support.h"

#define TAKEOFF ((struct objective){OBJECTIVE_TAKEOFF, .up_m = 10})
#define FAR ((struct objective){OBJECTIVE_WAYPOINT, 100, .up_m = 10})
#define RETURN ((struct objective){.kind = OBJECTIVE_RETURN})

extern struct flight_settings settings;
extern struct map flown_map;
extern struct mission mission;
extern struct situation situation;

extern struct flight {
    const struct objective *objectives;
    size_t count;
    int orders_to_lose;
    float sight_m;        /* zero: the LiDAR is silent */
    float ground_reads_m; /* as a barometer drifts */
    bool is_cut_off, is_flooded;

    struct odometry truth;
    struct position target;
    float speed_limit_m_s;
    float nearest_pillar_m, nearest_far_m, lowest_away_m, highest_m, fastest_m_s, longest_hop_m;
} flight;

/* The mission has these. Ground control serves `flight.objectives`, at first the same. */
void prepare(const struct objective *objectives, size_t count);
void fly(int seconds);

/* Flies on until it has landed. */
void check_lands_at(float north_m, float east_m);
