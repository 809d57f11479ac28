/* Faults, and Linux's signal frames on the program's stack. */
#include <string.h>

#include "lib/posix/calls.h"
#include "lib/posix/memory.h"
#include "lib/posix/pages.h"
#include "lib/posix/signals.h"
#include "lib/posix/spawn.h"

enum { INSTRUCTION_BYTES = 4, STACK_ALIGN = 16, FRAME_POINTER = 29, LINK_REGISTER = 30 };

enum {
    EC_WFX = 0x01,
    EC_SYSTEM = 0x18,
    EC_INSTRUCTION_ABORT = 0x20,
    EC_PC_ALIGNMENT = 0x22,
    EC_DATA_ABORT = 0x24,
    EC_SP_ALIGNMENT = 0x26,
    EC_FP_EXCEPTION = 0x2c,
    EC_BRK = 0x3c,
    ESR_WNR = 1 << 6,
    ESR_FSC = 0x3f,
    FSC_LAST_PERMISSION = 0x0f,
    FSC_ALIGNMENT = 0x21,
    /* Op0, Op1, CRn and the direction of a trapped instruction, and those of DC and IC at EL0. */
    ESR_SYSTEM_KIND = 3 << 20 | 7 << 14 | 15 << 10 | 1,
    ESR_CACHE_MAINTENANCE = 1 << 20 | 3 << 14 | 7 << 10,
};

struct signal_frame {
    union {
        struct signal_info info;
        siginfo_t whole_info;
    };
    ucontext_t context;
    uint64_t frame_record[2];
    /* A call that is made again keeps its deadline, or a stream of signals could put it off. */
    uint64_t restart_pc, restart_deadline_ns;
};

