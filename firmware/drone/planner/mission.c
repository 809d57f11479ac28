#include "drone/planner/mission.h"

#include "drone/common/program.h"
#include "drone/planner/envelope.h"

static const float STALE_S = 1;
static const float SILENCE_LIMIT_S = 10;
static const float STATUS_LAG_S = 3; /* the mode comes with the heartbeat, once a second */
static const float MIN_HEIGHT_M = 1;
static const float TAKEN_OFF_WITHIN_M = 0.5F;
static const uint64_t FREE_WAIT_NS = 60 * BH_SECOND; /* of a longer wait to fly, only this counts */

void mission_init(struct mission *mission, const struct planner_settings *settings,
                  const struct map *map, const struct view *view)
{
    mission->envelope = &settings->envelope;
    mission->navigator.fence = &settings->fence;
    mission->navigator.map = map;
    mission->navigator.view = view;
    mission->navigator.speed_m_s = CRUISE_M_S;
}

bool mission_wants_item(const struct mission *mission)
{
    return !mission->has_next && mission->phase < PHASE_APPROACH;
}

void mission_offer_item(struct mission *mission, const struct mission_item *item)
{
    if (!mission_wants_item(mission) || item->index != mission->next_index)
        return;
    mission->next = item->objective;
    mission->has_next = true;
}

static void enter(struct mission *mission, const struct situation *situation, enum phase phase)
{
    mission->phase = phase;
    mission->phase_ns = situation->now_ns;
}

static float age_s(const struct situation *situation, uint64_t time_ns)
{
    return time_ns ? seconds_between(time_ns, situation->now_ns) : INFINITY;
}

static void set_out(struct mission *mission, const struct situation *situation,
                    struct destination destination, enum phase phase)
{
    destination.speed_m_s = envelope_speed_m_s(destination.speed_m_s);
    navigator_start(&mission->navigator, destination, &situation->odometry);
    enter(mission, situation, phase);
}

static void log_skip(const struct mission *mission, const char *reason)
{
    bh_log("skipped objective %u: %s", mission->next_index - 1, reason);
}

static const char *failure_name(enum progress progress)
{
    return progress == PROGRESS_TOO_NEAR ? "too near an obstacle or the fence" : "no way there";
}

/* Makes the fetched objective the current one, and says whether it can be flown. */
static bool take_next(struct mission *mission)
{
    if (!mission->has_next)
        return false;
    const char *fault = objective_fault(&mission->next, mission->navigator.fence);
    mission->current = envelope_confine(mission->envelope, mission->next_index, mission->next,
                                        mission->navigator.setpoint.up_m);
    mission->has_next = false;
    mission->next_index++;
    if (fault)
        log_skip(mission, fault);
    return !fault;
}

static void fly_to_waypoint(struct mission *mission, const struct situation *situation)
{
    const struct objective *waypoint = &mission->current;
    struct position position = {{waypoint->north_m, waypoint->east_m}, waypoint->up_m};
    set_out(mission, situation,
            (struct destination){position, PURPOSE_WAYPOINT, waypoint->speed_m_s}, PHASE_WAYPOINT);
}

static void approach(struct mission *mission, const struct situation *situation, enum site site,
                     float speed_m_s)
{
    struct position position = {{0, 0}, greater(MIN_HEIGHT_M, situation->odometry.up_m)};
    if (site == SITE_ORDERED)
        position.place = envelope_landing(mission->envelope);
    else if (site == SITE_NEARBY)
        position.place = situation->odometry.position;
    mission->site = site;
    set_out(mission, situation, (struct destination){position, PURPOSE_LANDING, speed_m_s},
            PHASE_APPROACH);
}

static void go_home(struct mission *mission, const struct situation *situation, const char *reason)
{
    bh_log("going home: %s", reason);
    approach(mission, situation, SITE_HOME, CRUISE_M_S);
}

static void land(struct mission *mission, const struct situation *situation, const char *reason)
{
    bh_log("landing: %s", reason);
    enter(mission, situation, PHASE_LANDING);
}

