/* An ordinary process that competes with a client for its core, and ends if it loses a register. */
#include "hold.h"

int main(void)
{
    for (uint64_t seed = UINT64_C(1) << 40; registers_stay(seed);)
        seed++;
    return 1;
}
