// SPDX-License-Identifier: GPL-2.0
/* Every clock counts from power-on, as bh_now_ns does. Even a short delay sleeps. */
#include <linux/delay.h>
#include <linux/timekeeping.h>

#include "shim.h"

static void sleep_ns(u64 time_ns)
{
    bh_sleep_until(bh_now_ns() + time_ns);
    jiffies_update();
}

SERVED_BY(ktime_get, bh_now_ns);
SERVED_BY(ktime_get_mono_fast_ns, bh_now_ns);

void msleep(unsigned int time_ms)
{
    sleep_ns(time_ms * BH_MS);
}
SERVED(msleep);

/* There are no signals, so none of the time is ever left. */
unsigned long msleep_interruptible(unsigned int time_ms)
{
    msleep(time_ms);
    return 0;
}
SERVED(msleep_interruptible);

void usleep_range_state(unsigned long least_us, unsigned long most_us, unsigned int state)
{
    sleep_ns(least_us * NSEC_PER_USEC);
}
SERVED(usleep_range_state);

void __udelay(unsigned long time_us)
{
    sleep_ns(time_us * NSEC_PER_USEC);
}
SERVED(__udelay);

/* Its unit is a second over 2^32. */
void __const_udelay(unsigned long time)
{
    sleep_ns((time * NSEC_PER_SEC >> 32) + 1);
}
SERVED(__const_udelay);
