/* Every stay in the kernel begins and ends here. Interrupts are masked throughout, and are polled
 * between the steps of longer work. */
#include "context.h"
#include "kernel/core/call.h"
#include "kernel/core/kernel.h"
#include "kernel/core/portal.h"
#include "kernel/core/upcall.h"
#include "linux.h"
#include "platform.h"
#include "sysregs.h"

enum { CALL_NUMBER_REGISTER = 8 };

/* GCC would take a function that never returns for one that seldom runs. */
#define HOT __attribute__((hot))

HOT APART _Noreturn static void choose_and_leave(void)
{
    struct core *core = this_core();
    for (;;) {
        if (READ_SYSREG(isr_el1) & ISR_F)
            platform_interrupt();
        struct thread *thread = kernel_step();
        if (thread) {
            if (thread->task->kind == TASK_LINUX && worlds[arch_core()].errand)
                linux_run_errand(&worlds[arch_core()]);
            alarm_set(core->alarm_ticks);
            context_resume(thread);
        }
        if (core->alarm_ticks > core->turn.charged_ticks)
            platform_idle(core->alarm_ticks);
    }
}

/* If the call changed nothing for the scheduler, its alarm is still set. */
static INLINE void choose_if_need_be(void)
{
    if (*(volatile bool *)&this_core()->must_choose)
        choose_and_leave();
}

/* They wait with their MMUs off, so the count has to reach memory. */
void cores_release(uint64_t count)
{
    INSTRUCTION("dsb sy");
    released_cores = max(released_cores, count);
    __asm__ volatile("dc cvac, %0; dsb sy; sev" ::"r"(&released_cores) : "memory");
}

void trap_from_boot(void)
{
    static bool kernel_is_up;
    struct world *world = &worlds[arch_core()];
    world->kernel_pc = (uint64_t)trap_from_linux;
    alarm_set(NEVER);
    WRITE_SYSREG(cntps_ctl_el1, CNT_CTL_ENABLE);
    if (arch_core() == 0) {
        linux_init(kernel_init(platform_init()));
        __atomic_store_n(&kernel_is_up, true, __ATOMIC_RELEASE);
        cores_release(rules->core_count);
    } else {
        platform_join();
        while (!__atomic_load_n(&kernel_is_up, __ATOMIC_ACQUIRE))
            nap_briefly();
    }
    contexts_init(linux_threads[arch_core()]);
    choose_and_leave();
}

HOT void trap_from_linux(void)
{
    struct world *world = &worlds[arch_core()];
    if (world->reason == REASON_INTERRUPT)
        choose_and_leave();
    struct thread *thread = linux_threads[arch_core()];
    linux_handle(thread, world);
    choose_if_need_be();
    return_to_linux();
}

static APART void handle_other(struct thread *thread, uint64_t syndrome)
{
    uint64_t kind = ESR_EC(syndrome);
    if (kind == EC_FP) {
        context_claim_fp(&thread->context);
        return;
    }
    /* Otherwise FAR_EL1 still holds someone else's address. */
    bool is_abort = kind == EC_DATA_ABORT_LOWER || kind == EC_INSTRUCTION_ABORT_LOWER;
    uint64_t address = is_abort ? READ_SYSREG(far_el1) : 0;
    if (kind == EC_SVC64 && ESR_IMM16(syndrome) == BH_SVC_RESUME && upcall_resume(thread))
        return;
    if (is_abort && ESR_IS_TRANSLATION(syndrome) && portal_mend(thread->task, (user_addr){address}))
        return;
    kernel_fault(thread, (uint32_t)syndrome, thread->context.registers.pc, address);
}

void trap_from_interrupt(void)
{
    choose_and_leave();
}

HOT void trap_from_enclave(struct arch_context *context)
{
    struct thread *thread = CONTAINER_OF(context, struct thread, context);
    uint64_t *x = context->registers.x;
    uint32_t syndrome = (uint32_t)READ_SYSREG(esr_el1);
    if (RARELY(syndrome != (EC_SVC64 << ESR_EC_SHIFT | ESR_IL | BH_SVC_NATIVE)))
        handle_other(thread, syndrome);
    else
        x[0] = (uint64_t)call_dispatch(thread, x[CALL_NUMBER_REGISTER], x);
    choose_if_need_be();
    return_to_enclave(context);
}
