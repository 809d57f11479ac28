#include "drone/planner/mission.h"

#include "drone/common/program.h"
#include "drone/planner/envelope.h"
#include "drone/planner/failsafe.h"
#include "drone/planner/journey.h"

static const float NO_OBJECTIVE_LIMIT_S = 10;
static const float LIFTED_M = 0.3F;
static const float TAKEN_OFF_WITHIN_M = 0.5F;
static const uint64_t FREE_WAIT_NS = 60 * BH_SECOND; /* of a longer wait to fly, only this counts */

void mission_init(struct mission *mission, const struct flight_settings *settings,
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
    mission->is_own = envelope_has(mission->envelope, mission->next_index, &mission->next);
    float up_m = mission->navigator.setpoint.up_m;
    mission->current =
        mission->is_own ? mission->next : envelope_confine(mission->envelope, mission->next, up_m);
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
    enum purpose purpose = mission->is_own ? PURPOSE_WAYPOINT : PURPOSE_DETOUR;
    set_out(mission, situation, (struct destination){position, purpose, waypoint->speed_m_s},
            PHASE_WAYPOINT);
}

static void begin_next_objective(struct mission *mission, const struct situation *situation)
{
    if (mission->next_index >= mission->envelope->mission.count) {
        go_home(mission, situation, "the objectives have run out");
        return;
    }
    if (!take_next(mission)) {
        /* Objectives that are all refused count as silence too. */
        if (age_s(situation, mission->phase_ns) > NO_OBJECTIVE_LIMIT_S)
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

static void fly(struct mission *mission, const struct situation *situation)
{
    if (mission->phase == PHASE_CLIMBING &&
        situation->odometry.up_m - mission->ground_m >=
            mission->navigator.setpoint.up_m - TAKEN_OFF_WITHIN_M)
        enter(mission, situation, PHASE_BETWEEN_OBJECTIVES);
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
        mission->ground_m = situation->odometry.up_m;
        bh_log("taking off to %d m", (int)up_m);
        enter(mission, situation, PHASE_TAKING_OFF);
    } else {
        bh_log("staying on the ground: the mission does not begin with a take-off");
        enter(mission, situation, PHASE_LANDED);
    }
}

void mission_step(struct mission *mission, const struct situation *situation)
{
    bool is_armed = situation->status.flags & AUTOPILOT_ARMED;
    if (mission->phase == PHASE_LANDED)
        return;
    if (mission->phase == PHASE_WAITING) {
        wait_until_ready(mission, situation);
    } else if (mission->phase == PHASE_TAKING_OFF) {
        if (!is_armed) /* ArduPilot moves its home as it arms. */
            mission->ground_m = situation->odometry.up_m;
        if (failsafe_hears_autopilot(mission, situation) && is_armed &&
            situation->odometry.up_m - mission->ground_m > LIFTED_M)
            enter(mission, situation, PHASE_CLIMBING);
    } else if (!is_armed) {
        bh_log("disarmed");
        enter(mission, situation, PHASE_LANDED);
    } else if (failsafe_hears_autopilot(mission, situation) && failsafe_step(mission, situation)) {
        fly(mission, situation);
    }
}
