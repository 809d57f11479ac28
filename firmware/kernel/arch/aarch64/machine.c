/* The counter, the secure timer and the caches. */
#include "kernel/core/partition.h"
#include "platform.h"
#include "sysregs.h"
#include "world.h"

uint64_t arch_ticks_per_second(void)
{
    return READ_SYSREG(cntfrq_el0);
}

INLINE void alarm_set(uint64_t due_ticks)
{
    if (arch_own()->alarm_ticks == due_ticks)
        return;
    arch_own()->alarm_ticks = due_ticks;
    WRITE_SYSREG(cntps_cval_el1, due_ticks);
    INSTRUCTION("isb");
}

void nap_until(uint64_t due_ticks)
{
    alarm_set(due_ticks);
    INSTRUCTION("dsb sy; wfi");
    alarm_set(NEVER);
}

void nap_briefly(void)
{
    enum { NAP_US = 5000 };
    nap_until(arch_now() + ticks_from_us(NAP_US));
}

/* CTR_EL0 and DCZID_EL0 give sizes as a power of two of words. */
static uint64_t block_bytes(uint64_t field)
{
    return UINT64_C(4) << (field & 0xf);
}

void arch_zero_page(void *page)
{
    uint64_t step = block_bytes(READ_SYSREG(dczid_el0));
    for (uint8_t *at = page; at < (uint8_t *)page + PAGE_BYTES; at += step)
        __asm__ volatile("dc zva, %0" ::"r"(at) : "memory");
}

void arch_publish_code(const void *page)
{
    enum { CTR_DMINLINE_SHIFT = 16 };
    uint64_t step = block_bytes(READ_SYSREG(ctr_el0) >> CTR_DMINLINE_SHIFT);
    for (const uint8_t *at = page; at < (const uint8_t *)page + PAGE_BYTES; at += step)
        __asm__ volatile("dc cvac, %0" ::"r"(at) : "memory");
    INSTRUCTION("dsb sy; ic ialluis; dsb ish; isb");
}