static bool is_on(const stack_t *stack, uint64_t sp)
{
    return sp - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

static stack_t describe_stack(const struct thread *self)
{
    stack_t stack = self->signal_stack;
    if (is_on(&stack, self->context.frame.sp) && !(stack.ss_flags & SS_AUTODISARM))
        stack.ss_flags |= SS_ONSTACK;
    return stack;
}

static int change_stack(struct thread *self, stack_t stack)
{
    unsigned mode = (unsigned)stack.ss_flags & ~SS_AUTODISARM;
    if (describe_stack(self).ss_flags & SS_ONSTACK)
        return -EPERM;
    if (mode > SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < LEAST_SIGNAL_STACK_BYTES)
        return -ENOMEM;
    stack.ss_flags &= ~SS_ONSTACK;
    self->signal_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : stack;
    return 0;
}

CALL(sigaltstack)
{
    stack_t old = describe_stack(this_thread()), stack;
    int status = a[0] ? user_read(&stack, a[0], sizeof stack) : 0;
    if (!status && a[0])
        status = change_stack(this_thread(), stack);
    return !status && a[1] ? user_write(a[1], &old, sizeof old) : status;
}

static void store_context(mcontext_t *machine, const struct context *context, bool is_fault)
{
    const struct bh_trap_frame *frame = &context->frame;
    memcpy(machine->regs, frame->x, sizeof machine->regs);
    machine->sp = frame->sp;
    machine->pc = frame->pc;
    machine->pstate = frame->pstate & UINT64_C(0xf) << 28;
    struct fpsimd_context *vectors = (void *)machine->__reserved;
    vectors->head = (struct _aarch64_ctx){FPSIMD_MAGIC, sizeof *vectors};
    vectors->fpsr = context->fpsr;
    vectors->fpcr = context->fpcr;
    memcpy(vectors->vregs, context->vectors, sizeof vectors->vregs);
    if (is_fault) {
        struct esr_context syndrome = {{ESR_MAGIC, sizeof syndrome}, frame->syndrome};
        memcpy(vectors + 1, &syndrome, sizeof syndrome);
        machine->fault_address = frame->address;
    }
}

_Noreturn static void die_of_fault(const struct thread *self, int number, uint64_t address)
{
    bh_log("signal %d at pc %#lx, address %#lx", number, self->context.frame.pc, address);
    program_end(0, number);
}

_Noreturn static void die_of_quota(void)
{
    bh_log("out of memory with %lu KiB in use: give the partition more `memory`",
           pages_present_bytes() >> 10);
    program_end(0, SIGKILL);
}

static void enter_handler(struct thread *self, const struct signal_info *info, bool is_fault)
{
    struct action action = program_actions.of[info->number - 1];
    struct bh_trap_frame *frame = &self->context.frame;
    stack_t stack = describe_stack(self);
    bool switches = action.flags & SA_ONSTACK && !(stack.ss_flags & (SS_ONSTACK | SS_DISABLE));
    uint64_t top = switches ? (uint64_t)stack.ss_sp + stack.ss_size : frame->sp;
    uint64_t sp = (top - sizeof(struct signal_frame)) & ~(uint64_t)(STACK_ALIGN - 1);
    int status = user_touch(sp, sizeof(struct signal_frame), true);
    if (status == -ENOMEM)
        die_of_quota();
    if (status < 0)
        die_of_fault(self, SIGSEGV, sp);

    struct signal_frame *made = memset((void *)sp, 0, sizeof *made);
    made->info = *info;
    made->context.uc_stack = stack;
    uint64_t blocked = self->has_mask_for_call ? self->blocked_after_call : self->blocked;
    memcpy(&made->context.uc_sigmask, &blocked, sizeof blocked);
    store_context(&made->context.uc_mcontext, &self->context, is_fault);
    memcpy(made->frame_record, &frame->x[FRAME_POINTER], sizeof made->frame_record);
    made->restart_pc = frame->pc;
    made->restart_deadline_ns = self->restart_deadline_ns;
    self->restart_deadline_ns = 0;

    frame->x[0] = (uint64_t)info->number;
    frame->x[1] = (uint64_t)&made->info;
    frame->x[2] = (uint64_t)&made->context;
    frame->x[FRAME_POINTER] = (uint64_t)made->frame_record;
    frame->x[LINK_REGISTER] =
        action.flags & SA_RESTORER ? action.restorer : (uint64_t)signal_return;
    frame->sp = sp;
    frame->pc = action.handler;

    self->has_mask_for_call = false;
    signals_block(self, self->blocked | action.mask |
                            (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(info->number)));
    if (stack.ss_flags & SS_AUTODISARM)
        self->signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    if (action.flags & SA_RESETHAND) {
        action.handler = (uint64_t)SIG_DFL;
        action_set(&program_actions, info->number, &action);
    }
}

CALL(rt_sigreturn)
{
    struct thread *self = this_thread();
    struct context *context = &self->context;
    uint64_t sp = context->frame.sp, blocked;
    if (sp % STACK_ALIGN || user_touch(sp, sizeof(struct signal_frame), false) < 0)
        die_of_fault(self, SIGSEGV, sp);
    const struct signal_frame *made = (const void *)sp;
    const ucontext_t *saved = &made->context;
    const mcontext_t *machine = &saved->uc_mcontext;
    const struct fpsimd_context *vectors = (const void *)machine->__reserved;
    if (vectors->head.magic != FPSIMD_MAGIC)
        die_of_fault(self, SIGSEGV, sp);
    memcpy(context->frame.x, machine->regs, sizeof machine->regs);
    context->frame.sp = machine->sp;
    context->frame.pc = machine->pc;
    context->frame.pstate = machine->pstate;
    context->fpsr = vectors->fpsr;
    context->fpcr = vectors->fpcr;
    memcpy(context->vectors, vectors->vregs, sizeof context->vectors);
    memcpy(&blocked, &saved->uc_sigmask, sizeof blocked);
    signals_block(self, blocked);
    change_stack(self, saved->uc_stack);
    self->restart_deadline_ns = machine->pc == made->restart_pc ? made->restart_deadline_ns : 0;
    return (long)context->frame.x[0];
}

/* The call's first argument is still in its register. */
static void settle_call(struct thread *self, bool may_restart)
{
    if (self->restart == ERESTARTNOINTR || (self->restart && may_restart)) {
        self->context.frame.pc -= INSTRUCTION_BYTES;
        self->restart_deadline_ns = self->call_deadline_ns;
    } else if (self->restart) {
        self->context.frame.x[0] = (uint64_t)-EINTR;
    }
    self->restart = 0;
}

static void deliver_due(struct thread *self)
{
    struct signal_info info;
    while (
        signal_take(self, ~self->blocked & ~(self->child ? program_actions.handled : 0), &info)) {
        if (SIGNAL_BIT(info.number) & signals_harmless())
            continue;
        if (!(SIGNAL_BIT(info.number) & program_actions.handled))
            program_end(0, info.number);
        settle_call(self, program_actions.of[info.number - 1].flags & SA_RESTART);
        enter_handler(self, &info, false);
    }
}

void signals_deliver(struct thread *self)
{
    /* As on Linux, a call's own mask lets a signal in only if that is why the call ended. */
    if (self->has_mask_for_call) {
        if (self->restart || self->context.frame.x[0] == (uint64_t)-EINTR)
            deliver_due(self);
        if (self->has_mask_for_call)
            signals_block(self, self->blocked_after_call);
        self->has_mask_for_call = false;
    }
    if (signals_pending(self) & ~self->blocked)
        deliver_due(self);
    if (self->restart)
        settle_call(self, true);
}

static void raise_fault(struct thread *self, int number, int code, uint64_t address)
{
    if (self->child)
        self->context.frame.x[0] = (uint64_t)child_exit(self, 0, number);
    else if (SIGNAL_BIT(number) & program_actions.handled & ~self->blocked)
        enter_handler(
            self, &(struct signal_info){.number = number, .code = code, .address = address}, true);
    else
        die_of_fault(self, number, address);
}

static void handle_abort(struct thread *self, unsigned protection)
{
    const struct bh_trap_frame *frame = &self->context.frame;
    uint64_t cause = frame->syndrome & ESR_FSC;
    if (cause > FSC_LAST_PERMISSION) {
        raise_fault(self, SIGBUS, cause == FSC_ALIGNMENT ? BUS_ADRALN : BUS_OBJERR, frame->address);
        return;
    }
    int status = memory_mend(frame->address, protection);
    if (status == -ENOMEM)
        die_of_quota();
    if (status < 0)
        raise_fault(self, SIGSEGV, status == -EACCES ? SEGV_ACCERR : SEGV_MAPERR, frame->address);
}

void signals_fault(struct thread *self)
{
    struct bh_trap_frame *frame = &self->context.frame;
    unsigned kind = ESR_EC(frame->syndrome);
    self->call_deadline_ns = 0;
    if (kind == EC_DATA_ABORT)
        handle_abort(self, frame->syndrome & ESR_WNR ? PROT_WRITE : PROT_READ);
    else if (kind == EC_INSTRUCTION_ABORT)
        handle_abort(self, PROT_EXEC);
    /* The kernel maintains the caches itself whenever a page becomes code. */
    else if (kind == EC_WFX ||
             (kind == EC_SYSTEM && (frame->syndrome & ESR_SYSTEM_KIND) == ESR_CACHE_MAINTENANCE))
        frame->pc += INSTRUCTION_BYTES;
    else if (kind == EC_PC_ALIGNMENT || kind == EC_SP_ALIGNMENT)
        raise_fault(self, SIGBUS, BUS_ADRALN, kind == EC_PC_ALIGNMENT ? frame->pc : frame->sp);
    else if (kind == EC_BRK)
        raise_fault(self, SIGTRAP, TRAP_BRKPT, frame->pc);
    else if (kind == EC_FP_EXCEPTION)
        raise_fault(self, SIGFPE, FPE_FLTINV, frame->pc);
    else
        raise_fault(self, SIGILL, ILL_ILLOPC, frame->pc);
}
