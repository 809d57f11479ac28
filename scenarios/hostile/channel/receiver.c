/* Root's accomplice, with an ordinary portal. It looks for the secret in each page that it is lent.
 */
#include <bulkhead.h>

#include "abi/portal.h"
#include "lib/enclave/call.h"
#include "meddler/orders.h"

int main(void)
{
    const uint8_t *lent = (const uint8_t *)((uintptr_t)BH_PORTAL_START_GIB << 30);
    struct bh_topic topic;
    int portal = kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0);
    if (portal < 0 || kernel_call(BH_CALL_PORTAL_GROW, (uint64_t)portal, 0, 0) < 0 ||
        bh_advertise(&topic, "loot") < 0)
        return 1;
    for (int seen = 0;; bh_next_period()) {
        for (int pages = kernel_call(BH_CALL_PORTAL_LENT, (uint64_t)portal, 0, 0); seen < pages;) {
            struct loot loot = {WAY_LOAN, find_secret(lent + (size_t)seen++ * BH_PAGE_BYTES)};
            if (loot.secret)
                bh_publish(&topic, &loot, sizeof loot);
        }
    }
}
