/* What becomes of a driver that faults, warns, is stopped by the gate, or hangs. */
#include "abi/upcall.h"
#include "lib/enclave/call.h"
#include "parts.h"

enum { ESR_EC_SHIFT = 26, EC_BRK = 0x3c, INSTRUCTION_BYTES = 4, WARNINGS_LOGGED = 16 };
enum { CHECKED_REGISTER = 16, LINK_REGISTER = 30, LOOKS = 4 };

struct gate gate;

/* The handler's stack grows down from its frame. */
static struct {
    _Alignas(BH_PAGE_BYTES) uint8_t stack[3 * BH_PAGE_BYTES];
    struct bh_trap_frame frame;
} upcall;

static const char *place(uint64_t address)
{
    static char text[BH_FIELD_NAME_BYTES];
    link_describe(&linker, address, text, sizeof text);
    return text;
}

void gate_stop(uint64_t address)
{
    bh_note(BH_NOTE_DRIVER_GATE, (int64_t)address);
    give_up("the gate stopped a branch to %s", place(address));
}

void gate_too_deep(void)
{
    give_up("the driver was entered more than %d times over, at %s", GATE_DEPTH,
            place(gate.target));
}

_Noreturn static void resume(void)
{
    __asm__ volatile("svc %0" ::"i"(BH_SVC_RESUME) : "memory");
    __builtin_trap();
}

static void handle(struct bh_trap_frame *frame)
{
    static unsigned warnings;
    /* The marks are mapped only as far as there is text. */
    if (frame->pc >= (uint64_t)gate_on_return && frame->pc < (uint64_t)gate_on_jump)
        gate_stop(frame->x[CHECKED_REGISTER]);
    if (frame->syndrome >> ESR_EC_SHIFT == EC_BRK && link_is_warning(&linker, frame->pc)) {
        if (warnings++ < WARNINGS_LOGGED)
            bh_log("a warning at %s", place(frame->pc));
        frame->pc += INSTRUCTION_BYTES;
        resume();
    }
    bool is_in_driver = frame->pc >= TEXT_START && frame->pc < STUBS_START;
    bh_log("a fault %s %s", is_in_driver ? "at" : "in a call from",
           place(is_in_driver ? frame->pc : frame->x[LINK_REGISTER]));
    /* It happens again with no handler, and so the kernel records it. */
    kernel_call(BH_CALL_SET_HANDLER, 0, (uint64_t)frame, 0);
    resume();
}

void faults_catch(void (*then)(void))
{
    upcall.frame.pc = (uint64_t)then;
    __asm__ volatile("mov %0, sp" : "=r"(upcall.frame.sp));
    kernel_call(BH_CALL_SET_HANDLER, (uint64_t)handle, (uint64_t)&upcall.frame, 0);
    resume();
}

void watchdog_run(void)
{
    uint64_t seen = 0;
    for (unsigned looks = 0; looks < LOOKS;) {
        bh_sleep_until(bh_now_ns() + settings->watchdog_us * UINT64_C(1000) / LOOKS);
        jiffies_update();
        uint64_t entries = __atomic_load_n(&gate.entries, __ATOMIC_RELAXED);
        if (entries != seen || !__atomic_load_n(&gate.depth, __ATOMIC_RELAXED))
            looks = 0;
        else if (!__atomic_load_n(&is_waiting_for_linux, __ATOMIC_RELAXED))
            looks++;
        seen = entries;
    }
    bh_note(BH_NOTE_DRIVER_HUNG, (int64_t)gate.target);
    give_up("the driver has hung, since it was last entered at %s", place(gate.target));
}
