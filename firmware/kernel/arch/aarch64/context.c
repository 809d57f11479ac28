#include "context.h"

#include "sysregs.h"
#include "world.h"

#define ENCLAVE_PSTATE (PSTATE_EL0T | PSTATE_D | PSTATE_A | PSTATE_I)

_Static_assert(offsetof(struct bh_trap_frame, syndrome) == sizeof(struct registers), "they match");

void contexts_init(struct thread *linux_thread)
{
    arch_own()->fp_owner = &linux_thread->context;
}

void arch_context_init(struct arch_context *context, uint64_t entry, uint64_t stack,
                       uint64_t argument)
{
    context->registers.pc = entry;
    context->registers.sp_el0 = stack;
    context->registers.x[0] = argument;
    context->registers.pstate = ENCLAVE_PSTATE;
}

void arch_context_store(const struct arch_context *context, struct bh_trap_frame *frame)
{
    memcpy(frame, &context->registers, sizeof context->registers);
}

void arch_context_load(struct arch_context *context, const struct bh_trap_frame *frame)
{
    memcpy(&context->registers, frame, sizeof context->registers);
    context->registers.pstate = (context->registers.pstate & PSTATE_NZCV) | ENCLAVE_PSTATE;
}

void context_claim_fp(struct arch_context *context)
{
    struct arch_core *core = arch_own();
    if (core->fp_owner != context) {
        if (core->fp_owner)
            fp_save(&core->fp_owner->fp);
        fp_load(&context->fp);
        core->fp_owner = context;
    }
    WRITE_SYSREG(cpacr_el1, CPACR_FPEN_ALL);
}

static INLINE void unload(struct arch_core *core)
{
    if (core->loaded)
        core->loaded->tpidr_el0 = READ_SYSREG(tpidr_el0);
    core->loaded = NULL;
}

static INLINE void load_space(const uint64_t *root, uint16_t asid)
{
    WRITE_SYSREG(ttbr0_el1, arch_physical(root) | (uint64_t)asid << TTBR_ASID_SHIFT);
}

void arch_change_space(const struct arch_context *context, const uint64_t *root, uint16_t asid)
{
    if (arch_own()->loaded == context)
        load_space(root, asid);
}

INLINE void context_resume(struct thread *thread)
{
    struct arch_core *core = arch_own();
    struct arch_context *context = &thread->context;
    if (thread->task->kind == TASK_LINUX) {
        unload(core);
        if (core->fp_owner != context)
            context_claim_fp(context);
        return_to_linux();
    }
    if (core->loaded != context) {
        unload(core);
        core->loaded = context;
        load_space(thread->task->space->root, thread->task->space->asid);
        WRITE_SYSREG(tpidr_el0, context->tpidr_el0);
        WRITE_SYSREG(cpacr_el1, core->fp_owner == context ? CPACR_FPEN_ALL : CPACR_FPEN_EL1_ONLY);
    }
    return_to_enclave(context);
}

void arch_forget_page(uint16_t asid, uint64_t address)
{
    uint64_t operand = (uint64_t)asid << TTBR_ASID_SHIFT | address / PAGE_BYTES;
    __asm__ volatile("tlbi vale1is, %0; dsb ish; isb" ::"r"(operand) : "memory");
}

/* The walker must not be left in tables that are about to be freed. Only a choice loads a space. */
static void leave_space(void)
{
    unload(arch_own());
    __atomic_store_n(&this_core()->must_choose, true, __ATOMIC_RELAXED);
    WRITE_SYSREG(ttbr0_el1, worlds[arch_core()].kernel_el1.ttbr0);
    INSTRUCTION("isb");
}

void arch_context_retire(const struct arch_context *context)
{
    if (arch_own()->fp_owner == context)
        arch_own()->fp_owner = NULL;
    leave_space();
}

void arch_forget_space(uint16_t asid)
{
    leave_space();
    uint64_t operand = (uint64_t)asid << TTBR_ASID_SHIFT;
    __asm__ volatile("tlbi aside1is, %0; dsb ish; isb" ::"r"(operand) : "memory");
}
