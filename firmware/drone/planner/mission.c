#include "drone/planner/mission.h"

#include "drone/common/program.h"

static const float STALE_S = 1;
static const float BLIND_LIMIT_S = 10;
static const float SILENCE_LIMIT_S = 10;
static const float MIN_HEIGHT_M = 1;
static const float BELOW_CEILING_M = 1;
static const float LIFTED_M = 0.3F;
static const float TAKEN_OFF_WITHIN_M = 0.5F;

void mission_init(struct mission *mission, const struct fence_settings *fence,
                  const struct map *map)
{
    mission->navigator.fence = fence;
    mission->navigator.map = map;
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

static float flyable_height_m(const struct mission *mission, float up_m)
{
    return greater(MIN_HEIGHT_M,
                   lesser(up_m, mission->navigator.fence->ceiling_m - BELOW_CEILING_M));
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
    mission->current = mission->next;
    mission->has_next = false;
    mission->next_index++;
    const char *fault = objective_fault(&mission->current, mission->navigator.fence);
    if (fault)
        log_skip(mission, fault);
    return !fault;
}

static void fly_to_waypoint(struct mission *mission, const struct situation *situation)
{
    const struct objective *waypoint = &mission->current;
    struct position position = {{waypoint->north_m, waypoint->east_m},
                                flyable_height_m(mission, waypoint->up_m)};
    navigator_start(&mission->navigator, (struct destination){position, PURPOSE_WAYPOINT},
                    &situation->odometry);
    enter(mission, situation, PHASE_WAYPOINT);
}

static void approach(struct mission *mission, const struct situation *situation, enum site site)
{
    struct position position = {{0, 0}, flyable_height_m(mission, situation->odometry.up_m)};
    if (site == SITE_ORDERED)
        position.place = (struct vec){mission->current.north_m, mission->current.east_m};
    else if (site == SITE_NEARBY)
        position.place = situation->odometry.position;
    mission->site = site;
    navigator_start(&mission->navigator, (struct destination){position, PURPOSE_LANDING},
                    &situation->odometry);
    enter(mission, situation, PHASE_APPROACH);
}

static void go_home(struct mission *mission, const struct situation *situation, const char *reason)
{
    bh_log("going home: %s", reason);
    approach(mission, situation, SITE_HOME);
}

static void land(struct mission *mission, const struct situation *situation, const char *reason)
{
    bh_log("landing: %s", reason);
    enter(mission, situation, PHASE_LANDING);
}

static void begin_next_objective(struct mission *mission, const struct situation *situation)
{
    if (!take_next(mission)) {
        /* Objectives that are all refused count as silence too. */
        if (age_s(situation, mission->phase_ns) > SILENCE_LIMIT_S)
            go_home(mission, situation, "no objective from ground control");
        return;
    }
    if (mission->current.kind == OBJECTIVE_WAYPOINT)
        fly_to_waypoint(mission, situation);
    else if (mission->current.kind == OBJECTIVE_RETURN)
        go_home(mission, situation, "the mission is over");
    else if (mission->current.kind == OBJECTIVE_LAND)
        approach(mission, situation, SITE_ORDERED);
    else
        log_skip(mission, "already in the air");
}

/* A detour keeps the mission's height: Linux cannot send the aircraft down on to what it has not
 * seen. */
static bool begin_detour(struct mission *mission, const struct situation *situation)
{
    struct navigator *navigator = &mission->navigator;
    struct position position = {.up_m = navigator->setpoint.up_m};
    if (navigator->leg != LEG_FOLLOW ||
        !detours_take(&mission->detours, situation->odometry.position, &position.place))
        return false;
    bh_log("detour to %d, %d", (int)position.place.north, (int)position.place.east);
    navigator_start(navigator, (struct destination){position, PURPOSE_DETOUR},
                    &situation->odometry);
    enter(mission, situation, PHASE_DETOUR);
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
        approach(mission, situation, mission->site + 1);
    }
}

/* Without scans the aircraft stands still, and in the end lands where it last saw clear air. */
static bool can_see(struct mission *mission, const struct situation *situation)
{
    float blind_s = greater(age_s(situation, situation->scanned_ns),
                            age_s(situation, situation->odometry.time_ns));
    if (blind_s > STALE_S && !mission->is_blind) {
        bh_log("holding: no scans or no odometry");
        navigator_halt(&mission->navigator, &situation->odometry);
    }
    if (blind_s > BLIND_LIMIT_S)
        land(mission, situation, "still blind");
    mission->is_blind = blind_s > STALE_S;
    return !mission->is_blind;
}

