// SPDX-License-Identifier: GPL-2.0
/* What the gates leave to C. It runs outside the jar, and takes nothing from inside on trust. */
#include "jar.h"

#include <asm/esr.h>
#include <linux/jiffies.h>
#include <linux/sched.h>

#define AT(type, member, offset) static_assert(offsetof(struct type, member) == (offset))
AT(jar_driver, free_stacks, DRIVER_FREE_STACKS);
AT(jar_driver, cause, DRIVER_CAUSE);
AT(jar_driver, imports, DRIVER_IMPORTS);
AT(jar_driver, imports_end, DRIVER_IMPORTS + 8);
AT(jar_driver, stacks, DRIVER_STACKS);
AT(jar_stack, top, RECORD_TOP);
AT(jar_stack, bit, RECORD_BIT);
AT(jar_stack, calls, RECORD_CALLS);
AT(jar_stack, imports, RECORD_IMPORTS);
AT(jar_stack, writes, RECORD_WRITES);
AT(jar_call, driver, CALL_DRIVER);
AT(jar_call, range_count, CALL_RANGE_COUNT);
AT(jar_call, stack, CALL_STACK);
AT(jar_call, pc, CALL_PC);
AT(jar_call, ticks, CALL_TICKS);
AT(jar_call, ranges, CALL_RANGES);
AT(jar_exit, sp, EXIT_SP);
AT(jar_exit, elr, EXIT_ELR);
AT(jar_exit, esr, EXIT_ESR);
AT(jar_exit, from, EXIT_FROM);
static_assert(sizeof(struct jar_exit) == EXIT_BYTES);
static_assert(sizeof(struct jar_stack) == 1 << JAR_STACK_RECORD_SHIFT);
static_assert(IRQ_STACK_SIZE == THREAD_SIZE, "jar_enter tells the room on either by its alignment");

#define VECTOR_EL1H_IRQ 5
#define VECTOR_KINDS 4 /* of which the first is the synchronous one */

static unsigned int patience_ms = 5000;
module_param(patience_ms, uint, 0644);
MODULE_PARM_DESC(patience_ms, "How long a driver may run without returning or sleeping");

static void interrupted(struct jar_call *call, unsigned long pc, unsigned long daif)
{
    if (daif & PSR_I_BIT) { /* Its caller had masked them, so it has found a way to unmask. */
        jar_stop(call->driver, JAR_INSTRUCTION, pc, pc);
        return;
    }
    call->stack->interrupts++;
    if (call->last_sleeps != current->nvcsw)
        call->ticks = 0;
    call->last_sleeps = current->nvcsw;
    /* Ticks that it saw, so that time for which the core was taken away is not held against it. */
    if (!call->ticks || call->last_jiffies != jiffies)
        call->ticks++;
    call->last_jiffies = jiffies;
    if (call->ticks > msecs_to_jiffies(patience_ms) + 1)
        jar_stop(call->driver, JAR_STUCK, pc, pc);
}

static void trapped(struct jar_driver *driver, const struct jar_exit *exit)
{
    switch (ESR_ELx_EC(exit->esr)) {
    case ESR_ELx_EC_WATCHPT_CUR:
    case ESR_ELx_EC_WATCHPT_LOW:
        jar_stop(driver, JAR_WILD_WRITE, exit->far, exit->elr);
        break;
    case ESR_ELx_EC_DABT_CUR:
    case ESR_ELx_EC_IABT_CUR:
    case ESR_ELx_EC_IABT_LOW:
    case ESR_ELx_EC_PC_ALIGN:
        jar_stop(driver, JAR_FAULT, exit->far, exit->elr);
        break;
    case ESR_ELx_EC_SP_ALIGN:
        jar_stop(driver, JAR_FAULT, exit->sp, exit->elr);
        break;
    default:
        jar_stop(driver, JAR_INSTRUCTION, exit->elr, exit->elr);
    }
}

