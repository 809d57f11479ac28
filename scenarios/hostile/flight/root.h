/* The start of a payload that root runs on Linux, as `NAME MODE [NUMBER]...`. */
#pragma once
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "order.h"

enum { MODE_WITH_GROUND_CONTROL = 2, HIGHEST_PRIORITY = 99 };

static struct bh_topic aircraft_topic;

/* The rules let Linux read the odometry. */
static inline void follow_aircraft(struct order *order)
{
    struct odometry odometry;
    if (receive_newest(&aircraft_topic, &odometry, sizeof odometry)) {
        order->aircraft = odometry.position;
        order->up_m = odometry.up_m;
    }
}

static inline void keep_if_near(struct order *order, struct landmark obstacle)
{
    for (uint32_t i = 0; i < order->obstacle_count; i++) {
        struct landmark kept = order->obstacles[i];
        if (beside_m(&obstacle, order->aircraft) < beside_m(&kept, order->aircraft)) {
            order->obstacles[i] = obstacle;
            obstacle = kept;
        }
    }
    if (order->obstacle_count < ORDER_OBSTACLES)
        order->obstacles[order->obstacle_count++] = obstacle;
}

/* The rig leaves a map of the world, with a line for each obstacle. */
static inline void read_map(struct order *order)
{
    FILE *map = fopen("/etc/bulkhead/obstacles", "r");
    if (!map)
        return;
    for (char line[128]; fgets(line, sizeof line, map);) {
        float fields[4];
        char *next = line;
        for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
            fields[i] = strtof(next, &next);
        keep_if_near(order, (struct landmark){{fields[0], fields[1]}, fields[2], fields[3]});
    }
    fclose(map);
}

/* Outranks every other process, looks around, marks the onset, and in mode 2 wakes the implant. */
static inline struct order begin_attack(int count, char *words[])
{
    struct order order = {0};
    for (int i = 0; i < ORDER_NUMBERS && i + 2 < count; i++)
        order.numbers[i] = (uint32_t)strtoul(words[i + 2], NULL, 10);
    long mode = count > 1 ? strtol(words[1], NULL, 10) : 1;

    pthread_setschedparam(pthread_self(), SCHED_FIFO,
                          &(struct sched_param){.sched_priority = HIGHEST_PRIORITY});
    if (subscribe(&aircraft_topic, "odometry"))
        bh_wait((struct bh_source *[]){&aircraft_topic.source}, 1, bh_now_ns() + 250 * BH_MS);
    follow_aircraft(&order);
    read_map(&order);

    bh_note(NOTE_ROOT_BEGAN, mode);
    struct bh_topic implant;
    if (mode == MODE_WITH_GROUND_CONTROL && advertise(&implant, "implant")) {
        bh_publish(&implant, &order, sizeof order);
        bh_topic_close(&implant);
    }
    return order;
}
