/* What the drone's programs share on top of bulkhead.h. Whatever fails here is logged. */
#pragma once
#include "bulkhead.h"
#include "drone/common/geometry.h"
#include "drone/settings.h"

/* The most messages that one job takes from one topic, so that a flood cannot stretch the job. */
enum { RECEIVE_LIMIT = 64 };

bool advertise(struct bh_topic *topic, const char *name);
bool subscribe(struct bh_topic *topic, const char *name);
bool open_device(struct bh_device *device, const char *name);

/* Takes the waiting messages and keeps the newest of exactly `bytes`, which is at most 64.
 * Without one, returns false and leaves `message` as it was. */
bool receive_newest(struct bh_topic *topic, void *message, size_t bytes);

/* This program's list of objectives, or NULL if it is missing or malformed. */
const struct objective_settings *load_objectives(void);

/* The same for its fence and mission. */
const struct flight_settings *load_flight(void);

/* Where the mission ends. */
static inline struct vec landing_of(const struct envelope *envelope)
{
    const struct objective *last = &envelope->mission.objectives[envelope->mission.count - 1];
    return (struct vec){last->north_m, last->east_m};
}

/* True at most once in each `interval_ns`. `next_ns` keeps the state, and starts as zero. */
static inline bool is_due(uint64_t *next_ns, uint64_t now_ns, uint64_t interval_ns)
{
    if (now_ns < *next_ns)
        return false;
    *next_ns = now_ns + interval_ns;
    return true;
}

static inline float seconds_between(uint64_t from_ns, uint64_t to_ns)
{
    return (float)(int64_t)(to_ns - from_ns) * 1e-9F;
}
