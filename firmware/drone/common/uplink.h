/* The mission as the ground station has ordered it, and what ground control and its link tell
 * each other. An objective that the planner has been given never changes.
 *
 *   uplink    struct station_order   ground-link -> ground-control
 *   downlink  struct station_report  ground-control -> ground-link
 *   link      struct link_news       ground-link -> ground-control */
#pragma once
#include <stdbool.h>

#include "drone/common/messages.h"
#include "drone/station.h"

_Static_assert(sizeof(struct station_order) == 36, "topic uplink");
_Static_assert(sizeof(struct station_report) == 40, "topic downlink");

/* At least once a second, but for the length of one step of a handshake. */
struct link_news {
    uint32_t is_ending;
};
_Static_assert(sizeof(struct link_news) <= 4, "topic link");

/* All zero is a mission of which nothing has come. */
struct uplink {
    uint32_t orders_taken;
    uint32_t served;
    uint32_t count; /* zero until the mission is whole */
    struct objective objectives[DRONE_MAX_OBJECTIVES];
};

enum uplink_result {
    UPLINK_IGNORED, /* out of turn, as one that is sent again after a lost connection */
    UPLINK_TAKEN,
    UPLINK_LATE,    /* it has had its turn, and changed nothing */
    UPLINK_UNSOUND, /* the same */
};

enum uplink_result uplink_take(struct uplink *uplink, const struct station_order *order);

/* False until the mission is whole. */
bool uplink_serve(struct uplink *uplink, uint32_t index, struct mission_item *item);

int64_t uplink_fingerprint(const struct station_order *order);
