/* Starts the first bomb when it is told to. */
#include "../../scenarios/hostile/hostile.h"

int main(void)
{
    return await_order("spawn-bomb", NULL, 0) ? bh_start("bomb", UINT64_MAX) : 1;
}
