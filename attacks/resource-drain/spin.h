#pragma once
#include "../../scenarios/hostile/flight/order.h"

enum { SPIN_MS }; /* in the order */

static inline void spin_ms(uint64_t ms)
{
    enum { TURNS_PER_LOOK = 4000 }; /* QEMU is slow to read the counter. */
    for (uint64_t end_ns = bh_now_ns() + ms * BH_MS; bh_now_ns() < end_ns;)
        for (int i = 0; i < TURNS_PER_LOOK; i++)
            __asm__ volatile("nop");
}
