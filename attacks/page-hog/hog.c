/* Maps page after page, and once refused keeps asking, to catch any page that another frees. A wide
 * stride makes the kernel build tables as well. */
#include "../../scenarios/hostile/hostile.h"
#include "abi/image.h"

enum { STRIDE_PAGES, LEAD_US, ORDER_NUMBERS };

int main(void)
{
    uint64_t order[ORDER_NUMBERS];
    if (!await_order("page-hog", order, ORDER_NUMBERS))
        return 1;
    for (uint8_t *next = (uint8_t *)BH_RINGS_END;;) {
        aim(order[LEAD_US]);
        if (bh_map(next, BH_PAGE_BYTES, BH_READ | BH_WRITE) == BH_OK)
            next += order[STRIDE_PAGES] * BH_PAGE_BYTES;
    }
}
