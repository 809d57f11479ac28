#include "drone/tests/point_mass.h"

#include <string.h>

#include "bulkhead.h"

enum { JOBS_PER_S = 10 };

static const struct cylinder PILLAR = {{50, 0}, 8};

struct flight_settings settings;
struct map flown_map;
struct mission mission;
struct situation situation;
struct flight flight;

static struct view view;
static struct orders orders;

void prepare(const struct objective *objectives, size_t count)
{
    settings.fence = square_fence(120);
    settings.envelope.time_limit_s = 600;
    settings.envelope.mission.count = (uint32_t)count;
    memcpy(settings.envelope.mission.objectives, objectives, count * sizeof *objectives);
    flown_map.tile_count = 0;
    map_cylinder(&flown_map, PILLAR, 50);
    memset(&mission, 0, sizeof mission);
    mission_init(&mission, &settings, &flown_map, &view);
    orders = (struct orders){0};
    situation = (struct situation){.status = {AUTOPILOT_READY}};
    flight = (struct flight){objectives,
                             count,
                             .sight_m = 40,
                             .speed_limit_m_s = 10,
                             .nearest_pillar_m = INFINITY,
                             .nearest_far_m = INFINITY,
                             .lowest_away_m = INFINITY};
    logged[0] = 0;
}

static void obey(enum order order)
{
    uint32_t *flags = &situation.status.flags;
    if (order == ORDER_NONE || flight.is_cut_off || flight.orders_to_lose-- > 0)
        return;
    assert_true(order != ORDER_SETPOINT || flight.truth.up_m > 0);
    assert_true(order != ORDER_TAKE_OFF || *flags & AUTOPILOT_ARMED);
    if (order == ORDER_GUIDED)
        *flags = (*flags | AUTOPILOT_GUIDED) & ~(uint32_t)(AUTOPILOT_RETURNING | AUTOPILOT_LANDING);
    else if (order == ORDER_ARM)
        *flags |= AUTOPILOT_ARMED;
    else if (order == ORDER_LAND)
        *flags = 0;
    else if (order == ORDER_SPEED)
        flight.speed_limit_m_s = orders.speed_m_s;
    else if (*flags & AUTOPILOT_GUIDED)
        flight.target = (struct position){
            orders.setpoint.place,
            orders.setpoint.up_m - (order == ORDER_TAKE_OFF ? 0 : flight.ground_reads_m)};
}

static void move(struct odometry *aircraft)
{
    struct vec ahead = vec_sub(flight.target.place, aircraft->position);
    struct vec wanted =
        vec_scale(ahead, lesser(0.6F, flight.speed_limit_m_s / greater(vec_length(ahead), 0.1F)));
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
    flight.highest_m = greater(flight.highest_m, aircraft->up_m);
    flight.fastest_m_s = greater(flight.fastest_m_s, vec_length(aircraft->velocity));
    flight.longest_hop_m = greater(flight.longest_hop_m, vec_length(ahead));
}

static void sense(void)
{
    situation.odometry = flight.truth;
    situation.odometry.up_m += flight.ground_reads_m;
    if (flight.sight_m > 0) {
        struct scan scan = empty_scan(flight.truth.position, flight.truth.up_m, flight.sight_m);
        view_update(&view, &scan);
        situation.scanned_ns = situation.now_ns;
    }
}

static void flood(struct vec aircraft)
{
    struct objective objective = {OBJECTIVE_WAYPOINT,
                                  aircraft.north + random_between(-45, 45),
                                  aircraft.east + random_between(-45, 45),
                                  1,
                                  3000,
                                  0};
    if (random_below(2))
        random_fill(&objective, sizeof objective);
    detours_offer(&mission.detours, &objective, &settings.fence, aircraft);
}

void fly(int seconds)
{
    for (int job = 0; job < seconds * JOBS_PER_S && mission.phase != PHASE_LANDED; job++) {
        situation.now_ns += BH_SECOND / JOBS_PER_S;
        move(&flight.truth);
        if (!flight.is_cut_off)
            sense();
        if (mission.next_index < flight.count)
            mission_offer_item(
                &mission,
                &(struct mission_item){mission.next_index, flight.objectives[mission.next_index]});
        if (flight.is_flooded)
            flood(situation.odometry.position);
        mission_step(&mission, &situation);
        obey(orders_next(&orders, &mission, &situation));
    }
}

void check_lands_at(float north_m, float east_m)
{
    fly(400);
    assert_true(mission.phase == PHASE_LANDED);
    assert_true(vec_distance(flight.truth.position, (struct vec){north_m, east_m}) < 1);
    assert_true(flight.nearest_pillar_m > 3);
}
