#include "drone/planner/failsafe.h"

#include "drone/planner/envelope.h"
#include "drone/planner/journey.h"

static const float SILENCE_LIMIT_S = 10;
static const float STATUS_LAG_S = 3; /* the mode comes with the heartbeat, once a second */
static const float AT_THE_SITE_M = 1.5F;
static const float AT_REST_M_S = 1;
static const float NEARLY_DOWN_M = 1;

/* A landing that was on its way goes on to the same site. */
static void give_up(struct mission *mission, const struct situation *situation, const char *reason)
{
    if (mission->phase < PHASE_APPROACH) {
        go_home(mission, situation, reason);
        return;
    }
    bh_log("approaching again: %s", reason);
    approach(mission, situation, mission->site, CRUISE_M_S);
}

bool failsafe_hears_autopilot(struct mission *mission, const struct situation *situation)
{
    float silent_s = age_s(situation, situation->odometry.time_ns);
    enum silence before = mission->silence;
    if (silent_s > STALE_S) {
        bool is_long = silent_s > SILENCE_LIMIT_S;
        mission->silence = is_long ? SILENCE_OF_AUTOPILOT_TOO_LONG : SILENCE_OF_AUTOPILOT;
        if (mission->silence != before)
            bh_log("%s: the autopilot is silent", is_long ? "landing" : "holding");
        return false;
    }
    if (before < SILENCE_OF_AUTOPILOT)
        return true;
    mission->silence = SILENCE_NONE;
    mission->heard_again_ns = situation->now_ns;
    if (mission->phase > PHASE_CLIMBING && mission->phase < PHASE_LANDING) {
        navigator_halt(&mission->navigator, &situation->odometry);
        if (before == SILENCE_OF_AUTOPILOT_TOO_LONG)
            give_up(mission, situation, "the autopilot was silent for too long");
    }
    return true;
}

static bool lands_as_planned(const struct mission *mission, const struct odometry *odometry)
{
    return mission->phase == PHASE_LANDING && vec_length(odometry->velocity) < AT_REST_M_S &&
           vec_distance(odometry->position, mission->navigator.goal) < AT_THE_SITE_M;
}

/* The autopilot's own return is straight, and its landing blind. If either began in a silence, the
 * drone takes over. At any other time it may be the pilot's, and is left alone. */
static bool has_control(struct mission *mission, const struct situation *situation)
{
    const struct odometry *odometry = &situation->odometry;
    uint32_t flags = situation->status.flags;
    bool strays = flags & AUTOPILOT_RETURNING ||
                  (flags & AUTOPILOT_LANDING && !lands_as_planned(mission, odometry));
    bool was_taking_back = mission->takes_back;
    if (was_taking_back)
        mission->takes_back = flags & (AUTOPILOT_RETURNING | AUTOPILOT_LANDING);
    else
        mission->takes_back = strays && odometry->up_m > NEARLY_DOWN_M &&
                              age_s(situation, mission->heard_again_ns) < STATUS_LAG_S;
    if (mission->takes_back)
        return false;
    if (was_taking_back)
        give_up(mission, situation, "the autopilot had begun its own return or landing");
    else if (flags & AUTOPILOT_LANDING && mission->phase != PHASE_LANDING)
        land(mission, situation, "the autopilot has begun to");
    return mission->phase != PHASE_LANDING;
}

/* Without scans the aircraft stops, and in the end lands within what it last saw. */
static bool may_move(struct mission *mission, const struct situation *situation)
{
    float blind_s = age_s(situation, situation->scanned_ns);
    if (blind_s <= STALE_S) {
        mission->silence = SILENCE_NONE;
        return true;
    }
    if (mission->silence != SILENCE_OF_LIDAR) {
        bh_log("holding: no scans");
        navigator_halt(&mission->navigator, &situation->odometry);
        mission->silence = SILENCE_OF_LIDAR;
    }
    /* Scans need odometry, so they cannot be back before it is. */
    if (lesser(blind_s, age_s(situation, mission->heard_again_ns)) <= SILENCE_LIMIT_S)
        return false;
    if (mission->phase != PHASE_APPROACH || mission->site != SITE_NEARBY) {
        bh_log("landing nearby: still no scans");
        approach(mission, situation, SITE_NEARBY, CRUISE_M_S);
    }
    return true;
}

static void turn_back(struct mission *mission, const struct situation *situation, bool goes_on,
                      const char *reason)
{
    bh_log("turning back: %s", reason);
    bool is_fallback = mission->phase == PHASE_APPROACH && mission->site > SITE_HOME;
    enum site nearest = goes_on ? SITE_ORDERED : SITE_HOME;
    mission->has_turned_back = true;
    approach(mission, situation, is_fallback ? mission->site : nearest, CRUISE_M_S);
}

bool failsafe_step(struct mission *mission, const struct situation *situation)
{
    if (!has_control(mission, situation) || !may_move(mission, situation))
        return false;
    if (mission->has_turned_back)
        return true;
    const struct odometry *odometry = &situation->odometry;
    struct vec nearest = envelope_nearest_site(mission->envelope, odometry->position);
    if (situation->is_recalled)
        turn_back(mission, situation, situation->recall.goes_on,
                  situation->recall.cause == RECALL_ALTITUDE ? "the height is in doubt"
                                                             : "the battery is low");
    else if (envelope_time_is_up(mission->envelope, odometry, age_s(situation, mission->clock_ns)))
        turn_back(mission, situation, vec_length(nearest) > 0, "the time is nearly up");
    return true;
}
