#include "linux.h"

#include "client.h"
#include "kernel/core/call.h"
#include "kernel/core/kernel.h"
#include "kernel/core/trace.h"
#include "platform.h"
#include "sysregs.h"

#define SMCCC_NOT_SUPPORTED UINT64_MAX

struct thread *linux_threads[BH_MAX_CORES];

static struct lock calling = {.rank = RANK_TASK};

void linux_init(struct task *task)
{
    linux_threads[0] = task->thread;
    for (unsigned core = 1; core < rules->core_count; core++)
        linux_threads[core] = kernel_add_linux_core(task, core);
    arch_boot_linux();
}

void arch_boot_linux(void)
{
    linux_prepare(0, platform_memory.linux_entry, platform_memory.linux_tree);
}

/* The core itself sets its registers, as it may not have saved an earlier Linux's yet. */
void linux_prepare(unsigned core, uint64_t entry, uint64_t argument)
{
    worlds[core].first_pc = entry;
    worlds[core].first_argument = argument;
    worlds[core].errand = ERRAND_START_AFRESH;
}

/* An earlier Linux may have been stopped with a view open, or with the core locked. */
static void start_afresh(struct world *world)
{
    if (world->channel)
        client_abandon(world);
    if (rules->has_jar)
        monitor_ask(MONITOR_UNLOCK_JAR, 0);
    platform_reset_linux_core();
    world->registers = (struct registers){.pc = world->first_pc};
    world->registers.x[0] = world->first_argument;
    world->registers.pstate = PSTATE_EL1H | PSTATE_DAIF;
    world->linux_el1.sctlr = SCTLR_EL1_RES1;
    /* With SCR_EL3.FIQ, nothing that Linux masks can hold off a secure interrupt. */
    world->linux_scr =
        SCR_RES1 | SCR_RW | SCR_SIF | SCR_NS | SCR_FIQ | (platform_traps_wfi() ? SCR_TWI : 0);
}

APART void linux_run_errand(struct world *world)
{
    if (world->errand == ERRAND_OPEN_VIEW)
        client_enter(world);
    else
        start_afresh(world);
    world->errand = ERRAND_NONE;
}

static INLINE void handle_smc(struct task *task, uint64_t x[])
{
    HOLD(&calling);
    if (linux_threads[arch_core()]->state != THREAD_READY)
        return; /* Another core took Linux down while this one waited. */
    uint32_t function = (uint32_t)x[0];
    if (function >> 16 == BH_SMC_OWNER << 8) {
        kernel_name_linux_caller(task, (uint8_t)(function >> 8));
        x[0] = (uint64_t)call_dispatch(task->thread, (uint8_t)function, &x[1]);
        task->program = BH_PROGRAM_LINUX;
    } else if (!psci_handle(task, x)) {
        x[0] = SMCCC_NOT_SUPPORTED;
    }
}

/* Linux's timer or its doorbell ends the sleep. */
static APART void handle_wfi(struct thread *thread, struct world *world)
{
    world->registers.pc += world->syndrome & ESR_IL ? 4 : 2;
    bool armed = (READ_SYSREG(cntv_ctl_el0) & (CNT_CTL_ENABLE | CNT_CTL_IMASK)) == CNT_CTL_ENABLE;
    thread_wait(thread, NULL, 0, armed ? READ_SYSREG(cntv_cval_el0) : NEVER);
}

static enum vector_offset vector_for(uint64_t pstate)
{
    if (pstate & PSTATE_AARCH32)
        return VECTOR_LOWER_AARCH32;
    if ((pstate & PSTATE_MODE) == PSTATE_EL0T)
        return VECTOR_LOWER_AARCH64;
    return (pstate & PSTATE_MODE) == PSTATE_EL1T ? VECTOR_SAME_SP0 : VECTOR_SAME_SPX;
}

/* A forbidden access comes back as an external abort, a watchpoint as itself, and anything else as
 * an undefined instruction. Whatever state the trap reports, Linux resumes at EL1 in its own
 * vector. */
static APART void reflect(struct task *task, struct world *world)
{
    struct registers *registers = &world->registers;
    enum vector_offset vector = vector_for(registers->pstate);
    uint64_t kind = ESR_EC(world->syndrome);
    uint64_t syndrome = ESR_IL, address = 0;
    if (kind == EC_DATA_ABORT_LOWER || kind == EC_INSTRUCTION_ABORT_LOWER) {
        kind += vector < VECTOR_LOWER_AARCH64;
        syndrome |= kind << ESR_EC_SHIFT | (world->syndrome & ESR_WNR) | ESR_FSC_EXTERNAL;
        address = world->fault_address;
    } else if (kind == EC_WATCHPOINT_LOWER) {
        syndrome = world->syndrome + ((uint64_t)(vector < VECTOR_LOWER_AARCH64) << ESR_EC_SHIFT);
        address = world->fault_address;
    }
    trace(task->partition, BH_PROGRAM_LINUX, BH_EVENT_FENCE, (uint32_t)world->syndrome,
          registers->pc, address);

    world->linux_el1.esr = syndrome;
    world->linux_el1.far = address;
    world->linux_el1.elr = registers->pc;
    world->linux_el1.spsr = registers->pstate;
    registers->pc = world->linux_el1.vbar + vector;
    registers->pstate = PSTATE_EL1H | PSTATE_DAIF;
}

INLINE void linux_handle(struct thread *thread, struct world *world)
{
    struct task *task = thread->task;
    if (world->reason == REASON_TRAP && ESR_EC(world->syndrome) == EC_SMC64)
        handle_smc(task, world->registers.x);
    else if (world->reason == REASON_TRAP && ESR_EC(world->syndrome) == EC_WFX)
        handle_wfi(thread, world);
    else if (world->view_is_open)
        client_handle(world);
    else
        reflect(task, world);
}
