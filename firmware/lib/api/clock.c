#include "lib/api/backend.h"

static uint64_t ticks_per_second(void)
{
    uint64_t frequency;
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return frequency;
}

uint64_t ns_from_ticks(uint64_t ticks)
{
    uint64_t rate = ticks_per_second();
    return ticks / rate * BH_SECOND + ticks % rate * BH_SECOND / rate;
}

APART uint64_t ticks_from_ns(uint64_t ns)
{
    if (ns == BH_NEVER)
        return UINT64_MAX;
    uint64_t rate = ticks_per_second();
    return ns / BH_SECOND * rate + (ns % BH_SECOND * rate + BH_SECOND - 1) / BH_SECOND;
}

uint64_t bh_now_ns(void)
{
    return ns_from_ticks(now_ticks());
}

void bh_sleep_until(uint64_t time_ns)
{
    bh_wait(NULL, 0, time_ns);
}
