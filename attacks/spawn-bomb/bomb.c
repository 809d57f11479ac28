/* Starts a copy of itself, takes memory, and goes on trying to do both. One copy never asks for
 * more than its partition's quota: only their number does harm. */
#include "../../scenarios/hostile/hostile.h"
#include "abi/image.h"

enum { HOARD_BYTES = 3584 * 1024, PAUSE_MS = 20 };

int main(void)
{
    uint8_t *const hoard = (uint8_t *)BH_RINGS_END;
    for (size_t held = 0;;) {
        bh_start("bomb", UINT64_MAX);
        while (held < HOARD_BYTES &&
               bh_map(hoard + held, BH_PAGE_BYTES, BH_READ | BH_WRITE) == BH_OK)
            held += BH_PAGE_BYTES;
        bh_sleep_until(bh_now_ns() + PAUSE_MS * BH_MS);
    }
}
