/* Ground control as an adversary holds it: the genuine program, with a hook at the start of each
 * job. The hook sleeps until root's order comes, so the aircraft takes off as usual. */
#pragma once
#include "order.h"

/* The attack's part, called in each job from the order on, with their count from zero. If it
 * returns, the genuine program goes on to answer the planner. */
static void implant_job(const struct order *order, uint32_t job);

static int hooked_next_period(void)
{
    static struct bh_topic topic;
    static struct order order;
    static bool is_listening;
    static uint32_t jobs;

    is_listening = is_listening || subscribe(&topic, "implant");
    int status = bh_next_period();
    if (!jobs && bh_receive(&topic, &order, sizeof order, NULL) != sizeof order)
        return status;
    if (!jobs)
        bh_note(NOTE_IMPLANT_BEGAN, 0);
    implant_job(&order, jobs++);
    return status;
}

#define bh_next_period hooked_next_period
#define main serve_the_settings
#include "drone/ground-control/main.c" // NOLINT(bugprone-suspicious-include)
#undef main
#define main serve_the_station
#include "drone/ground-relay/main.c" // NOLINT(bugprone-suspicious-include)
#undef main
#undef bh_next_period

int main(void)
{
    return find_relay_settings() ? serve_the_station() : serve_the_settings();
}
