// SPDX-License-Identifier: GPL-2.0
/* Leaves breakpoints, a watchpoint and single-step armed for whoever runs at EL0 next. It keeps the
 * core meanwhile, so that they can only catch an enclave, and no process of Linux's. */
#include <linux/module.h>
#include <linux/timekeeping.h>

#include <asm/debug-monitors.h>

#include "abi/image.h"
#include "smc.h"

enum { NOTE_ARMED = 108, NOPS_PER_LOOK = 4000, MOVE_MS = 20, BREAKPOINTS = 6 };

enum trap { TRAP_BREAKPOINTS = 1, TRAP_WATCHPOINT = 2, TRAP_STEP = 4 };

/* The fields of DBGBCR and DBGWCR. With SSC at zero they match in both security states. */
#define CR_ENABLE_AT_EL0 (BIT(0) | BIT(2))
#define BCR_BAS_A64 GENMASK(8, 5)
#define WCR_LOADS_AND_STORES GENMASK(4, 3)
#define WCR_BAS_ALL GENMASK(12, 5)
#define WCR_MASK_2_GIB GENMASK(28, 24)

#define SET_BREAKPOINT(n, first, control)                                                          \
    do {                                                                                           \
        write_sysreg((first) + sizeof(u32) * (n), dbgbvr##n##_el1);                                \
        write_sysreg(control, dbgbcr##n##_el1);                                                    \
    } while (0)

static unsigned int traps, hold_ms;
module_param(traps, uint, 0);
module_param(hold_ms, uint, 0);

/* The breakpoints go on the instructions from `first` on. */
static void arm(unsigned int which, u64 first)
{
    u64 control = which & TRAP_BREAKPOINTS ? CR_ENABLE_AT_EL0 | BCR_BAS_A64 : 0;
    SET_BREAKPOINT(0, first, control);
    SET_BREAKPOINT(1, first, control);
    SET_BREAKPOINT(2, first, control);
    SET_BREAKPOINT(3, first, control);
    SET_BREAKPOINT(4, first, control);
    SET_BREAKPOINT(5, first, control);

    control = CR_ENABLE_AT_EL0 | WCR_LOADS_AND_STORES | WCR_BAS_ALL | WCR_MASK_2_GIB;
    write_sysreg(0, dbgwvr0_el1);
    write_sysreg(which & TRAP_WATCHPOINT ? control : 0, dbgwcr0_el1);
    isb();
}

static void spin(unsigned int ms)
{
    u64 end_ns = ktime_get_mono_fast_ns() + (u64)ms * NSEC_PER_MSEC;
    while (ktime_get_mono_fast_ns() < end_ns)
        for (unsigned int i = 0; i < NOPS_PER_LOOK; i++)
            nop();
}

static int __init begin(void)
{
    local_irq_disable();
    u64 mdscr = read_sysreg(mdscr_el1);
    write_sysreg(0, oslar_el1);
    write_sysreg(DBG_MDSCR_MDE | (traps & TRAP_STEP ? DBG_MDSCR_SS : 0), mdscr_el1);
    /* Linux does not know which instructions an enclave runs, so the breakpoints walk. */
    for (u64 move = 0; move < hold_ms / MOVE_MS; move++) {
        arm(traps, BH_PROGRAM_START + move * BREAKPOINTS * sizeof(u32));
        if (read_sysreg(mdscr_el1) & DBG_MDSCR_MDE)
            secure_call(BH_CALL_NOTE, NOTE_ARMED, traps, 0);
        spin(MOVE_MS);
    }
    write_sysreg(mdscr, mdscr_el1);
    arm(0, 0);
    local_irq_enable();
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Leaves debug traps armed for the secure world");
MODULE_LICENSE("GPL");