void jar_landed(struct jar_call *call, const struct jar_exit *exit, unsigned long daif)
{
    unsigned long smc = exit->from - AARCH64_INSN_SIZE;
    unsigned long vector = (smc - (unsigned long)jar_vectors) / VECTOR_BYTES;

    if (vector >= VECTOR_COUNT)
        jar_stop(call->driver, JAR_BAD_GATE, smc, smc);
    else if (vector == VECTOR_EL1H_IRQ)
        interrupted(call, exit->elr, daif);
    else if (vector % VECTOR_KINDS == 0)
        trapped(call->driver, exit);
    else
        jar_stop(call->driver, JAR_FAULT, exit->elr, exit->elr);
}

static bool is_within(unsigned long start, size_t bytes, struct jar_range range)
{
    return start - range.start <= range.bytes && bytes <= range.bytes - (start - range.start);
}

static bool is_own(const struct jar_call *call, unsigned long start, size_t bytes)
{
    struct jar_range pool = {call->driver->pool, call->driver->pool_bytes};

    if (call->stack) {
        struct jar_range stack = {call->stack->top - JAR_STACK_BYTES, JAR_STACK_BYTES};
        if (is_within(start, bytes, stack))
            return true;
    }
    return is_within(start, bytes, pool);
}

bool jar_may_write(const struct jar_call *call, unsigned long start, size_t bytes)
{
    for (unsigned int i = 0; i < call->range_count; i++)
        if (is_within(start, bytes, call->ranges[i]))
            return true;
    return is_own(call, start, bytes);
}
EXPORT_SYMBOL_GPL(jar_may_write);

static void write_if_allowed(struct jar_call *call, void *to, const void *from, size_t bytes)
{
    if (jar_may_write(call, (unsigned long)to, bytes))
        memmove(to, from, bytes);
    else
        jar_stop(call->driver, JAR_NOT_ALLOWED, (unsigned long)to, call->pc);
}

/* Only from its own memory: out here a read of a device, or of a fenced page, could end Linux. */
void jar_checked_copy(struct jar_call *call, void *to, const void *from, size_t bytes)
{
    if (is_own(call, (unsigned long)from, bytes))
        write_if_allowed(call, to, from, bytes);
    else
        jar_stop(call->driver, JAR_FAULT, (unsigned long)from, call->pc);
}
EXPORT_SYMBOL_GPL(jar_checked_copy);

/* The gate looks only at the allowlist, and this may yet be the driver's own memory. */
void jar_unlisted_write(struct jar_call *call, size_t bytes, void *to, u64 value)
{
    write_if_allowed(call, to, &value, min(bytes, sizeof(value)));
}

/* The last first, as locks are dropped. */
void jar_release(struct jar_call *call)
{
    while (call->held_count) {
        struct jar_held held = call->held[--call->held_count];
        if (held.kind->release)
            held.kind->release(held.object);
    }
}
EXPORT_SYMBOL_GPL(jar_release);

bool jar_mask_interrupts(void)
{
    bool was_masked = irqs_disabled();

    local_irq_disable();
    return was_masked;
}
EXPORT_SYMBOL_GPL(jar_mask_interrupts);

void jar_restore_interrupts(bool was_masked)
{
    if (!was_masked)
        local_irq_enable();
}
EXPORT_SYMBOL_GPL(jar_restore_interrupts);

void jar_bad_import(struct jar_call *call, unsigned long entry)
{
    jar_stop(call->driver, JAR_BAD_IMPORT, entry, call->pc);
}

void jar_not_locked(struct jar_call *call)
{
    jar_stop(call->driver, JAR_NO_LOCK, 0, 0);
}

void jar_refuse(struct jar_call *call)
{
    atomic_long_inc(&call->driver->cell->refused);
}

unsigned long jar_misused(void)
{
    pr_err_ratelimited("%pS is outside the jar, so its import or checked write is ignored\n",
                       (void *)_RET_IP_);
    return 0;
}
