/* Counts its periods, and faults in the fortieth. The tests find each line by its comment. */
#include "bulkhead.h"

static int *volatile nowhere;
static volatile uint64_t period_ms, count;

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): only GCC builds this
__attribute__((noipa)) static void tally(uint64_t step)
{
    count += step; /* tally */
    if (count == 40)
        *nowhere = 1; /* fault */
}

int main(void)
{
    bh_next_period();
    uint64_t began_ns = bh_now_ns();
    bh_next_period();
    period_ms = (bh_now_ns() - began_ns + 5 * BH_MS) / (10 * BH_MS) * 10;
    for (;;) {
        tally(1);         /* call */
        bh_next_period(); /* wait */
    }
}
