/* What the monitor (EL3) and the kernel (S-EL1) hand each other.
 *
 * EL1's registers are not banked between the worlds. On the way in the monitor saves Linux's, and
 * loads the kernel's from constants, since the kernel keeps nothing in registers between stays. */
#pragma once
#include "arch.h"
#include "kernel/core/base.h"

/* In the order in which monitor.S moves them. */
struct el1_registers {
    uint64_t sctlr, cpacr, ttbr0, ttbr1, tcr, mair, vbar, tpidr, mdscr, cntkctl, pmuserenr;
    uint64_t tpidrro_el0, sp, tpidr_el0, elr, spsr, esr, far;
};

/* One for each core. The monitor's stack pointer always points at it. */
struct world {
    _Alignas(16) struct registers registers;
    uint64_t syndrome, fault_address;
    uint64_t reason;
    uint64_t linux_scr;
    struct el1_registers linux_el1;
    struct el1_registers kernel_el1; /* only up to sp is loaded */
    uint64_t kernel_pc, kernel_pstate, kernel_scr;
    bool linux_is_new; /* it has not run since linux_prepare */
};

_Static_assert(offsetof(struct registers, x[30]) == REGISTERS_X30, "layout.h");
_Static_assert(offsetof(struct registers, pc) == REGISTERS_PC, "layout.h");
_Static_assert(offsetof(struct world, syndrome) == WORLD_SYNDROME, "layout.h");
_Static_assert(offsetof(struct world, reason) == WORLD_REASON, "layout.h");
_Static_assert(offsetof(struct world, linux_scr) == WORLD_SCR, "layout.h");
_Static_assert(offsetof(struct world, linux_el1) == WORLD_EL1, "layout.h");
_Static_assert(sizeof(struct el1_registers) == 18 * sizeof(uint64_t), "monitor.S");
_Static_assert(STACK_CORES == BH_MAX_CORES, "layout.h");

extern struct world worlds[BH_MAX_CORES];

/* The other cores wait at reset until this count takes them in. */
extern uint64_t released_cores;

struct monitor_start {
    struct world *world;
    uint64_t sctlr; /* which turns the MMU on */
};

/* At EL3 with the MMU off. Core 0 builds the tables and the fence. */
struct monitor_start monitor_init(unsigned core);

/* Where the monitor and entry.S enter C, each time on an empty stack. */
_Noreturn void trap_from_boot(void);
_Noreturn void trap_from_linux(void);
_Noreturn void trap_from_enclave(struct arch_context *context);
_Noreturn void trap_from_interrupt(void);
_Noreturn void trap_from_kernel(void);

_Noreturn void return_to_enclave(struct arch_context *context);

_Noreturn static INLINE void return_to_linux(void)
{
    __asm__ volatile("mov x1, #0; smc #0" ::: "x1", "memory");
    __builtin_unreachable();
}
