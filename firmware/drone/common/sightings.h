/* The way from vision to the planner: a channel if the rules make them its ends, as guards.toml
 * does, and otherwise the topic `objectives`. With a channel the planner does not hear the topic.
 */
#pragma once
#include "drone/common/program.h"

#ifdef BH_CHANNEL_BYTES
#include "bulkhead_channel.h"

typedef struct bh_channel sightings;

static inline bool sightings_open(sightings *way, bool sends)
{
    int status = bh_channel_open(way);
    if (status < 0)
        bh_log("cannot open the channel %s: %s", sends ? "to the planner" : "from vision",
               bh_status_text(status));
    return status >= 0;
}

static inline int sightings_send(sightings *way, const struct objective *objective)
{
    return bh_channel_send(way, objective, sizeof *objective);
}

static inline int sightings_receive(sightings *way, struct objective *objective)
{
    return bh_channel_receive(way, objective, sizeof *objective);
}

#else

typedef struct bh_topic sightings;

static inline bool sightings_open(sightings *way, bool sends)
{
    return sends ? advertise(way, "objectives") : subscribe(way, "objectives");
}

static inline int sightings_send(sightings *way, const struct objective *objective)
{
    return bh_publish(way, objective, sizeof *objective);
}

static inline int sightings_receive(sightings *way, struct objective *objective)
{
    return bh_receive(way, objective, sizeof *objective, NULL);
}

#endif
