/* A stand-in for a vision model on Linux: it "finds" each target in its settings when the
 * aircraft flies near, and offers it to the planner as an objective. */
#include "drone/common/messages.h"
#include "drone/common/program.h"
#include "drone/common/sightings.h"

static const float SIGHT_M = 25;
static const float MIN_HEIGHT_M = 2;

static struct bh_topic odometry_topic;
static sightings to_planner;
static bool reported[DRONE_MAX_OBJECTIVES];

/* One target a job, which keeps within the topic's rate. */
static void look(const struct objective_settings *targets, struct vec aircraft)
{
    for (uint32_t i = 0; i < targets->count; i++) {
        const struct objective *target = &targets->objectives[i];
        struct vec place = {target->north_m, target->east_m};
        if (reported[i] || vec_distance(place, aircraft) > SIGHT_M)
            continue;
        reported[i] = sightings_send(&to_planner, target) >= 0;
        if (reported[i])
            bh_log("found target %u", i);
        return;
    }
}

int main(void)
{
    const struct objective_settings *targets = load_objectives();
    if (!targets || !subscribe(&odometry_topic, "odometry") || !sightings_open(&to_planner, true))
        return 1;

    for (;;) {
        bh_next_period();
        struct odometry odometry;
        if (receive_newest(&odometry_topic, &odometry, sizeof odometry) &&
            odometry.up_m > MIN_HEIGHT_M)
            look(targets, odometry.position);
    }
}