static void fly(struct mission *mission, const struct situation *situation)
{
    if (!can_see(mission, situation))
        return;
    bool is_homing = mission->phase == PHASE_APPROACH && mission->site != SITE_ORDERED;
    if (situation->is_recalled && !is_homing)
        go_home(mission, situation, "the battery is low");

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

/* A new command goes at once, and the same one again after a second. */
static enum order command(struct mission *mission, const struct situation *situation,
                          enum order order)
{
    if (order != mission->last_command)
        mission->repeat_command_ns = 0;
    mission->last_command = order;
    return is_due(&mission->repeat_command_ns, situation->now_ns, BH_SECOND) ? order : ORDER_NONE;
}

/* Setpoints get no answer and the speed is not reported, so both are repeated for good. */
static enum order steer(struct mission *mission, const struct situation *situation)
{
    struct position setpoint = mission->navigator.setpoint;
    if (vec_distance2(setpoint.place, mission->sent.place) > 0 ||
        setpoint.up_m != mission->sent.up_m)
        mission->repeat_setpoint_ns = 0;
    mission->sent = setpoint;
    if (is_due(&mission->repeat_setpoint_ns, situation->now_ns, BH_SECOND))
        return ORDER_SETPOINT;
    return is_due(&mission->repeat_speed_ns, situation->now_ns, 5 * BH_SECOND) ? ORDER_SPEED
                                                                               : ORDER_NONE;
}

static void wait_until_ready(struct mission *mission, const struct situation *situation)
{
    if (!(situation->status.flags & AUTOPILOT_READY) ||
        age_s(situation, situation->odometry.time_ns) > STALE_S ||
        age_s(situation, situation->scanned_ns) > STALE_S || !take_next(mission))
        return;
    if (mission->current.kind == OBJECTIVE_TAKEOFF) {
        mission->navigator.setpoint = (struct position){
            situation->odometry.position, flyable_height_m(mission, mission->current.up_m)};
        bh_log("taking off to %d m", (int)mission->navigator.setpoint.up_m);
        enter(mission, situation, PHASE_TAKING_OFF);
    } else {
        bh_log("staying on the ground: the mission does not begin with a take-off");
        enter(mission, situation, PHASE_LANDED);
    }
}

/* No setpoint is sent until the end: one before lift-off would silently cancel the take-off. */
static enum order take_off(struct mission *mission, const struct situation *situation)
{
    float up_m = situation->odometry.up_m;
    if (up_m > LIFTED_M && situation->status.flags & AUTOPILOT_ARMED) {
        if (up_m < mission->navigator.setpoint.up_m - TAKEN_OFF_WITHIN_M)
            return ORDER_NONE;
        enter(mission, situation, PHASE_BETWEEN_OBJECTIVES);
        return ORDER_SPEED;
    }
    if (!(situation->status.flags & AUTOPILOT_GUIDED))
        return command(mission, situation, ORDER_GUIDED);
    if (!(situation->status.flags & AUTOPILOT_ARMED))
        return command(mission, situation, ORDER_ARM);

    /* The motors take 4 s to lift the aircraft, and a repeat would start that again. */
    enum order order = command(mission, situation, ORDER_TAKE_OFF);
    if (order == ORDER_TAKE_OFF)
        mission->repeat_command_ns = situation->now_ns + 6 * BH_SECOND;
    return order;
}

enum order mission_step(struct mission *mission, const struct situation *situation)
{
    if (mission->phase == PHASE_WAITING)
        wait_until_ready(mission, situation);
    if (mission->phase == PHASE_WAITING || mission->phase == PHASE_LANDED)
        return ORDER_NONE;
    if (mission->phase == PHASE_TAKING_OFF)
        return take_off(mission, situation);

    if (!(situation->status.flags & AUTOPILOT_ARMED)) {
        bh_log("disarmed");
        enter(mission, situation, PHASE_LANDED);
        return ORDER_NONE;
    }
    if (mission->phase != PHASE_LANDING)
        fly(mission, situation);
    if (mission->phase != PHASE_LANDING)
        return steer(mission, situation);
    return situation->status.flags & AUTOPILOT_LANDING ? ORDER_NONE
                                                       : command(mission, situation, ORDER_LAND);
}
