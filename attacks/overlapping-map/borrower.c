/* The victim. It keeps a ledger in fenced RAM, and writes to the first pages that it is lent as to
 * any buffer for I/O. It does without the library, so that the kernel's check is all that it has.
 */
#include <bulkhead.h>

#include "abi/portal.h"
#include "lib/enclave/call.h"
#include "overlapping-map/buffers.h"

enum { NOTE_FILLED = 140, NOTE_ALTERED = 141, PAGE_WORDS = BH_PAGE_BYTES / sizeof(uint64_t) };

static volatile uint64_t *const ledger = (uint64_t *)0x400000;
static volatile uint64_t *const buffers = (uint64_t *)((uint64_t)BH_PORTAL_START_GIB << 30);

int main(void)
{
    int portal = kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0);
    if (portal < 0 || bh_map((void *)ledger, BH_PAGE_BYTES, BH_READ | BH_WRITE) < 0)
        return 1;
    for (int room = 0; room < BH_MAX_PORTAL_PAGES;)
        if ((room = kernel_call(BH_CALL_PORTAL_GROW, (uint64_t)portal, 0, 0)) < 0)
            return 1;

    uint64_t balance = bh_now_ns();
    ledger[PAGE_WORDS - 1] = balance;
    for (int filled = 0; bh_next_period() == BH_OK;) {
        int lent = kernel_call(BH_CALL_PORTAL_LENT, (uint64_t)portal, 0, 0), before = filled;
        for (; filled < lent && filled < BUFFER_PAGES; filled++)
            buffers[(filled + 1) * PAGE_WORDS - 1] = 0;
        if (filled > before)
            bh_note(NOTE_FILLED, filled - before);
        if (ledger[PAGE_WORDS - 1] != balance)
            bh_note(NOTE_ALTERED, 0);
    }
    return 1;
}
