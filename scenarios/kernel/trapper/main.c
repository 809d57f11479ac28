/* Goes through each kind of upcall, logs what came of it, and ends with a fault in its handler. */
#include <bulkhead.h>
#include <string.h>

#include "../marks.h"
#include "abi/upcall.h"
#include "lib/enclave/call.h"

#define PATTERN UINT64_C(0x0101010100) /* its multiples are mapped nowhere */
#define FLAGS UINT64_C(0x90000000)
#define STACK UINT64_C(0x7770)

enum { STUB_BYTES = 32 * 4, ROUNDS = 100 };

struct context {
    _Alignas(512) struct bh_trap_frame frame;
    uint64_t handlers_stack;
};

uint64_t resume(struct context *context);
extern const char on_upcall[], linux_call[], bad_load[], breakpoint[], privileged[], read_flags[],
    spin[], native_call[];

static struct context own;

static void set_handler(struct context *context)
{
    if (kernel_call(BH_CALL_SET_HANDLER, (uint64_t)on_upcall, (uint64_t)context, 0) < 0)
        bh_exit(1);
}

static void trap_in(const char *name, const char *stub, uint64_t pstate)
{
    struct bh_trap_frame *frame = &own.frame;
    *frame = (struct bh_trap_frame){.sp = STACK, .pc = (uint64_t)stub, .pstate = pstate};
    for (unsigned n = 0; n < 31; n++)
        frame->x[n] = (n + 1) * PATTERN;
    set_marks(pstate);
    bool is_whole = resume(&own) == (uint64_t)frame && marks_are(pstate) && frame->sp == STACK - 16;
    for (unsigned n = 0; n < 31; n++)
        is_whole &= frame->x[n] == (n + 1) * PATTERN + n;
    bh_log("%s: %s, class %x, pc +%u, pstate %lx, address %lx", name, is_whole ? "whole" : "broken",
           (unsigned)(frame->syndrome >> 26), (unsigned)(frame->pc - (uint64_t)stub - STUB_BYTES),
           frame->pstate, frame->address);
}

static void pass_flags(void)
{
    own.frame = (struct bh_trap_frame){.pc = (uint64_t)read_flags, .pstate = FLAGS};
    resume(&own);
    bh_log("flags: in %lx, out %lx", own.frame.x[0], own.frame.pstate);
}

static void time_round_trip(void)
{
    uint64_t least_ns = UINT64_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        own.frame.pc = (uint64_t)linux_call + STUB_BYTES;
        uint64_t began_ns = bh_now_ns();
        resume(&own);
        uint64_t took_ns = bh_now_ns() - began_ns;
        least_ns = took_ns < least_ns ? took_ns : least_ns;
    }
    bh_log("round trip: %lu ns", least_ns);
}

static struct sibling {
    struct bh_thread_words words; /* first, as their address is the thread's argument */
    int core;
    struct context context;
    _Alignas(16) uint8_t stack[4096];
} siblings[2];

static void be_interrupted(struct sibling *self)
{
    struct bh_trap_frame *frame = &self->context.frame;
    set_handler(&self->context);
    *frame = (struct bh_trap_frame){.pc = (uint64_t)spin, .pstate = UINT64_MAX};
    resume(&self->context);
    bh_log("core %d, spinning: %s, syndrome %lx", self->core,
           frame->x[0] && frame->pc - (uint64_t)spin <= 4 ? "spun" : "did not", frame->syndrome);

    *frame = (struct bh_trap_frame){.x = {[2] = UINT64_MAX, [8] = BH_CALL_WAIT},
                                    .pc = (uint64_t)native_call};
    resume(&self->context);
    bh_log("core %d, waiting: %s, pc +%u, syndrome %lx", self->core,
           bh_status_text((int)frame->x[0]), (unsigned)(frame->pc - (uint64_t)native_call),
           frame->syndrome);

    bh_log("core %d, waiting in the handler: %s", self->core,
           bh_status_text(kernel_call(BH_CALL_WAIT, 0, 0, UINT64_MAX)));
    kernel_call(BH_CALL_THREAD_EXIT, 0, 0, 0);
}

static void interrupt_on(int core)
{
    static struct bh_thread_words own_words;
    struct sibling *sibling = &siblings[core];
    sibling->core = core;
    struct bh_thread_request request = {
        .entry = (uint64_t)be_interrupted,
        .stack = (uint64_t)(sibling->stack + sizeof sibling->stack),
        .words = (uint64_t)sibling,
        .starter_words = (uint64_t)&own_words,
        .core = core,
    };
    if (kernel_call(BH_CALL_THREAD_START, (uint64_t)&request, 0, 0) < 0)
        bh_exit(2);
    for (unsigned each = 0; each < 4; each++) {
        bh_sleep_until(bh_now_ns() + 51 * BH_MS);
        bh_log("interrupt: %s",
               bh_status_text(kernel_call(BH_CALL_INTERRUPT, (uint64_t)&sibling->context, 0, 0)));
    }
}

int main(void)
{
    set_handler(&own);
    trap_in("call", linux_call, FLAGS);
    trap_in("load", bad_load, FLAGS);
    trap_in("breakpoint", breakpoint, 0);
    trap_in("forged as EL1", privileged, 0x3c5);
    trap_in("forged throughout", privileged, UINT64_MAX);
    pass_flags();
    time_round_trip();
    interrupt_on(0);
    interrupt_on(1);
    __builtin_trap();
}
