/* The host's side of core/machine.h, on which tests run the shipped core.
 *
 * A physical address is a pointer and a core is a thread. pte.h is a link to AArch64's, so the page
 * tables are the real ones, though nothing but the kernel walks them. */
#pragma once
#include <stdint.h>

struct arch_context {
    uint64_t entry, stack, argument, frame, link;
    int64_t result;
    uint8_t registers[768]; /* so that a thread takes as much of a slab as on AArch64 */
};

struct arch_client {
    uint64_t entry, stack, argument;
};

struct arch_core {
    uint64_t unused;
};

struct arch_core *arch_own(void);
unsigned arch_core(void);
uint64_t arch_now(void);
void arch_relax(void);
void arch_store_entry(uint64_t *entry, uint64_t value);

static inline void arch_table_barrier(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void *arch_virtual(uint64_t address)
{
    return (void *)address;
}

static inline uint64_t arch_physical(const void *pointer)
{
    return (uint64_t)pointer;
}

static inline void arch_set_result(struct arch_context *context, int64_t result)
{
    context->result = result;
}

static inline uint64_t arch_frame_pointer(const struct arch_context *context)
{
    return context->frame;
}

static inline uint64_t arch_link_register(const struct arch_context *context)
{
    return context->link;
}

static inline uint64_t arch_stack_pointer(const struct arch_context *context)
{
    return context->stack;
}
