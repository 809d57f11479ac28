#include "lockstep.h"

#include "board.h"
#include "kernel/core/partition.h"
#include "kernel/drivers/gic.h"
#include "kernel/drivers/ns16550.h"
#include "kernel/drivers/wires.h"
#include "platform.h"
#include "sysregs.h"

enum { UARTDR = 0x00, UARTCR = 0x30, UARTCR_UARTEN_TXE = 0x101 };

/* The timer is set this early, and a run of as many NOPs makes up the rest. */
#define LANDING_TICKS 64
enum { SHORTEST_SLEEP_TICKS = 200 };

static uint64_t turn_stride, turn_ticks, next_turn_ticks;

static struct lockstep_link *link(void)
{
    return arch_virtual(BOARD_LINK);
}

bool lockstep_enabled(void)
{
    return link()->enabled;
}

/* A wire has no speed, but refuses what the UART would in real time. */
static bool wire_set_baud(unsigned port, uint64_t baud)
{
    return ns16550_divisor(baud);
}

static void schedule_turn(void)
{
    next_turn_ticks += turn_ticks;
    WRITE_SYSREG(cntp_cval_el0, next_turn_ticks);
    INSTRUCTION("isb");
}

const struct serial_driver *lockstep_init(void)
{
    static const struct serial_driver driver = {wires_read, wires_write, wires_listen,
                                                wire_set_baud};
    wires_init(link()->to_guest, link()->to_rig);
    turn_stride = 1 + *(const uint64_t *)arch_virtual(BOARD_SKIPPED_TURNS);
    turn_ticks = turn_stride * ticks_from_us(LOCKSTEP_TURN_US);
    *mmio32(BOARD_SECURE_UART + UARTCR) = UARTCR_UARTEN_TXE;
    schedule_turn();
    WRITE_SYSREG(cntp_ctl_el0, CNT_CTL_ENABLE);
    gic_take_for_kernel(BOARD_PHYSICAL_TIMER_INTID);
    return &driver;
}

/* Takes the same time whether or not the rig has QEMU pause here, to save or restore it.
 *
 * QEMU may take a core that is pausing for an idle one, and jump to the next timer. So one is due
 * a tick after the store, and a NOP stands in for a jump that did not happen. QEMU does not save
 * the secure timer's expiry either, but works it out again from a write. */
static void offer_pause(void)
{
    uint64_t before, after;
    __asm__ volatile("mrs %0, cntpct_el0\n"
                     "msr cntp_tval_el0, %2\n"
                     "strb %w3, [%4]\n"
                     "mrs %1, cntpct_el0\n"
                     "eor %0, %0, %1\n"
                     "tbz %0, #0, 1f\n"
                     "nop\n"
                     "1: mrs %0, cntps_cval_el1\n"
                     "msr cntps_cval_el1, %0"
                     : "=&r"(before), "=&r"(after)
                     : "r"(UINT64_C(2)), "r"(link()->pause), "r"(mmio32(BOARD_PAUSE))
                     : "memory");
}

void lockstep_take_turn(void)
{
    link()->turn += turn_stride;
    /* QEMU blocks in one of these writes until the rig has done its half, and no time passes. */
    INSTRUCTION("dsb sy");
#pragma GCC unroll LOCKSTEP_TURN_BYTES
    for (unsigned byte = 0; byte < LOCKSTEP_TURN_BYTES; byte++)
        *mmio32(BOARD_SECURE_UART + UARTDR) = 0;
    INSTRUCTION("dsb sy");
    offer_pause();
    schedule_turn();
    wires_interrupt();
}

/* QEMU's jump over idle time can overshoot by the instructions run since the counter was last
 * read, depending on the host. So read it just before sleeping, wake early, and run exactly as
 * many NOPs as ticks are left. One instruction is one tick. */
static void sleep_exactly(uint64_t until_ticks)
{
    uint64_t left, target;
    __asm__ volatile("mrs %0, cntpct_el0\n"
                     "wfi\n"
                     "mrs %0, cntpct_el0\n"
                     "subs %0, %2, %0\n"
                     "csel %0, %0, xzr, hs\n"
                     "cmp %0, %3\n"
                     "csel %0, %0, xzr, ls\n"
                     "adr %1, 1f\n"
                     "sub %1, %1, %0, lsl #2\n"
                     "br %1\n"
                     ".rept " STRINGIFY(LANDING_TICKS) "\nnop\n.endr\n1:"
                     : "=&r"(left), "=&r"(target)
                     : "r"(until_ticks), "I"(LANDING_TICKS)
                     : "cc", "memory");
}

void lockstep_idle(uint64_t until_ticks)
{
    until_ticks = min(until_ticks, next_turn_ticks);
    if (until_ticks < arch_now() + SHORTEST_SLEEP_TICKS || READ_SYSREG(isr_el1) & ISR_F)
        return;
    alarm_set(until_ticks - LANDING_TICKS);
    sleep_exactly(until_ticks);
    alarm_set(NEVER);
}
