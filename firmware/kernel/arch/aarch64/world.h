/* What the monitor (EL3) and the kernel (S-EL1) hand each other.
 *
 * EL1's registers are not banked between the worlds. On the way in the monitor saves Linux's, and
 * loads the kernel's from constants, since the kernel keeps nothing in registers between stays. */
#pragma once
#include "arch.h"
#include "kernel/core/base.h"

/* What has to be done before Linux's thread next runs on a core. */
enum errand { ERRAND_NONE, ERRAND_START_AFRESH, ERRAND_OPEN_VIEW };

/* One for each core. The monitor's stack pointer always points at it. */
struct world {
    _Alignas(16) struct registers registers;
    uint64_t syndrome, fault_address;
    uint64_t reason;
    uint64_t linux_scr;
    uint64_t jar_stack, jar_landing;
    struct el1_registers linux_el1;
    struct el1_registers kernel_el1; /* only up to sp is loaded */
    uint64_t kernel_pc, kernel_pstate, kernel_scr;
    uint64_t first_pc, first_argument; /* of a Linux that starts afresh */
    enum errand errand;
    bool view_is_open;
    struct channel *channel; /* whose client has this core, or is about to */
    uint64_t view_tables;    /* its VTTBR_EL2 */
};

_Static_assert(offsetof(struct registers, x[30]) == REGISTERS_X30, "layout.h");
_Static_assert(offsetof(struct registers, pc) == REGISTERS_PC, "layout.h");
_Static_assert(offsetof(struct world, syndrome) == WORLD_SYNDROME, "layout.h");
_Static_assert(offsetof(struct world, reason) == WORLD_REASON, "layout.h");
_Static_assert(offsetof(struct world, linux_scr) == WORLD_SCR, "layout.h");
_Static_assert(offsetof(struct world, jar_stack) == WORLD_JAR_STACK, "layout.h");
_Static_assert(offsetof(struct world, jar_landing) == WORLD_JAR_LANDING, "layout.h");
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

static INLINE void monitor_ask(uint64_t request, uint64_t argument)
{
    register uint64_t x1 __asm__("x1") = request;
    register uint64_t x2 __asm__("x2") = argument;
    __asm__ volatile("smc #0" : "+r"(x1) : "r"(x2) : "x0", "memory");
}

_Noreturn static INLINE void return_to_linux(void)
{
    __asm__ volatile("mov x1, #0; smc #0" ::: "x1", "memory");
    __builtin_unreachable();
}
