/* Fills its address space with empty tables, which are the slowest thing to take apart, and exits
 * just before the victims are released. */
#include "../../scenarios/hostile/hostile.h"
#include "abi/image.h"

enum { TABLES, LEAD_US, ORDER_NUMBERS };
enum { TABLE_SPAN_BYTES = 512 * BH_PAGE_BYTES };

int main(void)
{
    uint64_t order[ORDER_NUMBERS];
    if (!await_order("teardown-stall", order, ORDER_NUMBERS))
        return 1;
    for (uint64_t table = 0; table < order[TABLES]; table++) {
        uint8_t *page = (uint8_t *)BH_RINGS_END + table * TABLE_SPAN_BYTES;
        if (bh_map(page, BH_PAGE_BYTES, BH_READ) == BH_OK)
            bh_unmap(page, BH_PAGE_BYTES);
    }
    /* Every second period ends in a release. A whole one's rest also restores the budget. */
    uint64_t cycle_ns = 2 * HOSTILE_PERIOD_NS;
    bh_sleep_until((bh_now_ns() / cycle_ns + 2) * cycle_ns - order[LEAD_US] * 1000);
    return 0;
}
