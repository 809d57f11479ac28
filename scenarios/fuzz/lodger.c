/* Keeps a portal open for Linux's stream, and reads each page that it is lent. */
#include <bulkhead.h>

#include "abi/portal.h"
#include "lib/enclave/call.h"

static int ask(enum bh_call number, int portal)
{
    return kernel_call(number, (uint64_t)portal, 0, 0);
}

int main(void)
{
    const volatile uint8_t *start = (uint8_t *)((uint64_t)BH_PORTAL_START_GIB << 30);
    for (int portal; (portal = ask(BH_CALL_PORTAL_OPEN, 0)) >= 0; ask(BH_CALL_CLOSE, portal)) {
        ask(BH_CALL_PORTAL_GROW, portal);
        for (int lent, read = 0; (lent = ask(BH_CALL_PORTAL_LENT, portal)) >= 0;) {
            for (; read < lent; read++)
                (void)start[(size_t)read * BH_PAGE_BYTES];
            kernel_call(BH_CALL_WAIT, (uint64_t)portal, 1, UINT64_MAX);
            bh_sleep_until(bh_now_ns() + 50 * BH_MS);
        }
    }
    return 1;
}
