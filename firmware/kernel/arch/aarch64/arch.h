/* AArch64's side of core/machine.h. */
#pragma once
#include <stdint.h>

#include "layout.h"

#define READ_SYSREG(name)                                                                          \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mrs %0, " #name : "=r"(value_));                                         \
        value_;                                                                                    \
    })
#define WRITE_SYSREG(name, value) __asm__ volatile("msr " #name ", %0" ::"r"((uint64_t)(value)))
// NOLINTNEXTLINE(bugprone-macro-parentheses): a template cannot be in parentheses
#define INSTRUCTION(text) __asm__ volatile(text ::: "memory")

struct registers {
    uint64_t x[31];
    uint64_t sp_el0;
    uint64_t pc;
    uint64_t pstate;
};

struct fp_registers {
    _Alignas(16) uint64_t q[32][2];
    uint64_t fpsr, fpcr;
};

/* In the order in which monitor.S moves them. */
struct el1_registers {
    uint64_t sctlr, cpacr, ttbr0, ttbr1, tcr, mair, vbar, tpidr, mdscr, cntkctl, pmuserenr;
    uint64_t tpidrro_el0, sp, tpidr_el0, elr, spsr, esr, far;
};

/* Each of the first three is the client's while its view is closed, and else Linux's. */
struct arch_client {
    struct registers general;
    struct el1_registers el1;
    uint64_t pmcr_e;
    struct fp_registers fp[2]; /* the client's, and Linux's */
    uint64_t handler;          /* of its `svc #0` */
    struct client_caller {
        uint64_t pc, pstate;
    } callers[2]; /* of those that it is handling, the latest first */
};

struct arch_context {
    struct registers registers; /* entry.S saves here, so it comes first */
    uint64_t tpidr_el0;
    struct fp_registers fp;
};

struct arch_core {
    uint64_t stack; /* entry.S reads it, so it comes first */
    unsigned number;
    uint64_t alarm_ticks;          /* in the secure timer */
    struct arch_context *fp_owner; /* NULL once the owner has died */
    struct arch_context *loaded;   /* whose space and thread pointer are in the registers */
};

static inline struct arch_core *arch_own(void)
{
    struct arch_core *own;
    __asm__("mrs %0, tpidr_el1" : "=r"(own));
    return own;
}

static inline unsigned arch_core(void)
{
    return arch_own()->number;
}

static inline uint64_t arch_now(void)
{
    INSTRUCTION("isb");
    return READ_SYSREG(cntpct_el0);
}

static inline void arch_relax(void)
{
    INSTRUCTION("yield");
}

static inline void arch_table_barrier(void)
{
    INSTRUCTION("dsb ishst");
}

// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes there
static inline void arch_store_entry(uint64_t *entry, uint64_t value)
{
    __atomic_store_n(entry, value, __ATOMIC_RELAXED);
}

static inline void *arch_virtual(uint64_t address)
{
    return (void *)(address + KERNEL_OFFSET);
}

static inline uint64_t arch_physical(const void *pointer)
{
    return (uint64_t)pointer - KERNEL_OFFSET;
}

static inline void arch_set_result(struct arch_context *context, int64_t result)
{
    context->registers.x[0] = (uint64_t)result;
}

static inline uint64_t arch_frame_pointer(const struct arch_context *context)
{
    return context->registers.x[29];
}

static inline uint64_t arch_link_register(const struct arch_context *context)
{
    return context->registers.x[30];
}

static inline uint64_t arch_stack_pointer(const struct arch_context *context)
{
    return context->registers.sp_el0;
}
