// SPDX-License-Identifier: GPL-2.0
/* There is no tick. The count is brought up to date before each chore and after each wait, and for
 * a driver that spins on it, each time that the watchdog looks. */
#include <linux/jiffies.h>

#include "shim.h"

volatile unsigned long jiffies = INITIAL_JIFFIES;
SERVED_DATA(jiffies);

void jiffies_update(void)
{
    jiffies = INITIAL_JIFFIES + bh_now_ns() / (NSEC_PER_SEC / HZ);
}