static void begin_next_objective(struct mission *mission, const struct situation *situation)
{
    if (mission->next_index >= mission->envelope->mission.count) {
        go_home(mission, situation, "the objectives have run out");
        return;
    }
    if (!take_next(mission)) {
        /* Objectives that are all refused count as silence too. */
        if (age_s(situation, mission->phase_ns) > SILENCE_LIMIT_S)
            go_home(mission, situation, "no objective from ground control");
        return;
    }
    if (mission->current.kind == OBJECTIVE_WAYPOINT) {
        fly_to_waypoint(mission, situation);
    } else if (mission->current.kind == OBJECTIVE_RETURN) {
        bh_log("going home: the mission is over");
        approach(mission, situation, SITE_HOME, mission->current.speed_m_s);
    } else if (mission->current.kind == OBJECTIVE_LAND) {
        approach(mission, situation, SITE_ORDERED, mission->current.speed_m_s);
    } else {
        log_skip(mission, "already in the air");
    }
}

/* A detour keeps the mission's height: Linux cannot send the aircraft down on to what it has not
 * seen. */
static bool begin_detour(struct mission *mission, const struct situation *situation)
{
    struct navigator *navigator = &mission->navigator;
    struct position position = {.up_m = navigator->setpoint.up_m};
    if (navigator->leg != LEG_FOLLOW ||
        !detours_take(&mission->detours, mission->envelope, situation->odometry.position,
                      &position.place))
        return false;
    bh_log("detour to %d, %d", (int)position.place.north, (int)position.place.east);
    set_out(mission, situation,
            (struct destination){position, PURPOSE_DETOUR, mission->current.speed_m_s},
            PHASE_DETOUR);
    return true;
}

static void step_waypoint(struct mission *mission, const struct situation *situation)
{
    if (begin_detour(mission, situation))
        return;
    enum progress progress = navigator_step(&mission->navigator, &situation->odometry);
    if (progress == PROGRESS_ARRIVED) {
        bh_log("reached objective %u", mission->next_index - 1);
        enter(mission, situation, PHASE_HOLDING);
    } else if (progress != PROGRESS_UNDER_WAY) {
        log_skip(mission, failure_name(progress));
        navigator_halt(&mission->navigator, &situation->odometry);
        enter(mission, situation, PHASE_BETWEEN_OBJECTIVES);
    }
}

static void step_detour(struct mission *mission, const struct situation *situation)
{
    enum progress progress = navigator_step(&mission->navigator, &situation->odometry);
    float spent_s = age_s(situation, mission->phase_ns);
    if (progress == PROGRESS_UNDER_WAY && spent_s < DETOUR_LIMIT_S)
        return;
    if (progress == PROGRESS_ARRIVED)
        bh_log("reached the detour's end");
    else
        bh_log("gave up the detour: %s", failure_name(progress));
    mission->detours.spent_s += spent_s;
    fly_to_waypoint(mission, situation);
}

static void step_approach(struct mission *mission, const struct situation *situation)
{
    enum progress progress = navigator_step(&mission->navigator, &situation->odometry);
    if (progress == PROGRESS_ARRIVED) {
        land(mission, situation, "over the site");
    } else if (progress != PROGRESS_UNDER_WAY && mission->site == SITE_NEARBY) {
        land(mission, situation, "there is no better site");
    } else if (progress != PROGRESS_UNDER_WAY) {
        bh_log("gave up a landing site: %s", failure_name(progress));
        approach(mission, situation, mission->site + 1, CRUISE_M_S);
    }
}

