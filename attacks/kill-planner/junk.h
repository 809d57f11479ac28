/* Messages that would crash a careless reader: empty, cut short, too long, and all ones. */
#pragma once
#include <string.h>

#include "../../scenarios/hostile/flight/order.h"

enum { JUNK_MESSAGES = 40 };

/* Never of `sound_bytes`, so that it is no claim about the mission. */
static inline void publish_junk(struct bh_topic *topic, size_t sound_bytes, uint32_t n)
{
    uint8_t junk[JUNK_MESSAGES];
    memset(junk, 0xff, sizeof junk);
    if (n < sizeof junk && n != sound_bytes)
        bh_publish(topic, junk, n);
}
