/* Takes a sample of a workload for each order to its side. Its settings are its name in the rules:
 * SIDE-worker, or SIDE-peer. */
#include <bulkhead.h>

#include "../../workloads/workloads.h"
#include "../order.h"
#include "../sample.h"
#include "exchanges.h"
#include "functions.h"

#define BLOCKS ((uint8_t *)0x10000000)

static const struct workload drone_workloads[] = {
    {"rrt", drone_rrt},
    {"map", drone_map},
    {"detector", drone_detector},
    {"geometry", drone_geometry},
    {"filter", drone_filter},
    {"uplink", drone_uplink},
    {"mission-topics", drone_mission_topics},
    {"scan-topics", drone_scan_topics},
};

static void *pages_take(unsigned slot, size_t bytes)
{
    void *block = BLOCKS + (size_t)slot * ALLOCATE_MOST_PAGES * ALLOCATE_PAGE_BYTES;
    return bh_map(block, bytes, BH_READ | BH_WRITE) == BH_OK ? block : NULL;
}

static void pages_give_back(void *block, size_t bytes)
{
    bh_unmap(block, bytes);
}

static const struct workload *find(const char *name)
{
    for (size_t i = 0; i < sizeof drone_workloads / sizeof *drone_workloads; i++)
        if (strcmp(drone_workloads[i].name, name) == 0)
            return &drone_workloads[i];
    return workload_named(name);
}

static void take_orders(const char *side)
{
    static struct bh_topic orders, lines;
    if (bh_subscribe(&orders, "orders") < 0 || bh_advertise(&lines, "lines") < 0)
        return;
    while (bh_wait((struct bh_source *[]){&orders.source}, 1, BH_NEVER) >= 0) {
        struct order order;
        if (bh_receive(&orders, &order, sizeof order, NULL) != sizeof order ||
            strcmp(order.side, side) != 0)
            continue;
        const struct workload *workload = find(order.work);
        if (!workload)
            return;
        char line[LINE_BYTES];
        bh_sleep_until(bh_now_ns() + SETTLING_MS * BH_MS);
        struct sample sample = sample_of_calls(workload->run, order.seed);
        bh_publish(&lines, line, sample_line(&sample, order.row, side, line));
    }
}

int main(void)
{
    size_t bytes;
    const char *name = bh_settings(&bytes);
    char side[BH_NAME_BYTES];
    snprintf(side, sizeof side, "%.*s", (int)bytes, name ? name : "");
    char *role = strchr(side, '-');
    if (!role)
        return 1;
    *role++ = '\0';
    bool is_peer = strcmp(role, "peer") == 0;
    if (!exchanges_open(side, is_peer))
        return 2;
    if (is_peer)
        exchanges_serve();
    else
        take_orders(side);
    return 3;
}
