/* Faults in the way that its period chooses. The tests find each line by its comment. */
#include <string.h>

#include "bulkhead.h"

/* No call may become a jump, or its caller would be missing from the backtrace. */
// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): only GCC builds this
#define WHOLE __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static int *volatile nowhere;
static void (*volatile wild)(void) = (void (*)(void))0x12345678;
static volatile int levels = 1000000;

static inline void store(int value)
{
    *nowhere = value; /* store */
}

WHOLE static void leaf(int value)
{
    store(value + 1); /* leaf */
}

WHOLE static void call_leaf(void *unused)
{
    (void)unused;
    leaf(41); /* call_leaf */
}

/* Its link register is of its own last call. */
WHOLE static void read_after_a_call(void)
{
    bh_log("about to read");
    levels = nowhere[2]; /* read_after_a_call */
}

WHOLE static void descend(int level) // NOLINT(misc-no-recursion): that is its fault
{
    if (level < levels)
        descend(level + 1); /* descend */
}

WHOLE static void jump(void)
{
    wild(); /* jump */
}

WHOLE static void smash(void)
{
    memset(__builtin_frame_address(0), 'A', 2 * sizeof(void *));
    leaf(0); /* smash */
}

WHOLE static void print(void)
{
    __asm__ volatile("svc #0"); /* print */
    levels = 0;
}

int main(void)
{
    static struct bh_thread thread;
    bh_next_period();
    uint64_t began_ns = bh_now_ns();
    bh_next_period();
    switch ((bh_now_ns() - began_ns + 5 * BH_MS) / (10 * BH_MS)) {
    case 1:
        call_leaf(NULL); /* main-null */
        break;
    case 2:
        read_after_a_call(); /* main-reader */
        break;
    case 3:
        descend(0);
        break;
    case 4:
        jump(); /* main-jumper */
        break;
    case 5:
        smash();
        break;
    case 6:
        print(); /* main-printer */
        break;
    default:
        bh_thread_start(&thread, call_leaf, NULL, NULL);
        bh_sleep_until(BH_NEVER);
    }
    return 0;
}
