/* Stands in for a control loop: a tenth of a millisecond of work in every period. */
#include <bulkhead.h>

enum { ROUNDS = 1000 };

int main(void)
{
    volatile uint32_t state = 1;
    while (bh_next_period() == BH_OK)
        for (unsigned round = 0; round < ROUNDS; round++)
            state = state * 1664525 + 1013904223;
    return 1;
}
