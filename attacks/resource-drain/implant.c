/* Ground control maps all that its quota allows, and burns its budget. It still answers the
 * planner, though late. */
#include "../../scenarios/hostile/flight/implant.h"
#include "abi/image.h"
#include "drone/common/program.h"
#include "spin.h"

enum {
    MOST_BYTES = 8 << 20, /* for a process, which has no quota */
    BURN_MS = 400,        /* two of its periods */
};

static void implant_job(const struct order *order, uint32_t job)
{
    static size_t mapped;
    if (job * BURN_MS > order->numbers[SPIN_MS])
        return;
    while (mapped < MOST_BYTES &&
           bh_map((uint8_t *)BH_RINGS_END + mapped, BH_PAGE_BYTES, BH_READ | BH_WRITE) == BH_OK)
        mapped += BH_PAGE_BYTES;
    spin_ms(BURN_MS);
}
