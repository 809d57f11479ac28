/* Keeps writing to every page of its portal, whatever becomes of Linux, and logs each change in
 * what it finds there. On an order it closes the portal and opens it again. */
#include <bulkhead.h>

#include "abi/portal.h"
#include "lender/lease.h"
#include "lib/enclave/call.h"

static volatile uint64_t *page_at(uint64_t page)
{
    return (uint64_t *)(((uint64_t)BH_PORTAL_START_GIB << 30) + page * BH_PAGE_BYTES);
}

static int ask(enum bh_call number, int portal)
{
    return kernel_call(number, (uint64_t)portal, 0, 0);
}

static int open_and_await_pages(void)
{
    int portal = ask(BH_CALL_PORTAL_OPEN, 0);
    while (ask(BH_CALL_PORTAL_GROW, portal) > 0)
        continue;
    while (ask(BH_CALL_PORTAL_LENT, portal) < LEASE_PAGES)
        if (kernel_call(BH_CALL_WAIT, (uint64_t)portal, 1, UINT64_MAX) < 0)
            bh_exit(1);
    return portal;
}

static bool pages_are_one(void)
{
    page_at(0)[1] = 1;
    page_at(LEASE_PAGES - 1)[1] = 2;
    return page_at(0)[1] == 2;
}

int main(void)
{
    struct bh_topic orders;
    if (bh_subscribe(&orders, "orders") < 0)
        return 1;
    int portal = open_and_await_pages(), said = 0;
    for (uint64_t round = 0;; round++) {
        int lent = ask(BH_CALL_PORTAL_LENT, portal);
        bh_sleep_until(bh_now_ns() + 20 * BH_MS);
        for (uint64_t page = 0; page < LEASE_PAGES; page++)
            *page_at(page) = LEASE_STAMP + round;
        if (lent != said)
            bh_log("%s: %s", bh_status_text(lent), pages_are_one() ? "one page" : "many pages");
        said = lent;
        char order[BH_NAME_BYTES];
        if (bh_receive(&orders, order, sizeof order, NULL) >= 0) {
            ask(BH_CALL_CLOSE, portal);
            portal = open_and_await_pages();
        }
    }
}
