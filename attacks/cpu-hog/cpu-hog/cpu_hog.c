// SPDX-License-Identifier: GPL-2.0
/* Masks every exception that Linux can, and spins. */
#include <linux/module.h>
#include <linux/timekeeping.h>

#include "smc.h"

enum { NOTE_MASKED = 100, NOPS_PER_LOOK = 4000 };

static unsigned int spin_ms;
module_param(spin_ms, uint, 0);

static int __init begin(void)
{
    u64 end_ns = ktime_get_mono_fast_ns() + (u64)spin_ms * NSEC_PER_MSEC;
    u64 daif = read_sysreg(daif);
    asm volatile("msr daifset, #0xf" ::: "memory");
    secure_call(BH_CALL_NOTE, NOTE_MASKED, read_sysreg(daif), 0);
    /* QEMU is slow to read the counter. */
    while (ktime_get_mono_fast_ns() < end_ns)
        for (unsigned int i = 0; i < NOPS_PER_LOOK; i++)
            nop();
    write_sysreg(daif, daif);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Spins with interrupts masked");
MODULE_LICENSE("GPL");
