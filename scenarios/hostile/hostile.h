/* What hostile enclaves share: how the rig sets them off, and how they time their work. */
#pragma once
#include <bulkhead.h>

#define HOSTILE_PERIOD_NS (10 * BH_MS) /* as in rules.toml */

/* Sleeps until Linux publishes to the topic, and reads the message as decimal numbers with a space
 * between them. False if the topic cannot be opened. */
static inline bool await_order(const char *name, uint64_t numbers[], size_t count)
{
    struct bh_topic topic;
    if (bh_subscribe(&topic, name) < 0)
        return false;
    char text[32];
    int bytes;
    while ((bytes = bh_receive(&topic, text, sizeof text, NULL)) < 0)
        bh_wait((struct bh_source *[]){&topic.source}, 1, UINT64_MAX);
    bh_topic_close(&topic);

    for (int at = 0; count--; at++, numbers++)
        for (*numbers = 0; at < bytes && text[at] != ' '; at++)
            *numbers = *numbers * 10 + (uint64_t)(text[at] - '0');
    return true;
}

/* Sleeps unless the period ends within `lead_us`. The victims are released as it ends, so a caller
 * that saves its budget for then is in the kernel when they want the core. */
static inline void aim(uint64_t lead_us)
{
    uint64_t now_ns = bh_now_ns();
    uint64_t left_ns = HOSTILE_PERIOD_NS - now_ns % HOSTILE_PERIOD_NS;
    if (left_ns > lead_us * 1000)
        bh_sleep_until(now_ns + left_ns - lead_us * 1000);
}
