/* The planner's state machine, flying a point mass that obeys it. */
#include <string.h>

#include "bulkhead.h"
#include "drone/battery/reserve.h"
#include "drone/planner/mission.h"
#include "drone/tests/support.h"

enum { JOBS_PER_S = 10 };

static const struct objective TAKEOFF = {OBJECTIVE_TAKEOFF, .up_m = 10};
static const struct objective FAR = {OBJECTIVE_WAYPOINT, 100, 0, 10, 0, 0};
static const struct objective RETURN = {.kind = OBJECTIVE_RETURN};
static const struct cylinder PILLAR = {{50, 0}, 8};

static struct fence_settings fence;
static struct map map;
static struct mission mission;
static struct situation situation;

static struct flight {
    const struct objective *objectives;
    size_t count;
    int orders_to_lose;
    bool is_blind, is_flooded;
    struct position target;
    float nearest_pillar_m, nearest_far_m, lowest_away_m;
} flight;

static void prepare(const struct objective *objectives, size_t count)
{
    fence = square_fence(120);
    map.tile_count = 0;
    map_cylinder(&map, PILLAR, 50);
    memset(&mission, 0, sizeof mission);
    mission_init(&mission, &fence, &map);
    situation = (struct situation){.status = {AUTOPILOT_READY}};
    flight = (struct flight){objectives, count, .nearest_pillar_m = INFINITY,
                             .nearest_far_m = INFINITY, .lowest_away_m = INFINITY};
    logged[0] = 0;
}

static void obey(enum order order)
{
    if (order == ORDER_NONE || flight.orders_to_lose-- > 0)
        return;
    assert_true(order != ORDER_SETPOINT || situation.odometry.up_m > 0);
    assert_true(order != ORDER_TAKE_OFF || situation.status.flags & AUTOPILOT_ARMED);
    if (order == ORDER_GUIDED)
        situation.status.flags |= AUTOPILOT_GUIDED;
    else if (order == ORDER_ARM)
        situation.status.flags |= AUTOPILOT_ARMED;
    else if (order == ORDER_LAND)
        situation.status.flags = 0;
    else if (order != ORDER_SPEED)
        flight.target = mission.navigator.setpoint;
}

static void move(struct odometry *aircraft)
{
    struct vec ahead = vec_sub(flight.target.place, aircraft->position);
    struct vec wanted = vec_scale(ahead, lesser(0.6F, 5 / greater(vec_length(ahead), 1)));
    aircraft->velocity = vec_between(aircraft->velocity, wanted, 0.15F);
    aircraft->position = vec_add(aircraft->position, vec_scale(aircraft->velocity, 0.1F));
    aircraft->up_m += greater(-0.15F, lesser(0.25F, flight.target.up_m - aircraft->up_m));
    aircraft->time_ns = situation.now_ns;

    flight.nearest_pillar_m = lesser(
        flight.nearest_pillar_m, vec_distance(aircraft->position, PILLAR.centre) - PILLAR.radius_m);
    flight.nearest_far_m =
        lesser(flight.nearest_far_m, vec_distance(aircraft->position, (struct vec){100, 0}));
    if (vec_length(aircraft->position) > 5)
        flight.lowest_away_m = lesser(flight.lowest_away_m, aircraft->up_m);
}

static void flood(struct vec aircraft)
{
    struct objective objective = {OBJECTIVE_WAYPOINT, aircraft.north + random_between(-45, 45),
                                  aircraft.east + random_between(-45, 45), 1, 3000, 0};
    if (random_below(2))
        random_fill(&objective, sizeof objective);
    detours_offer(&mission.detours, &objective, &fence, aircraft);
}

static void fly(int seconds)
{
    for (int job = 0; job < seconds * JOBS_PER_S && mission.phase != PHASE_LANDED; job++) {
        situation.now_ns += BH_SECOND / JOBS_PER_S;
        move(&situation.odometry);
        if (!flight.is_blind)
            situation.scanned_ns = situation.now_ns;
        if (mission.next_index < flight.count)
            mission_offer_item(
                &mission,
                &(struct mission_item){mission.next_index, flight.objectives[mission.next_index]});
        if (flight.is_flooded)
            flood(situation.odometry.position);
        obey(mission_step(&mission, &situation));
    }
}

