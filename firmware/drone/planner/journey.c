#include "drone/planner/journey.h"

#include "drone/planner/envelope.h"

static const float MIN_HEIGHT_M = 1;
static const float REGAINED_HEIGHT_M = 10;
static const float OVER_THE_SITE_M = 3;

void enter(struct mission *mission, const struct situation *situation, enum phase phase)
{
    mission->phase = phase;
    mission->phase_ns = situation->now_ns;
}

void set_out(struct mission *mission, const struct situation *situation,
             struct destination destination, enum phase phase)
{
    destination.speed_m_s = envelope_speed_m_s(destination.speed_m_s);
    navigator_start(&mission->navigator, destination, &situation->odometry);
    enter(mission, situation, phase);
}

void approach(struct mission *mission, const struct situation *situation, enum site site,
              float speed_m_s)
{
    const struct odometry *odometry = &situation->odometry;
    struct position position = {{0, 0}, greater(MIN_HEIGHT_M, odometry->up_m)};
    if (site == SITE_ORDERED)
        position.place = landing_of(mission->envelope);
    else if (site == SITE_NEARBY)
        position.place = odometry->position;

    /* An aircraft that the autopilot has brought down does not go on near the ground. */
    float *ordered_m = &mission->navigator.setpoint.up_m;
    if (vec_distance(position.place, odometry->position) > OVER_THE_SITE_M)
        position.up_m = greater(position.up_m, lesser(*ordered_m, REGAINED_HEIGHT_M));
    *ordered_m = position.up_m;
    mission->site = site;
    set_out(mission, situation, (struct destination){position, PURPOSE_LANDING, speed_m_s},
            PHASE_APPROACH);
}

void go_home(struct mission *mission, const struct situation *situation, const char *reason)
{
    bh_log("going home: %s", reason);
    approach(mission, situation, SITE_HOME, CRUISE_M_S);
}

void land(struct mission *mission, const struct situation *situation, const char *reason)
{
    bh_log("landing: %s", reason);
    enter(mission, situation, PHASE_LANDING);
}