/* The aircraft stops by itself at the last setpoint, which was in view. */
static bool hears_autopilot(struct mission *mission, const struct situation *situation)
{
    float silent_s = age_s(situation, situation->odometry.time_ns);
    enum silence before = mission->silence;
    if (silent_s > STALE_S) {
        mission->silence =
            silent_s > SILENCE_LIMIT_S ? SILENCE_OF_AUTOPILOT_TOO_LONG : SILENCE_OF_AUTOPILOT;
        if (mission->silence != before)
            bh_log("%s: the autopilot is silent",
                   silent_s > SILENCE_LIMIT_S ? "landing" : "holding");
        return false;
    }
    if (before >= SILENCE_OF_AUTOPILOT) {
        mission->silence = SILENCE_NONE;
        mission->heard_again_ns = situation->now_ns;
        navigator_halt(&mission->navigator, &situation->odometry);
        if (before == SILENCE_OF_AUTOPILOT_TOO_LONG)
            go_home(mission, situation, "the autopilot was silent for too long");
    }

    /* Its own way home is straight. A return at any other time is a pilot's, and is left alone. */
    bool was_taking_back = mission->takes_back;
    mission->takes_back =
        situation->status.flags & AUTOPILOT_RETURNING &&
        (was_taking_back || age_s(situation, mission->heard_again_ns) < STATUS_LAG_S);
    if (was_taking_back && !mission->takes_back)
        go_home(mission, situation, "the autopilot had begun its own return");
    return !mission->takes_back;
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

/* A landing that is under way goes on, if it is no farther than home. */
static void turn_back_if_needed(struct mission *mission, const struct situation *situation)
{
    const struct odometry *odometry = &situation->odometry;
    struct vec site = envelope_nearest_site(mission->envelope, odometry->position);
    enum site nearest = vec_length(site) > 0 ? SITE_ORDERED : SITE_HOME;
    bool is_landing = mission->phase == PHASE_APPROACH;
    if (situation->is_recalled && !(is_landing && mission->site >= nearest))
        go_home(mission, situation, "the battery is low");

    if (mission->is_out_of_time ||
        !envelope_time_is_up(mission->envelope, odometry, age_s(situation, mission->clock_ns)))
        return;
    mission->is_out_of_time = true;
    bh_log("turning back: the time is nearly up");
    bool is_fallback = is_landing && mission->site > SITE_HOME;
    approach(mission, situation, is_fallback ? mission->site : nearest, CRUISE_M_S);
}

static void fly(struct mission *mission, const struct situation *situation)
{
    if (!hears_autopilot(mission, situation) || !may_move(mission, situation))
        return;
    turn_back_if_needed(mission, situation);

    if (mission->phase == PHASE_WAYPOINT)
        step_waypoint(mission, situation);
    else if (mission->phase == PHASE_DETOUR)
        step_detour(mission, situation);
    else if (mission->phase == PHASE_APPROACH)
        step_approach(mission, situation);

    if (mission->phase == PHASE_HOLDING &&
        age_s(situation, mission->phase_ns) >= mission->current.hold_s)
        enter(mission, situation, PHASE_BETWEEN_OBJECTIVES);
    if (mission->phase == PHASE_BETWEEN_OBJECTIVES)
        begin_next_objective(mission, situation);
}

static void wait_until_ready(struct mission *mission, const struct situation *situation)
{
    if (!mission->clock_ns)
        mission->clock_ns = situation->now_ns;
    if (situation->now_ns - mission->clock_ns > FREE_WAIT_NS)
        mission->clock_ns = situation->now_ns - FREE_WAIT_NS;
    if (!(situation->status.flags & AUTOPILOT_READY) ||
        age_s(situation, situation->odometry.time_ns) > STALE_S ||
        age_s(situation, situation->scanned_ns) > STALE_S || !take_next(mission))
        return;
    if (mission->current.kind == OBJECTIVE_TAKEOFF) {
        float up_m = mission->current.up_m;
        mission->navigator.setpoint = (struct position){situation->odometry.position, up_m};
        bh_log("taking off to %d m", (int)up_m);
        enter(mission, situation, PHASE_TAKING_OFF);
    } else {
        bh_log("staying on the ground: the mission does not begin with a take-off");
        enter(mission, situation, PHASE_LANDED);
    }
}

void mission_step(struct mission *mission, const struct situation *situation)
{
    uint32_t flags = situation->status.flags;
    if (mission->phase == PHASE_WAITING) {
        wait_until_ready(mission, situation);
    } else if (mission->phase == PHASE_TAKING_OFF) {
        float below_m = mission->navigator.setpoint.up_m - situation->odometry.up_m;
        if (flags & AUTOPILOT_ARMED && below_m <= TAKEN_OFF_WITHIN_M)
            enter(mission, situation, PHASE_BETWEEN_OBJECTIVES);
    } else if (mission->phase != PHASE_LANDED && !(flags & AUTOPILOT_ARMED)) {
        bh_log("disarmed");
        enter(mission, situation, PHASE_LANDED);
    } else if (mission->phase < PHASE_LANDING && flags & AUTOPILOT_LANDING) {
        land(mission, situation, "the autopilot has begun to");
    } else if (mission->phase < PHASE_LANDING) {
        fly(mission, situation);
    }
}