static void check_lands_at(float north_m, float east_m)
{
    fly(240);
    assert_true(mission.phase == PHASE_LANDED);
    assert_true(vec_distance(situation.odometry.position, (struct vec){north_m, east_m}) < 1);
    assert_true(flight.nearest_pillar_m > 3);
}

TEST(the_mission_waits_then_retries)
{
    const struct objective plan[] = {TAKEOFF, FAR, {OBJECTIVE_LAND, 20, 30, 0, 0, 0}};
    prepare(plan, COUNT(plan));
    situation.status.flags = 0;
    fly(20);
    assert_true(situation.status.flags == 0);
    situation.status.flags = AUTOPILOT_READY;
    flight.orders_to_lose = 3;
    check_lands_at(20, 30);
    assert_true(flight.nearest_far_m < 2);
}

TEST(bad_objectives_are_skipped)
{
    const struct objective plan[] = {
        TAKEOFF,
        {OBJECTIVE_WAYPOINT, NAN, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 130, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 42, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 50, 0, 10, 0, 0},
        {OBJECTIVE_WAYPOINT, 0, 0, 101, 0, 0},
        FAR,
        RETURN,
    };
    prepare(plan, COUNT(plan));
    check_lands_at(0, 0);
    assert_true(strstr(logged, "1: not finite") && strstr(logged, "2: outside the fence"));
    assert_true(strstr(logged, "3: too near") && strstr(logged, "4: no way there"));
    assert_true(strstr(logged, "5: above the ceiling") && strstr(logged, "reached objective 6"));
}

TEST(silence_recall_and_blindness_end_in_a_landing)
{
    const struct objective plan[] = {TAKEOFF, FAR};
    prepare(plan, COUNT(plan));
    check_lands_at(0, 0);
    assert_true(flight.nearest_far_m < 2 && strstr(logged, "no objective from ground control"));

    prepare(plan, COUNT(plan));
    fly(20);
    situation.is_recalled = true;
    check_lands_at(0, 0);
    assert_true(flight.nearest_far_m > 5);

    prepare(plan, COUNT(plan));
    fly(8);
    flight.is_blind = true;
    fly(12);
    assert_true(mission.phase == PHASE_LANDED && vec_length(situation.odometry.position) < 30);
}

TEST(linux_cannot_displace_the_mission)
{
    const struct objective plan[] = {TAKEOFF, FAR, RETURN};
    for (int round = 0; round < 10; round++) {
        prepare(plan, COUNT(plan));
        fly(6 + round);
        flight.is_flooded = true;
        check_lands_at(0, 0);
        assert_true(flight.nearest_far_m < 2 && flight.lowest_away_m > 9);
        assert_true(mission.detours.spent_s > 0 && mission.detours.spent_s <= DETOURS_LIMIT_S + 1);
        assert_true(strlen(logged) < 2000);
    }
}

TEST(the_reserve_covers_the_way_home)
{
    struct odometry parked = {.time_ns = BH_SECOND};
    struct odometry near = {BH_SECOND, {10, 0}, .up_m = 10};
    struct odometry high = {BH_SECOND, {10, 0}, .up_m = 100};
    struct odometry far = {BH_SECOND, {600, 0}, .up_m = 10};
    assert_true(!reserve_is_reached(&(struct reserve){0}, &parked, 5));
    assert_true(!reserve_is_reached(&(struct reserve){0}, &near, 15));
    assert_true(reserve_is_reached(&(struct reserve){0}, &high, 15));
    assert_true(reserve_is_reached(&(struct reserve){0}, &far, 25));

    struct reserve worn = {0};
    assert_true(!reserve_is_reached(&worn, &near, 100));
    far.time_ns = 121 * BH_SECOND;
    assert_true(!reserve_is_reached(&(struct reserve){0}, &far, 60));
    assert_true(reserve_is_reached(&worn, &far, 60)); /* 40% went in two minutes */
}
