#include "client.h"

#include "context.h"
#include "kernel/core/channel.h"
#include "kernel/core/trace.h"
#include "kernel/core/view.h"
#include "linux.h"
#include "sysregs.h"
#include "tables.h"

enum { CALL_NUMBER_REGISTER = 8, INSTRUCTION_BYTES = 4 };

/* Interrupts are open, so that Linux can preempt it. Debugging is off, as MDSCR_EL1 is zero. */
void arch_client_init(struct arch_client *client, uint64_t entry, uint64_t stack, uint64_t argument)
{
    memset(client, 0, sizeof *client);
    client->handler = entry + INSTRUCTION_BYTES;
    client->general.pc = entry;
    client->general.sp_el0 = stack;
    client->general.x[0] = argument;
    client->general.pstate = PSTATE_EL0T | PSTATE_D | PSTATE_A;
    struct el1_registers *el1 = &client->el1;
    el1->sctlr = SCTLR_EL1_RES1 | SCTLR_M | SCTLR_C | SCTLR_I | SCTLR_SA0 | SCTLR_DZE | SCTLR_UCT |
                 SCTLR_NTWE;
    el1->cpacr = CPACR_FPEN_ALL;
    el1->ttbr0 = VIEW_STAGE1_ADDRESS;
    el1->tcr = TCR_T0SZ(FENCE_ADDRESS_BITS) | TCR_CACHED_WALKS | TCR_EL1_EPD1 | TCR_EL1_TG1_4K;
    el1->mair = MAIR_NORMAL_DEVICE;
    el1->vbar = VIEW_VECTORS_ADDRESS;
    el1->cntkctl = CNTKCTL_EL0VCTEN;
}

/* The call's result has yet to be stored, so the registers change hands only after a choice. */
void arch_open_view(struct channel *channel, unsigned number)
{
    struct world *world = &worlds[arch_core()];
    world->channel = channel;
    world->view_tables = arch_physical(channel->tables->root) | (number + UINT64_C(1))
                                                                    << VTTBR_VMID_SHIFT;
    world->errand = ERRAND_OPEN_VIEW;
    __atomic_store_n(&this_core()->must_choose, true, __ATOMIC_RELAXED);
}

static INLINE void swap_words(void *first, void *second, size_t bytes)
{
    uint64_t *a = first, *b = second;
#pragma GCC unroll 34
    for (size_t word = 0; word < bytes / sizeof *a; word++) {
        uint64_t held = a[word];
        a[word] = b[word];
        b[word] = held;
    }
}

/* To the rest of the kernel, Linux's thread owns the floating-point registers throughout. */
static APART void change_over(struct world *world, uint64_t tables)
{
    struct arch_client *other = &world->channel->registers;
    struct arch_context *thread = &linux_threads[arch_core()]->context;
    swap_words(&world->registers, &other->general, sizeof other->general);
    swap_words(&world->linux_el1, &other->el1, sizeof other->el1);
    uint64_t pmcr =
        READ_SYSREG(pmcr_el0); /* Linux's counters would tell how the client branches. */
    WRITE_SYSREG(pmcr_el0, (pmcr & ~PMCR_E) | other->pmcr_e);
    other->pmcr_e = pmcr & PMCR_E;
    context_claim_fp(thread);
    fp_save(&other->fp[!world->view_is_open]);
    fp_load(&other->fp[world->view_is_open]);
    world->view_is_open = !world->view_is_open;
    monitor_ask(MONITOR_USE_TABLES, tables);
}

void client_enter(struct world *world)
{
    change_over(world, world->view_tables);
}

static void leave(struct world *world, int result, int status)
{
    struct channel *channel = world->channel;
    change_over(world, fence_tables());
    world->channel = NULL;
    world->registers.x[0] = (uint64_t)(int64_t)result;
    if (result == BH_CLIENT_EXITED || result == BH_E_FAULT)
        channel_end(channel, status);
    else
        channel_pause(channel);
}

static void fault(struct world *world, uint64_t syndrome, uint64_t address)
{
    uint64_t kind = ESR_EC(syndrome);
    bool is_abort = kind == EC_DATA_ABORT_LOWER || kind == EC_INSTRUCTION_ABORT_LOWER;
    trace(linux_partition(), world->channel->client, BH_EVENT_FAULT, (uint32_t)syndrome,
          world->registers.pc, is_abort ? address : 0);
    leave(world, BH_E_FAULT, BH_E_FAULT);
}

static void call(struct world *world)
{
    uint64_t *x = world->registers.x, number = x[CALL_NUMBER_REGISTER];
    if (number == BH_CALL_EXIT) {
        leave(world, BH_CLIENT_EXITED, (int)x[0]);
    } else if (number == BH_CALL_YIELD) {
        x[0] = BH_OK;
        leave(world, BH_CLIENT_YIELDED, 0);
    } else {
        x[0] = (uint64_t)(int64_t)channel_serve(world->channel, number, x);
    }
}

static void handle_synchronous(struct world *world)
{
    struct arch_client *client = &world->channel->registers;
    struct registers *registers = &world->registers;
    uint64_t syndrome = world->linux_el1.esr, svc = EC_SVC64 << ESR_EC_SHIFT | ESR_IL;
    if (syndrome == (svc | BH_SVC_NATIVE)) {
        call(world);
    } else if (syndrome == svc) {
        client->callers[1] = client->callers[0];
        client->callers[0] = (struct client_caller){registers->pc, registers->pstate};
        registers->pc = client->handler;
    } else if (syndrome == (svc | BH_SVC_RESUME) && client->callers[0].pc) {
        registers->pc = client->callers[0].pc;
        registers->pstate = client->callers[0].pstate;
        client->callers[0] = client->callers[1];
        client->callers[1].pc = 0;
    } else {
        fault(world, syndrome, world->linux_el1.far);
    }
}

APART void client_handle(struct world *world)
{
    struct registers *registers = &world->registers;
    if ((registers->pstate & PSTATE_MODE) == PSTATE_EL0T) {
        fault(world, world->syndrome, world->fault_address);
        return;
    }
    /* It is the fetch of a vector that trapped. Take up the exception that led there. */
    bool is_synchronous = registers->pc == VIEW_VECTORS_ADDRESS + VECTOR_LOWER_AARCH64;
    registers->pc = world->linux_el1.elr;
    registers->pstate = world->linux_el1.spsr;
    if (is_synchronous)
        handle_synchronous(world);
    else
        leave(world, BH_CLIENT_INTERRUPTED, 0);
}

void client_abandon(struct world *world)
{
    if (world->view_is_open)
        change_over(world, fence_tables());
    channel_end(world->channel, BH_E_GONE);
    world->channel = NULL;
}
