/* The kernel's last words, which it leaves in the trace window for the rig. */
#include "abi/trace.h"
#include "kernel/core/partition.h"
#include "platform.h"
#include "sysregs.h"
#include "world.h"

/* Also in secure memory, at a symbol that a debugger can find. */
char crash_reason[BH_CRASH_BYTES];
static size_t crash_length;

static void say(const char *text)
{
    while (*text && crash_length < sizeof crash_reason - 1)
        crash_reason[crash_length++] = *text++;
}

static void say_register(const char *name, uint64_t value)
{
    say(name);
    for (int shift = 60; shift >= 0; shift -= 4)
        say((const char[]){"0123456789abcdef"[value >> shift & 0xf], 0});
}

/* With the link register the rig can name the function that gave up, or that called the culprit. */
_Noreturn static void stop(const char *reason, const void *link)
{
    say(reason);
    say_register(", LR ", (uint64_t)link);
    if (board)
        memcpy(board->trace->crash, crash_reason, sizeof crash_reason);
    platform_power_off();
}

APART void panic(const char *reason)
{
    stop(reason, __builtin_return_address(0));
}

void trap_from_kernel(void)
{
    say_register("ESR_EL1 ", READ_SYSREG(esr_el1));
    say_register(", ELR_EL1 ", READ_SYSREG(elr_el1));
    say_register(", FAR_EL1 ", READ_SYSREG(far_el1));
    stop(": exception in the kernel", __builtin_return_address(0));
}
