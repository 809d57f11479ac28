/* Takes each series of samples when Linux orders it. */
#pragma once
#include "exchange.h"
#include "series.h"

/* Until `offset_ns` into the next period, which keeps a sample clear of the budgets' refills. */
static inline void sleep_into(uint64_t period_ns, uint64_t offset_ns)
{
    bh_sleep_until((bh_now_ns() / period_ns + 1) * period_ns + offset_ns);
}

/* `take` says whether every call gave the result that was due. Returns only on a failure. */
static inline int serve_orders(bool (*take)(uint8_t number, const struct series *series))
{
    size_t bytes = 0;
    const struct series *all = bh_settings(&bytes);
    struct link orders;
    if (!link_open(&orders, "finished", "orders"))
        return 1;
    uint8_t number;
    while (link_next(&orders, &number, sizeof number, BH_NEVER) == sizeof number &&
           number >= FIRST_SERIES && number < FIRST_SERIES + bytes / sizeof *all) {
        bh_note(NOTE_WRONG + number, !take(number, &all[number - FIRST_SERIES]));
        bh_publish(&orders.out, &number, sizeof number);
    }
    return 2;
}
