/* Sends each message back, by way of a page that it maps for the purpose. */
#include <bulkhead.h>

#include "abi/rules.h"

int main(void)
{
    struct bh_topic out, back;
    if (bh_subscribe(&out, "out") < 0 || bh_advertise(&back, "back") < 0)
        return 1;
    struct bh_source *sources[] = {&out.source};
    while (bh_wait(sources, 1, bh_now_ns() + 100 * BH_MS) < 0)
        bh_publish(&back, "", 0);

    while (bh_wait(sources, 1, UINT64_MAX) == 0) {
        if (bh_brk(BH_PAGE_BYTES) < 0)
            return 2;
        int bytes = bh_receive(&out, BH_HEAP, BH_PAGE_BYTES, NULL);
        if (bytes > 0 && bh_publish(&back, BH_HEAP, (size_t)bytes) < 0)
            return 3;
        bh_brk(0);
    }
    return 4;
}
